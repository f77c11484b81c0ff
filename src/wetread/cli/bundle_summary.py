"""What `train` and `calibrate` print about the bundle that they wrote."""

from pathlib import Path
from typing import TYPE_CHECKING

from wetread.cli.output import say
from wetread.cli.score_tables import plain_console, print_table
from wetread.export.text import printable

if TYPE_CHECKING:
    from wetread.model.manifest import Manifest

_BY_FINDING = ("auc_", "before_")


def print_bundle(manifest: "Manifest", folder: Path) -> None:
    from wetread.evaluation.presentation import Table

    console, metrics = plain_console(), manifest.validation
    console.print(f"{len(manifest.concept_names)} concepts, {len(manifest.findings.rules)} findings.")
    overall = [
        [name.replace("_", " "), f"{value:.3f}"] for name, value in metrics.items() if not name.startswith(_BY_FINDING)
    ]
    print_table(console, Table("On the validation set", ["Metric", "Value"], overall, ""))
    compared = [
        [name, *(f"{metrics[key]:.3f}" if key in metrics else "-" for key in (f"before_{after}", after))]
        for name in manifest.findings.rules
        if (after := f"auc_frontal_{name}") in metrics
    ]
    if any(name.startswith("before_") for name in metrics):
        caption = (
            "Frontal films; those that were fitted on are scored by cross-validation. A finding keeps its old head "
            "unless the new one is clearly better, and so does every finding that is not listed."
        )
        print_table(console, Table("AUC before and after", ["Finding", "Before", "After"], compared, caption))
    console.print()
    if never_absent := manifest.findings.never_absent:
        console.print(
            printable(f"Never ruled out, as no threshold has been shown to be safe: {', '.join(never_absent)}")
        )
    if manifest.gives_back_text:
        console.print("This bundle can give back text from its training data. Share it only as you would that data.")
    say(f"wrote {folder}")
