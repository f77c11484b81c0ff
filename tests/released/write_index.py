"""Write the index in `index/` and its search results. Run it with the code of the release that it stands for."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from makers import reported_shapes, shape_picture  # noqa: E402

import wetread  # noqa: E402

with tempfile.TemporaryDirectory(prefix="archive") as scratch:
    folder = Path(scratch)
    table = reported_shapes(folder / "shapes", count=8)
    wetread.index(table, output=folder / "index", model=HERE / "bundles" / "plain", quiet=True)
    (HERE / "index").mkdir(exist_ok=True)
    shutil.copy(folder / "index" / "index.sqlite", HERE / "index")  # Its `model/` is a copy of `bundles/plain`.
    index = wetread.load_index(folder / "index")
    results = {"like": index.like(shape_picture(folder / "query.png", 1000, disc=True, stripes=False))}
    results |= {words: index.text(words) for words in ("effusion", "cardiomegaly, no effusion", "zebra")}
    expected = {query: [[hit.id, hit.score, hit.report] for hit in hits] for query, hits in results.items()}
    (HERE / "index" / "results.json").write_text(json.dumps(expected) + "\n")
