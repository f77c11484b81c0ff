"""Learning a collection's sentences, phrases and order of topics, for the grounded writers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from wetread.domain import Floats
from wetread.domain.concepts import is_facet
from wetread.evaluation.ngrams import NgramScores
from wetread.evaluation.overlap import rouge_l
from wetread.evaluation.scorecard import Scorecard
from wetread.language.labeller import default_labeller
from wetread.language.statements import read_statement
from wetread.model.concept_choice import ConceptSet
from wetread.model.part import Head
from wetread.model.predictors.finding_heads import VIEWS
from wetread.model.writing.caption import caption_units, caption_words
from wetread.model.writing.consensus import MAX_REPEATS, Consensus, grams_of, words_of
from wetread.model.writing.grounded_writer import STYLE_WIDTH, gram_probabilities
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.report import write_report
from wetread.model.writing.styles import CaptionStyle, ReportStyle
from wetread.model.writing.wording import as_sentence, is_plural
from wetread.training.linear import standardising
from wetread.training.writers.texts import TextCase, common, sample
from wetread.vocabulary import Vocabulary

_PENALTY = 8.0
_MAX_SENTENCES, _MAX_CAPTION_WORDS, _MAX_FITTED, _MAX_VALIDATION_CASES = 300, 300, 20_000, 400
_USUAL_WORD_COST = 0.85
_WORD_COSTS = (0.3, 0.5, 0.7, 0.85, 1.0, 1.3, 1.8)
_SENTENCE_AROUND_PHRASE = re.compile(
    r"(?:there (?:is|are) )?"
    r"(?:(?:an?|mild|minimal|moderate|severe|small|large|stable|unchanged|left|right|bilateral) )*"
    r"(?P<phrase>.+?)(?: (?:is|are))?(?: again)?(?: (?:noted|seen|present|identified|demonstrated))?"
)
_VERB = re.compile(r"\b(is|are|appears?|shows?)\b")


def learn_reports(
    cases: Sequence[TextCase], features: Floats, vocabulary: Vocabulary
) -> tuple[ReportStyle, dict[str, Head]] | None:
    """Return the style and its heads, or None if the reports share no usable sentence.

    A sentence is usable only if the vocabulary accounts for each of its words, so no name can enter a bundle.
    """
    training = [case for case in cases if not case.is_validation]
    sentences = _common_sentences(training, vocabulary)[:_MAX_SENTENCES]
    phrases = common((case, _finding_phrases(case, vocabulary)) for case in training)
    if not sentences and not phrases:
        return None
    usable = {gram for text in [*sentences, *phrases] for gram in grams_of(words_of(text))}
    training = list(sample(training, _MAX_FITTED))
    found = [
        {
            (gram, repeat)
            for gram, count in grams_of(_words(case.sentences)).items()
            if gram in usable
            for repeat in range(min(count, MAX_REPEATS))
        }
        for case in training
    ]
    outputs = sorted(common(zip(training, found, strict=True)))
    style = ReportStyle(
        sentences=sentences,
        phrases=phrases,
        places=_topic_positions(training, vocabulary),
        grams=[gram for gram, _ in outputs],
        word_cost=_USUAL_WORD_COST,
    )
    truth = np.array([[output in has for output in outputs] for has in found], np.float32)
    return style, _fit_gram_heads([case.features(features) for case in training], truth)


def tune_length(
    style: ReportStyle, heads: dict[str, Head], validation: Sequence[tuple[TextCase, Grounds]], features: Floats
) -> tuple[ReportStyle, dict[str, float]]:
    """Return the style with the word cost at which drafts best match validation reports, and their scores."""
    validation = sample(validation, _MAX_VALIDATION_CASES)
    if not validation:
        return style, {}
    names = sorted({name for _, grounds in validation for name in grounds.findings})
    consensus = Consensus(style, names, validation[0][1].vocabulary)
    probabilities = [gram_probabilities(heads, case.features(features)) for case, _ in validation]
    references = [_words(case.sentences) for case, _ in validation]
    scores = {}
    for cost in _WORD_COSTS:
        reports = (
            write_report(grounds, consensus.choose(own, grounds, cost), style=style)
            for own, (_, grounds) in zip(probabilities, validation, strict=True)
        )
        drafts = [_words([s.text for s in report.sentences if s.section == "findings"]) for report in reports]
        card = Scorecard(len(drafts))
        card.measures["bleu"] = NgramScores(references, drafts).bleu(4)
        scores[cost] = card.flat()["bleu"], fmean(map(rouge_l, references, drafts))
    best = max(scores, key=lambda cost: sum(scores[cost]))
    metrics = dict(zip(("report_bleu_4", "report_rouge_l"), scores[best], strict=True))
    return replace(style, word_cost=best), {name: round(float(value), 4) for name, value in metrics.items()}


def learn_captions(
    cases: Sequence[TextCase], features: Floats, concepts: ConceptSet
) -> tuple[CaptionStyle, dict[str, Head]] | None:
    """Return a head that predicts a caption's words from the image, or None if the captions share no word."""
    training = sample([case for case in cases if not case.is_validation], _MAX_FITTED)
    names: dict[str, str] = {}
    for cui, words in common((case, _concept_words(case)) for case in training):
        if cui in concepts.names and not is_facet(cui):
            names.setdefault(cui, words)
    # Frequency is no test of a name: every caption may give the same doctor's.
    allowed = caption_words([*concepts.names.values(), *names.values()])
    found = [{u for u in caption_units(" ".join(case.sentences)) if u.split()[0] in allowed} for case in training]
    units = common(zip(training, found, strict=True))[:_MAX_CAPTION_WORDS]
    if not units:
        return None
    truth = np.array([[unit in has for unit in units] for has in found], np.float32)
    inputs = np.array([next(iter(case.features(features).values())) for case in training])
    mean, scale = standardising(inputs)
    weight = _ridge((inputs - mean) / scale, truth) / scale[:, None]
    return CaptionStyle(units=units, names=names), {"words": Head(weight, truth.mean(axis=0) - mean @ weight)}


