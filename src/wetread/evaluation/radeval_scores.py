"""RadGraph F1, CheXbert F1, GREEN, RaTEScore and RadCliQ, computed by the RadEval package.

It runs in a process of its own, so that it can live in another environment and cannot change this one's settings.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wetread.evaluation.scorecard import Scorecard

PYTHON_VARIABLE = "WETREAD_RADEVAL_PYTHON"
RADEVAL_METRICS = {
    "radgraph": "radgraph",
    "chexbert": "f1chexbert",
    "green": "green",
    "ratescore": "ratescore",
    "radcliq": "radcliq",
}
"""RadEval's name for each. Its metrics that send reports to an outside service are not offered."""

# For each report, RadEval gives CheXbert's accuracy and not the labels, so its F1 has no interval.
_ONLY_OVERALL = ("chexbert",)
_REMARKS = {"radcliq": "; lower is better, and RadEval's own summary is 1 over this mean"}
_PROGRAM = """
import json, sys
from radeval import RadEval
job = json.load(sys.stdin)
evaluator = RadEval(metrics=[job["metric"]], per_sample=job["per_sample"], show_progress=False)
with open(sys.argv[1], "w") as file:
    json.dump(evaluator(refs=job["references"], hyps=job["predictions"]), file, default=lambda value: value.tolist())
"""


class _RadEvalError(Exception):
    pass


def add_radeval_scores(card: Scorecard, metric: str, references: Sequence[str], predictions: Sequence[str]) -> None:
    """Add the scores of one metric, under RadEval's own keys. One that cannot be computed is reported missing."""
    try:
        scores = _run(RADEVAL_METRICS[metric], references, predictions, per_sample=metric not in _ONLY_OVERALL)
    except _RadEvalError as error:
        card.add_missing(metric, str(error))
        return
    note = f"by RadEval{_REMARKS.get(metric, '')}"
    for key, values in scores.items():
        if not isinstance(values, list):
            card.plain[key], card.notes[key] = float(values), note
        elif len(values) == card.items:
            card.add_mean(key, values, note, is_share=metric != "radcliq")
        else:
            card.add_missing(key, f"RadEval gave {len(values)} values for {card.items} reports")


def _run(metric: str, references: Sequence[str], predictions: Sequence[str], *, per_sample: bool) -> dict[str, Any]:
    python = os.environ.get(PYTHON_VARIABLE) or sys.executable
    job = {"metric": metric, "per_sample": per_sample, "references": list(references), "predictions": list(predictions)}
    # GREEN writes into the working folder.
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "scores.json")
        try:
            finished = subprocess.run(
                [Path(python).expanduser().absolute(), "-c", _PROGRAM, result],
                input=json.dumps(job),
                cwd=folder,
                env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1"},
                capture_output=True,
                text=True,
                errors="replace",
            )
        except OSError as error:
            raise _RadEvalError(f"{PYTHON_VARIABLE} names {python}, which cannot be run: {error.strerror}") from error
        if "No module named 'radeval'" in finished.stderr:
            raise _RadEvalError(f"run `pip install radeval`, or set {PYTHON_VARIABLE} to a Python that has it")
        if finished.returncode:
            errors = [line for line in finished.stderr.splitlines() if "Error" in line.partition(":")[0]]
            cause = errors[-1][:300] if errors else f"exit status {finished.returncode}"
            raise _RadEvalError(f"RadEval failed: {cause}")
        scores: dict[str, Any] = json.loads(result.read_text())
    return scores
