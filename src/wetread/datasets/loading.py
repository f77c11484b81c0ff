"""Loading a collection: recognise its layout, check its headers, name or read its labels, and split it."""

from pathlib import Path

from wetread.datasets.collection import Collection
from wetread.datasets.columns import TableSource
from wetread.datasets.headers import Headers, apply_headers
from wetread.datasets.layouts import hospital
from wetread.datasets.naming import name_findings, shows_another_region
from wetread.datasets.options import LoadOptions
from wetread.datasets.recognition import Recogniser
from wetread.datasets.splits import complete_splits
from wetread.datasets.text_labels import check_english, label_from_text
from wetread.domain import CollectionError
from wetread.language.labeller import Labeller
from wetread.system.progress import Progress
from wetread.vocabulary import Vocabulary, chest, load_vocabulary


def load_collection(
    source: TableSource, options: LoadOptions | None = None, progress: Progress | None = None
) -> Collection:
    """Load the collection in a folder, a table or a DataFrame's records, with every case in a split."""
    options = options or LoadOptions()
    if isinstance(source, Path) and not source.exists():
        raise CollectionError(f"{source}: no such file or folder")
    vocabulary = chest() if options.vocabulary is None else load_vocabulary(options.vocabulary)
    headers = Headers(progress)
    collection = Recogniser(options.columns, _with_phrases(vocabulary, options), headers).collection(source)
    apply_headers(collection, headers)
    if collection.vocabulary != chest() and (options.vocabulary is None or not vocabulary.findings):
        vocabulary = collection.vocabulary  # A published layout of another body part brings its own.
    elif options.vocabulary is None and shows_another_region(collection, vocabulary):
        vocabulary = Vocabulary()
    vocabulary = _with_phrases(vocabulary, options)
    if not any(case.findings or case.concepts for case in collection.cases):
        if not options.phrases and vocabulary.findings:
            check_english(collection)
        is_export = collection.layout == hospital.LAYOUT
        label_from_text(collection, Labeller(options.phrases, vocabulary), are_reports=is_export)
    name_findings(collection, vocabulary)
    complete_splits(collection)
    return collection


def recognised(path: Path) -> Collection | None:
    """Return the reports and labels that lie beside some images, as they are written, or None if there are none."""
    collection = Recogniser({}, chest(), Headers()).labelled_images(path)
    if collection:
        name_findings(collection, collection.vocabulary)
    return collection


def _with_phrases(vocabulary: Vocabulary, options: LoadOptions) -> Vocabulary:
    """Add the findings that the user's phrase files define."""
    return Labeller(options.phrases, vocabulary).vocabulary if options.phrases else vocabulary
