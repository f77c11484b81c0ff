import numpy as np
import pytest
from PIL import Image
from skimage import data, exposure

from wetread.imaging.enhancement import enhance

PICTURE = data.camera()


@pytest.mark.parametrize(
    ("method", "oracle", "tolerance"),
    [
        ("equalise", exposure.equalize_hist, 0.6),
        ("gamma", lambda picture: exposure.adjust_gamma(picture / 255, 1.5), 0.6),
        ("clahe", exposure.equalize_adapthist, 5),  # It pads its tiles and stretches its result.
    ],
)
def test_it_matches_scikit_image(method, oracle, tolerance):
    assert np.abs(enhance(PICTURE, method) - 255 * oracle(PICTURE)).mean() < tolerance


def test_exposure_fusion_lifts_the_shadows_and_spares_the_light():
    gain = enhance(PICTURE, "exposure-fusion").astype(int) - PICTURE
    assert gain.min() >= 0
    assert (gain / (PICTURE + 1.0))[PICTURE < 60].mean() > 5 * (gain / (PICTURE + 1.0))[PICTURE > 180].mean()


@pytest.mark.parametrize("method", ["equalise", "clahe", "exposure-fusion", "gamma"])
def test_preview_shows_it_at_any_size(cli, tmp_path, method):
    for size in ((5, 3), (90, 70)):
        Image.fromarray(data.astronaut()).resize(size).save(tmp_path / "in.png")
        assert cli("preview", tmp_path / "in.png", "-o", tmp_path / "out.png", "--enhance", method).code == 0
        grey = np.asarray(Image.open(tmp_path / "in.png").convert("L"))
        assert np.array_equal(Image.open(tmp_path / "out.png"), enhance(grey, method))
