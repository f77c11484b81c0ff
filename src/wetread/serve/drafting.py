"""Keeping a review's text and its verdicts in step."""

from dataclasses import replace

from wetread.domain import Priority, Reading
from wetread.language.labeller import default_labeller
from wetread.model.writing.redrafting import redraft
from wetread.model.writing.template import Template
from wetread.serve.messages import Draft, JudgedText, Judgement
from wetread.serve.verdicts import implied
from wetread.vocabulary import Vocabulary


def draft_for(reading: Reading, judgement: Judgement, vocabulary: Vocabulary, template: Template) -> Draft:
    """Return the draft with the reader's verdicts and measurements in place of the model's."""
    if not reading.report:
        return Draft(findings=reading.caption or "")
    if not (judgement.verdicts or judgement.measurements):
        return Draft(findings=reading.report.findings, impression=reading.report.impression)
    moved = {(measurement.name, measurement.file): measurement.value for measurement in judgement.measurements}
    measurements = tuple(replace(one, value=moved.get((one.name, one.file), one.value)) for one in reading.measurements)
    labels = implied(judgement.verdicts, vocabulary)
    acute = [f.name for f in reading.findings if vocabulary.is_acute(f.name) and f.name not in vocabulary.stand_ins]
    is_cleared = all(labels.get(name) is False for name in acute)  # By the reader, whatever the model thought.
    priority = Priority(level="low", probability=0) if is_cleared else reading.priority
    corrected = replace(reading, measurements=measurements, priority=priority)
    report = redraft(corrected, labels, vocabulary, sides=judgement.sides, template=template)
    return Draft(findings=report.findings, impression=report.impression)


def disagreements(review: JudgedText, vocabulary: Vocabulary) -> list[str]:
    """Say, a sentence each, where the text and the verdicts disagree."""
    labels, problems = implied(review.verdicts, vocabulary), []
    labeller = default_labeller(vocabulary)
    mentions = [mention for text in (review.findings, review.impression) for mention in labeller.label(text).findings]
    stated = vocabulary.with_parents({mention.name: True for mention in mentions if mention.state != "absent"})
    for mention in mentions:
        verdict, side = labels.get(mention.name), review.sides.get(mention.name)
        name = vocabulary.text_of(mention.name)
        if verdict is False and mention.state != "absent":
            problems.append(f"The text names {name}, which you rejected.")
        elif verdict and mention.state == "absent" and mention.name not in stated:
            problems.append(f"The text denies {name}, which you accepted.")
        elif verdict and mention.state != "absent" and {side, mention.side} == {"left", "right"}:
            problems.append(f"The text has {name} on the {mention.side}, and you set it on the {side}.")
    named = {*stated, *(mention.name for mention in mentions)}
    for name, is_there in review.verdicts.items():
        if is_there and name not in named and name in vocabulary and name not in vocabulary.stand_ins:
            problems.append(f"The text does not mention {vocabulary.text_of(name)}, which you accepted.")
    return list(dict.fromkeys(problems))
