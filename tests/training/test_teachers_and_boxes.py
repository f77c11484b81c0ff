from pathlib import Path

import numpy as np
import torch
from makers import shapes_collection

import wetread
from wetread.datasets import Case, CaseImage
from wetread.domain import Acquisition
from wetread.domain.concepts import CT, MRI
from wetread.model.heat_maps import GRID
from wetread.training import distillation
from wetread.training.encoders import load_encoder
from wetread.training.examples import Examples, File
from wetread.training.locating import Boxed, fit_locator
from wetread.training.recipe import EncoderRecipe
from wetread.training.targets import concept_targets


def test_a_student_comes_to_resemble_its_teacher(tmp_path, monkeypatch):
    torch.manual_seed(1)
    teacher = load_encoder(EncoderRecipe("shallow"))
    monkeypatch.setattr(distillation, "load_encoder", lambda _: teacher)
    weight = 100
    settings = {"encoder.name": "shallow", "encoder.size": 48, "tuning.epochs": 8, "tuning.batch_size": 16}
    settings |= {"tuning.learning_rate": 5e-3, "tuning.teachers": ["teacher"], "tuning.distillation_weight": weight}
    settings |= {"tuning.augmentation": "none"}
    data = shapes_collection(tmp_path / "shapes", 80, findings=False)
    wetread.train(data, output=tmp_path / "model", settings=settings, quiet=True)
    # At this weight the loss is nearly all one minus the cosine between student and teacher.
    first, *_, last = (epoch["loss"] / weight for epoch in wetread.load(tmp_path / "model").manifest.history)
    assert last < 0.6 * first


def test_teachers_overrule_a_doubtful_modality_and_leave_sure_ones():
    def file(number, modality, confidence):
        images, concepts = (CaseImage(Path(str(number))),), frozenset([modality])
        case = Case(id=str(number), group=str(number), images=images, concepts=concepts, modality_confidence=confidence)
        return File(case, 0, images[0].path, str(number), Acquisition())

    # Even figures look like CT. The last is one of them, though its caption suggests MRI.
    examples = Examples([*(file(n, (CT, MRI)[n % 2], 1) for n in range(40)), file(40, MRI, 0.4)])
    features = np.array([[n % 2, 1 - n % 2] for n in range(41)], np.float32)
    targets = concept_targets(examples, 0.7)
    sure = targets.values[:-1].copy()
    assert not targets.weights[-1].any()

    distillation.relabel_guesses(targets, features, examples, 0.7)
    assert targets.values[-1, targets.labels.index(CT)] > 0.8
    assert 0 < targets.weights[-1].min() < 1
    assert np.array_equal(targets.values[:-1], sure)


def test_the_locator_learns_which_channel_marks_the_box_and_needs_enough_patients():
    random = np.random.default_rng(0)

    def boxed(name, patient):
        fine_map, inside = random.random((6, GRID // 2, GRID // 2), np.float32), np.zeros((GRID, GRID))
        row, column = random.integers(GRID // 2, size=2)
        fine_map[4, row, column] += 3
        inside[2 * row : 2 * row + 2, 2 * column : 2 * column + 2] = 1
        return Boxed(name, str(patient), fine_map, random.random((7, 7)), inside)

    columns = fit_locator([boxed("common", n) for n in range(30)] + [boxed("one patient", 0) for _ in range(30)])
    assert list(columns) == ["common"]
    weight = columns["common"].weight
    assert weight[4] > 3 * np.abs(np.delete(weight, 4)).max()
