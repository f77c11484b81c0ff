"""`wetread calibrate`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import wetread.api
from wetread.cli.bundle_summary import print_bundle
from wetread.cli.options import BundleOutput, Columns, Data, Phrases, VocabularyFile
from wetread.cli.score_tables import plain_console, print_table

if TYPE_CHECKING:
    from wetread.calibration.changes import RuleChange

_OUTCOMES = {
    "fitted": "refitted",
    "kept": "tested and kept",
    "lowered": "tested and lowered",
    "withdrawn": "withdrawn: it missed too many",
    "untested": "kept untested",
    "none": "none",
}


def calibrate(
    data: Data,
    output: BundleOutput,
    model: Annotated[
        Path | None, typer.Option(help="The model to calibrate. Default: the one in --output, or else the starter.")
    ] = None,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
) -> None:
    """Refit a model's probabilities and thresholds on your own labelled data, less its test split."""
    calibrated = wetread.api.calibrate(
        data,
        output=output,
        model=model,
        columns=columns,
        vocabulary=vocabulary,
        phrases=phrases or (),
        on_changes=print_changes,
    )
    print_bundle(calibrated.manifest, output)


def print_changes(changes: Sequence["RuleChange"]) -> None:
    """Print each finding's calibration and rule-out threshold, before and after."""
    from wetread.evaluation.presentation import Table

    if not changes:
        return
    headings = ["Finding", "Patients", "Prevalence", "Mean probability", "Rule-out sensitivity", "Rule-out specificity"]
    rows = [
        [
            change.name,
            str(change.rule_out.patients),
            _percent(change.prevalence),
            *(
                f"{_percent(getattr(change.before, key))} to {_percent(getattr(change.after, key))}"
                for key in ("mean_probability", "sensitivity", "specificity")
            ),
            _OUTCOMES[change.rule_out.outcome],
            str(change.rule_out.more_needed or ""),
        ]
        for change in changes
    ]
    caption = (
        "These figures are on the frontal films of the cases that set the thresholds; `wetread eval` scores the test "
        "split. 'More needed' counts the further patients with the finding that a threshold of your own would take."
    )
    console = plain_console()
    print_table(console, Table("Before and after", [*headings, "Threshold", "More needed"], rows, caption))
    console.print()


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"
