"""Looking at a collection before training or scoring on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Data, Headings, Location, as_source, load_options

if TYPE_CHECKING:
    from wetread.datasets import Collection


class Summary:
    """What is in a collection. Print it, look up a key of `to_dict()` in it, or take its table."""

    def __init__(self, collection: Collection, pseudonym: Callable[[str], str] | None) -> None:
        from wetread.datasets.summary import summarise

        self._collection, self._pseudonym = collection, pseudonym
        self._facts = summarise(collection, pseudonym)

    def __repr__(self) -> str:
        from wetread.export.summary import summary_text

        return summary_text(self._facts)

    def __getitem__(self, key: str) -> Any:
        return self._facts[key]

    def to_dict(self) -> dict[str, Any]:
        """Return everything, as `wetread inspect --json` prints it."""
        return self._facts

    def to_table(self) -> list[dict[str, Any]]:
        """Return a row per case, which `pandas.DataFrame` takes. A finding is 1, 0, or None if it is unknown."""
        from wetread.datasets.summary import case_rows

        return case_rows(self._collection, self._pseudonym)

    def to_pandas(self) -> Any:
        """Return that table as a DataFrame. It needs pandas."""
        from wetread.storage.in_memory import data_frame

        return data_frame(self.to_table())


def inspect(
    data: Data,
    *,
    columns: Headings | None = None,
    vocabulary: Location | None = None,
    phrases: Sequence[Location] = (),
    save_splits: Location | None = None,
    deidentify: bool = False,
    quiet: bool = False,
) -> Summary:
    """Load a collection as `train` and `evaluate` would, and say what is in it and what was left out.

    Args:
        data: A collection's folder, a table of paths or accession numbers, or a DataFrame of paths.
        columns: The heading for a role, such as `{"report": "Befund"}`, if it is not a usual one.
        vocabulary: A TOML file that defines the findings. The default is the chest's.
        phrases: Files of your own phrases, for a collection that is labelled from its reports.
        save_splits: A CSV file to write each case's split to.
        deidentify: Give keyed pseudonyms for ids, and leave out paths, dates, header text and reports.
        quiet: Show no progress bar.

    Returns:
        A summary to print. Its `to_dict()` is the command's `--json`, and `to_table()` has a row per case.

    >>> from pydicom import examples
    >>> summary = inspect([{"id": "s1", "path": examples.get_path("ct"), "stone": 1}])
    >>> summary["cases"], summary.to_table()[0]["stone"]
    (1, 1)
    """
    from wetread.datasets import splits
    from wetread.datasets.loading import load_collection
    from wetread.storage.outputs import check_output
    from wetread.storage.pseudonyms import Pseudonyms
    from wetread.system.progress import Progress

    source, options = as_source(data), load_options(columns, vocabulary, phrases)
    target = None if save_splits is None else Path(save_splits)
    check_output(target, "splits", [*options.files, *([source] if isinstance(source, Path) else [])])
    collection, pseudonym = (
        load_collection(source, options, Progress(quiet=quiet)),
        Pseudonyms() if deidentify else None,
    )
    if target:
        splits.save_splits([collection], target, pseudonym=pseudonym or str)
    return Summary(collection, pseudonym)
