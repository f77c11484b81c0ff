"""`wetread label`"""

import csv
from pathlib import Path
from typing import Annotated, Literal

import typer

from wetread.cli.options import Output, Phrases
from wetread.cli.output import results_to
from wetread.storage.folders import walk_files
from wetread.storage.outputs import check_output


def label(
    file: Annotated[
        Path, typer.Argument(help="A table or JSONL of reports, one report's text file, or a folder of them.")
    ],
    format_name: Annotated[Literal["jsonl", "csv", "chexpert"], typer.Option("--format")] = "jsonl",
    output: Output = None,
    phrases: Phrases = None,
) -> None:
    """Find findings and UMLS concepts in reports and captions."""
    from wetread.evaluation.runs import load_texts
    from wetread.export import labels as writers
    from wetread.language.chexpert import CHEXPERT_COLUMNS, chexpert_row
    from wetread.language.labeller import Labeller
    from wetread.storage.tables import spreadsheet_safe

    reports_in_folder = (path for path in walk_files(file) if path.suffix.lower() == ".txt")
    check_output(output, "label", [*(reports_in_folder if file.is_dir() else [file]), *(phrases or ())])
    texts, labeller = load_texts(file), Labeller(phrases or ())
    reports = (labeller.label(text, name) for name, text in texts.items())
    with results_to(output, "label") as results:
        if format_name == "jsonl":
            writers.write_jsonl(reports, results)
        elif format_name == "csv":
            writers.write_csv(reports, list(labeller.lexicon.cuis), results)
        else:
            writer = csv.writer(results, lineterminator="\n")
            writer.writerow(["Reports", *CHEXPERT_COLUMNS])
            writer.writerows([spreadsheet_safe(texts[report.id]), *chexpert_row(report)] for report in reports)
