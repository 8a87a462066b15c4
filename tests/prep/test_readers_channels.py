import numpy as np
import polars as pl
import pytest

from bdx_prep.readers import Signal, is_speed, is_vibration, read, read_channels


@pytest.fixture
def table(tmp_path):
    noise = np.random.default_rng(0).standard_normal((3, 2000))
    columns = {"time": np.arange(2000) / 5000, "x": noise[0], "y": 0.0, "z": noise[1], "rpm": 900 + noise[2]}
    pl.DataFrame(columns).write_csv(tmp_path / "pump.csv")
    return tmp_path / "pump.csv"


def test_all_channels_are_read_as_each_is_alone_and_a_dead_one_is_kept(table):
    (signals,) = read_channels(table)
    assert [(signal.channel, signal.rate) for signal in signals] == [(name, 5000) for name in ("x", "y", "z", "rpm")]
    np.testing.assert_array_equal(signals[2].samples, read(table, channel="z").samples)


def test_a_chosen_channel_brings_the_speed_with_it(table):
    assert [signal.channel for signal in read_channels(table, channel=3)[0]] == ["z", "rpm"]


@pytest.mark.parametrize(
    ("name", "unit", "speed", "vibration"),
    [
        ("Shaft speed", None, True, False),
        ("ch1", "rpm", True, False),
        ("x_1800rpm", None, False, True),
        ("speed", "mm/s", False, True),
        ("T1", "°C", False, False),
        ("tacho", "V", False, False),
        ("load_side_acc", "g", False, True),
        ("attempt2", None, False, True),
    ],
)
def test_a_name_says_what_a_channel_measures(name, unit, speed, vibration):
    signal = Signal(np.zeros(1), None, name, unit)
    assert (is_speed(signal), is_vibration(signal)) == (speed, vibration)
