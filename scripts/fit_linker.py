"""Learn the concept linker's phrase list and facet weights from ROCOv2's valid captions.

    python scripts/fit_linker.py CAPTIONS.csv CONCEPTS.csv MANUAL.csv CUI_MAPPING.csv

It rewrites four files in src/wetread/language/data.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from wetread.domain.concepts import FACETS, PET_CT, XRAY, facet_value, is_facet
from wetread.language.facets import facet_features, feature_weight
from wetread.language.lexicon import DATA
from wetread.language.linking import context_features
from wetread.language.phrases import PhraseIndex, keys_of, tokens_of
from wetread.language.sections import split_sections
from wetread.storage.tables import read_table

LONGEST_PHRASE = 5
ROUNDS = 3
LEAST_CAPTIONS_PER_FEATURE = 2
LEAST_CAPTIONS_PER_CONTEXT = 2
EDGE_WORDS = frozenset(
    {"a", "an", "the", "of", "in", "on", "and", "or", "with", "to", "is", "was", "at", "by", "for", "from", "arrow"}
    | {",", ";", ":", "/", "?", "showing", "show", "showed", "no"}
)


def column(path, name):
    return {row["id"]: row[name] for row in read_table(Path(path), {"id": (), name: ()})}


def name_variants(name):
    """ "Structure of head of femur" is also "head of femur", "head of the femur" and "femur head"."""
    plain = re.sub(r"\s*\(.*?\)|^(bone )?structure of |^entire |,? (structure|device|disorder|nos)$", "", name.lower())
    variants = {plain, plain.replace(" of ", " of the ")}
    for separator in (", ", " of "):
        if plain.count(separator) == 1:
            variants.add(" ".join(reversed(plain.split(separator))))
    return {tuple(keys_of(variant)) for variant in variants} - {()}


def ngrams(sentences):
    return {
        tuple(keys[start:end])
        for keys in sentences
        for start in range(len(keys))
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(keys)) + 1)
        if keys[start] not in EDGE_WORDS and keys[end - 1] not in EDGE_WORDS
    }


def measure(entries, captions):
    """How often each (phrase, CUI) is matched and right, and which true concepts no phrase finds."""
    index = PhraseIndex()
    for entry in entries:
        index.add(entry[0], entry)
    matched, right, missed = Counter(), Counter(), defaultdict(list)
    for number, (sentences, truth, unknown) in enumerate(captions):
        found = {entry for keys in sentences for *_, meanings in index.find(keys) for entry in meanings}
        matched.update(entry for entry in found if entry[1] not in unknown)
        right.update(entry for entry in found if entry[1] in truth)
        for cui in truth - {cui for _, cui in found}:
            missed[cui].append(number)
    return matched, right, missed


def covering_phrases(cui, missed, grams, captions_with, captions, name):
    """Greedily, the phrases that explain the most missed captions and seldom occur without the concept."""
    missed, stems = set(missed), {key[:4] for key in keys_of(name) if key not in EDGE_WORDS}
    while missed:
        best, best_score = None, (0,)
        for phrase, hits in Counter(phrase for number in sorted(missed) for phrase in grams[number]).items():
            is_akin = all(key[:4] in stems or key in EDGE_WORDS for key in phrase)
            if hits < (1 if is_akin else 2) or len(captions_with[phrase]) > 40 * hits:
                continue
            wrong = sum(cui not in captions[n][1] and cui not in captions[n][2] for n in captions_with[phrase])
            shares_a_word = any(key[:4] in stems for key in phrase)
            score = (
                hits
                - (1 if not shares_a_word and hits < 4 else 0.25) * wrong
                + 0.5 * is_akin
                + 0.25 * shares_a_word
                - 0.8,
                -len(phrase),
                phrase,
            )
            if score > best_score:
                best, best_score = phrase, score
        if best is None:
            return
        yield best
        missed -= set(captions_with[best])


def fit_phrases(captions, names):
    grams = [ngrams(sentences) for sentences, *_ in captions]
    captions_with = defaultdict(list)
    for number, phrases in enumerate(grams):
        for phrase in phrases:
            captions_with[phrase].append(number)
    from_names = {(variant, cui) for cui, name in names.items() for variant in name_variants(name)}
    entries = set(from_names)
    for round_number in range(ROUNDS + 1):
        matched, right, _ = measure(entries, captions)
        prior = {entry: 0.7 if entry in from_names else 0.4 for entry in entries}
        precision = {entry: (right[entry] + prior[entry]) / (matched[entry] + 1) for entry in entries}
        entries = {entry for entry in entries if precision[entry] >= 0.12}
        if round_number < ROUNDS:
            for cui, missed in measure(entries, captions)[2].items():
                found = covering_phrases(cui, missed, grams, captions_with, captions, names.get(cui, ""))
                entries.update((phrase, cui) for phrase in found)
    return {entry: precision[entry] for entry in sorted(entries)}


def fit_contexts(precisions, captions, written):
    """Each phrase's logit, and the weights of the words around it."""
    index, documents, priors, outcomes = PhraseIndex(), [], [], []
    for entry in precisions:
        index.add(entry[0], entry)
    logits = {entry: np.log(min(share, 0.99) / (1 - min(share, 0.99))) / 2 for entry, share in precisions.items()}
    for (sentences, truth, unknown), words in zip(captions, written, strict=True):
        found = [
            (entry, context_features(keys, start, end, spelt[start]))
            for keys, spelt in zip(sentences, words, strict=True)
            for start, end, entries in index.find(keys)
            for entry in entries
        ]
        mentions = Counter(cui for (_, cui), _ in found)
        for entry, context in found:
            # Of several mentions of a true concept, any one may be the linked one.
            if entry[1] not in unknown and (mentions[entry[1]] == 1 or entry[1] not in truth):
                documents.append([*context, f"#{entry}"])
                priors.append([logits[entry]])
                outcomes.append(entry[1] in truth)
    vectoriser = CountVectorizer(analyzer=list, binary=True, min_df=LEAST_CAPTIONS_PER_CONTEXT)
    model = LogisticRegression(C=3, max_iter=300).fit(
        sparse.hstack([vectoriser.fit_transform(documents), priors]), outcomes
    )
    weights = dict(zip(vectoriser.get_feature_names_out(), model.coef_[0], strict=False))
    phrases = [
        (
            entry[1],
            " ".join(entry[0]),
            f"{model.intercept_[0] + model.coef_[0, -1] * logit + weights.get(f'#{entry}', 0):.2f}",
        )
        for entry, logit in logits.items()
    ]
    contexts = [
        (feature, f"{weight:.2f}") for feature, weight in weights.items() if feature[0] != "#" and abs(weight) > 0.15
    ]
    return sorted(phrases), contexts


