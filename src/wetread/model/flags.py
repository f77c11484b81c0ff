"""Choosing the few indeterminate findings that a draft names as things to check."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from wetread.calibration import logit
from wetread.calibration.flags import FlagRule, can_flag
from wetread.domain import Finding
from wetread.vocabulary import Vocabulary

MAX_FLAGS = 3
_URGENT_BONUS = float(np.log(2))
"""An urgent finding ranks as if its odds were twice as high."""


def with_flags(
    findings: Sequence[Finding],
    rules: Mapping[str, FlagRule],
    vocabulary: Vocabulary,
    *,
    always: Collection[str] = (),
    never: Collection[str] = (),
) -> list[Finding]:
    """Flag the indeterminate acute findings that stand furthest above their usual probability.

    Args:
        findings: A study's findings.
        rules: Each finding's usual probability and threshold.
        vocabulary: The model's vocabulary.
        always: Findings that other evidence speaks for. They come first, whatever their probability.
        never: Findings that other evidence speaks against.
    """
    assessed = {finding.name for finding in findings}
    ranks = {}
    for finding in findings:
        name, rule = finding.name, rules.get(finding.name, FlagRule())
        if finding.state != "indeterminate" or name in never:
            continue
        if name in always or (finding.probability >= rule.flag_from and can_flag(name, assessed, vocabulary)):
            own, usual = logit(np.array([finding.probability, rule.usual]))
            bonus = _URGENT_BONUS if vocabulary[name].urgency == "urgent" else 0.0
            ranks[name] = (name in always, own - usual + bonus)
    chosen = sorted(ranks, key=ranks.__getitem__, reverse=True)[:MAX_FLAGS]
    return [replace(finding, flagged=True) if finding.name in chosen else finding for finding in findings]
