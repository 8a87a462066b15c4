"""Raw windows and their spectra, through the one-dimensional networks to an exported file."""

import numpy as np
import onnxruntime
import pytest
import torch

import bdx_train
from bdx_prep import get_transform
from bdx_prep.simulate import simulate_signal
from bdx_train.export.onnx_file import LAYERS, to_onnx
from bdx_train.models.building import build_model
from bdx_train.models.spec import ModelSpec


def awkward_windows(length):
    """Noise; the same tiny, huge and on an offset; and a flat window."""
    noise = np.random.default_rng(0).standard_normal(length)
    return np.float32([noise, 1e-25 * noise, 1e25 * noise, noise + 100, np.full(length, 3.3)])


@pytest.mark.parametrize("length", [256, 301])
def test_the_images_are_their_formulas_at_any_gain(length):
    windows = awkward_windows(length)
    standardised = (windows[0] - windows[0].mean()) / windows[0].std()
    phases = np.outer(np.arange(1, length // 2 + 1), np.arange(length)) / length
    magnitudes = np.abs(np.exp(-2j * np.pi * phases) @ standardised) / np.sqrt(length)
    for name, expected in (("raw", standardised), ("fft", magnitudes)):
        images = get_transform(name).apply(windows)
        np.testing.assert_allclose(images[:4, 0], np.tile(expected, (4, 1)), atol=1e-4)
        assert not images[4].any()


def test_a_tone_is_drawn_at_its_frequency():
    transform = get_transform("fft")
    (image,) = transform.apply([np.sin(2 * np.pi * 3000 * np.arange(1024) / 12_000)])
    axis = transform.drawing(rate=12_000, window=1024).x
    assert axis.start + (image.argmax() + 0.5) / image.size * (axis.stop - axis.start) == pytest.approx(3)


@pytest.mark.parametrize(("name", "length"), [("raw", 301), ("fft", 301)])
def test_the_twins_make_the_stored_images(name, length):
    transform = get_transform(name)
    windows = awkward_windows(length)
    program = to_onnx(LAYERS[name](transform, length), [length], needs=(), outputs=["images"])
    (images,) = onnxruntime.InferenceSession(program.model_proto.SerializeToString()).run(None, {"windows": windows})
    np.testing.assert_allclose(images, transform.apply(windows)[:, 0], atol=1e-4)


@pytest.mark.parametrize("name", ["wdcnn", "resnet18-1d"])
@pytest.mark.parametrize("length", [5, 513, 2048])
def test_the_networks_take_any_length(name, length):
    model = build_model(ModelSpec(name, ["normal", "inner"], [1, length], float_images=True))
    assert model(torch.randn(2, 1, length)).shape == (2, 2)


def test_the_resnet_has_eighteen_layers():
    model = build_model(ModelSpec("resnet18-1d", ["normal", "inner"], [1, 1024]))
    convolutions = [layer for layer in model.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert sum(layer.kernel_size != (1, 1) for layer in convolutions) == 17


@pytest.mark.parametrize("transform", ["raw", "fft"])
def test_wdcnn_is_the_default_and_learns(stores, tmp_path, transform):
    run = bdx_train.train("fit", store=stores(transform), cond=1200, steps=150, out=tmp_path / "run", report=False)
    assert run.config.model.name == "wdcnn"
    assert run.metrics.accuracy > 0.9
    signal = simulate_signal("outer", rpm=1200, seconds=2, seed=3)
    assert run.predict(signal, rate=12_000)[0].closest == "outer"
