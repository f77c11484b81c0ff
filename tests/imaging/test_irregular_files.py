"""Files as devices and gateways really write them: each is read as a clean one is, or refused with its real cause."""

import io
import struct
import threading
import warnings

import imagecodecs
import numpy as np
import pydicom
import pytest
from makers import dicom
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from wetread.domain import UnreadableError, concepts
from wetread.imaging.dicom.files import quietly
from wetread.imaging.limitations import DECUBITUS, FOR_PROCESSING, QUALITY_CONTROL
from wetread.imaging.listing import find_studies
from wetread.imaging.prepare import prepare
from wetread.imaging.preview import preview
from wetread.imaging.sources import identify
from wetread.imaging.studies import load_study
from wetread.imaging.windows import black_and_white

ROWS, COLUMNS = np.mgrid[:96, :128]
GREY = (127.5 + 127.5 * np.sin(ROWS / 9) * np.cos(COLUMNS / 13)).round().astype(np.uint8)
DEEP = GREY.astype(np.uint16) * 16
JPEG = imagecodecs.jpeg8_encode(GREY, level=98)


def items(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return [dataset]


def code(value="", meaning="", **elements):
    return items(CodeValue=value, CodeMeaning=meaning, **elements)


def film(pixels=DEEP, **elements):
    return dicom(pixels, **{"Modality": "DX", "StudyInstanceUID": "1.2"} | elements)


def saved(pixels=DEEP, syntax=uid.ExplicitVRLittleEndian, stream=None, without=(), **elements):
    dataset = film(pixels, **elements)
    dataset.file_meta.TransferSyntaxUID = syntax
    if stream:
        dataset.PixelData = encapsulate([stream])
        dataset["PixelData"].VR = "OB"
    for keyword in without:
        delattr(dataset, keyword)
    pydicom.dcmwrite(content := io.BytesIO(), dataset, enforce_file_format=True)
    return content.getvalue()


def stating(content, syntax):
    """Swap the meta header for one that states another transfer syntax."""

    def meta_end(file):
        return 144 + struct.unpack("<I", file[140:144])[0]

    other = saved(GREY, syntax, JPEG if syntax.is_compressed else None)
    return other[: meta_end(other)] + content[meta_end(content) :]


def big_endian_with_unknown_sequence():
    content = saved(GREY, uid.ExplicitVRBigEndian)
    item = struct.pack("<HHIHHI4sHHI", 0xFFFE, 0xE000, 12, 8, 0x1155, 4, b"1.23", 0xFFFE, 0xE0DD, 0)
    at = content.index(b"\x00\x20\x00\x0dUI")
    return content[:at] + b"\x00\x08\x21\x12UN\0\0\xff\xff\xff\xff" + item + content[at:]


def study_of(*inputs, detail=96):
    (study,) = find_studies(inputs)
    return load_study(study, detail)


def distance(first, second):
    return np.abs(first.astype(int) - second).mean()


def j2k(values, bits):
    return imagecodecs.jpeg2k_encode(values, codecformat="j2k", bitspersample=bits)


def lut(table, first, bits):
    (item,) = items()
    item.add_new("LUTDescriptor", "US", [len(table), first, bits])
    item.add_new("LUTData", "OW", table.astype("<u2").tobytes())
    return [item]


WHOLE_JPEG = saved(GREY, uid.JPEGBaseline8Bit, JPEG)
RAMP = np.arange(4096)
READABLE = {
    "no closing delimiter": WHOLE_JPEG[:-8],
    "zeros for the closing delimiter": WHOLE_JPEG[:-8] + bytes(8),
    "JPEG called uncompressed": stating(WHOLE_JPEG, uid.ExplicitVRLittleEndian),
    "uncompressed called JPEG": stating(saved(), uid.JPEGBaseline8Bit),
    "JPEG 2000 called JPEG": saved(DEEP, uid.JPEGLossless, j2k(DEEP, 12)),
    "signed stream of signed values": saved(DEEP, uid.JPEG2000Lossless, j2k(DEEP.astype("i2") - 2048, 16)),
    "signed stream of unsigned values": saved(DEEP, uid.JPEG2000Lossless, j2k((DEEP * 16).view("i2"), 16)),
    "no samples per pixel": saved(without=["SamplesPerPixel"]),
    "no bits stored": saved(without=["BitsStored", "HighBit"]),
    "LUT from a negative value": saved(
        DEEP, uid.ImplicitVRLittleEndian, RescaleIntercept=-1024, VOILUTSequence=lut(RAMP, 65536 - 1024, 12)
    ),
    "LUT from a high value": saved(DEEP + 40000, VOILUTSequence=lut(RAMP, 40000, 12)),
    "12-bit LUT called 16": saved(VOILUTSequence=lut(RAMP, 0, 16)),
    "16-bit LUT called 12": saved(VOILUTSequence=lut(RAMP * 16, 0, 12)),
    "12-bit JPEG": imagecodecs.jpeg8_encode(DEEP, level=98, bitspersample=12),
    "lossless JPEG": imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=12),
    "8-bit lossless JPEG": imagecodecs.jpeg8_encode(GREY, lossless=True),
    "JPEG-LS": imagecodecs.jpegls_encode(GREY),
    "TIFF of doubles": imagecodecs.tiff_encode(GREY / 255),
}
REFUSED = {
    "declares 3 frames, but the file holds only 1": saved(NumberOfFrames=3),
    "declares 2 frames": saved(GREY, uid.JPEGBaseline8Bit, JPEG, NumberOfFrames=2),
    "smaller than the image": saved(Rows=200),
    "lacks PhotometricInterpretation": saved(without=["PhotometricInterpretation"]),
    "lacks PixelRepresentation": saved(without=["PixelRepresentation"]),
    "12 bits": saved(BitsAllocated=12),
    "has no palette": saved(PhotometricInterpretation="PALETTE COLOR"),
    "in size": saved(GREY, uid.JPEGBaseline8Bit, JPEG, Rows=128, Columns=96),
    "number of colours": saved(GREY, uid.JPEGBaseline8Bit, imagecodecs.jpeg8_encode(np.dstack([GREY] * 3))),
    "MPEG2.* not supported": saved(GREY, uid.MPEG2MPML, JPEG),
    "big-endian": big_endian_with_unknown_sequence(),
    "a GIF image, which is not supported": b"GIF89a" + bytes(20),
}


