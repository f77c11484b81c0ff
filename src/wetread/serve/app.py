"""The HTTP application."""

from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import jinja2
from fastapi import APIRouter, Body, FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.staticfiles import StaticFiles

from wetread.domain import ConflictError, NotFoundError, WetreadError
from wetread.serve.blinded import Blinded, Choice, Rival
from wetread.serve.guard import Guard
from wetread.serve.reading_routes import reading_routes
from wetread.serve.service import Service
from wetread.serve.worklist_routes import worklist_routes

_PAGE = Path(__file__).parent / "page"
_STATUSES: dict[type[Exception], int] = {NotFoundError: 404, ConflictError: 409}


def build_app(
    service: Service, *, hosts: Collection[str], token: str | None, most_bytes: int, rival: Rival | None
) -> Guard:
    # FastAPI's own documentation pages load their scripts from elsewhere.
    app = FastAPI(
        title="wetread",
        summary="For research, not diagnosis.",
        version=version("wetread"),
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(reading_routes(service))
    app.include_router(worklist_routes(service))
    if rival:
        app.include_router(_blinded_routes(Blinded(service, rival)))
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/health")
    def health() -> dict[str, Any]:
        """That the server is up, what it offers, and how much work it owes."""
        offers = {"index": service.index is not None, "blinded": rival is not None, "most_upload_bytes": most_bytes}
        return {
            "status": "ok",
            "version": app.version,
            "model": service.model.fingerprint,
            **offers,
            **service.store.backlog(),
        }

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        return HTMLResponse(templates.get_template("docs.html").render(api=app.openapi()))

    @app.exception_handler(WetreadError)
    async def explained(_: Request, error: WetreadError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 400))

    return Guard(app, {host.lower() for host in hosts}, token, most_bytes)


def _blinded_routes(blinded: Blinded) -> APIRouter:
    router = APIRouter(prefix="/api/blinded")

    @router.post("/next")
    def next_pair(reader: Annotated[str, Body(embed=True, max_length=100)] = "") -> dict[str, Any] | None:
        """Two texts for a study that this reader has not judged, in random order; or null."""
        return blinded.next_pair(reader)

    @router.put("/pairs/{pair}", status_code=204)
    def choose(pair: str, choice: Annotated[Choice, Body(embed=True)]) -> None:
        """Record which text is better."""
        blinded.choose(pair, choice)

    @router.get("/tally")
    def tally() -> dict[str, Any]:
        """How often the served model and its rival were preferred."""
        return blinded.tally()

    return router
