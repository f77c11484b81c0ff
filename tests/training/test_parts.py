"""The shared parts that recipes choose among."""

import json
from pathlib import Path

import numpy as np
import open_clip
import pytest
import timm.loss
import torch
import torchvision
import transformers

from wetread.calibration import FindingRule
from wetread.datasets import Case
from wetread.domain import Acquisition, Finding, UsageError
from wetread.domain.concepts import CT, MRI
from wetread.model.concept_choice import ConceptChooser, ConceptSet
from wetread.model.ensemble import pooled_findings
from wetread.model.predictors.concept_heads import Mixture, concept_logits
from wetread.training import loop
from wetread.training.concept_fitting import fit_concept_head, fit_specialists
from wetread.training.concept_thresholds import calibrate_concepts
from wetread.training.dual_view import fit_views_together
from wetread.training.encoders import load_encoder
from wetread.training.examples import Examples, File
from wetread.training.locating import Boxed, fit_locator
from wetread.training.losses import label_loss
from wetread.training.recipe import EncoderRecipe, HeadRecipe, Schedule
from wetread.training.targets import Targets, commonest
from wetread.training.writers.texts import label_caption
from wetread.vocabulary import chest

RANDOM = np.random.default_rng(0)


def examples_of(count, *, views=1, modality=lambda number: None):
    cases = [Case(id=str(n), group=str(n), images=(), split="valid" if n % 4 == 0 else "train") for n in range(count)]
    return Examples(
        [
            File(case, 0, Path(), "", Acquisition(modality=modality(n)))
            for n, case in enumerate(cases)
            for _ in range(views)
        ]
    )


def targets_of(truth):
    truth = np.asarray(truth, np.float32).reshape(len(truth), -1)
    return Targets([f"C{n}" for n in range(truth.shape[1])], truth, np.ones_like(truth))


def test_the_asymmetric_loss_matches_timms():
    torch.manual_seed(0)
    logits, truth = torch.randn(8, 5) * 3, (torch.rand(8, 5) < 0.3).float()
    oracle = timm.loss.AsymmetricLossMultiLabel(gamma_neg=4, gamma_pos=0, clip=0.05)
    assert label_loss(logits, truth, torch.ones(8, 5), "asymmetric").item() == pytest.approx(
        oracle(logits, truth).item() * len(logits), rel=1e-4
    )


def test_specialists_learn_a_sign_that_means_opposite_things_in_two_modalities():
    examples = examples_of(400, modality=lambda n: CT if n % 3 else MRI)
    is_ct, sign = np.arange(400) % 3 > 0, RANDOM.random(400) < 0.5
    features, targets = np.float32(np.c_[is_ct, sign] + RANDOM.normal(0, 0.1, (400, 2))), targets_of(is_ct == sign)
    recipe = HeadRecipe(specialist_weight=1)
    modalities, fitted = fit_specialists(features, targets, examples, recipe)
    fitted["concepts"] = fit_concept_head(features, targets, examples, recipe)
    routed = concept_logits(features, fitted, Mixture(modalities=modalities, specialist_weight=1), None)
    assert (
        np.mean((routed[:, 0] > 0) == (is_ct == sign))
        > 0.98
        > 0.9
        > np.mean((fitted["concepts"](features)[:, 0] > 0) == (is_ct == sign))
    )


def test_views_fitted_together_cancel_what_they_share():
    truth, build = RANDOM.random(400) < 0.5, RANDOM.normal(0, 3, 400)
    features = np.float32(np.c_[build + truth, build].reshape(-1, 1))
    targets, is_lateral = targets_of(np.repeat(truth, 2)), np.arange(800) % 2 == 1
    rules, recipe = {"C0": FindingRule(lateral_weight=0.4, decisions={})}, HeadRecipe(finding_penalty=0.01)
    fitted = fit_views_together(features, targets, examples_of(400, views=2), is_lateral, rules, recipe)
    fused = 0.6 * fitted["frontal"](features[::2]) + 0.4 * fitted["lateral"](features[1::2])
    assert np.mean((fused[:, 0] > 0) == truth) > 0.98


def test_a_prototype_finds_a_rare_concept_in_new_cases():
    examples, truth = examples_of(400), np.arange(400) % 25 == 0
    features = np.float32(RANDOM.normal(size=(400, 50)) + truth[:, None])
    targets = targets_of(truth)
    plain, by_prototype = (
        fit_concept_head(features, targets, examples, HeadRecipe(prototypes_below=n)) for n in (0, 20)
    )
    assert not np.allclose(plain.weight, by_prototype.weight)
    assert np.array_equal(by_prototype(features)[examples.is_validation, 0] > -1, truth[examples.is_validation])


def test_a_short_list_has_a_class_for_none_which_gives_an_empty_answer():
    targets = commonest(targets_of([[1, 0, 0], [0, 0, 1]]), 2)
    assert (targets.labels, targets.values.tolist()) == (["C0", "C1", "none"], [[1, 0, 0], [0, 0, 1]])
    chooser = ConceptChooser(ConceptSet(names={label: label for label in targets.labels}))
    assert [chooser._choose(np.array(chances)) for chances in ([0.6, 0, 0.7], [0.6, 0, 0.5])] == [[], [0]]