@pytest.mark.parametrize("name", READABLE)
def test_an_irregular_file_shows_the_same_image(tmp_path, name):
    (path := tmp_path / "file").write_bytes(READABLE[name])
    assert distance(preview(path), GREY) < 2
    (image,) = study_of(path, detail=48).images
    assert distance(image.pixels, np.asarray(Image.fromarray(GREY).reduce(2))) < 5


@pytest.mark.parametrize("cause", REFUSED)
def test_a_whole_file_that_cannot_be_read_is_not_called_damaged(tmp_path, cause):
    (path := tmp_path / "file.dcm").write_bytes(REFUSED[cause])
    with pytest.raises(UnreadableError, match=cause) as error:
        preview(path)
    assert "damaged" not in str(error.value)


@pytest.mark.parametrize(
    "name", ["no closing delimiter", "no bits stored", "12-bit JPEG", "JPEG-LS", "TIFF of doubles"]
)
def test_an_irregular_file_that_is_also_cut_still_fails(tmp_path, name):
    (path := tmp_path / "file").write_bytes(READABLE[name][:-400])
    with pytest.raises(UnreadableError, match="cut short"):
        preview(path)


def test_a_dataset_whose_pixels_are_still_on_disk_is_read(tmp_path):
    (path := tmp_path / "file").write_bytes(saved())
    assert distance(study_of(pydicom.dcmread(path, defer_size=100)).images[0].pixels, GREY) < 2


def in_noisy_border(low, high):
    pixels = np.random.default_rng(0).integers(low, high, (160, 192)).astype(np.uint16)
    pixels[31:127, 33:161] = DEEP
    return pixels


def rectangle(left, right, upper, lower):
    edges = {"LeftVertical": left, "RightVertical": right, "UpperHorizontal": upper, "LowerHorizontal": lower}
    return {"ShutterShape": "RECTANGULAR"} | {f"Shutter{name}Edge": edge for name, edge in edges.items()}


@pytest.mark.parametrize("detail", [160, 80])
@pytest.mark.parametrize(
    "header",
    [
        rectangle(34, 161, 32, 127),
        {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [32, 34, 32, 161, 127, 161, 127, 34]},
        {"SharedFunctionalGroupsSequence": items(FrameDisplayShutterSequence=items(**rectangle(34, 161, 32, 127)))},
        {"PixelPaddingValue": 65535, "PixelPaddingRangeLimit": 50000},
    ],
)
def test_what_is_shuttered_or_padding_does_not_reach_the_model(header, detail):
    (image,) = study_of(film(in_noisy_border(50000, 65535), **header), detail=detail).images
    assert distance(prepare(image.pixels, 64), prepare(GREY, 64)) < 10


