"""The routes of a blinded server. It has no others, so nothing can give a text away."""

import io
from typing import Annotated

from fastapi import APIRouter, Body, Response

from wetread.serve import pictures
from wetread.serve.blinded import Blinded, Choice
from wetread.serve.exporting import write_votes_csv
from wetread.serve.messages import Pair, Tally
from wetread.serve.service import Service

Reader = Annotated[str, Body(embed=True, max_length=100, description="The reader's name. Its case does not count.")]


def blinded_routes(service: Service, blinded: Blinded) -> APIRouter:
    router = APIRouter(prefix="/api/blinded")

    @router.post("/next")
    def next_pair(reader: Reader) -> Pair | None:
        """Get two texts, in a random order, for a study that this reader has not judged. Null at the end."""
        return blinded.next_pair(reader)

    @router.get("/pairs/{pair}/pictures/{number}", response_class=Response)
    def picture(pair: str, number: int, side: pictures.LongestSide = 2048) -> Response:
        """Get a JPEG of one of the pair's pictures."""
        return pictures.jpeg(*pictures.stored(service.store, blinded.study_of(pair), number), side)

    @router.get("/pairs/{pair}/pictures/{number}/values", response_class=Response)
    def values(pair: str, number: int, side: pictures.LongestSide = 2048) -> Response:
        """Get that picture's values at 16 bits, as a study's `values` gives them."""
        return pictures.values(*pictures.stored(service.store, blinded.study_of(pair), number), side)

    @router.put("/pairs/{pair}", status_code=204)
    def vote(pair: str, choice: Annotated[Choice, Body(embed=True)]) -> None:
        """Record which text is better."""
        blinded.vote(pair, choice)

    @router.post("/undo")
    def undo(reader: Reader) -> Pair:
        """Take back this reader's last vote, and get its pair again."""
        return blinded.undo(reader)

    @router.post("/finish")
    def finish(reader: Reader) -> Tally:
        """End this reader's voting for good, and get their own tally."""
        return blinded.finish(reader)

    @router.get("/tally")
    def tally() -> Tally:
        """Get the tally of all readers, whose votes are then final. 409 while one who has voted has pairs left."""
        blinded.finish_all()
        return blinded.tally()

    @router.get("/votes.csv", response_class=Response)
    def votes() -> Response:
        """Get every vote with its two texts, on the same terms as the tally."""
        blinded.finish_all()
        write_votes_csv(service.store, table := io.StringIO(), comparison=blinded.comparison)
        return Response(table.getvalue().encode("utf-8-sig"), media_type="text/csv")

    return router
