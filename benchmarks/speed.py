"""Time every feature through each interface, beside its peer in the same run. Use a quiet machine.

    python benchmarks/speed.py DATA [WORD...]

With words, only the rows whose titles hold one of them are run. `--list` prints the titles.
A row times a whole process, unless that process prints its own `seconds`.
"""

import compileall
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from inputs import Inputs

REPEATS, LONG_SECONDS = 3, 8
# A child's peak memory starts from its parent's, so a small process stands between them.
TIMER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\nwhole", time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def command(*arguments):
    return [Path(sys.executable).with_name("wetread"), *arguments]


def script(name):
    return lambda *arguments: [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]


peer, part, served = map(script, ("peers", "parts", "served"))


def rows(given):
    """Return, for each row's title, a function that prepares its inputs and gives our command and the peer's."""
    data, out = given.data, given.scratch / "out"

    def read(source, *options):
        return command("read", source, "--format", "jsonl", *options)

    def beside(name, source):
        return read(source), peer(name, source)

    def iu_model():
        if not (model := given.scratch / "iu-model").exists():
            subprocess.run(command("train", data / "iu-xray", "-o", model), check=True, capture_output=True)
        return model

    def score(*options):
        return command("score", *given.report_runs, "--protocol", "r2gen", *options), peer(
            "pycocoevalcap", *given.report_runs
        )

    def search(kind):
        return part("search", given.scratch / "index", given.small_films(300), kind)

    def tune(network):
        return part("fine_tune", given.labelled_films, network, out), peer("fine_tune", given.labelled_films, network)

    films, figures = given.small_films, given.figures
    return {
        "`--help`": lambda: (command("--help"), None),
        "`read`, one figure": lambda: beside("pictures", given.full_size[0]),
        "`read`, 300 figures": lambda: beside("pictures", figures(300)),
        "`read`, 300 figures, same network": lambda: (
            read(figures(300)),
            peer("pictures", figures(300), "efficientnet_b0"),
        ),
        "`read`, 3,000 figures, beside the encoder alone": lambda: (read(figures(3000)), part("encoder_alone", 3000)),
        "`read`, one JPEG 2000 radiograph": lambda: beside("radiographs", given.chest_dicom),
        "`read`, 100 JPEG 2000 radiographs": lambda: beside("radiographs", given.radiographs(100, compressed=True)),
        "`read`, 100 uncompressed radiographs": lambda: beside("radiographs", given.radiographs(100, compressed=False)),
        "`read`, a CT of 500 slices": lambda: beside("volume", given.ct()),
        "`read`, a cine of 300 frames": lambda: beside("volume", given.cine()),
        "`read`, 60 16-bit PNGs": lambda: beside("pictures", given.deep_pngs()),
        "`read`, 5,000 small films": lambda: (read(films(5000)), None),
        "`read`, 50,000 small films": lambda: (read(films(50_000)), None),
        "`read --explain`, 1,000 small films, beside without": lambda: (
            read(films(1000), "--explain"),
            read(films(1000)),
        ),
        "`read --engine ray`, 1,000 small films, beside local": lambda: (
            read(films(1000), "--engine", "ray"),
            read(films(1000)),
        ),
        "`read --engine ray`, 20,000 small films, beside local": lambda: (
            read(films(20_000), "--engine", "ray"),
            read(films(20_000)),
        ),
        "`read --deidentify --keep`, 100 uncompressed radiographs, beside without": lambda: [
            read(given.radiographs(100, compressed=False), *options)
            for options in (["--deidentify", "--keep", "AccessionNumber"], [])
        ],
        "`read` with TorchXRayVision's DenseNet-121, 100 JPEG 2000 radiographs": lambda: (
            read(given.radiographs(100, compressed=True), "--model", given.torchxrayvision()),
            peer("torchxrayvision", given.radiographs(100, compressed=True), given.torchxrayvision().parent),
        ),
        "`check`, 1,000 studies of IU X-Ray, beside `read`": lambda: (
            command("check", given.reported_studies, "--format", "jsonl"),
            read(given.reported_studies),
        ),
        **{
            f"`read --format {name}`, 100 small films": lambda name=name: (
                command("read", films(100), "--format", name, "-o", out),
                None,
            )
            for name in ("csv", "html", "fhir", "dicom-sr", "pdf")
        },
        "Python, one figure, once loaded": lambda: (part("read", given.full_size[0]), None),
        "Python, 300 figures, once loaded": lambda: (part("read", figures(300)), None),
        "Python, a film with the grounded writer, beside the plain": lambda: [
            part("write", iu_model(), films(100), kind) for kind in ("grounded", "plain")
        ],
        **{
            f"Python, decoding with the {kind} writer": lambda kind=kind: [
                part("decode", kind, way) for way in ("onnx", "eager")
            ]
            for kind in ("lstm", "transformer", "hierarchical")
        },
        "`index`, 1,000 small films": lambda: (command("index", films(1000), "-o", out), None),
        "Python, search 100,000 by image": lambda: (search("image"), peer("nearest", 100_000)),
        "Python, search 100,000 by words": lambda: (search("words"), None),
        "HTTP, 3,000 figures from 16 clients, beside `read`": lambda: (
            served("over_http", figures(3000)),
            read(figures(3000)),
        ),
        "DICOM, one chest film's result": lambda: (served("one_film", given.chest_dicom), None),
        "DICOM, 500 studies from 4 senders": lambda: (served("many_senders", given.chest_dicom), None),
        "`train` on ROCO": lambda: (command("train", data / "roco", "-o", out), None),
        "`train` on IU X-Ray": lambda: (command("train", data / "iu-xray", "-o", out), None),
        "Tuning EfficientNet-B0, per 1,000 images": lambda: tune("efficientnet_b0"),
        "`score`, 20,000 concept rows": lambda: (
            command("score", *given.concept_runs),
            peer("scikit_learn", *given.concept_runs),
        ),
        "`score`, 10,000 reports: BLEU, ROUGE, CIDEr": lambda: score("--metrics", "bleu,rouge,cider"),
        "`score`, 10,000 reports: every default score": score,
        "`label`, 10,000 reports": lambda: (command("label", given.report_runs[0]), None),
        "`label`, 9,904 captions, all different": lambda: (
            command("label", data / "rocov2-text" / "valid_captions.csv"),
            None,
        ),
    }


