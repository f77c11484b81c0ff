"""Training the segmenter and the declining head, on drawn films."""

from random import Random

import numpy as np
import pytest
import torch
from makers import picture, shapes_collection, write_csv
from PIL import Image, ImageDraw

import wetread
from wetread.domain import CollectionError
from wetread.model.anatomy.masks import Masks
from wetread.model.anatomy.segmenter import Segmenter
from wetread.training.segmenter import targets
from wetread.training.segmenter.films import Film
from wetread.training.segmenter.network import organ_loss
from wetread.training.segmenter.samples import Sampler

SHADES = np.array([150, 20, 60, 240], np.uint8)
TINY = {"backbone": "test_resnet", "pretrained": False, "size": 64, "batch_size": 12, "learning_rate": 0.02}


def drawn_labels(seed, heart=True):
    x, y, size = np.random.default_rng(seed).integers(-7, 8, 3).tolist()
    labels = Image.new("L", (96, 96))
    draw = ImageDraw.Draw(labels)
    draw.ellipse((12 + x, 14 + y, 44 + x, 78 + y), 1)
    draw.ellipse((52 + x, 14 + y, 84 + x, 78 + y), 2)
    if heart:
        draw.ellipse((35 + x, 46 + y, 70 + x + size, 76 + y), 3)
    return np.asarray(labels)


def drawn_film(seed):
    texture = Image.fromarray(np.random.default_rng(seed).integers(0, 16, (12, 12), np.uint8)).resize((96, 96))
    return SHADES[drawn_labels(seed)] + np.asarray(texture)


def logits_of(labels):
    return 12 * torch.nn.functional.one_hot(torch.tensor(labels).long(), 4).permute(2, 0, 1)[None].float()


def test_a_mask_without_a_heart_allows_one_between_the_lungs_but_not_in_the_abdomen():
    target = torch.tensor(targets.from_masks(Masks.from_labels(drawn_labels(0, heart=False))))[None]
    flooded = drawn_labels(0).copy()
    flooded[80:] = 3
    assert organ_loss(logits_of(drawn_labels(0)), target) < 0.05
    assert organ_loss(logits_of(flooded), target) > 1


def test_a_box_wants_a_lung_that_reaches_its_sides():
    lungs, boxes = drawn_labels(0, heart=False), np.zeros((96, 96), np.uint8)
    for label in (1, 2):
        boxes[np.ix_((lungs == label).any(axis=1), (lungs == label).any(axis=0))] = label
    target = torch.tensor(targets.from_boxes(Masks.from_labels(boxes)))[None]
    assert organ_loss(logits_of(lungs), target) < 0.01
    assert organ_loss(logits_of(lungs * (np.arange(96) < 45)[:, None]), target) > 0.1


def test_only_plausible_predictions_become_targets():
    plausible, heartless = (logits_of(drawn_labels(0, heart))[0].softmax(0).numpy() for heart in (True, False))
    assert np.array_equal(targets.from_prediction(plausible, None), 1 << drawn_labels(0))
    assert targets.from_prediction(heartless, None) is None


def test_targets_move_with_their_film_and_lungs_are_named_by_their_side_of_the_picture():
    target = targets.from_masks(Masks.from_labels(drawn_labels(0)))
    sampler, film = Sampler(64, Random(0)), Film(Image.fromarray(drawn_film(0)), "frontal", target=target)
    samples = [sampler.upright(film) for _ in range(30)]
    assert {sample.classes[-1] for sample in samples} == {0, 1}
    for sample in samples:
        right, left, heart = (sample.target & bit > 0 for bit in (2, 4, 8))
        assert np.nonzero(right)[1].mean() < np.nonzero(left)[1].mean()
        assert sample.pixels[::2, ::2][heart].mean() > sample.pixels[::2, ::2][right | left].mean() + 0.3


def test_the_segmenter_recipe_learns_organs_and_keeps_the_other_parts(tmp_path):
    folder = tmp_path / "films"
    rows = [[f"{seed}", "test" if seed == 0 else "train"] for seed in range(24)]
    write_csv(folder / "films.csv", [["id", "split"], *rows])
    for kind, make, count in (("images", drawn_film, 24), ("masks", drawn_labels, 18)):
        (folder / kind).mkdir()
        for seed in range(count):
            Image.fromarray(make(seed)).save(folder / kind / f"{seed}.png")
    settings = {f"segmenter.{key}": value for key, value in (TINY | {"rounds": 2, "epochs": 1, "steps": 45}).items()}

    model = wetread.train(folder, output=tmp_path / "model", recipe="segmenter", settings=settings, quiet=True)

    found = Segmenter(model.bundles[0].files["segmenter.onnx"], 64)(drawn_film(0))
    masks = Masks.from_logits(found.organs, 96)
    for label, organ in enumerate((masks.right_lung, masks.left_lung, masks.heart), start=1):
        true = drawn_labels(0) == label
        assert (organ.mask & true).sum() > 0.6 * (organ.mask | true).sum()
    assert model.manifest.findings == wetread.load().manifest.findings


def test_the_segmenter_needs_masks(tmp_path):
    with pytest.raises(CollectionError, match="masks of both lungs and the heart"):
        wetread.train(shapes_collection(tmp_path / "in", 12), output=tmp_path / "out", recipe="segmenter", quiet=True)


def test_the_declining_recipe_changes_only_what_is_declined(tmp_path):
    (tmp_path / "other").mkdir()
    for seed in range(14):
        Image.fromarray(drawn_film(seed)).save(tmp_path / "other" / f"{seed}.png")
        picture(tmp_path / f"{seed}.png", seed)
    table = write_csv(tmp_path / "own.csv", [["path", "grainy"], *([f"{seed}.png", seed % 2] for seed in range(14))])
    settings = {"not_radiology": str(tmp_path / "other")}

    model = wetread.train(table, output=tmp_path / "model", recipe="declining", settings=settings, quiet=True)

    readings = model.read(picture(tmp_path / "new.png", 99), drawn_film(99))
    assert [reading.status for reading in readings] == ["read", "declined"]
    before, after = (each.bundles[0].heads["classifier"]["classes"].weight for each in (wetread.load(), model))
    assert np.array_equal(before[:, 1:], after[:, 1:])
