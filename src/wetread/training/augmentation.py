"""Random changes that imitate what users bring: other framing, borders, windows, sharpness and noise."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_MIRRORED_SHARE = 0.35
_FILM_ZOOM_OUT, _FILM_SHIFT = 1.03, 0.6
_COARSE_SIDE, _COARSE_SHARE = 128, 0.25


def augment(pixels: Tensor, size: int, *, keep_whole: Tensor, may_flip: Tensor, kind: str) -> Tensor:
    """Return randomly changed copies of a batch of images.

    Args:
        pixels: (images, 1, side, side), valued 0 to 1.
        size: The side of the result.
        keep_whole: For each image, whether cropping may take no more than its edges.
        may_flip: For each image, whether it may be mirrored.
        kind: `full`, `geometric` for framing alone, or `none`.
    """
    mirrored = may_flip & (torch.rand(len(pixels)) < 0.5)
    if kind == "none":
        pixels = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
        return torch.where(mirrored.view(-1, 1, 1, 1), pixels.flip(3), pixels)
    pixels = _warped(pixels, size, _random_frames(keep_whole, mirrored))
    return pixels if kind == "geometric" else _random_border(_random_sharpness(_random_window(pixels))).clamp_(0, 1)


def augment_films(pixels: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Augment films that are already cropped to the anatomy, so that little more may be cut off.

    Args:
        pixels: (films, 1, side, side), valued 0 to 1.
        size: The side of the result.

    Returns:
        The new pixels, and for each film the affine matrix from them to the old ones, as `affine_grid` takes it.
    """
    count = len(pixels)
    frames = _random_frames(torch.ones(count, dtype=torch.bool), torch.rand(count) < _MIRRORED_SHARE)
    frames[:, :, :2] *= _FILM_ZOOM_OUT
    frames[:, :, 2] *= _FILM_SHIFT
    # Where a collection's sick films are its small ones, sharpness must not give the label away.
    coarse = functional.interpolate(pixels, _COARSE_SIDE, mode="bilinear", antialias=True)
    coarse = functional.interpolate(coarse, pixels.shape[-1], mode="bilinear")
    pixels = torch.where(torch.rand(count, 1, 1, 1) < _COARSE_SHARE, coarse, pixels)
    return _random_sharpness(_random_window(_warped(pixels, size, frames))).clamp_(0, 1), frames


def spoil(film: Tensor) -> Tensor:
    """Turn, invert or cut off a film of (1, side, side), as an example of one that cannot be read as it is."""
    way = int(torch.randint(6, ()))
    if way == 0:
        return 1 - film
    if way < 3:
        return film.rot90(int(torch.randint(1, 4, ())), dims=(1, 2))
    side = film.shape[-1]
    part = film
    for axis in [(1,), (2,), (1, 2)][way - 3]:
        length = int(side * float(_uniform(1, 0.35, 0.58)))
        part = part.narrow(axis, (side - length) * int(torch.randint(2, ())), length)
    return functional.interpolate(part[None], side, mode="bilinear")[0]


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count).uniform_(low, high)


def _with_probability(probability: float, values: Tensor) -> Tensor:
    return (values * (torch.rand(len(values)) < probability)).view(-1, 1, 1, 1)


def _random_frames(keep_whole: Tensor, mirrored: Tensor) -> Tensor:
    """Affine matrices of (images, 2, 3) that zoom, stretch, turn, shift and mirror."""
    count = len(keep_whole)
    extent = torch.where(keep_whole, _uniform(count, 0.82, 1.08), _uniform(count, 0.62, 1.08))
    stretch = (_uniform(count, -0.15, 0.15) * torch.where(keep_whole, 0.5, 1.0)).exp()
    angle = torch.randn(count).clamp(-2.5, 2.5) * math.radians(5)
    mirror = torch.where(mirrored, -1.0, 1.0)
    width, height = extent * stretch, extent / stretch
    shift_x, shift_y = (_uniform(count, -1, 1) * ((1 - side).abs() + 0.04) for side in (width, height))
    cos, sin = angle.cos(), angle.sin()
    entries = [width * mirror * cos, -height * sin, shift_x, width * mirror * sin, height * cos, shift_y]
    return torch.stack(entries, dim=1).view(-1, 2, 3)


def _warped(pixels: Tensor, size: int, frames: Tensor) -> Tensor:
    grid = functional.affine_grid(frames, [len(pixels), 1, size, size], align_corners=False)
    if pixels.shape[-1] > 1.3 * size:
        pixels = functional.interpolate(pixels, int(1.15 * size), mode="bilinear", antialias=True)
    return functional.grid_sample(pixels, grid, align_corners=False)


def _random_window(pixels: Tensor) -> Tensor:
    count = len(pixels)
    low, high = (
        _with_probability(0.4, _uniform(count, -0.15, 0.2)),
        1 - _with_probability(0.4, _uniform(count, -0.15, 0.15)),
    )
    gamma = _with_probability(0.8, _uniform(count, -0.5, 0.5)).exp()
    return ((pixels - low) / (high - low)).clamp_(0, 1).pow_(gamma)


def _random_sharpness(pixels: Tensor) -> Tensor:
    count, size = len(pixels), pixels.shape[-1]
    small = functional.interpolate(pixels, int(size * float(_uniform(1, 0.35, 0.7))), mode="bilinear", antialias=True)
    detail = pixels - functional.interpolate(small, size, mode="bilinear")
    blur_or_sharpen = _with_probability(0.4, _uniform(count, -1, 1.2))
    return (
        pixels + blur_or_sharpen * detail + _with_probability(0.2, _uniform(count, 0, 0.03)) * torch.randn_like(pixels)
    )


def _random_border(pixels: Tensor) -> Tensor:
    """Pad some images with black or white, since trimming misses a margin that holds a label or noise."""
    size = pixels.shape[-1]
    for index in torch.nonzero(torch.rand(len(pixels)) < 0.12).ravel().tolist():
        left, right, top, bottom = (_uniform(4, -0.05, 0.14).clamp(min=0) * size).int().tolist()
        inner = functional.interpolate(pixels[index][None], (size - top - bottom, size - left - right), mode="bilinear")
        pixels[index] = functional.pad(inner[0], (left, right, top, bottom), value=float(torch.rand(()) < 0.5))
    return pixels
