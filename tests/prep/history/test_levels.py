import numpy as np
import pytest
from scipy import stats

from bdx_prep.dsp.levels import frame_powers, known_unit, levels, power_spectrum, velocity_rms
from bdx_prep.history.indicators import measure
from bdx_prep.simulate import ORDERS, RATE, simulate_signal

TIME = np.arange(RATE) / RATE


def test_levels_are_the_textbook_ones_about_the_mean():
    samples = np.random.default_rng(0).laplace(5, 2, 4001)
    found = levels(samples)
    assert found.rms == pytest.approx(samples.std())
    assert found.peak == pytest.approx(np.abs(samples - samples.mean()).max())
    assert found.crest_factor == pytest.approx(found.peak / found.rms)
    assert found.kurtosis == pytest.approx(stats.kurtosis(samples, fisher=False))


def test_a_tone_puts_its_mean_square_into_its_band():
    powers = frame_powers(3 * np.sin(2 * np.pi * 2600 * TIME) + 7, bands=8).mean(axis=0)
    assert powers[3] == pytest.approx(4.5, rel=1e-3)
    assert powers.sum() == pytest.approx(4.5, rel=1e-3)


@pytest.mark.parametrize(("unit", "expected"), [("g", 11.04), ("m/s²", 1.125), ("mm/s", 0.7071), ("V", np.nan)])
def test_velocity_counts_only_its_band(unit, expected):
    samples = sum(np.sin(2 * np.pi * hz * TIME) for hz in (4, 100, 1500))
    found = velocity_rms(power_spectrum(samples), resolution=1, unit=unit)
    assert found == pytest.approx(expected, rel=2e-3, nan_ok=True)


def test_units_are_known_as_people_write_them():
    assert [known_unit(unit) for unit in ("m/s^2", "G", "in/sec", "°C", None)] == ["m/s2", "g", "in/s", None, None]


def test_a_knock_moves_the_rms_but_not_the_level():
    calm = simulate_signal("normal", rpm=1800, seconds=1)
    knocked = calm.copy()
    knocked[5000:5200] += 8 * np.sin(np.arange(200)) * np.exp(-np.arange(200) / 40)
    before = measure([calm], rate=RATE)[0]
    after = measure([knocked], rate=RATE)[0]
    assert after["rms"] > 2 * before["rms"]
    assert after["level"] == pytest.approx(before["level"], abs=0.2)
    assert after["impacts"].max() < 10


def test_the_comb_finds_the_rate_of_impacts_without_a_speed():
    found = measure([simulate_signal("outer", rpm=1800, seconds=1)], rate=RATE)[0]
    assert found["impacts"].max() > 18
    assert found["impact_hz"][found["impacts"].argmax()] == pytest.approx(30 * ORDERS["outer"], rel=0.01)
