import os
import subprocess
import sys

import numpy as np
import pytest
import pywt
import scipy.io
import torch
from torch.nn import functional

import bdx_prep
from bdx_prep.transforms import cwt as cwt_module
from bdx_prep.transforms import filterbank
from bdx_prep.transforms._kernels.filters import centre, filter_pack


def kernel_magnitudes(pair):
    plan, out = filterbank.make_plan(cwt_module.design, pair.shape[1]), np.empty((2, 64, 256), np.float32)
    filter_pack(centre(pair)[0], plan, filterbank.make_scratch(plan), out)
    return out * np.ptp(pair, axis=1)[:, None, None]


def literal_magnitudes(window):
    scales = 384 / np.arange(64, 0, -1)
    return np.abs(pywt.cwt(window - window.mean(), scales, "cmor3-3", precision=16, method="fft")[0])


def literal_columns(magnitudes):
    return functional.adaptive_avg_pool1d(torch.tensor(magnitudes[:, 2::4].copy()), 256).numpy()


def literal_image(magnitudes, scale="db"):
    share = literal_columns(magnitudes)
    share /= share.max()
    levels = (np.clip(20 * np.log10(share), -60, 0) + 60) / 60 if scale == "db" else share
    tall = functional.interpolate(torch.tensor(255 * levels)[None, None], (256, 256), mode="bilinear")
    return tall[0, 0].round().numpy()


@pytest.fixture(params=["random", "real"])
def samples(request):
    if request.param == "random":
        return np.random.default_rng(0).normal(3, 1, 20_000)
    return scipy.io.loadmat(request.getfixturevalue("real_data") / "cwru/105.mat")["X105_DE_time"].ravel()


@pytest.mark.parametrize("length", [256, 333, 512, 1024, 1200, 8192])
def test_cwt_matches_pywavelets(samples, length):
    windows = samples[: 2 * length].reshape(2, length)
    magnitudes, images = kernel_magnitudes(windows), bdx_prep.cwt(windows)
    assert (images.shape, images.dtype) == ((2, 256, 256), np.uint8)
    for window, ours, image in zip(windows, magnitudes, images, strict=True):
        expected = literal_magnitudes(window)
        assert np.abs(ours - literal_columns(expected)).max() < 1e-5 * ours.max()
        assert np.abs(image - literal_image(expected)).max() <= 1
        assert np.mean(image != literal_image(expected)) < 0.01
    assert np.abs(images[0].astype(int) - images[1]).max() > 50


def test_a_processor_with_narrow_vectors_draws_the_same_images(tmp_path):
    windows = np.random.default_rng(0).normal(size=(7, 5000)).astype(np.float32)
    np.save(tmp_path / "windows.npy", windows)
    code = (
        "import numpy as np, bdx_prep; from bdx_prep.transforms._kernels.lanes import LANES; assert LANES == 8;"
        "np.save('images.npy', bdx_prep.cwt(np.load('windows.npy')))"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True
    )
    gaps = np.abs(np.load(tmp_path / "images.npy").astype(int) - bdx_prep.cwt(windows))
    assert gaps.max() <= 1
    assert gaps.mean() < 1e-3


def test_linear_scale(samples):
    image = bdx_prep.cwt(samples[None, :1024], scale="linear")[0]
    assert np.abs(image - literal_image(literal_magnitudes(samples[:1024]), "linear")).max() <= 1


@pytest.mark.parametrize("length", [256, 1024, 1201, 4096])
def test_stft_matches_torch(samples, length):
    window = torch.tensor(samples[:length] - samples[:length].mean())
    frame = torch.hann_window(128, dtype=torch.float64)
    spectrum = torch.stft(window, 128, hop_length=1, window=frame, pad_mode="constant", return_complex=True)
    expected = literal_image(spectrum.abs().numpy()[:0:-1, :length])
    assert np.abs(bdx_prep.stft(samples[None, :length])[0] - expected).max() <= 1


@pytest.mark.parametrize("length", [1024, 1200, 4096])
def test_gadf_matches_pyts(samples, length):
    from pyts.image import GramianAngularField

    windows = samples[: 4 * length].reshape(4, length)
    expected = np.round((GramianAngularField(224, method="difference").fit_transform(windows) + 1) * 127.5)
    images = bdx_prep.gadf(windows)
    assert (images.shape, images.dtype) == ((4, 224, 224), np.uint8)
    assert np.abs(images - expected).max() <= 1
    assert np.abs(images[0].astype(int) - images[1]).max() > 50


@pytest.mark.parametrize(("name", "level"), [("cwt", 0), ("stft", 0), ("gadf", 128)])
@pytest.mark.parametrize("value", [0.0, 0.1, -1e9])
def test_flat_windows(name, level, value):
    assert (getattr(bdx_prep, name)(np.full((1, 1200), value)) == level).all()


@pytest.mark.parametrize("name", ["cwt", "stft", "gadf"])
class TestEveryTransform:
    @pytest.mark.parametrize("gain", [1e-30, 1e30])
    def test_unit_does_not_matter(self, name, gain):
        transform, windows = getattr(bdx_prep, name), np.random.default_rng(1).normal(size=(2, 1024))
        assert np.abs(transform(windows * gain).astype(int) - transform(windows)).max() <= 1

    def test_an_image_does_not_depend_on_its_batch(self, name):
        transform, windows = getattr(bdx_prep, name), np.random.default_rng(2).normal(size=(37, 700))
        assert np.array_equal(transform(windows), np.concatenate([transform(w[None]) for w in windows]))
        assert len(transform(windows[:0])) == 0

    @pytest.mark.parametrize(
        ("windows", "message"),
        [(np.ones(1024), "shape"), (np.ones((1, 100)), "not 100"), (np.full((2, 1024), np.nan), "non-finite")],
    )
    def test_bad_input(self, name, windows, message):
        with pytest.raises(bdx_prep.BdxError, match=message):
            getattr(bdx_prep, name)(windows)
