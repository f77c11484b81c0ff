import numpy as np

from wetread.domain import Acquisition
from wetread.domain.concepts import ABDOMEN, AXIAL, CT, MRI
from wetread.model.caption import write_caption
from wetread.model.concepts import ConceptChooser, best_expected_f1
from wetread.model.manifest import Vocabulary
from wetread.model.triage import TRIAGE_LABELS

NAMES = {CT: "CT", MRI: "MRI", "C0023884": "Liver", "C0027651": "Neoplasms"}
IMPRESSION = dict.fromkeys(TRIAGE_LABELS, 0.01) | {CT: 0.9, ABDOMEN: 0.9, AXIAL: 0.9}


def describe(**header):
    logits = np.array([[2.0, 1.0, 2.0, -0.1]])
    return ConceptChooser(Vocabulary(names=NAMES)).describe(logits, IMPRESSION, Acquisition(**header))


def test_a_figure_gets_one_modality_and_a_caption_hedged_by_probability():
    description = describe()
    assert {concept.cui for concept in description.concepts} == {CT, "C0023884", "C0027651"}
    assert write_caption(description.facets, description.concepts, []) == (
        "Axial CT image of the abdomen, showing the liver. Possible neoplasm."
    )


def test_a_volume_gets_the_headers_modality_region_and_anatomy_but_no_disease():
    assert {concept.cui for concept in describe(modality=MRI, is_volume=True).concepts} == {
        MRI,
        ABDOMEN,
        AXIAL,
        "C0023884",
    }


def test_expected_f1_takes_a_label_under_one_half_only_when_it_pays():
    assert best_expected_f1(np.array([0.1, 0.99, 0.1])) == [1]
    assert best_expected_f1(np.array([0.45, 0.6, 0.1])) == [1, 0]
    assert best_expected_f1(np.array([0.01, 0.02])) == []
