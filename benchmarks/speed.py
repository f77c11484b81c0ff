"""Time whole processes, each beside its peer in the same run. Use a quiet machine.

    python benchmarks/speed.py DATA [WORD...]

With words, only the rows whose titles hold one of them are run.
"""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WETREAD = [Path(sys.executable).with_name("wetread")]
PEER = [sys.executable, Path(__file__).with_name("peers.py")]
REPEATS = 3


def measure(command, scratch):
    """Seconds and peak megabytes, with an empty training cache."""
    environment = {**os.environ, "WETREAD_CACHE": tempfile.mkdtemp(dir=scratch)}
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def table(path, column, values):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("ID", column), *enumerate(values)])
    return path


def second_column(path):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[1] for row in csv.reader(file)][1:]


def cases(data, scratch):
    """Each is a title, our arguments and the peer's."""
    random.seed(0)
    figures = sorted((data / "full-size" / "roco").iterdir())
    (folder := scratch / "figures").mkdir()
    for copy in range(3):
        for figure in figures:
            shutil.copy(figure, folder / f"{copy}-{figure.name}")
    yield "`read`, 300 full-size figures", ["read", folder, "--format", "jsonl"], ["densenet", folder]
    yield "`read`, one figure", ["read", figures[0]], ["densenet", figures[0]]
    yield "`read`, one JPEG 2000 chest DICOM", ["read", data / "dicom" / "cr_chest_mono1_j2k.dcm"], None
    yield "`train` on ROCO, empty cache", ["train", data / "roco", "-o", scratch / "roco"], None

    concepts = second_column(data / "rocov2-text" / "valid_concepts.csv")
    runs = [table(scratch / f"concepts-{side}.csv", "CUIs", random.choices(concepts, k=20_000)) for side in "ab"]
    yield "`score`, 20,000 concept rows", ["score", *runs, "--json"], ["scikit_learn", *runs]

    reports = [entry["report"] for entry in json.loads((data / "iu-xray" / "annotation.json").read_text())["train"]]
    sentences = [sentence.rstrip(".") + "." for report in reports for sentence in report.split(". ")]
    runs = [
        table(
            scratch / f"reports-{side}.csv", "Caption", (" ".join(random.sample(sentences, 5)) for _ in range(10_000))
        )
        for side in "ab"
    ]
    score = ["score", *runs, "--protocol", "r2gen", "--json"]
    yield (
        "`score`, 10,000 reports: BLEU, ROUGE, CIDEr",
        [*score, "--metrics", "bleu,rouge,cider"],
        ["pycocoevalcap", *runs],
    )
    yield "`score`, 10,000 reports: every default score", score, ["pycocoevalcap", *runs]
    yield "`label`, 10,000 reports", ["label", runs[0]], None
    yield "`label`, 9,904 captions, all different", ["label", data / "rocov2-text" / "valid_captions.csv"], None


def main(data, *words):
    print("| Task | wetread | Peer | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for title, ours, peer in cases(Path(data), Path(scratch)):
            if words and not any(word in title for word in words):
                continue
            commands = [[*WETREAD, *ours], *([[*PEER, *peer]] if peer else [])]
            repeats = 1 if ours[0] == "train" else REPEATS
            rounds = [[measure(command, scratch) for command in commands] for _ in range(repeats)]
            medians = [sorted(results)[repeats // 2] for results in zip(*rounds, strict=True)]
            cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in medians]
            cells += [f"{medians[1][0] / medians[0][0]:.1f}x"] if peer else ["", ""]
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
