"""Drawn chest films, which the starter takes for real ones. They need no data set."""

import numpy as np
from makers import dicom
from PIL import Image, ImageFilter
from pydicom.uid import ComputedRadiographyImageStorage, generate_uid


def phantom(seed, side=160):
    random = np.random.default_rng(seed)
    y, x = np.mgrid[0:1:256j, -1:1:256j]
    off, between = abs(x), random.uniform

    def inside(margin, softness):
        return 1 / (1 + np.exp(np.clip(-margin / softness, -30, 30)))

    def band(distance, width):
        return np.exp(-((distance / width) ** 4))

    trunk = inside(between(0.85, 1) - off, 0.05) * inside(y - 0.04 - 0.12 * off, 0.02)
    body = np.maximum(trunk, inside(0.25 - off, 0.05))
    across = ((off - 0.33 - 0.1 * y) / between(0.3, 0.36)) ** 2 * (1.3 - 0.6 * y)
    lungs = inside(1 - across - np.minimum(0, (y - 0.6) / 0.48) ** 2, 0.12)
    lungs *= inside(between(0.68, 0.78) + 0.9 * (off - 0.4) ** 2 - y, 0.012) * inside(off - 0.1, 0.025)
    lungs *= 1 - 0.85 * inside(1 - ((x - 0.13) / between(0.33, 0.5)) ** 2 - ((y - 0.64) / 0.19) ** 2, 0.07)
    arch = 0.66 * np.maximum(off - 0.25, 0) ** 2 - 0.06 * np.minimum(off, 0.3)
    back_ribs = sum(band(y - top - arch, 0.014) for top in np.arange(0.13, 0.85, 0.078))
    front_ribs = sum(band(y - top + 0.3 * off, 0.016) for top in np.arange(0.42, 0.95, 0.11)) * inside(off - 0.3, 0.05)
    noise = Image.fromarray(random.integers(0, 255, (256, 256)).astype(np.uint8))
    vessels = np.asarray(noise.filter(ImageFilter.GaussianBlur(1.5))) / 255 - 0.5
    levels = 0.5 + 0.28 * y + 0.15 * inside(0.12 - off, 0.03)
    levels -= lungs * (between(0.38, 0.48) - between(0.2, 0.6) * vessels)
    levels += (between(0.07, 0.12) * back_ribs + 0.04 * front_ribs) * inside(0.8 - off, 0.02) * (0.25 + lungs)
    levels += 0.12 * band(y - 0.24 + 0.11 * off, 0.013) * inside(off - 0.1, 0.02)  # Clavicles
    levels += 0.12 * lungs * np.exp(-(((off - 0.24) / 0.1) ** 2) - ((y - 0.45) / 0.1) ** 2)  # Hila
    levels -= 0.15 * inside(0.035 - off, 0.01) * inside(0.33 - y, 0.03)  # Trachea
    return np.asarray(Image.fromarray(((body * levels).clip(0, 1) * 255).astype(np.uint8)).resize((side, side)))


def phantom_dicom(seed, path=None, **elements):
    header = {"SOPClassUID": ComputedRadiographyImageStorage, "Modality": "CR", "SeriesInstanceUID": generate_uid()}
    return dicom(phantom(seed), path, **header | {"BodyPartExamined": "CHEST", "ViewPosition": "PA"} | elements)
