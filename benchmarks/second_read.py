"""How well `check` finds planted errors in IU X-Ray, and its cost beside `read`.

python benchmarks/second_read.py DATA [--split test] [--model DIR]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import wetread
from wetread.datasets.loading import load_collection
from wetread.imaging.listing import study_at

PLANTED = ("cardiomegaly", "pleural_effusion", "lung_opacity")
FALSE_SENTENCES = ("Moderate cardiomegaly.", "Small left pleural effusion.", "Right lower lobe opacity.")
DRAWS = 200


def rows(cases, reports):
    return [
        {"id": case.id, "path": str(image.path), "report": report}
        for case, report in zip(cases, reports, strict=True)
        for image in case.images
    ]


def scores(cases, kind, reports, model):
    checks = wetread.check(rows(cases, reports), model=model, quiet=True)
    print(f"{checks.counts['disagreeing']} of {len(cases)} studies with {kind} reports have a disagreement")
    by_id = {check.id: check.score for check in checks}
    return np.array([by_id[case.id] for case in cases])


def report_on(title, own, planted, eligible, share, random):
    """Plant the error in a random share of the eligible studies, again and again, and rank all studies."""
    aucs, found = [], []
    for _ in range(DRAWS):
        chosen = random.permutation(len(eligible))[: int(len(eligible) * share)]
        mixed, truth = own.copy(), np.zeros(len(own), bool)
        mixed[eligible[chosen]], truth[eligible[chosen]] = planted[chosen], True
        aucs.append(roc_auc_score(truth, mixed))
        found.append(truth[np.argsort(-mixed)[:20]].sum())
    print(
        f"{title}, in {truth.sum()} of {len(own)} studies: AUC {np.mean(aucs):.3f} (SD {np.std(aucs):.3f}), "
        f"{np.mean(found):.1f} (SD {np.std(found):.1f}) of the first 20"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model, random = wetread.load(arguments.model), np.random.default_rng(0)
    cases = load_collection(arguments.data / "iu-xray").split(arguments.split)
    abnormal = np.flatnonzero([any(case.findings.get(name) for name in PLANTED) for case in cases])
    # The collection's labels cover twelve findings, so the labeller must find none of the others either.
    stated = [labels.positive_findings for labels in wetread.label([case.report for case in cases])]
    normal = np.flatnonzero(
        [not any(case.findings.values()) and not names for case, names in zip(cases, stated, strict=True)]
    )

    normal_reports = [cases[index].report for index in random.choice(normal, len(abnormal))]
    missed = scores([cases[index] for index in abnormal], "falsely normal", normal_reports, model)
    false_reports = [f"{random.choice(FALSE_SENTENCES)} No pneumothorax." for _ in normal]
    invented = scores([cases[index] for index in normal], "falsely abnormal", false_reports, model)
    reports = [case.report for case in cases]
    started = time.process_time()
    own = scores(cases, "their own", reports, model)
    checked = time.process_time()
    wetread.read([study_at(case.id, [image.path for image in case.images]) for case in cases], model=model)
    print(f"check runs at {(time.process_time() - checked) / (checked - started):.0%} of read's rate, by CPU time")
    report_on("A normal report for an abnormal study", own, missed, abnormal, 0.5, random)
    report_on("An invented finding in a normal study", own, invented, normal, 0.1, random)


if __name__ == "__main__":
    main()