def informativeness(presence, truth):
    """How far each feature shifts the classes from their usual shares. Scaling by it keeps noise words quiet."""
    classes = [label for label, count in Counter(truth).items() if count > 20]
    counts = np.array([np.asarray(presence[truth == label].sum(axis=0))[0] for label in classes])
    usual = counts.sum(axis=1, keepdims=True) / counts.sum()
    shares = (counts + 3 * usual) / (counts.sum(axis=0) + 3)
    divergence = (shares * np.log(shares / usual)).sum(axis=0) + 0.05
    return divergence / divergence.mean()


def fit_facets(sentences, manual):
    documents = [[feature for keys in caption for feature in facet_features(keys)] for caption in sentences]
    vectoriser = CountVectorizer(analyzer=list, binary=True, min_df=LEAST_CAPTIONS_PER_FEATURE)
    presence = vectoriser.fit_transform(documents)
    features = sparse.diags([feature_weight(sum(map(len, caption))) for caption in sentences]) @ presence
    weights, biases, labels = [], [], {}
    for facet in FACETS:
        truth = np.array([min((cui for cui in cuis if facet_value(cui, facet)), default="") for cuis in manual])
        rows = np.array([facet == "modality" or XRAY in cuis for cuis in manual])
        scale = informativeness(presence[rows], truth[rows])
        model = LogisticRegression(C=1.5, max_iter=200).fit(features[rows] @ sparse.diags(scale), truth[rows])
        weights.append((model.coef_ * scale).T)
        biases.append(model.intercept_)
        labels[facet] = model.classes_.tolist()
    weight = np.hstack(weights)
    telling = np.abs(weight).max(axis=1) > 0.15
    tensors = {
        "weight": np.ascontiguousarray(weight[telling], np.float16),
        "bias": np.hstack(biases).astype(np.float32),
    }
    kept = vectoriser.get_feature_names_out()[telling].tolist()
    return safetensors.numpy.save(tensors, {"features": json.dumps(kept), "labels": json.dumps(labels)})


def write_tsv(name, header, rows):
    (DATA / name).write_text("".join("\t".join(row) + "\n" for row in [header, *rows]), encoding="utf-8")


def main(captions_file, concepts_file, manual_file, mapping_file):
    texts, concepts, manual = (
        column(captions_file, "caption"),
        column(concepts_file, "cuis"),
        column(manual_file, "cuis"),
    )
    names = {row["cui"]: row["canonical_name"] for row in read_table(Path(mapping_file), {"cui": ()})}
    split = [
        [text[slice(*span)] for part in split_sections(text) for span in part.sentences] for text in texts.values()
    ]
    sentences = [[keys_of(sentence) for sentence in caption] for caption in split]
    written = [[[token[0] for token in tokens_of(sentence)] for sentence in caption] for caption in split]
    truths = [set(concepts[figure].split(";")) - {""} for figure in texts]
    curated = [
        (set(manual[figure].split(";")) - {""}) or truth & {PET_CT} for figure, truth in zip(texts, truths, strict=True)
    ]
    facets = {cui for cui in names if is_facet(cui)}
    modalities = {cui for cui in facets if facet_value(cui, "modality")}
    # The facets of a radiograph, and every modality, were set from the image: they say nothing about a phrase.
    unknowns = [facets if XRAY in cuis else modalities for cuis in curated]
    captions = [
        (keys, truth - unknown, unknown) for keys, truth, unknown in zip(sentences, truths, unknowns, strict=True)
    ]
    write_tsv("concept_names.tsv", ("cui", "name"), sorted(names.items()))
    phrases, contexts = fit_contexts(fit_phrases(captions, names), captions, written)
    write_tsv("concept_phrases.tsv", ("cui", "phrase", "logit"), phrases)
    write_tsv("concept_contexts.tsv", ("context", "weight"), contexts)
    (DATA / "facets.safetensors").write_bytes(fit_facets(sentences, curated))


if __name__ == "__main__":
    main(*sys.argv[1:])