def test_a_circular_shutter_hides_what_lies_outside_it():
    circle = {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [41, 71], "RadiusOfCircularShutter": 30}
    shown, radius = preview(film(GREY, WindowCenter=128, WindowWidth=256, **circle)), np.hypot(ROWS - 40, COLUMNS - 70)
    assert not shown[radius > 31].any()
    assert np.array_equal(shown[radius < 29], GREY[radius < 29])


@pytest.mark.parametrize("edges", [(0, 0, 0, 0), (60, 2000, 50, 2400)])
def test_a_shutter_that_does_not_fit_the_image_hides_nothing(edges):
    assert np.array_equal(preview(film(**rectangle(*edges))), preview(film()))


def test_the_model_ignores_a_window_meant_for_fewer_bits():
    values = DEEP + (ROWS % 16).astype(np.uint16)
    assert distance(study_of(film(values, WindowCenter=128, WindowWidth=256)).images[0].pixels, GREY) < 3


@pytest.mark.parametrize("header", [{"PixelAspectRatio": [2, 1]}, {"PixelSpacing": [0.4, 0.2]}])
def test_a_preview_has_square_pixels(header):
    assert distance(preview(film(DEEP[::2].copy(), **header)), GREY) < 6


def test_a_viewer_gets_the_values_and_the_window_that_shows_them():
    dataset = film(photometric="MONOCHROME1", RescaleIntercept=-1000, WindowCenter=500, WindowWidth=2000)
    stack = identify(dataset, "").open()
    assert np.array_equal(stack.values(0), DEEP - 1000.0)
    assert black_and_white(stack.values(0), stack.render(0, "auto")) == pytest.approx((1500, -500), abs=3)


@pytest.mark.parametrize(
    ("header", "attribute", "expected"),
    [
        ({"ViewCodeSequence": code("272479007", "translated")}, "view", concepts.PA),
        ({"ViewCodeSequence": code("local", "Antero-posterior")}, "view", concepts.AP),
        ({"ViewPosition": "PA", "ViewCodeSequence": code(meaning="left lateral decubitus")}, "view", None),
        ({"ViewPosition": "RAO"}, "has_other_view", True),
        ({"AnatomicRegionSequence": code(meaning="Lumbo-sacral spine")}, "region", concepts.SPINE),
        ({"BodyPartExamined": "TIBIAFIBULA"}, "region", concepts.LEG),
        ({"BodyPartExamined": "CHESTABDOMEN"}, "region", None),
        ({"PatientSpeciesCodeSequence": code("448169003", "Felis catus")}, "is_animal", True),
        ({"PatientSpeciesCodeSequence": code("337915000", "translated")}, "is_animal", False),
        ({"AnatomicalOrientationType": "QUADRUPED"}, "is_animal", True),
    ],
)
def test_coded_attributes_are_read(header, attribute, expected):
    assert getattr(study_of(film(**header)).images[0].acquisition, attribute) == expected


@pytest.mark.parametrize(
    ("header", "limitations"),
    [
        ({"PresentationIntentType": "FOR PROCESSING"}, (FOR_PROCESSING,)),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, (FOR_PROCESSING,)),
        ({"QualityControlImage": "YES"}, (QUALITY_CONTROL,)),
        ({"ViewPosition": "LLD"}, (DECUBITUS,)),
        (
            {"PatientOrientationCodeSequence": code(PatientOrientationModifierCodeSequence=code("102536004"))},
            (DECUBITUS,),
        ),
        ({"SeriesDescription": "TORAX DECUBITO SUPINO", "QualityControlImage": "NO"}, ()),
    ],
)
def test_a_header_can_limit_its_study(header, limitations):
    assert study_of(film(**header)).limitations == limitations


@pytest.mark.parametrize(("view", "images", "limitations"), [("PA", 1, ()), ("LL", 2, (FOR_PROCESSING,))])
def test_raw_data_gives_way_only_to_the_same_view_for_presentation(view, images, limitations):
    raw = film(4095 - DEEP, PresentationIntentType="FOR PROCESSING", ViewPosition=view)
    study = study_of(raw, film(ViewPosition="PA"))
    assert (len(study.images), study.limitations) == (images, limitations)


def test_pydicom_warns_the_host_program_but_never_of_what_wetread_reads(tmp_path):
    (path := tmp_path / "file").write_bytes(
        saved(SeriesInstanceUID="1.2.3.4.5.6").replace(b"1.2.3.4.5.6", b"SECRET.NAME")
    )

    def host_reads():
        pydicom.dcmread(path).get("SeriesInstanceUID")

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        preview(path)
        assert not caught
        host_reads()
        assert len(caught) == 1
        with quietly():
            (thread := threading.Thread(target=host_reads)).start()
            thread.join()
        assert len(caught) == 2
