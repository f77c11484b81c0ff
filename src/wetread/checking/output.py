"""Checks as text, JSON lines, a table or a page."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO, get_args

from wetread.checking.results import Check, Disagreement, Kind
from wetread.checking.second_read import Ranked
from wetread.export.fields import Field
from wetread.export.text import RESEARCH_LINE, text_block
from wetread.storage.tables import write_csv
from wetread.system.parallel import ordered_map

FORMATS = ("text", "jsonl", "csv", "html")
_TITLES = {"missed": "Missed?", "unsupported": "Not seen", "wrong_side": "Wrong side?", "prior": "No prior"}
_CAUTION = "A disagreement is a reason to look again, and agreement excludes nothing."


def write_checks(ranked: Sequence[Ranked], counts: Counter[str], name: str, output: TextIO) -> None:
    """Write checks in one of `FORMATS`. Text and HTML leave out the studies that agree with their reports."""
    checks = [item.check for item in ranked]
    summary = f"{counts['disagreeing']} of {counts['checked']} checked studies have a disagreement. {_CAUTION}"
    if name == "jsonl":
        output.writelines(json.dumps(check.to_dict()) + "\n" for check in checks)
    elif name == "csv":
        header = ["id", "score", *get_args(Kind), "sentences", "outcome", "reason"]
        write_csv(output, chain([header], map(_row, checks)))
    elif name == "html":
        _write_page([item for item in ranked if item.check.disagreements or item.check.reason], summary, output)
    else:
        for check in checks:
            if check.disagreements or check.reason:
                heading = f"{check.id}  (score {check.score:.2f})" if check.status == "checked" else check.id
                output.write(text_block(heading, _fields(check)))
        output.write(f"{summary}\n{RESEARCH_LINE}")


def describe(item: Disagreement) -> str:
    """Word a disagreement as a sentence."""
    if item.kind == "prior":
        return "The report compares with an earlier study, and there is none among the images."
    name = item.name.replace("_", " ").capitalize()
    if item.kind == "wrong_side":
        return f"{name}: the report says {item.report_side}, and the model {item.image_side}."
    said = {"absent": "denies it", "unmentioned": "does not name it"}.get(item.report, "states it")
    side = f", {item.image_side}" if item.image_side else ""
    return f"{name}{side} (probability {item.probability:.2f}): the report {said}."


def _fields(check: Check) -> Iterator[Field]:
    for item in check.disagreements:
        quoted = f' "{" ".join(item.sentence.split())}"' if item.sentence else ""
        yield _TITLES[item.kind], describe(item) + quoted
    yield from _notes(check)


def _notes(check: Check) -> Iterator[Field]:
    if check.reason:
        yield "Skipped" if check.status == "checked" else check.status.capitalize(), check.reason
    if check.technique:
        yield "Technique", check.technique


def _row(check: Check) -> list[object]:
    names = (";".join(item.name for item in check.disagreements if item.kind == kind) for kind in get_args(Kind))
    sentences = dict.fromkeys(" ".join(item.sentence.split()) for item in check.disagreements if item.sentence)
    return [check.id, check.score, *names, " | ".join(sentences), check.status, check.reason]


def _write_page(ranked: Sequence[Ranked], summary: str, output: TextIO) -> None:
    from wetread.export.html import figures, templates

    def study(item: Ranked) -> dict[str, Any]:
        evidence = [each.evidence for each in item.check.disagreements]
        return {
            "check": item.check,
            "report": item.report,
            "notes": list(_notes(item.check)),
            "figures": figures(item.reading, evidence, Path) if item.reading else [],
        }

    page = templates().get_template("checks.html")
    output.writelines(
        page.generate(studies=ordered_map(study, ranked), summary=summary, titles=_TITLES, describe=describe)
    )
