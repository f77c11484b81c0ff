import imagecodecs
import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import noise
from PIL import Image

from wetread.domain import UnreadableError
from wetread.imaging.prepare import prepare
from wetread.imaging.preview import preview

GREY = np.linspace(0, 255, 2000).round().astype(np.uint8).reshape(40, 50)


@pytest.mark.parametrize("encode", [imagecodecs.png_encode, imagecodecs.tiff_encode])
@pytest.mark.parametrize("channels", [1, 3])
def test_twelve_bits_in_a_sixteen_bit_file_are_scaled_from_their_real_values(tmp_path, encode, channels):
    (path := tmp_path / "deep").write_bytes(encode(np.dstack([GREY.astype(np.uint16) * 16] * channels).squeeze()))
    assert np.array_equal(np.atleast_3d(preview(path))[..., 0], GREY)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_white_is_zero_tiff_is_inverted(tmp_path, dtype):
    (path := tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(GREY.astype(dtype), photometric="miniswhite"))
    assert np.array_equal(preview(path), 255 - GREY)


def test_a_burnt_in_marker_does_not_flatten_what_the_model_sees(tmp_path):
    values = GREY.astype(np.uint16) * 16
    values[:4, :4] = 65535
    Image.fromarray(values).save(tmp_path / "a.png")
    assert np.abs(preview(tmp_path / "a.png", window="auto")[5:].astype(int) - GREY[5:]).max() <= 3


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert np.abs(preview(tmp_path / "a.jpg").astype(int) - GREY).max() <= 2


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_cut_picture_is_unreadable(tmp_path, suffix):
    Image.fromarray(noise(shape=(200, 200))).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(UnreadableError, match="cut short"):
        preview(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 15_000])
def test_an_oversized_picture_is_refused(tmp_path, side):
    Image.new("1", (side, side)).save(tmp_path / "a.png")
    with pytest.raises(UnreadableError, match="too large"):
        preview(tmp_path / "a.png")


@given(order=st.permutations([0, 1, 2]), flips=st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_nifti_is_hung_by_its_affine_however_it_is_stored(tmp_path_factory, order, flips):
    volume = np.zeros((10, 12, 5), np.int16)
    volume[-1, -1] = 100  # the patient's right and front
    stored = nibabel.Nifti1Image(volume, np.eye(4)).as_reoriented(np.array([order, flips]).T)
    stored.to_filename(path := tmp_path_factory.mktemp("nifti") / "a.nii.gz")
    pixels = preview(path)
    assert pixels.shape == (12, 10)
    assert np.argwhere(pixels).tolist() == [[0, 0]]


def test_a_cut_nifti_is_unreadable(tmp_path):
    nibabel.Nifti1Image(noise(shape=(20, 20, 20)), np.eye(4)).to_filename(path := tmp_path / "a.nii")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(UnreadableError):
        preview(path)


margins = st.tuples(st.integers(0, 40), st.integers(0, 40))


@given(st.integers(0, 99), margins, margins, st.sampled_from([0, 128, 255]))
def test_flat_borders_do_not_change_what_the_model_sees(seed, rows, columns, level):
    pixels = noise(seed, (60, 80))
    framed = np.pad(np.pad(pixels, (rows, columns), constant_values=level), 3, constant_values=255 - level)
    assert np.array_equal(prepare(framed, 224), prepare(pixels, 224))


@given(st.integers(1, 900), st.integers(1, 900))
def test_any_shape_becomes_the_models_square(rows, columns):
    assert prepare(noise(shape=(rows, columns)), 64).shape == (64, 64)
