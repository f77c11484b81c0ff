"""The kind of study, organ, sequence and contrast in a caption, and the suggested concepts."""

import re
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pydicom
import pytest

import wetread
from wetread.domain import Acquisition, Concept, Frame, Image, concepts
from wetread.language.anatomy import is_anatomy
from wetread.model.descriptors import descriptors, named_in
from wetread.model.descriptors.part import DescriptorHead, DescriptorRule, colour_score
from wetread.model.part import Head
from wetread.model.writing.caption import Subject, write_caption
from wetread.model.writing.grounds import Grounds
from wetread.training.descriptor_fitting import fit_descriptor_rule
from wetread.vocabulary import Vocabulary

NAMES = ["echocardiogram", "brain", "knee", "t1", "t2", "enhanced", "fixation"]
PANELS = ("ct_rescale_jpegls", "mr_overlay_2windows")


def caption(modality, region=None, header="", **scores):
    """Scores from 0 are possible, and from 1 sure."""
    bias = np.array([scores.get(name, -1) for name in NAMES], np.float32)
    head = DescriptorHead(dict.fromkeys(NAMES, DescriptorRule(0, 1)), None, Head(np.zeros((1, len(NAMES))), bias))
    series = SimpleNamespace(acquisition=Acquisition(description=header), features=lambda _: np.zeros((1, 1)))
    stated = {"modality": modality, "region": region}
    facets = {facet: Concept(cui=c, name=concepts.FACET_NAMES[c], probability=1) for facet, c in stated.items() if c}
    subject = Subject(facets, [], Grounds((), Vocabulary()), descriptors=head.describe(series, facets))
    return write_caption(subject)[0].text


def test_a_caption_names_what_the_model_is_sure_of_and_hedges_the_rest():
    assert caption(concepts.ULTRASOUND, concepts.CHEST, echocardiogram=2) == "Echocardiogram."
    assert caption(concepts.ULTRASOUND, echocardiogram=0.5) == "Ultrasound image, possibly an echocardiogram."
    assert (
        caption(concepts.MRI, brain=2, t1=0.5, t2=2, enhanced=2) == "T2-weighted MR image of the brain with contrast."
    )
    assert caption(concepts.XRAY, knee=2, fixation=0.5) == "Radiograph of the knee, possibly showing fixation hardware."


def test_a_descriptor_never_contradicts_the_modality_or_region():
    assert caption(concepts.CT, concepts.HEAD, echocardiogram=9, knee=9, t2=9) == "CT image of the head."


def test_the_header_beats_the_guess():
    assert caption(concepts.MRI, header="t1 tse KNEE", brain=9, t2=9) == "T1-weighted MR image of the knee."
    assert caption(concepts.CT, header="Head w/o contrast", enhanced=9) == "CT image without contrast."
    assert caption(concepts.CT, header="pre-contrast and portal phase", enhanced=9) == "CT image."


@pytest.mark.parametrize(
    ("text", "names"),
    [("T1-T2 disc herniation", set()), ("T2-FLAIR", {"flair"}), ("Non-contrast scan", {"unenhanced"})],
)
def test_look_alikes_are_told_apart(text, names):
    assert named_in(text) == names


def test_each_wording_reads_back_as_itself():
    for name, descriptor in descriptors().items():
        assert named_in(descriptor.text) == {name}


def test_flow_has_both_colours_and_an_arrow_has_one():
    pixels = np.full((40, 40, 3), 90, np.uint8)
    pixels[:8] = (255, 0, 0)
    assert colour_score(Image(source=Frame(file=""), pixels=pixels)) == 0
    pixels[-8:] = (0, 0, 255)
    assert colour_score(Image(source=Frame(file=""), pixels=pixels)) == pytest.approx(0.2)


def test_a_rule_is_sure_only_where_captions_that_speak_agree():
    random = np.random.default_rng(0)
    is_true, speaks = random.random(600) < 0.2, random.random(600) < 0.6
    scores = random.normal(size=600)
    assert fit_descriptor_rule(scores, is_true & speaks, speaks) is None
    scores += 3 * is_true
    rule = fit_descriptor_rule(scores, is_true & speaks, speaks)
    assert is_true[scores >= rule.sure_from].mean() > 0.85 and is_true[scores >= rule.possible_from].mean() > 0.5


def test_suggestions_are_five_further_concepts_and_a_volume_gets_no_disease(data):
    figure = sorted((data / "full-size" / "roco").rglob("*.jpg"))[0]
    reading, slice_reading = wetread.read(figure, pydicom.examples.ct)
    probabilities = [concept.probability for concept in reading.suggestions]
    assert len(probabilities) == 5 and probabilities == sorted(probabilities, reverse=True)
    assert not {concept.cui for concept in reading.suggestions} & {concept.cui for concept in reading.concepts}
    assert all(is_anatomy(concept.name) for concept in slice_reading.suggestions)


def test_each_panel_of_a_figure_gets_its_own_caption(data):
    pictures = [PIL.Image.open(data / "dicom" / "reference" / f"{name}.png") for name in PANELS]
    figure = PIL.Image.new("L", (612, 300), 255)
    for index, picture in enumerate(pictures):
        figure.paste(picture.convert("L").resize((300, 300)), (312 * index, 0))
    whole, alone = wetread.read(figure, pictures[0], explain=True)
    assert re.fullmatch(r"Panel 1: .*CT image.* Panel 2: .*MR image.*", whole.caption)
    assert {cui for sentence in whole.caption_sentences for cui in sentence.supports} <= {c.cui for c in whole.concepts}
    assert "Panel" not in alone.caption
