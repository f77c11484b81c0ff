import csv
import logging
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import CINE, CT, dicom, noise
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_windowing

from wetread.domain import UnreadableError
from wetread.imaging.dicom.display import DicomStack
from wetread.imaging.dicom.frames import Frames
from wetread.imaging.preview import preview

RAMP = np.arange(0, 4000, 10, dtype=np.uint16).reshape(20, 20)
BUNDLED = Path(CT).parent


def shown(dataset, window="stored", frame=0):
    return DicomStack(dataset).render(frame, window).astype(int)


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return [dataset]


def test_every_preview_matches_dcmtk(data):
    with (data / "dicom" / "SOURCES.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["reference"] != "-"]
    assert len(rows) == len(list((data / "dicom" / "reference").iterdir()))
    for row in rows:
        ours, theirs = preview(data / "dicom" / row["file"]), np.asarray(Image.open(data / "dicom" / row["reference"]))
        assert ours.shape == theirs.shape, row["file"]
        assert np.abs(ours.astype(int) - theirs).max() <= 3, row["file"]


@given(st.integers(0, 4000), st.integers(2, 5000), st.sampled_from(["LINEAR", "LINEAR_EXACT", "SIGMOID"]))
def test_windows_match_pydicom(center, width, function):
    dataset = dicom(RAMP, WindowCenter=center, WindowWidth=width, VOILUTFunction=function)
    assert np.abs(shown(dataset) - apply_windowing(RAMP, dataset) / 257).max() <= 1


@pytest.mark.parametrize(
    "name",
    [
        *("MR_small_RLE", "MR_small_bigendian", "MR_small_implicit", "MR_small_jp2klossless", "image_dfl"),
        *("SC_rgb_jpeg_dcmtk", "SC_rgb_jpeg_gdcm", "SC_rgb_dcmtk_+eb+cr", "SC_rgb_small_odd", "ExplVR_BigEnd"),
        *("SC_ybr_full_422_uncompressed", "J2K_pixelrep_mismatch", "JPEG2000", "examples_jpeg2k", "693_J2KI"),
        *("SC_jpeg_no_color_transform", "SC_rgb_rle_16bit", "SC_rgb_gdcm_KY", "examples_rgb_color"),
    ],
)
def test_decoding_matches_pydicom(name):
    dataset = pydicom.dcmread(BUNDLED / f"{name}.dcm")
    # pydicom has no lossless JPEG decoder of its own; the same picture in RLE is the oracle.
    oracle = pydicom.dcmread(BUNDLED / "SC_rgb_rle.dcm") if name == "SC_rgb_jpeg_gdcm" else dataset
    assert np.abs(first_frame(dataset).astype(int) - oracle.pixel_array).max() <= 1


def test_jpeg_ls_matches_the_uncompressed_file():
    expected = pydicom.dcmread(BUNDLED / "MR_small.dcm").pixel_array
    assert np.array_equal(first_frame(pydicom.dcmread(BUNDLED / "MR_small_jpeg_ls_lossless.dcm")), expected)


@pytest.mark.parametrize("shape", [None, "INVERSE"])
def test_monochrome1_is_inverted_once(shape):
    inverted = dicom(RAMP, photometric="MONOCHROME1", PresentationLUTShape=shape)
    assert np.array_equal(shown(inverted), 255 - shown(dicom(RAMP)))


def test_empty_window_and_lut_elements_count_as_missing():
    empty = {
        "WindowCenter": None,
        "WindowWidth": None,
        "RescaleSlope": None,
        "VOILUTSequence": [],
        "NumberOfFrames": None,
    }
    assert np.array_equal(shown(dicom(RAMP, **empty, ModalityLUTSequence=[Dataset()])), shown(dicom(RAMP)))


def test_a_frames_own_window_beats_the_shared_one_which_beats_the_top_level():
    dataset = dicom(np.stack([RAMP, RAMP]), WindowCenter=10, WindowWidth=20)
    dataset.SharedFunctionalGroupsSequence = item(
        FrameVOILUTSequence=item(WindowCenter=0, WindowWidth=400),
        PixelValueTransformationSequence=item(RescaleSlope=1, RescaleIntercept=-1000),
    )
    dataset.PerFrameFunctionalGroupsSequence = item() + item(
        FrameVOILUTSequence=item(WindowCenter=900, WindowWidth=900)
    )
    assert np.array_equal(shown(dataset), shown(dicom(RAMP, WindowCenter=1000, WindowWidth=400)))
    assert np.array_equal(shown(dataset, frame=1), shown(dicom(RAMP, WindowCenter=1900, WindowWidth=900)))


def test_the_model_sees_a_padded_ct_through_a_soft_tissue_window():
    values = noise(shape=(40, 40), top=300, dtype=np.int16) - 100
    values[:5] = -3024
    assert np.ptp(shown(dicom(values), "minmax")[5:]) < 30
    assert np.ptp(shown(dicom(values), "auto")[5:]) > 180


def test_the_model_ignores_a_stored_window_that_hides_everything():
    assert np.ptp(shown(dicom(RAMP, Modality="DX", WindowCenter=60000, WindowWidth=100), "auto")) == 255


@pytest.mark.parametrize("source", [CT, CINE])
@pytest.mark.parametrize("share", [0.005, 0.5, 0.98])
def test_a_cut_file_is_unreadable(tmp_path, source, share):
    content = Path(source).read_bytes()
    (path := tmp_path / "cut.dcm").write_bytes(content[: int(len(content) * share)])
    with pytest.raises(UnreadableError, match="cut short"):
        preview(path)


@pytest.mark.parametrize(
    "stream", [imagecodecs.jpeg8_encode(noise())[:900], imagecodecs.jpeg8_encode(noise(shape=(400, 500)))]
)
def test_a_compressed_frame_that_is_cut_or_belies_its_header_is_unreadable(stream):
    dataset = dicom(noise())
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.JPEGBaseline8Bit, encapsulate([stream])
    with pytest.raises(UnreadableError):
        shown(dataset)


def test_an_oversized_header_is_refused_before_decoding():
    with pytest.raises(UnreadableError, match="too large"):
        shown(dicom(RAMP, Rows=60000, Columns=60000))


def test_header_values_stay_out_of_the_log(tmp_path, caplog):
    dicom(RAMP, path := tmp_path / "a.dcm", SeriesInstanceUID="1.2.3.4.5.6")
    path.write_bytes(path.read_bytes().replace(b"1.2.3.4.5.6", b"JANE.PUBLIC"))
    with caplog.at_level(logging.DEBUG):
        preview(path)
        assert "JANE" not in caplog.text
        with pytest.warns(UserWarning):
            pydicom.dcmread(path).get("SeriesInstanceUID")
        assert "JANE" in caplog.text


def first_frame(dataset):
    return Frames(dataset, dataset).values(0, None)
