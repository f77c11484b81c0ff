import csv
import shutil
from pathlib import Path

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.corpus.reader import WordNetCorpusReader
from nltk.stem import PorterStemmer
from nltk.translate.meteor_score import single_meteor_score
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from rouge_score.rouge_scorer import RougeScorer

import wetread
from wetread.evaluation.protocols import imageclef_text
from wetread.evaluation.treebank import treebank_words

WORDNET = Path("/usr/share/wordnet")
COCO_KEYS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l", "cider")


def score(references, predictions, **options):
    return wetread.score(
        *({str(n): text for n, text in enumerate(texts)} for texts in (references, predictions)), **options
    )


def pycocoevalcap(references, predictions):
    runs = [{number: [text] for number, text in enumerate(texts)} for texts in (references, predictions)]
    return [
        *Bleu().compute_score(*runs, verbose=0)[0],
        Rouge().compute_score(*runs)[0],
        Cider().compute_score(*runs)[0],
    ]


@pytest.fixture(scope="module")
def captions(data):
    with (data / "rocov2-text" / "valid_captions.csv").open(encoding="utf-8") as file:
        texts = sorted(" ".join(row["Caption"].split()) for row in csv.DictReader(file))[6000:6600]
    return texts[::2], texts[1::2]


words = st.sampled_from(["no", "left", "lung", "mass", "the"])
pairs = st.tuples(st.lists(words, min_size=1, max_size=90).map(" ".join), st.lists(words, max_size=90).map(" ".join))


@given(st.lists(pairs, min_size=2, max_size=6))
def test_bleu_rouge_and_cider_match_pycocoevalcap(items):
    references, predictions = zip(*items, strict=True)
    result = score(references, predictions, metrics="bleu,rouge,cider")
    assert [result[key] for key in COCO_KEYS] == pytest.approx(pycocoevalcap(references, predictions), abs=1e-9)


def test_r2gen_gives_the_published_scores(data):
    files = (data / "iu-xray" / name for name in ("annotation.json", "cvt2distilgpt2_test_reports.csv"))
    result = wetread.score(*files, protocol="r2gen")
    assert [round(result[key], 4) for key in ("bleu_1", "bleu_4", "rouge_l", "cider")] == [
        0.4734,
        0.1752,
        0.3761,
        0.6941,
    ]
    assert (result["clinical_f1"], result["distinct"]) == (0, 4 / 590)


@pytest.mark.skipif(not shutil.which("java"), reason="pycocoevalcap's tokenizer needs Java")
def test_coco_matches_the_whole_java_pipeline(captions):
    texts = [*captions[0], *captions[1]]
    theirs = [
        lines[0] for lines in PTBTokenizer().tokenize({n: [{"caption": text}] for n, text in enumerate(texts)}).values()
    ]
    assert np.mean([treebank_words(text) == line.split() for text, line in zip(texts, theirs, strict=True)]) >= 0.98
    result = score(*captions, protocol="coco")
    assert [result[key] for key in COCO_KEYS] == pytest.approx(pycocoevalcap(theirs[:300], theirs[300:]), abs=1e-3)


def test_rouge_1_matches_rouge_score(captions):
    scorer = RougeScorer(["rouge1"])
    expected = [scorer.score(*map(imageclef_text, pair))["rouge1"].fmeasure for pair in zip(*captions, strict=True)]
    assert score(*captions)["rouge_1"] == pytest.approx(np.mean(expected))


class NoSynonyms:
    def synsets(self, word):
        return []


def nltk_meteor(captions, wordnet, mode):
    split = ([imageclef_text(text).split() for text in pair] for pair in zip(*captions, strict=True))
    return np.mean([single_meteor_score(*pair, stemmer=PorterStemmer(mode), wordnet=wordnet) for pair in split])


def test_meteor_matches_nltk(captions):
    ours = score(*captions)["meteor"]
    assert ours == pytest.approx(nltk_meteor(captions, NoSynonyms(), PorterStemmer.MARTIN_EXTENSIONS), abs=1e-4)
    assert ours == pytest.approx(nltk_meteor(captions, NoSynonyms(), PorterStemmer.NLTK_EXTENSIONS), abs=1e-3)


@pytest.mark.skipif(not WORDNET.is_dir(), reason="needs Debian's wordnet-base")
@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_meteor_with_wordnet_matches_nltk(captions, tmp_path, monkeypatch):
    folder = shutil.copytree(WORDNET, tmp_path / "wordnet", ignore=shutil.ignore_patterns("bin"))
    (folder / "lexnames").write_text("".join(f"{number:02} file{number} 1\n" for number in range(45)))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(WordNetCorpusReader, "map_wn", lambda *_: None)  # maps between releases that are not installed
    expected = nltk_meteor(captions, WordNetCorpusReader(str(folder), None), PorterStemmer.MARTIN_EXTENSIONS)
    assert score(*captions, wordnet=WORDNET)["meteor"] == pytest.approx(expected, abs=1e-4)
    assert expected > score(*captions)["meteor"] + 1e-3


def test_cider_of_one_item_is_missing_not_zero():
    result = score(["a b"], ["a b"])
    assert result["cider"] is None
    assert "undefined" in result["cider_note"]


def test_clinical_f1_sees_a_negation_that_word_overlap_misses():
    references = ["There is a pleural effusion.", "There is no edema."]
    result = score(references, ["There is no pleural effusion.", "There is edema."], protocol="coco")
    assert (result["clinical_f1"], result["keyword_accuracy"]) == (0, 0.75)
    assert result["rouge_1"] > 0.8
    assert score(references, ["Effusion.", "Clear lungs."])["clinical_f1"] == 1
