"""The starter on real images."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import skimage.data
from makers import CINE, CT, MR, dicom, noise, write_csv
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images

import wetread
from wetread.datasets.loading import load_collection
from wetread.domain import concepts
from wetread.evaluation.labels import set_f1
from wetread.imaging.preview import preview
from wetread.model.bundle import load_bundle
from wetread.model.reader import Model
from wetread.vocabulary import chest


def read_one(source, **options):
    (reading,) = wetread.read(source, **options)
    return reading


def probabilities(reading):
    return np.array([finding.probability for finding in reading.findings])


@pytest.mark.parametrize(("path", "modality"), [(CT, concepts.CT), (MR, concepts.MRI), (CINE, concepts.ULTRASOUND)])
def test_pydicoms_examples_get_concepts_and_a_caption(path, modality):
    reading = read_one(path)
    assert reading.modality.cui == modality
    assert modality in [concept.cui for concept in reading.concepts]
    assert reading.caption
    assert (reading.findings, reading.report) == ((), None)


def test_modality_is_read_from_pixels_alone_and_a_header_beats_it():
    assert read_one(preview(Path(MR))).modality.cui == concepts.MRI
    assert read_one(preview(Path(CINE))).modality.cui == concepts.ULTRASOUND
    relabelled = pydicom.dcmread(MR)
    relabelled.Modality = "CT"
    assert {concept.cui for concept in read_one(relabelled).concepts} & {concepts.CT, concepts.MRI} == {concepts.CT}


def test_a_path_a_pil_image_and_an_array_read_alike(chest_film):
    image = Image.open(chest_film)
    first, *others = wetread.read([chest_film, image, np.asarray(image)])
    assert {finding.name for finding in first.findings} == {*wetread.load().finding_names, *chest().stand_ins}
    assert [other.findings for other in others] == [first.findings] * 2


def test_a_reading_does_not_depend_on_its_batch(data):
    paths = sorted((data / "full-size" / "nih").iterdir())
    assert wetread.read(paths) == [read_one(path) for path in paths]


def test_only_human_chest_films_get_a_report_and_every_real_image_is_read(data):
    files = [path for path in (data / "dicom").iterdir() if path.suffix in (".dcm", ".png", ".nii", ".gz")]
    readings = wetread.read(files, per_image=True)
    assert {reading.id for reading in readings if reading.report} == {
        *("cr_chest_mono1_j2k", "cr_chest_mono2_jpeg", "cxr_16bit_DERIVED", "cxr_8bit")
    }
    assert {reading.id for reading in readings if reading.status != "read"} == {
        *(
            "ot_modalitylut_pattern",
            "ot_voilut_pattern",
            "rtplan",
            "rtstruct_no_preamble",
            "sr_basic_text",
            "sr_tid1500",
        )
    }
    assert not any(reading.has_failure for reading in readings)


def test_a_chest_header_on_other_pixels_gets_no_report():
    assert read_one(dicom(preview(Path(MR)), Modality="DX", BodyPartExamined="CHEST")).report is None


@pytest.mark.parametrize(
    "change",
    [
        lambda film: film.resize((2400, 3000)),
        lambda film: film.resize((420, 300)),
        lambda film: ImageOps.expand(film, (150, 20, 60, 90), "white"),
        lambda film: film.point(lambda level: 60 + level // 2),
        lambda film: film.convert("RGBA"),
    ],
)
def test_size_shape_borders_and_contrast_hardly_move_the_findings(chest_film, change):
    film = Image.open(chest_film).convert("L")
    assert np.abs(probabilities(read_one(change(film))) - probabilities(read_one(film))).max() < 0.12


def test_a_tiny_film_denies_nothing(chest_film):
    reading = read_one(Image.open(chest_film).convert("L").resize((96, 96)))
    assert all(finding.state != "absent" for finding in reading.findings)


def test_a_lateral_counts_and_a_lost_file_stops_every_denial(data, tmp_path):
    frontal, lateral = (data / "iu-xray" / "images" / f"CXR1_1_IM-0001-{view}001.jpg" for view in (4, 3))
    rows = [
        ("one", frontal),
        ("two", frontal),
        ("two", lateral),
        ("side", lateral),
        ("lost", frontal),
        ("lost", "gone.png"),
    ]
    one, two, side, lost = wetread.read(write_csv(tmp_path / "t.csv", [("id", "path"), *rows]))
    assert not np.array_equal(probabilities(one), probabilities(two))
    assert [any(f.state == "absent" for f in reading.findings) for reading in (one, two, side, lost)] == [
        True,
        True,
        False,
        False,
    ]
    assert side.report
    assert (lost.status, lost.has_failure) == ("read", True)


def test_photographs_documents_and_blanks_are_declined():
    names = ("astronaut", "camera", "chelsea", "coffee", "coins", "rocket", "page", "text", "brick", "checkerboard")
    images = [*(getattr(skimage.data, name)() for name in names), *load_sample_images().images]
    images += [np.zeros((300, 300), np.uint8), np.full((300, 300, 3), 255, np.uint8), noise(shape=(300, 300))]
    for reading in wetread.read(images):
        assert (reading.status, reading.concepts, reading.findings) == ("declined", (), ()), reading.id
        assert reading.reason


def test_the_starter_keeps_its_quality_on_the_valid_figures(data):
    cases = load_collection(data / "roco").split("valid")
    readings = wetread.read([case.images[0].path for case in cases])
    found = [{concept.cui for concept in reading.concepts} for reading in readings]
    assert np.mean([reading.status == "read" for reading in readings]) >= 0.97
    assert np.mean([set_f1(case.concepts, cuis) for case, cuis in zip(cases, found, strict=True)]) >= 0.59


def test_a_scan_gets_no_radiographic_projection(data):
    reading = read_one(data / "dicom" / "nm_wholebody_jpegll.dcm")
    assert {concept.cui for concept in reading.concepts}.isdisjoint({concepts.AP, concepts.PA})


def test_a_concept_never_contradicts_a_denied_finding(chest_film):
    bundle = load_bundle()
    bundle.heads["concepts"]["concepts"].bias[list(bundle.manifest.concept_names).index("C0013604")] = 100  # Edema

    def edema_is_listed(finding_bias):
        bundle.heads["findings"]["frontal"].bias[:] = finding_bias
        (reading,) = Model(bundle).read(chest_film)
        return "C0013604" in [concept.cui for concept in reading.concepts]

    assert (edema_is_listed(100), edema_is_listed(-100)) == (True, False)