def measure(arguments, scratch):
    """Seconds, peak megabytes and the whole process's seconds, with an empty training cache."""
    out = scratch / "out"
    shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as cache, tempfile.TemporaryFile(dir=scratch) as output:
        # The conversion of an outside model, which happens once, is kept between runs.
        if any(str(argument).endswith(".toml") for argument in arguments):
            cache = str(scratch / "cache")
        timed = [sys.executable, "-S", "-c", TIMER, *map(str, arguments)]
        result = subprocess.run(
            timed,
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"WETREAD_CACHE": cache, "WETREAD_KEY": "benchmark"},
        )
        if result.returncode:
            sys.exit(f"failed: {arguments}\n{result.stderr.decode()[-2000:]}")
        output.seek(max(0, output.tell() - 300))
        said = {
            name: values.split() for name, values in re.findall(r"(?m)^(\w+) (.*)$", output.read().decode("latin-1"))
        }
    return (
        float(said.get("seconds", said["whole"])[0]),
        float(said.get("megabytes", said["whole"])[-1]),
        float(said["whole"][0]),
    )


def main(data, *words):
    # As pip does on installing. A checkout may have no bytecode, and would be compiled at every start.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    print("| Task | wetread | Beside it | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for title, commands in rows(Inputs(Path(data).resolve(), Path(folder))).items():
            if "--list" in words:
                print(title)
                continue
            if words and not any(word in title for word in words):
                continue
            both, rounds = list(filter(None, commands())), []
            while len(rounds) < (1 if rounds and sum(whole for *_, whole in rounds[0]) > 2 * LONG_SECONDS else REPEATS):
                rounds.append([measure(arguments, Path(folder)) for arguments in both])
            medians = [sorted(results)[len(rounds) // 2] for results in zip(*rounds, strict=True)]
            cells = [
                f"{f'{s:.2f} s' if s >= 0.1 else f'{s * 1000:.1f} ms'}, {megabytes:.0f} MB"
                for s, megabytes, _ in medians
            ]
            cells += [f"{medians[1][0] / medians[0][0]:.2f}x"] if medians[1:] else ["", ""]
            print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
