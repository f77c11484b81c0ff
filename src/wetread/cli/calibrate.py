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
    "withdrawn": "withdrawn",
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
    priority = calibrated.manifest.findings.drafts.priority
    if calibrated.finding_names and priority.low_below is None:
        print("No study will get low priority: that takes more fully labelled patients with an acute finding.\n")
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
                _change(getattr(change.before, key), getattr(change.after, key))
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


def _change(before: float | None, after: float | None) -> str:
    return "-" if before is None and after is None else f"{_percent(before)} to {_percent(after)}"


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.0%}"
