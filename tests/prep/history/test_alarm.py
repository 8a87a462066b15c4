"""Lives are put together from the indicators of simulated signals."""

from functools import cache

import numpy as np
import pytest

from bdx_prep.history.indicators import measure
from bdx_prep.history.series import Series
from bdx_prep.history.sources import find_sources
from bdx_prep.history.watch import follow_channels
from bdx_prep.simulate import RATE, simulate_signal, simulate_snapshots

SECONDS = 0.5
NOISE = np.random.default_rng(0).standard_normal(round(SECONDS * RATE))
TIME = np.arange(len(NOISE)) / RATE


@cache
def pool(fault, rpm, gain, damage):
    signals = (simulate_signal(fault, rpm=rpm, seconds=SECONDS, seed=seed, damage=damage) for seed in range(24))
    return np.array([measure([gain * signal], rate=RATE)[0] for signal in signals])


def running(count, fault="normal", *, rpm=1800, gain=1, damage=1):
    return np.resize(pool(fault, rpm, gain, damage), count)


def constant(count, samples):
    return np.resize(measure([samples], rate=RATE)[0], count)


def stopped(count):
    return constant(count, 0.002 * NOISE)


def judge(*channels, start=0):
    indicators = np.stack([np.concatenate(stretches) for stretches in channels], axis=1)
    found = follow_channels(Series(channels=tuple("abcd")[: len(channels)], indicators=indicators), start=start)
    return found if len(found) > 1 else found[0]


def alarms(channel):
    return [(episode.onset, episode.raised, episode.cleared) for episode in channel.course.episodes]


def test_an_alarm_needs_three_snapshots_in_a_row():
    assert alarms(judge([running(30), running(2, "outer"), running(10), running(2, "outer")])) == []
    assert alarms(judge([running(30), running(3, "outer")])) == [(30, 32, None)]


def test_early_impacts_raise_an_alarm_where_a_greater_rise_in_load_does_not():
    early = judge([running(30), running(10, "outer", damage=0.4)])
    loaded = judge([running(30), running(10, gain=2.2)])
    assert early.course.rms_rise[-1] < 2 < loaded.course.rms_rise[-1]
    assert early.course.standing
    assert not loaded.course.episodes


def test_an_alarm_uses_no_later_snapshot():
    life = np.array([measure([one[0]], rate=RATE)[0] for one in simulate_snapshots("inner", count=160, seed=3)])
    whole = judge([life])
    raised = whole.course.standing.raised
    assert 96 < raised < 140
    assert not judge([life[:raised]]).course.episodes
    for end in (raised + 1, 150):
        part = judge([life[:end]])
        assert alarms(part) == alarms(whole)
        np.testing.assert_array_equal(part.course.severity, whole.course.severity[:end])


def test_a_slow_fault_is_not_learnt_as_normal():
    life = running(6000).copy()
    rise = np.linspace(0, 9, len(life))  # dB
    life["level"] += rise
    life["bands"][:, 4] += rise
    assert 5 < rise[judge([life]).course.standing.raised] < 7


def test_a_fault_that_comes_and_goes_does_not_flap():
    stretches = [running(30), *[running(10, "outer"), running(15)] * 4, running(60)]
    assert alarms(judge(stretches)) == [(30, 32, None)]
    assert alarms(judge([running(30), running(5, "outer"), running(30)])) == [(30, 32, 54)]


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_life_raises_nothing(seed):
    snapshots = list(simulate_snapshots("normal", count=300, seconds=0.25, seed=seed))
    found = judge([np.array([measure([one[0]], rate=RATE)[0] for one in snapshots])])
    assert not found.course.episodes
    assert (found.operation == "stopped").tolist() == [one.std() < 0.01 for one in snapshots]


def test_running_in_neither_alarms_nor_blinds():
    found = judge([running(4, gain=3), running(4, gain=1.7), running(40), running(5, gain=3)])
    assert [raised for _, raised, _ in alarms(found)] == [50]


@pytest.mark.parametrize("standstill", [2, 12, 19, 50])
def test_a_history_may_open_with_a_standstill(standstill):
    found = judge([stopped(standstill), running(30)])
    assert not found.course.episodes
    assert found.operation.tolist() == ["stopped"] * standstill + ["running"] * 30


def test_a_stop_neither_clears_an_alarm_nor_breaks_a_run_of_snapshots():
    found = judge([running(30), running(2, "outer"), stopped(5), running(1, "outer"), stopped(50)])
    assert alarms(found) == [(30, 37, None)]


@pytest.mark.parametrize(
    ("samples", "word"),
    [
        (0 * NOISE, "dead sensor"),
        (5 + 0.002 * NOISE, "dead sensor"),
        (3 * np.sin(2 * np.pi * 50 * TIME) + 0.01 * NOISE, "dead sensor"),
        (NOISE, "dead sensor"),
        (np.clip(50 * NOISE, -5, 5), "bad signal"),
        (np.where(TIME < 0.2, np.nan, NOISE), "bad signal"),
    ],
)
def test_a_failed_sensor_is_no_alarm(samples, word):
    found = judge([running(30), constant(10, samples)])
    assert not found.course.episodes
    assert set(found.operation[30:]) == {word}


def test_a_quiet_channel_beside_a_running_one_is_dead():
    quiet, other = judge([running(30), stopped(5)], [running(35)])
    assert (quiet.operation[-1], other.operation[-1]) == ("dead sensor", "running")


def test_a_new_speed_is_seen_in_the_tones_and_gets_its_own_baseline():
    stretches = [running(30, rpm=1200), running(25, gain=2), running(3, "outer", gain=2)]
    found = judge(stretches)
    assert np.isnan(found.course.severity[30:50]).all()
    assert alarms(found) == [(55, 57, None)]


def test_a_stated_speed_is_believed():
    life = np.concatenate([running(30), running(10, gain=3)])
    assert judge([life]).course.standing
    life["rpm"] = [1000] * 30 + [1800] * 10
    assert not judge([life]).course.episodes


def test_a_new_speed_cannot_clear_an_alarm():
    found = judge([running(30, rpm=1200), running(5, "outer", rpm=1200), running(100)])
    assert found.course.standing


def test_a_new_baseline_forgets_what_came_before():
    stretches = [running(30), running(10, "outer"), running(30, gain=3)]
    assert judge(stretches).course.standing
    assert not judge(stretches, start=40).course.episodes


def test_the_source_is_the_strongest_channel_and_a_different_fault_is_its_own():
    channels = judge(
        [running(30), running(30, "outer", damage=0.4)],
        [running(30), running(30, "outer")],
        [running(45), running(15, "inner")],
        [running(60)],
    )
    courses = [channel.course for channel in channels]
    assert find_sources(courses, ["outer", "outer", "inner", None]) == {0: 1, 1: 1, 2: 2}
    assert find_sources(courses, ["outer", "outer", "outer", None]) == {0: 1, 1: 1, 2: 1}