def _words(sentences: Sequence[str]) -> list[str]:
    return [word for sentence in sentences for word in words_of(sentence)]


def _plain(sentence: str) -> str:
    return " ".join(sentence.lower().split()).rstrip(". ")


def _common_sentences(training: Sequence[TextCase], vocabulary: Vocabulary) -> list[str]:
    """Return the usable sentences that five patients share. Of those that differ only in commas, one is kept."""
    texts: dict[tuple[str, ...], str] = {}
    for text in common((case, map(_plain, case.sentences)) for case in training):
        said = read_statement(text, vocabulary)
        # A present finding is composed from its phrase, unless the sentence has a verb of its own.
        if said and (not said.positive or (_VERB.search(text) and not _is_countable(said.positive, vocabulary))):
            texts.setdefault(tuple(words_of(text)), as_sentence(text))
    return list(texts.values())


def _is_countable(names: frozenset[str], vocabulary: Vocabulary) -> bool:
    return any(vocabulary[name].countable for name in names)


def _finding_phrases(case: TextCase, vocabulary: Vocabulary) -> Iterator[str]:
    for sentence in case.sentences:
        phrase = match["phrase"] if (match := _SENTENCE_AROUND_PHRASE.fullmatch(_plain(sentence))) else ""
        said = read_statement(phrase, vocabulary)
        # "Effusions" would claim both sides.
        if said and len(said.affirms) == 1 and not (said.denies or said.doubts or _VERB.search(phrase)):
            yield from [] if is_plural(phrase) and _is_countable(said.affirms, vocabulary) else [phrase]


def _topic_positions(training: Sequence[TextCase], vocabulary: Vocabulary) -> dict[str, float]:
    places = defaultdict(list)
    for case in training:
        for number, sentence in enumerate(case.sentences):
            said = read_statement(sentence, vocabulary, strict=False)
            for topic in said.topics if said else ():
                places[topic].append((number + 0.5) / len(case.sentences))
    return {topic: round(fmean(found), 3) for topic, found in sorted(places.items())}


def _concept_words(case: TextCase) -> Iterator[tuple[str, str]]:
    """Yield each concept of a caption with its spelling, if that is no abbreviation, adjective or plural."""
    text = " ".join(case.sentences)
    for concept in default_labeller().label(text).concepts:
        words = text[slice(*concept.span)] if concept.span else ""
        if re.fullmatch(r"[a-z ]{4,}(?<!al)(?<!ic)(?<!ar)(?<!ary)(?<!ed)(?<!ous)(?<![^sui]s)", words):
            yield concept.cui, words


def _ridge(inputs: Floats, truth: Floats) -> Floats:
    penalised = inputs.T @ inputs + _PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    return np.linalg.solve(penalised, inputs.T @ (truth - truth.mean(axis=0)))


def _fit_gram_heads(studies: Sequence[dict[str, Floats]], truth: Floats) -> dict[str, Head]:
    """Fit a ridge regression on both views, cut to its strongest directions so that it stays small and quick."""
    width = len(next(iter(studies[0].values())))
    inputs, scalings = np.zeros((len(studies), len(VIEWS), width), np.float32), []
    for column, view in enumerate(VIEWS):
        rows = [row for row, study in enumerate(studies) if view in study]
        seen = np.reshape([studies[row][view] for row in rows], (-1, width))
        mean, scale = standardising(seen) if len(rows) > 1 else (np.zeros(width), np.full(width, np.inf))
        inputs[rows, column] = (seen - mean) / scale
        scalings.append((mean, scale))
    weight = _ridge(flat := inputs.reshape(len(studies), -1), truth)
    predicted = flat @ weight
    strongest = np.linalg.eigh(predicted.T @ predicted)[1][:, ::-1][:, :STYLE_WIDTH]
    directions = np.pad(strongest, ((0, 0), (0, STYLE_WIDTH - strongest.shape[1])))
    heads = {"grams": Head(directions.T, truth.mean(axis=0))}
    for view, part, (mean, scale) in zip(VIEWS, np.split(weight @ directions, len(VIEWS)), scalings, strict=True):
        heads[f"style_{view}"] = Head(part / scale[:, None], -mean @ (part / scale[:, None]))
    return heads
