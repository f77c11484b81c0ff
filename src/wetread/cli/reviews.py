"""`wetread reviews`"""

from pathlib import Path
from typing import Annotated

import typer

from wetread.cli.options import StoreFolder, store_folder
from wetread.cli.output import results_to, say


def reviews(
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the collection, or a .csv file.")],
    store: StoreFolder = None,
) -> None:
    """Export the review page's reviews, as a collection for `train` and `calibrate` or as a table."""
    from wetread.serve.reviews import export_collection, write_reviews_csv
    from wetread.serve.store import Store

    worklist = Store(store_folder(store), create=False)
    if output.suffix.lower() == ".csv":
        with results_to(output, "reviews") as results:
            write_reviews_csv(worklist, results)
        return
    written, expired = export_collection(worklist, output)
    say(f"wrote {written} studies to {output}" + (f"; {expired} more no longer have their images" if expired else ""))
