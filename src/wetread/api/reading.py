"""Reading images."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wetread.api.arguments import Location
from wetread.api.models import as_model
from wetread.domain import Floats, OperatingPoint, Readings, UsageError
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.api.models import Models, WriterSource
    from wetread.engines.batch import BatchSummary
    from wetread.engines.running import ReadTask
    from wetread.imaging.listing import StudySources
    from wetread.model.reader import Model


def read(
    *inputs: Any,
    model: Models = None,
    writer: WriterSource = None,
    per_image: bool = False,
    operating_point: OperatingPoint = "cautious",
    explain: bool = False,
    raw: bool = False,
    template: Location | None = None,
    age: int | str | None = None,
    sex: str | None = None,
    indication: str | None = None,
    keep: str | Iterable[str] = (),
    deidentify: bool = False,
    device: Device = "auto",
    engine: str = "local",
) -> Readings:
    """Read images into concepts, findings and a caption or draft report.

    Args:
        inputs: Paths, DICOMweb URLs, pydicom datasets, PIL images and arrays, alone or in lists and generators.
            A Series gives a study for each row, whose id is its index. So does a DataFrame with a `path` or `image`
            column, in which rows that share an `id` are one study. An empty row gets a failed reading.
        model: A model's name or folder, a loaded model, or several for an ensemble. Default: the starter.
        writer: An outside writer's TOML file or name, or a function; see `load`.
        per_image: Read each file alone, instead of grouping files into studies.
        operating_point: `cautious` leaves unsure findings indeterminate; `balanced` decides all, for benchmarks.
        explain: Add a heat map, peak and box to each label, and the outlines of the anatomy.
        raw: Give a neural writer's text unchecked. It can be false.
        template: A TOML file of your sections, wording and advice.
        age: In years, or like `3M`. Default: the header's.
        sex: `female`, `male` or `other`. Default: the header's.
        indication: Why the study was done. Default: the header's.
        keep: DICOM keywords, such as `AccessionNumber`, whose values are copied to each reading's `header`.
        deidentify: Give keyed pseudonyms for ids, and leave out paths, UIDs, dates and header text.
        device: `auto`, `cpu` or `cuda`.
        engine: `local` or `ray`.

    Returns:
        A list with one reading per study. A file that cannot be read gets a reading that says why.

    >>> from pydicom import examples
    >>> (reading,) = read(examples.ct)
    >>> reading.modality.name
    'X-Ray Computed Tomography'
    """
    from wetread.engines.running import run_on
    from wetread.model.contexts import collected, context_of

    task = _task(
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
        keep=keep,
        deidentify=deidentify,
    )
    loaded, studies = as_model(model, device, writer), _studies(inputs, per_image)
    loaded.check(task.options)
    readings = run_on(engine, task, studies, loaded)
    return collected(readings, studies, context_of(loaded, shows_images=not deidentify))


def read_to(
    *inputs: Any,
    output: Location | None,
    format: str = "jsonl",
    model: Models = None,
    writer: WriterSource = None,
    per_image: bool = False,
    device: Device = "auto",
    engine: str = "local",
    quiet: bool = False,
    **options: Any,
) -> BatchSummary:
    """Read any number of studies straight into a file, as the `read` command does. A killed run resumes.

    Args:
        inputs: As for `read`.
        output: The file, or for `dicom-sr` the folder. None is standard output.
        format: One of `wetread.FORMATS`.
        quiet: Show no progress.
        options: These, and `model`, `writer`, `per_image`, `device` and `engine`, are as for `read`.

    Returns:
        How many studies were `read`, `declined` and `failed`, and whether there `has_failure`.

    >>> import tempfile
    >>> from pydicom import examples
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     print(read_to(examples.get_path("ct"), output=f"{folder}/readings.csv", format="csv"))
    1 read, 0 declined, 0 failed
    """
    from wetread.engines.batch import read_batch, without_output
    from wetread.export import Export
    from wetread.pacs.inputs import locating

    export = Export(format, None if output is None else Path(output), deidentify=bool(options.get("deidentify")))
    task = _task(**options)
    named = [Path(path) for path in (*inputs, options.get("template")) if isinstance(path, str | PathLike)]
    studies = without_output(_studies(inputs, per_image), export, named)
    loaded = as_model(model, device, writer)
    loaded.check(task.options)
    with locating() as locate:
        return read_batch(studies, loaded, task, export, locate=locate, engine=engine, quiet=quiet)


def embed(*inputs: Any, model: Models = None, per_image: bool = False, device: Device = "auto") -> Floats:
    """Return the encoder's features for each study, to cluster, plot or fit your own classifier on.

    Args:
        inputs: As for `read`. So are `model`, `per_image` and `device`.

    Returns:
        A float32 array with a row per study, in the order of `read`. A study that was not read has a row of NaN.

    >>> from pydicom import examples
    >>> len(embed(examples.ct, examples.mr))
    2
    """
    import numpy as np

    from wetread.engines.running import run_on

    studies = _studies(inputs, per_image)
    results = list(run_on("local", _embedding, studies, as_model(model, device)))
    width = next((len(result) for result in results if not isinstance(result, str)), None)
    if width is None:
        raise UsageError(f"no image could be read: {results[0]}")
    return np.array([np.full(width, np.nan) if isinstance(result, str) else result for result in results], np.float32)


def _embedding(study: StudySources, model: Model) -> Floats | str:
    """Return the study's features, or else the reason why it has none."""
    return model.embed(study)


def _studies(inputs: Iterable[Any], per_image: bool) -> list[StudySources]:
    from wetread.imaging.listing import find_studies
    from wetread.pacs.inputs import with_remote_studies

    return find_studies(list(with_remote_studies(inputs)), per_image=per_image)


def _task(*, keep: str | Iterable[str] = (), deidentify: bool = False, **options: Any) -> ReadTask:
    from wetread.engines.running import ReadTask
    from wetread.imaging.records import checked_keywords
    from wetread.model.options import Options
    from wetread.storage.pseudonyms import Pseudonyms

    if deidentify and options.get("raw"):
        raise UsageError("raw text can quote a header or another patient's report, so it cannot be de-identified")
    given = [keep] if isinstance(keep, str) else keep
    names = [name for item in given for name in item.split(",") if name.strip()]
    keywords = checked_keywords(names) if names else ()  # It imports pydicom, which pictures do not need.
    return ReadTask(Options.given(**options), keywords, Pseudonyms() if deidentify else None)
