"""A transformers writer's scores on IU X-Ray's first 50 test studies, raw and checked, beside the starter's own text.

python benchmarks/outside_writer.py DATA [WRITER]
"""

import sys
from dataclasses import replace
from pathlib import Path

import wetread
from wetread.datasets.loading import load_collection
from wetread.imaging.listing import study_at
from wetread.model.options import Options
from wetread.model.writing.base import WriterError
from wetread.outside import specs
from wetread.outside.transformers_writer import LocalModel

STUDIES = 50
SCORES = ("bleu_4", "rouge_l", "clinical_f1", "detail_f1")


def asking_once(spec):
    """A writer function that remembers each answer, so that the raw and the checked text are of the same reply."""
    ask, answers = LocalModel(spec, "auto"), {}

    def writer(request):
        key = request.images[0].tobytes()
        if key not in answers:
            try:
                answers[key] = ask(replace(request, images=request.images[: spec.max_images]))
            except WriterError as error:
                answers[key] = error
        if isinstance(answers[key], WriterError):
            raise answers[key]
        return answers[key]

    return writer


def main(data, name="smolvlm-256m"):
    cases = load_collection(Path(data) / "iu-xray").split("test")[:STUDIES]
    studies = [study_at(case.id, [image.path for image in case.images]) for case in cases]
    references = {case.id: case.text for case in cases}
    with_writer = wetread.load(writer=asking_once(specs.read_writer(specs.spec_path(name))))
    systems = {"raw": (with_writer, True), "checked": (with_writer, False), "starter alone": (wetread.load(), False)}
    for title, (model, raw) in systems.items():
        readings = list(model.stream(studies, Options(raw=raw, operating_point="balanced")))
        texts = {reading.id: reading.report.findings if reading.report else "" for reading in readings}
        scores = wetread.score(references, texts, protocol="r2gen")
        failed, removed = sum(bool(r.writer_note) for r in readings), sum(len(r.removed) for r in readings)
        print(
            title, *(f"{key} {scores[key]:.3f}," for key in SCORES), f"{failed} fell back, {removed} sentences removed"
        )
        print("  for example:", next((texts[r.id] for r in readings if not r.writer_note), ""), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
