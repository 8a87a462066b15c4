import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bdx_prep import BdxError
from bdx_prep.dsp.windows import add_noise, check_samples, count_windows, resample, slice_windows


def tone(hz, rate):
    return np.sin(2 * np.pi * hz * np.arange(rate) / rate)


@given(window=st.integers(1, 50), hop=st.integers(1, 70), extra=st.integers(0, 300))
def test_slices_are_the_literal_ones(window, hop, extra):
    samples = np.arange(window + extra)
    literal = [samples[start : start + window] for start in range(0, extra + 1, hop)]
    assert np.array_equal(slice_windows(samples, window=window, hop=hop), literal)
    assert count_windows(len(samples), window=window, hop=hop) == len(literal)


def test_a_short_recording_has_no_window():
    assert count_windows(99, window=100, hop=1) == count_windows(0, window=100, hop=7) == 0
    with pytest.raises(BdxError, match="too short: 99 samples"):
        slice_windows(np.zeros(99), window=100, hop=1)


@pytest.mark.parametrize("rate", [48_000, 25_600, 8_000])
def test_resampling_keeps_a_tone_in_place(rate):
    result = resample(tone(1000, rate), rate=rate, to=12_000)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result[200:-200], tone(1000, 12_000)[200:-200], atol=1e-3)


def test_resampling_folds_nothing_back_and_an_offset_does_not_ring():
    assert np.abs(resample(tone(7000, 48_000), rate=48_000, to=12_000)[200:-200]).max() < 1e-3
    assert np.abs(resample(100 + 0.01 * tone(1000, 48_000), rate=48_000, to=12_000) - 100).max() < 0.02


def test_a_rate_in_kilohertz_is_not_resampled():
    with pytest.raises(BdxError, match="Check that it is in Hz"):
        resample(np.ones(10), rate=12, to=12_000)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "no samples"), ([2, 2], "flat"), ([0, np.nan], "sample 1"), ([-np.inf, 1], "sample 0"), ([0, 1e300], "1")],
)
def test_what_cannot_be_vibration_is_refused(samples, cause):
    with pytest.raises(BdxError, match=cause):
        check_samples(np.array(samples, float))


def test_noise_has_each_windows_ratio():
    windows = np.stack([tone(50, 20_000) + 5, 10 * tone(50, 20_000)])
    noise = add_noise(windows, snr=np.array([0, 20]), rng=np.random.default_rng(0)) - windows
    np.testing.assert_allclose(10 * np.log10(windows.var(axis=1) / noise.var(axis=1)), [0, 20], atol=0.2)
