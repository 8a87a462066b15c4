import numpy as np
import pytest

from bdx_prep import transforms
from bdx_prep.catalog import loading as catalog
from bdx_prep.support.errors import BdxError
from bdx_prep.transforms import angles as recipe
from bdx_prep.transforms.angles import LAGS, SHAPE, angles

RATE = 51_200


def spall(*, rpm=900, order=3.6, gap=12, length=16_384, seed=0):
    """Pairs of impacts `gap` degrees apart, `order` times a turn, ringing in noise under a drive's tone."""
    rng, time = np.random.default_rng(seed), np.arange(length)
    entries = np.cumsum(rng.normal(360 / order, 0.5, 200))
    at = (np.concatenate([entries, entries + gap]) / 360 * RATE * 60 / rpm).astype(int)
    ringing = np.exp(-time[:300] / 40) * np.sin(0.5 * time[:300])
    impacts = np.convolve(np.bincount(at[at < length], minlength=length), ringing)[:length]
    return impacts + rng.normal(0, 0.02, length) + 2 * np.sin(1.2 * time)


def image(window, rpm=900):
    return angles(window[None], lines=np.array([[rpm / 60 / RATE]]))[0].astype(int)


def literal(window, rpm):
    length, quarter = len(window), len(window) // 8
    spectrum = np.fft.rfft((window - window.mean()) * recipe.taper(length))[1:]
    power = np.abs(spectrum) ** 2
    local = np.convolve(np.pad(power, 8, mode="edge"), np.ones(17) / 17, mode="valid")
    white = spectrum / np.sqrt(local + 1e-9 * power.mean())
    phase = np.radians(np.arange(quarter // 2) / (length / RATE * rpm / 60))
    weights = np.exp(-(phase**2) / 2) * (1 - np.exp(-((720 * phase) ** 2) / 2))
    for low, high in recipe.BANDS:
        magnitudes = np.abs(np.fft.fft(np.abs(np.fft.ifft(white[low * quarter : high * quarter]))))
        row = np.cos(np.outer(LAGS, phase)) @ (weights * magnitudes[: quarter // 2])
        yield 128 + 127 * row / np.abs(row).max()


@pytest.mark.parametrize(("length", "rpm"), [(16_384, 600), (9_001, 1130), (4_098, 3000)])
def test_the_image_is_the_literal_sum_of_cosines(length, rpm):
    window = spall(rpm=rpm, length=length)
    assert np.abs(image(window, rpm) - np.array(list(literal(window, rpm)))).max() < 3


@pytest.mark.parametrize("rpm", [600, 1200, 1800])
@pytest.mark.parametrize(("order", "gap"), [(3.6, 12), (3.6, 20), (5.4, 8)])
def test_peaks_stand_at_the_defects_angles_at_any_speed(rpm, order, gap):
    row = image(spall(rpm=rpm, order=order, gap=gap), rpm)[0]
    for low, high, angle in ((6, 30, gap), (30, 120, 360 / order)):
        near = (low <= LAGS) & (high > LAGS)
        assert abs(LAGS[near][row[near].argmax()] - angle) <= 1


def test_an_image_depends_on_neither_the_level_nor_the_batch():
    windows = np.stack([spall(), spall() * 3.7e-25, spall() * 1e20 + 5e20, spall(rpm=600, gap=20), np.ones(16_384)])
    images = angles(windows, lines=np.array([[900], [900], [900], [600], [900]]) / 60 / RATE).astype(int)
    assert np.abs(images[1:3] - images[0]).max() <= 1
    assert np.array_equal(images[3], image(windows[3], 600))
    assert np.abs(images[3] - images[0]).max() > 50
    assert (images[4] == 128).all()


@pytest.mark.parametrize("name", ["hit", "hit-mfs"])
def test_hit_is_built_as_angle_images(name):
    transform = transforms.get_transform(catalog.load_entry(name).transform)
    images = transform.apply(spall()[None], np.array([[900 / 60 / RATE]]))
    assert images.dtype == np.uint8
    assert images.shape[1:] == SHAPE == transforms.TRANSFORMS["angles"].shape


@pytest.mark.parametrize(
    ("length", "lines", "words"),
    [(100, [[0.1]], "256"), (4096, [[]], "rpm"), (4096, [[np.nan]], "rpm"), (1024, [[1 / 4096]], "--window 12288")],
)
def test_bad_input_is_refused(length, lines, words):
    with pytest.raises(BdxError, match=words):
        angles(np.zeros((1, length)), lines=np.array(lines))
