"""Whether a model trained on 300 studies of one site is worse than the starter at another. It uses no test split.

python benchmarks/site_model.py DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import wetread
from wetread.datasets.loading import load_collection
from wetread.datasets.splits import in_validation_set
from wetread.evaluation.labels import roc_auc
from wetread.system.progress import Progress
from wetread.training.examples import files_of
from wetread.training.features import observe
from wetread.training.validating import validation_set, validation_studies

STUDIES = 300


def site_table(cases):
    """Return studies as a hospital would list them: with reports if there are any, and otherwise with labels."""
    # Under their own names, all of these patients would fall into the validation set again.
    chosen = np.random.default_rng(0).permutation(len(cases))[:STUDIES]
    return [
        {"id": case.id, "patient": f"site {case.group}", "path": image.path, "split": "train"}
        | ({"report": case.report} if case.text else {name: int(true) for name, true in case.findings.items()})
        for case in (cases[row] for row in chosen)
        for image in case.images
    ]


def frontal_aucs(model, collection, cases):
    member = model.members[0]
    observed = observe(files_of([collection], cases), member, Progress(quiet=True))
    studies = validation_studies(observed, np.ones(len(observed.examples.rows), bool))
    validation = validation_set(studies, member.decider)
    samples = {name: validation.sample(name, "frontal") for name in validation.names}
    return {name: auc for name, each in samples.items() if (auc := roc_auc(each.truth, each.scores)) is not None}


def rule_outs(model):
    rules = model.manifest.findings.rules
    return {name for name, rule in rules.items() if any(each.absent_below for each in rule.decisions.values())}


def main(data):
    starter = wetread.load()
    collections = {name: load_collection(data / name) for name in ("iu-xray", "nih")}
    # The starter's thresholds were set on these cases, but its weights were not fitted on them.
    unfitted = {name: list(filter(in_validation_set, each.cases)) for name, each in collections.items()}
    for site, other in (("iu-xray", "nih"), ("nih", "iu-xray")):
        with tempfile.TemporaryDirectory() as folder:
            model = wetread.train(site_table(unfitted[site]), output=Path(folder, "model"), quiet=True)
        before, after = (frontal_aucs(each, collections[other], unfitted[other]) for each in (starter, model))
        changes = {name: round(after[name] - auc, 4) for name, auc in before.items()}
        print(f"Trained on {site}, scored on {len(unfitted[other])} studies of {other}")
        print(f"  Largest fall in AUC, of {len(changes)} findings: {max(0, -min(changes.values())):.3f}")
        print("  Changed:", {name: change for name, change in changes.items() if change})
        print(f"  Rule-outs: {len(rule_outs(starter))} before; lost: {sorted(rule_outs(starter) - rule_outs(model))}")
        print(
            "  Low priority is still given:", model.manifest.findings.drafts.priority.low_below is not None, flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
