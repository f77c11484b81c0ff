"""The test-split figures in the model card and in the pages on drafts and labelling. Never choose anything by them.

python benchmarks/figures.py DATA
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import wetread
from wetread.datasets.loading import load_collection
from wetread.domain.concepts import SAGITTAL
from wetread.evaluation.finding_scores import FindingTable
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.runs import as_run
from wetread.evaluation.scoring import Settings, score_runs
from wetread.imaging.listing import study_at
from wetread.vocabulary import chest


def show(title, result, *keys):
    print(f"\n{title}")
    for key in keys:
        interval = f" ({result[f'{key}_low']:.3f} to {result[f'{key}_high']:.3f})" if f"{key}_low" in result else ""
        baselines = "".join(
            f", {name} {result[f'{name}_{key}']:.3f}" for name in ("constant", "shuffled") if f"{name}_{key}" in result
        )
        print(f"  {key}: {result[key]:.4g}{interval}{baselines}")


def show_findings(title, truth, predictions, *keys):
    show(title, score_runs(truth, predictions, None, Settings(metrics=())), *keys)
    table = FindingTable.of(
        [item.findings for item in truth], [item.findings for item in predictions], chest().benchmark
    )
    for name, row in table.rows().items():
        print(f"    {name:20}", *(f"{key} {value:.3g}" for key, value in row.items() if value is not None))


def pointing(data):
    """The share of the test patients' boxes that hold the peak. A finding that was called absent is a miss."""
    images = [image for case in load_collection(data / "nih").split("test") for image in case.images if image.boxes]
    hits = defaultdict(list)
    for image, reading in zip(images, wetread.read([image.path for image in images], explain=True), strict=True):
        size = Image.open(image.path).size
        peaks = {
            finding.name: np.divide(finding.evidence.peak, size) for finding in reading.findings if finding.evidence
        }
        for name, x, y, width, height in image.boxes:
            hits[name].append(name in peaks and x <= peaks[name][0] <= x + width and y <= peaks[name][1] <= y + height)
    print("\nPointing at NIH boxes")
    for name, found in {**hits, "all": [hit for own in hits.values() for hit in own]}.items():
        print(f"  {name}: {sum(found)} of {len(found)}, {np.mean(found):.3f}")


def writers(data):
    """Of default training on each collection alone."""
    with tempfile.TemporaryDirectory() as folder:
        model = wetread.train(data / "iu-xray", output=Path(folder, "iu"), quiet=True)
        for point in ("balanced", "cautious"):
            scores = wetread.evaluate(data / "iu-xray", model=model, operating_point=point)
            show(f"IU X-Ray drafts, {point}", scores, "clinical_f1", "bleu_1", "bleu_4", "rouge_l", "cider", "distinct")
        model = wetread.train(data / "roco", output=Path(folder, "roco"), quiet=True)
        show("ROCO captions", wetread.evaluate(data / "roco", model=model), "rouge_1", "distinct", "f1", "f1_top_20")


def main(data):
    writers(data)
    pointing(data)
    show(
        "ROCO",
        wetread.evaluate(data / "roco"),
        "items",
        "declined",
        "f1",
        "f1_top_20",
        "f1_secondary",
        "modality_accuracy",
        "rouge_1",
    )
    safety = ("auc", "not_denied", "least_not_denied", "cleared")
    show("ChestX-ray14", wetread.evaluate(data / "nih"), "items", "declined", *safety)

    cases = load_collection(data / "iu-xray").split("test")
    coded = {item.id: item for item in as_run(data / "iu-xray" / "findings.csv")}
    truth = [coded[case.id] for case in cases]
    for title, left_out in (("all views", "none"), ("without laterals", SAGITTAL)):
        studies = []
        for case in cases:
            images = [image for image in case.images if image.acquisition.view != left_out] or case.images
            studies.append(study_at(case.id, [image.path for image in images]))
        predictions = [replace(item, caption=None, report=None) for item in as_run(wetread.load().stream(studies))]
        show_findings(f"IU X-Ray, {title}", truth, predictions, *safety, "finding_f1", "calibration_error")

    reports = {labels.id: labels for labels in wetread.label(data / "iu-xray" / "indiana_reports.csv")}
    labelled = [
        Item(case.id, findings={f.name: Claim(f.state) for f in reports[case.group.removeprefix("iu:")].findings})
        for case in cases
    ]
    show_findings("Labeller on IU X-Ray", truth, labelled, "finding_f1")
    linked = {
        labels.id: {c.cui for c in labels.concepts}
        for labels in wetread.label(data / "rocov2-text" / "test_captions.csv")
    }
    show("Linker on ROCOv2", wetread.score(data / "rocov2-text" / "test_concepts.csv", linked), "items", "f1")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
