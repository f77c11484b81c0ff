"""Seeded properties of the way from a file to a model's input."""

import imagecodecs
import numpy as np
import pydicom
from hypothesis import given
from hypothesis import strategies as st
from makers import CINE, CT, dicom
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEG2000Lossless
from skimage import data

import wetread
from wetread.imaging.listing import find_studies
from wetread.imaging.prepare import prepare
from wetread.imaging.sources import identify
from wetread.imaging.studies import load_study

seeds, sides = st.integers(0, 10**6), st.integers(1, 900)


def scene(rows, columns):
    return np.asarray(Image.fromarray(data.gravel()[:20, :20]).resize((columns, rows)))


def model_input(source):
    (image,) = load_study(find_studies([source])[0], 96).images
    return prepare(image.pixels, 64).astype(int)


@given(sides, sides, st.sampled_from(["none", "equalise", "clahe", "exposure-fusion", "gamma"]))
def test_any_shape_becomes_a_square_of_bytes(rows, columns, enhancement):
    prepared = prepare(scene(rows, columns), 64, enhancement)
    assert (prepared.shape, prepared.dtype) == ((64, 64), np.uint8)


@given(st.integers(100, 700), st.integers(100, 700), st.integers(1, 100), st.integers(0, 3000), st.booleans())
def test_depth_offset_and_polarity_do_not_change_what_a_model_sees(rows, columns, gain, offset, inverted):
    pixels = scene(rows, columns)
    stored = (255 - pixels if inverted else pixels).astype(np.uint16) * gain + offset
    film = dicom(stored, photometric="MONOCHROME1" if inverted else "MONOCHROME2", Modality="CR")
    assert np.abs(model_input(film) - model_input(pixels)).mean() < 4


@given(st.integers(200, 600), st.integers(200, 600), st.integers(8, 16))
def test_jpeg_2000_decoded_small_is_the_whole_one_shrunk(rows, columns, bits):
    stored = scene(rows, columns).astype(np.uint16 if bits > 8 else np.uint8) << (bits - 8)
    film = dicom(stored, Modality="CR", BitsStored=bits, WindowCenter=2 ** (bits - 1), WindowWidth=2**bits)
    film.file_meta.TransferSyntaxUID = JPEG2000Lossless
    film.PixelData = encapsulate([imagecodecs.jpeg2k_encode(stored, codecformat="j2k", bitspersample=bits)])
    stack = identify(film, "film").open()
    small, whole = stack.render(0, "stored", 96), stack.render(0, "stored")
    assert 96 <= min(small.shape) < 192 and stack.size == (columns, rows)
    assert np.abs(np.asarray(Image.fromarray(whole).resize(small.shape[::-1]), float) - small).mean() < 7


@given(seeds, st.sampled_from([CT, CINE]))
def test_a_damaged_file_gives_a_reading_and_never_an_exception(tmp_path_factory, seed, source):
    random, content = np.random.default_rng(seed), np.frombuffer(source.read_bytes(), np.uint8).copy()
    content[random.integers(132, 7000, 6)] = random.integers(0, 256, 6)
    (path := tmp_path_factory.getbasetemp() / "damaged.dcm").write_bytes(
        content[: random.integers(len(content) * 2)].tobytes()
    )
    (reading,) = wetread.read(path, explain=True)
    assert bool(reading.reason) == (reading.status != "read")


def test_a_large_file_gives_the_frames_that_pydicom_gives_and_fails_if_it_is_cut(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (9, 400, 400), np.uint8)
    dicom(frames, tmp_path / "cine.dcm", Modality="XA", WindowCenter=128, WindowWidth=256)
    stack = identify(tmp_path / "cine.dcm", "cine").open()
    assert all(
        np.array_equal(stack.render(n, "stored"), pydicom.dcmread(tmp_path / "cine.dcm").pixel_array[n])
        for n in (8, 0, 4)
    )
    (tmp_path / "cine.dcm").write_bytes((tmp_path / "cine.dcm").read_bytes()[:-10])
    assert wetread.read(tmp_path / "cine.dcm")[0].status == "failed"


def test_a_deflated_file_is_read_unless_it_swells_past_the_limit(tmp_path, monkeypatch):
    film = dicom(scene(1200, 1200))
    film.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    film.save_as(tmp_path / "film.dcm", enforce_file_format=True)
    assert wetread.read(tmp_path / "film.dcm")[0].status == "read"
    monkeypatch.setattr("wetread.imaging.limits.MAX_UNPACKED_BYTES", 2**20)
    assert "unpacked, past the limit" in wetread.read(tmp_path / "film.dcm")[0].reason
