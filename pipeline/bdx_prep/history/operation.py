"""Whether the machine ran and the sensor lived, snapshot by snapshot. Only running snapshots are judged."""

import numpy as np

from .alarm import LEARNING
from .indicators import PLAIN_COMB, Flaw
from .speeds import SAME_SPEED, relative_speeds, speed_groups

RUNNING = "running"
STOPPED = "stopped"
DEAD = "dead sensor"
BAD = "bad signal"

_LOUD, _QUIET, _FAILED = range(3)

_OFFSET = 3.0  # times the running RMS
_STOPPED = 15.0  # dB below the running level
_SEEMS_STOPPED = 4.0  # dB below it, where the tones have all gone or the stated speed is zero
_SILENT = 80.0  # dB below it: less than any sensor's own noise
_STARTED = 18.0  # dB above a standstill
_WHITE = 6.0  # dB between the bands of a sensor's own noise
_STILL = 1.0  # rpm


def operation(indicators: np.ndarray) -> np.ndarray:
    """Return `RUNNING`, `STOPPED`, `DEAD` or `BAD` for each snapshot and channel.

    A quiet channel is a stopped machine, unless another channel runs.
    """
    channels = indicators.T
    sound = np.stack([_sound(channel) for channel in channels], axis=1)
    loudness = np.stack([_loudness(channel, sound[:, at]) for at, channel in enumerate(channels)], axis=1)
    running = sound & (loudness == _LOUD)
    standstill = ~running.any(axis=1, keepdims=True)
    stopped = standstill & (loudness == _QUIET)
    return np.select([running, stopped, indicators["flaw"] == Flaw.BAD], [RUNNING, STOPPED, BAD], DEAD)


def speeds(indicators: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Return a number for each snapshot's speed: snapshots with the same number may be compared."""
    runs = running.any(axis=1)
    stated = np.abs(np.fmax.reduce(indicators["rpm"], axis=1))
    is_stated = runs & (stated >= _STILL)
    # A header that always states one speed is a nameplate's. It is trusted over the tones once it has changed.
    first_stated = next(iter(stated[is_stated]), np.nan)
    has_changed = np.logical_or.accumulate(is_stated & (np.abs(stated / first_stated - 1) > SAME_SPEED))
    trusted = has_changed & is_stated
    relative = np.where(trusted, stated / first_stated, relative_speeds(indicators, running))
    return speed_groups(np.where(runs, relative, np.nan))


def _sound(indicators: np.ndarray) -> np.ndarray:
    """Mark where one channel passed the signal check."""
    flaws = indicators["flaw"]
    sound = flaws < Flaw.FLAT
    first = flaws[sound][:LEARNING]
    for flaw in (Flaw.HUM, Flaw.WHITE):
        is_usual = np.count_nonzero(first == flaw) > len(first) / 4
        if not is_usual:
            sound &= flaws != flaw
    return sound


def _loudness(indicators: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """Say where one channel is far quieter than when the machine runs, and whether its sensor still lives."""
    level = indicators["level"]
    tones = np.isfinite(indicators["tones"]).sum(axis=1)
    places = np.flatnonzero(sound)
    if not len(places):
        return np.full(len(level), _LOUD)
    places = places[_first_start(indicators[places], tones[places]) :]
    # The machine may stand for most of the first snapshots, and a few may be loud for no lasting reason.
    first = np.sort(level[places[:LEARNING]])
    loud = first[max(len(first) - 4, len(first) // 2)]
    learnt = places[level[places] > loud - _STOPPED][:LEARNING]
    below = np.median(level[learnt]) - level

    tones_have_gone = (tones == 0) & (np.median(tones[learnt]) >= 3)
    rpm = np.abs(indicators["rpm"])
    seems_still = tones_have_gone | (rpm < _STILL)  # not enough alone: a tachometer can fail too
    runs_slowly = (rpm >= _STILL) & (rpm < np.median(rpm[learnt]) * (1 - SAME_SPEED))
    quiet = (below > _STOPPED) | (seems_still & (below > _SEEMS_STOPPED))
    # A sensor that has failed rests at another offset, often a supply rail. One on a still machine keeps its own.
    strayed = np.abs(indicators["offset"] - np.median(indicators["offset"][learnt]))
    has_failed = (below > _SILENT) | (strayed > _OFFSET * np.median(indicators["rms"][learnt]))
    return np.where(quiet & ~runs_slowly, np.where(has_failed, _FAILED, _QUIET), _LOUD)


def _first_start(indicators: np.ndarray, tones: np.ndarray) -> int:
    """Return where the machine started, if the history opens with a standstill: white noise, then a lasting leap."""
    level = indicators["level"]
    if len(level) < 4:
        return 0
    next_three = np.lib.stride_tricks.sliding_window_view(level, 3).min(axis=1)
    leaps = np.flatnonzero(next_three[1:] - level[:-3] > _STARTED) + 1
    if not len(leaps):
        return 0
    start = int(leaps[0])
    if start < LEARNING:
        return start
    middle_bands = indicators["bands"][:start, 1:-2]
    was_noise = np.median(np.ptp(middle_bands, axis=1)) < _WHITE and np.median(tones[:start]) < 3
    is_machine = tones[start] > 0 and indicators["impacts"][start].max() < PLAIN_COMB
    return start if was_noise and is_machine else 0