def test_each_concept_can_have_its_own_threshold():
    chances = RANDOM.random((4000, 1)) * np.array([0.5, 1])
    truth = RANDOM.random((4000, 2)) < chances
    cases = [Case(id="", group="", images=(), concepts=frozenset(np.array(["a", "b"])[row])) for row in truth]
    concepts = ConceptSet(names={"a": "", "b": ""}, choose="per-concept")
    faint, strong = calibrate_concepts(concepts, np.log(chances / (1 - chances)), cases).thresholds
    assert faint < strong < 0.5


@pytest.mark.parametrize(
    ("states", "cautious"),
    [
        ("absent absent", "absent"),
        ("absent indeterminate", "indeterminate"),
        ("absent present", "present"),
        ("absent absent present", "indeterminate"),
    ],
)
def test_an_ensemble_denies_only_what_every_member_denies(states, cautious):
    opinions = [[Finding(name="edema", cui=None, state=state, probability=0.2)] for state in states.split()]
    assert [finding.state for finding in pooled_findings(opinions, "cautious", chest())] == [cautious]


def test_the_same_boxes_give_the_same_locator():
    random = np.random.default_rng(0)
    boxed = [
        Boxed("ab"[n % 2], str(n), *(random.random(shape) for shape in ((200, 4, 4), (2, 2), (28, 28))))
        for n in range(400)
    ]
    assert len({fit_locator(boxed)["a"].weight.tobytes() for _ in range(4)}) == 1


def test_labels_make_short_captions():
    def caption(**findings):
        return " ".join(label_caption(Case(id="", group="", images=(), findings=findings), chest()))

    assert caption(cardiomegaly=True, nodule=True, nodule_or_mass=True, edema=False) == "Cardiomegaly. Lung nodule."
    assert (caption(edema=False), caption()) == ("No finding.", "")


def test_the_rate_drops_and_training_stops_after_flat_epochs():
    history = [{"loss": 0, "held_back_x": loss} for loss in (3, 2, 2.5, 2.5, 2.5, 2.5)]
    rates = [loop._rate(Schedule(slow_after=2), 0, history[:count]) for count in range(2, 7)]
    assert (rates, loop._flat_epochs(history)) == (pytest.approx([1, 1, 0.1, 0.1, 0.01]), 4)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("densenet121", "features.transition3.norm"),
        ("resnet18", "layer4.0.conv1"),
        ("vgg11", "features.16"),
        ("test_vit", "blocks.5.norm1"),
    ],
)
def test_the_last_block_is_found(name, first):
    encoder = load_encoder(EncoderRecipe(name, 64, pretrained=False))
    names = {module: name for name, module in encoder.backbone.named_modules()}
    assert next(names[module] for module in encoder.last_block() if list(module.parameters(recurse=False))) == first


def tokens_or_grid(encoder, pixels):
    return encoder.eval().look(pixels)[1], (pixels - encoder.mean) / encoder.std


def test_biomedclips_layout_gives_what_open_clip_gives(tmp_path):
    vision = {
        "timm_model_name": "test_vit",
        "timm_model_pretrained": False,
        "timm_pool": "",
        "timm_proj": "linear",
        "image_size": 160,
    }
    oracle = open_clip.CustomTextCLIP(8, vision, {"width": 8, "heads": 1, "layers": 1, "vocab_size": 8}).eval()
    torch.save(oracle.state_dict(), tmp_path / "open_clip_pytorch_model.bin")
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": {"vision_cfg": vision}}))
    regions, inputs = tokens_or_grid(load_encoder(EncoderRecipe(str(tmp_path), 160)), torch.rand(1, 1, 160, 160))
    assert torch.allclose(regions.flatten(2).mT, oracle.visual.trunk.forward_features(inputs)[:, 1:], atol=1e-4)


@pytest.mark.parametrize("kind", ["resnet", "swin"])
def test_medclips_checkpoints_load(tmp_path, kind):
    oracle = (
        torchvision.models.resnet50() if kind == "resnet" else transformers.SwinModel(transformers.SwinConfig())
    ).eval()
    state = {f"vision_model.model.{key}": value for key, value in oracle.state_dict().items()}
    torch.save(state | {"logit_scale": torch.ones(1)}, tmp_path / "pytorch_model.bin")
    regions, inputs = tokens_or_grid(load_encoder(EncoderRecipe(str(tmp_path))), torch.rand(1, 1, 224, 224))
    expected = (
        torch.nn.Sequential(*list(oracle.children())[:-2])(inputs).flatten(2)
        if kind == "resnet"
        else oracle(inputs)[0].mT
    )
    assert torch.allclose(regions.flatten(2), expected, rtol=1e-2, atol=1e-2)


def test_a_clip_model_gives_its_image_half_and_missing_weights_are_an_error(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1}
    oracle = transformers.CLIPModel(transformers.CLIPConfig(text_config=sizes, vision_config=sizes)).eval()
    transformers.CLIPImageProcessor().save_pretrained(tmp_path)
    oracle.save_pretrained(tmp_path)
    regions, inputs = tokens_or_grid(load_encoder(EncoderRecipe(str(tmp_path))), torch.rand(1, 1, 224, 224))
    assert torch.allclose(regions.flatten(2).mT, oracle.vision_model(inputs)[0][:, 1:], atol=1e-4)
    oracle.save_pretrained(tmp_path, state_dict={k: v for k, v in oracle.state_dict().items() if "layers.1" not in k})
    with pytest.raises(UsageError, match="lacks weights"):
        load_encoder(EncoderRecipe(str(tmp_path)))
