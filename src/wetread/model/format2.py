"""Opening a bundle of format 2, which had fixed slots where later formats have a list of parts."""

from typing import Any

import msgspec

from wetread.vocabulary import Vocabulary

Json = dict[str, Any]

_PART_OF_HEAD = {
    "triage": "classifier",
    **dict.fromkeys(("concepts", "router", "specialists"), "concepts"),
    **dict.fromkeys(("frontal", "lateral", "locator", "places"), "findings"),
    **dict.fromkeys(("grams", "style_frontal", "style_lateral"), "report-writer"),
    "words": "caption-writer",
}


class _Format2(msgspec.Struct, kw_only=True):
    licence: str
    recipe: Json
    encoder: Json
    triage: Json
    vocabulary: Json
    mixture: Json
    findings: Json
    writing: Json
    gives_back_text: bool
    data: list[Json]
    inherited: list[Json]
    calibrated_on: Json | None
    validation: Json
    history: list[dict[str, float]]
    checksums: Json


def upgraded_manifest(content: bytes) -> Json:
    """Return a format 2 `model.json` in the shape of format 3. Its other files keep their names."""
    old = msgspec.json.decode(content, type=_Format2)
    findings = dict(old.findings)
    located, names = findings.pop("located", []), list(findings.get("rules") or ())
    parts = [{**old.encoder, "part": "encoder", "id": "encoder"}]
    if classifier_encoder := old.triage.get("encoder"):
        parts.append({**classifier_encoder, "part": "encoder", "id": "triage"})
    parts += [
        {
            "part": "image-classifier",
            "encoder": parts[-1]["id"],
            "labels": old.triage.get("labels"),
            "min_radiology": old.triage.get("least_radiology"),
        },
        {"part": "concept-heads", "encoder": "encoder", "concepts": old.vocabulary, "mixture": old.mixture},
        {"part": "finding-heads", "encoder": "encoder", "findings": names, "located": located},
        *({**writer, "encoder": "encoder"} for writer in _writers(old.writing, names)),
    ]
    return {
        **msgspec.structs.asdict(old),
        "parts": parts,
        "vocabulary": "chest" if findings.get("for_chest_films") else msgspec.to_builtins(Vocabulary.of_labels(names)),
        "findings": findings,
        "data": [_data(info) for info in old.data],
        "inherited": [_data(info) for info in old.inherited],
        "calibrated_on": old.calibrated_on and _data(old.calibrated_on),
    }


def upgraded_tensor_name(name: str) -> str:
    """Return a tensor's name in format 3, where it starts with the id of its part.

    >>> upgraded_tensor_name("triage.bias"), upgraded_tensor_name("frontal.weight")
    ('classifier.classes.bias', 'findings.frontal.weight')
    """
    head, _, tensor = name.partition(".")
    return f"{_PART_OF_HEAD.get(head)}.{'classes' if head == 'triage' else head}.{tensor}"


def _writers(writing: Json, findings: list[str]) -> list[Json]:
    writers: list[Json] = []
    if writing.get("from_neighbour"):
        writers.append({"part": "neighbour-writer"})
    if network := writing.get("neural"):
        writers.append({"part": "neural-writer", "taggers": ["concepts", "findings"], "network": network})
    if style := writing.get("reports"):
        writers.append({"part": "grounded-report-writer", "findings": findings, "style": style})
    if style := writing.get("captions"):
        writers.append({"part": "grounded-caption-writer", "style": style})
    return writers


def _data(info: Json) -> Json:
    return {**info, "validation": info.get("held_back")}
