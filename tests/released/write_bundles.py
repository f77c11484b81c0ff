"""Write the bundles in `bundles/` and their readings. Run it with the code of the release that they stand for."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from makers import picture, reported_shapes, shape_picture  # noqa: E402

import wetread  # noqa: E402
from wetread.model import bundle  # noqa: E402
from wetread.training import run  # noqa: E402
from wetread.training.encoders import shallow  # noqa: E402

TUNED = {"encoder.name": "shallow", "encoder.size": 64, "tuning.epochs": 8, "tuning.batch_size": 16}
TUNED |= {"tuning.learning_rate": 5e-3}
NEURAL = {"writer.kind": "lstm", "writer.width": 16, "writer.layers": 1, "writer.grid": 2, "writer.epochs": 25}
NEURAL |= {"writer.batch_size": 16, "writer.learning_rate": 1e-2}
MIXED = {"heads.neighbour_weight": 0.3, "heads.neighbours": 5, "writer.kind": "neighbour"}

# Narrow networks keep the files small.
shallow._WIDTHS = (3, 8, 16, 24)

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    table = reported_shapes(folder / "shapes")
    for seed in range(100):
        picture(folder / "noise" / f"{seed}.png", seed)
    own_classifier = TUNED | {"not_radiology": str(folder / "noise")}
    wetread.train(table, output=folder / "plain", settings=own_classifier, quiet=True)
    # The others carry this one's image classifier in place of the starter's.
    run.load_bundle = lambda: bundle.load_bundle(folder / "plain")
    for name, settings in {"grounded": {}, "neural": NEURAL, "neighbours": MIXED}.items():
        wetread.train(table, output=folder / name, settings=TUNED | {"seed": 1} | settings, quiet=True)

    pictures = [shape_picture(folder / f"{n}.png", 1000 + n, disc=n % 2 == 0, stripes=n < 2) for n in range(4)]
    expected = {}
    for name in ("plain", "grounded", "neural", "neighbours"):
        shutil.copytree(folder / name, HERE / "bundles" / name, dirs_exist_ok=True)
        expected[name] = [
            {
                "concepts": {concept.cui: concept.probability for concept in reading.concepts},
                "findings": {finding.name: [finding.state, finding.probability] for finding in reading.findings},
                "peaks": {part.name: part.evidence.peak for part in reading.findings if part.evidence},
                "raw": reading.report.findings if reading.report and not reading.report.checked else None,
            }
            for reading in wetread.read(pictures, model=folder / name, explain=True, raw=True)
        ]
    (HERE / "bundles" / "readings.json").write_text(json.dumps(expected) + "\n")
