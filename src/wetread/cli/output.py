"""Results go to standard output or a file; messages go to standard error."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.export.text import printable
from wetread.storage.outputs import results_to as results_to

if TYPE_CHECKING:
    from wetread.model.manifest import Manifest


def say(message: str) -> None:
    print(f"wetread: {printable(message)}", file=sys.stderr)


def print_bundle(manifest: "Manifest", folder: Path) -> None:
    rules = manifest.findings.rules
    held_back = sum(part.validation for part in ([manifest.calibrated_on] if manifest.calibrated_on else manifest.data))
    print(f"{len(manifest.concept_names)} concepts, {len(rules)} findings. On {held_back} cases that were not fitted:")
    for name, value in manifest.validation.items():
        if not name.startswith("auc_"):
            print(f"  {name.replace('_', ' '):24}{value:.3f}")
    if unproven := [
        name for name, rule in rules.items() if all(d.absent_below is None for d in rule.decisions.values())
    ]:
        print(f"Too few true cases to ever call absent: {', '.join(unproven)}")
    if manifest.gives_back_text:
        print("This bundle can give back text from its training data. Share it only as you would that data.")
    say(f"wrote {folder}")
