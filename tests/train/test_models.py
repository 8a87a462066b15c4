import copy

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from bdx_prep import BdxError
from bdx_train.models.building import build_model
from bdx_train.models.halving import ByProducts
from bdx_train.models.registry import MODELS, Form
from bdx_train.models.sa_msdscnn import Gelu, Strips
from bdx_train.models.spec import ModelSpec
from bdx_train.training.optimiser import Optimiser, schedule

ENCODERS = [name for name, entry in MODELS.built_in.items() if entry.form is Form.ENCODER]


def spec(name, shape=(64, 64), **changes):
    return ModelSpec(name, ["normal", "inner", "outer"], list(shape), **changes)


@pytest.mark.parametrize("neck", [None, "inception"])
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, shape) for name in ENCODERS for shape in [(256, 256), (28, 37)]),
        ("mobilenet", (40, 40)),
        ("vgg11", (32, 32)),
    ],
)
def test_every_weight_of_every_network_learns(name, shape, neck):
    model = build_model(spec(name, shape, neck=neck))
    features = model.features(torch.randint(256, (3, *shape), dtype=torch.uint8))
    logits = model.classify(features)
    assert (features.shape, logits.shape) == ((3, model.width), (3, 3))
    logits.sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())


@pytest.mark.parametrize("channels", [2, 3])
@pytest.mark.parametrize("name", [*MODELS.built_in, "resnet10t"])
def test_every_network_reads_every_channel(name, channels):
    shape = (channels, *{"order-net": (28, 36), "angle-net": (4, 160)}.get(name, (32, 32)))
    torch.manual_seed(0)
    model = build_model(spec(name, shape)).eval()
    images = torch.randint(64, (2, *shape), dtype=torch.uint8)
    logits = model(images)
    assert logits.shape == (2, 3)
    for channel in range(channels):
        changed = images.clone()
        changed[0, channel] = torch.randint(256, shape[1:])
        moved = (model(changed) - logits).abs().amax(dim=1)
        assert moved[0] > 0 == moved[1]


@pytest.mark.parametrize("name", ENCODERS)
def test_float_images_are_read_as_standardised_and_left_alone(name):
    grey = build_model(spec(name)).eval()
    floats = build_model(spec(name, float_images=True)).eval()
    floats.load_state_dict(grey.state_dict())
    levels = torch.randint(256, (2, 64, 64)).float()
    torch.testing.assert_close(grey(levels), floats((levels - 128) / 64))


@pytest.mark.parametrize("kernel", [3, 21])
def test_strips_are_depthwise_convolutions(kernel):
    strips, maps = Strips(4, kernel), torch.randn(2, 4, 9, 25)
    across = functional.conv2d(maps, strips.taps[0, :, None, None], padding="same", groups=4)
    expected = functional.conv2d(across, strips.taps[1, :, None, :, None], padding="same", groups=4)
    for form in (strips, strips.convolved, strips.banded):
        torch.testing.assert_close(form(maps), expected)


def test_gelu_hands_its_gradient_on_in_the_layout_of_the_maps():
    maps = torch.randn(2, 4, 5, 6).contiguous(memory_format=torch.channels_last).requires_grad_()
    arriving = torch.randn(2, 4, 6, 5).mT
    (ours,) = torch.autograd.grad(Gelu()(maps), maps, arriving)
    (expected,) = torch.autograd.grad(functional.gelu(maps), maps, arriving)
    torch.testing.assert_close(ours, expected)
    assert ours.stride() == maps.stride() != expected.stride()


def test_weights_come_from_a_file_or_fail_loudly(tmp_path):
    import timm

    original = timm.create_model("resnet10t")
    save_file(original.state_dict(), tmp_path / "w.safetensors")
    model = build_model(spec("resnet10t"), weights=str(tmp_path / "w.safetensors"))
    assert torch.equal(model.encoder.model.layer1[0].conv1.weight, original.layer1[0].conv1.weight)
    with pytest.raises(BdxError, match="Cannot load the weights"):
        build_model(spec("resnest14d"), weights=str(tmp_path / "w.safetensors"))
    with pytest.raises(BdxError, match="resnest50d"):
        build_model(spec("resnest50"))


@pytest.mark.parametrize("kind", ["sgd", "adamw"])
def test_optimiser_matches_torch(kind):
    ours = torch.nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    theirs = copy.deepcopy(ours)
    optimiser = Optimiser([([ours.weight], 0.1), ([ours.bias], 1.0)], kind=kind, weight_decay=0.05)
    groups = [{"params": [theirs.weight], "lr": 0.002}, {"params": [theirs.bias], "lr": 0.02}]
    reference = (
        torch.optim.SGD(groups, momentum=0.9, weight_decay=0.05)
        if kind == "sgd"
        else torch.optim.AdamW(groups, weight_decay=0.05)
    )
    for batch in torch.randn(5, 2, 3, 8, 8):
        for model in (ours, theirs):
            model(batch).square().mean().backward()
        optimiser.step(torch.tensor(0.02))
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_papers_schedule():
    assert 0.01 * schedule("sgd", np.array([0, 0.5])) == pytest.approx([0.01, 0.01 / 6**0.75])


@pytest.mark.parametrize(("count", "length"), [(1, 2), (3, 2), (1, 6), (3, 8)])
def test_the_halving_convolutions_gradients_are_the_numerical_ones(count, length):
    torch.manual_seed(0)
    maps = torch.randn(count, 2, 1, length, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(3, 2, 1, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(ByProducts.apply, (maps, weight))
    assert torch.autograd.gradcheck(ByProducts.apply, (maps.detach(), weight))
    assert torch.autograd.gradgradcheck(ByProducts.apply, (maps, weight))  # a plug-in may penalise a gradient
