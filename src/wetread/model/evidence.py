"""Giving a reading's findings and concepts their evidence, each on the image that speaks most for it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wetread.domain import Concept, Evidence, Finding, Floats
from wetread.model import explaining
from wetread.model.expert import Expert, Films, Series
from wetread.vocabulary import chest


def explained_findings(findings: Sequence[Finding], judged: Sequence[tuple[Expert, Films]]) -> tuple[Finding, ...]:
    by_name = {finding.name: finding for finding in findings}
    sources = {finding.name: _source(finding, by_name) for finding in findings if finding.state != "absent"}
    found: dict[str, Evidence] = {}
    for expert, films in judged:
        found |= _finding_evidence(expert, films, {*sources, *sources.values()} - found.keys())
    return tuple(
        replace(finding, evidence=found.get(name) or found.get(chest().stand_ins.get(name, name)))
        if (name := sources.get(finding.name))
        else finding
        for finding in findings
    )


def _source(finding: Finding, by_name: dict[str, Finding]) -> str:
    """A finding that owes its probability to a narrower one shows that one's evidence."""
    alike = (name for name in chest().children.get(finding.name, ()) if name in by_name)
    return next((name for name in alike if by_name[name].probability == finding.probability), finding.name)


def _finding_evidence(expert: Expert, films: Films, wanted: set[str]) -> dict[str, Evidence]:
    names = list(expert.manifest.findings.rules)
    wanted = wanted | {chest().stand_ins[name] for name in wanted & chest().stand_ins.keys()}
    view = next(iter(films))  # The frontal film, where there is one: it is what readers look at.
    strongest = expert.finding_logits(films, view).argmax(axis=0)
    found: dict[str, Evidence] = {}
    for place, film in enumerate(films[view]):
        columns = [column for column, name in enumerate(names) if name in wanted and strongest[column] == place]
        if not columns:
            continue
        sight, located = film.sights[expert][0], expert.manifest.findings.located if view == "frontal" else []
        maps = explaining.class_maps(sight, expert.heads[view].weight[:, columns])
        heat = explaining.plain_heat(maps)
        if rows := [row for row, column in enumerate(columns) if names[column] in located]:
            own = [located.index(names[columns[row]]) for row in rows]
            looks, places = expert.heads["locator"], expert.heads["places"].weight.T[own]
            locator = explaining.Locator(looks.weight[:, own], looks.bias[own], places.reshape(-1, *heat.shape[1:]))
            heat[rows] = explaining.located(sight, maps[rows], locator)
        evidence = explaining.evidence_of(heat, film.images[0], sight)
        found |= zip((names[column] for column in columns), evidence, strict=True)
    return found


def explained_concepts(
    concepts: Sequence[Concept], accepted: Sequence[Series], experts: Sequence[Expert]
) -> tuple[Concept, ...]:
    """A concept that only a header gave has no evidence in the pixels."""
    found: dict[str, Evidence] = {}
    for expert in experts:
        found |= _concept_evidence(expert, accepted, [concept.cui for concept in concepts if concept.cui not in found])
    return tuple(replace(concept, evidence=found.get(concept.cui)) for concept in concepts)


def _concept_evidence(
    expert: Expert, accepted: Sequence[Series], cuis: Sequence[str]
) -> Iterator[tuple[str, Evidence]]:
    weights: dict[str, Floats] = {}
    for head, labels in (("triage", expert.triage_columns), ("concepts", expert.chooser.columns)):
        weights |= {cui: expert.heads[head].weight[:, labels[cui]] for cui in cuis if cui in labels}
    if not weights:
        return
    seen = [pair for series in accepted for pair in zip(series.images, series.sights[expert], strict=True)]
    by_image = defaultdict(list)
    for cui, weight in weights.items():
        by_image[int(np.argmax([sight.features @ weight for _, sight in seen])) if seen[1:] else 0].append(cui)
    for place, own in by_image.items():
        image, sight = seen[place]
        heat = explaining.plain_heat(explaining.class_maps(sight, np.stack([weights[cui] for cui in own], axis=1)))
        yield from zip(own, explaining.evidence_of(heat, image, sight), strict=True)
