"""The shaft's angle over time, and how a speed channel gives it."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..support.errors import BdxError

_FEWEST_PULSES = 10
_SLOWEST = 1 / 3  # of the top speed; slower impacts are too weak to count, and a standstill has no angle
_FASTEST_RPM = 100_000


@dataclass(frozen=True, eq=False)
class Rotation:
    """How far the shaft has turned at each of some moments. Both arrays rise, and the turns start at 0."""

    seconds: np.ndarray
    turns: np.ndarray
    note: str | None = None  # what was assumed or left out
    measured: bool = False  # by a speed channel

    @property
    def rpm(self) -> float:
        """The mean speed."""
        return float(60 * self.turns[-1] / (self.seconds[-1] - self.seconds[0]))

    @property
    def rpm_range(self) -> tuple[float, float]:
        """The lowest and the highest speed, each over about two turns."""
        steps = max(round(self.turns[-1] / 2), 1)
        speeds = 60 * self.turns[-1] / steps / np.diff(self.time_at(np.linspace(0, 1, steps + 1)))
        return float(speeds.min()), float(speeds.max())

    def time_at(self, shares: np.ndarray) -> np.ndarray:
        """Return the seconds at which these shares of all the turns are complete."""
        return np.interp(shares * self.turns[-1], self.turns, self.seconds)


def read_rotation(
    values: np.ndarray, *, rate: float, rpm: float | None = None, pulses_per_turn: float | None = None
) -> Rotation:
    """Read a speed channel sampled at `rate` Hz: speeds in rpm, or the pulses of a tachometer or an encoder.

    The nominal `rpm` shows whether speeds are in Hz and, without `pulses_per_turn`, how many pulses make a turn.
    """
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < 2:
        raise BdxError("The speed channel holds no values. Check its name.")
    values = np.interp(np.arange(len(values)), known, values[known])
    pulses = _pulse_times(values) / rate
    if len(pulses):
        return _from_pulses(pulses, end=len(values) / rate, rpm=rpm, pulses_per_turn=pulses_per_turn)
    if pulses_per_turn:
        raise BdxError("The speed channel has no regular pulses. Check it, or leave the pulses per turn out.")
    if values.min() < -0.1 * values.max() and values.max() > -0.1 * values.min():
        raise BdxError("The speed channel is neither a speed nor regular pulses: it changes sign. Check its name.")
    speeds = np.abs(values)
    seconds = np.arange(len(speeds) + 1) / rate
    in_hz = rpm is not None and 1 / 3 < 60 * speeds.max() / rpm < 3
    turns = np.cumulative_sum(speeds / rate / (1 if in_hz else 60), include_initial=True)
    return _running(seconds, turns, notes=["The speed channel was read as Hz."] if in_hz else [])


def _pulse_times(values: np.ndarray) -> np.ndarray:
    """Return the samples at which regular pulses rise, or none if the channel is a speed."""
    low, high = np.quantile(values, [0.0002, 0.9998])
    if high - low <= 0.4 * max(abs(low), abs(high)):  # the ripple of a steady speed
        return np.empty(0)
    # Two levels, so that noise on an edge makes no second pulse.
    level = low + 0.6 * (high - low)
    settled = np.flatnonzero((values > level) | (values < low + 0.4 * (high - low)))
    above = values[settled] > level
    after = settled[1:][above[1:] & ~above[:-1]]
    times = after - (values[after] - level) / (values[after] - values[after - 1])
    if len(times) < _FEWEST_PULSES:
        return np.empty(0)
    changes = np.abs(np.diff(np.log(np.diff(times))))
    return times if np.quantile(changes, 0.7) < 0.25 else np.empty(0)


def _from_pulses(times: np.ndarray, *, end: float, rpm: float | None, pulses_per_turn: float | None) -> Rotation:
    gaps = np.diff(times)
    usual = np.median(sliding_window_view(np.pad(gaps, 4, mode="reflect"), 9), axis=1)
    # A gap of two periods has lost a pulse. A stray one splits a period in two, and the later part keeps the count.
    real = np.append(True, np.abs(gaps / usual - np.maximum(np.rint(gaps / usual), 1)) < 0.25)
    real[:-1] |= np.abs(gaps / usual - 1) < 0.25
    usual = usual[np.minimum(np.flatnonzero(real)[:-1], len(usual) - 1)]
    times = times[real]
    counts = np.cumulative_sum(np.maximum(np.rint(np.diff(times) / usual), 0.001), include_initial=True)
    notes = []
    if pulses_per_turn is None:
        per_minute = 60 / np.median(gaps)
        pulses_per_turn = max(round(per_minute / rpm), 1) if rpm else 1
        if pulses_per_turn > 1 or not rpm:
            notes.append(f"A turn was taken as {pulses_per_turn} of the pulses; --pulses-per-turn states it.")
    # The first and the last period go on to the ends of the recording, unless the shaft stood still there.
    start = max(times[0] - usual[0], 0)
    stop = min(times[-1] + usual[-1], end)
    seconds = np.concatenate([[start - 1e-9], times, [stop + 1e-9]])
    counts = np.concatenate([[(seconds[0] - times[0]) / usual[0]], counts, [counts[-1]]])
    counts[-1] += (seconds[-1] - times[-1]) / usual[-1]
    return _running(seconds, (counts - counts[0]) / pulses_per_turn, notes=notes)


def _running(seconds: np.ndarray, turns: np.ndarray, *, notes: list[str]) -> Rotation:
    """Keep the longest stretch in which the shaft runs, with eight moments to a turn."""
    if turns[-1] < 4:
        raise BdxError(f"By the speed channel the shaft makes only {turns[-1]:.2g} turns. It must hold rpm or pulses.")
    if 60 * turns[-1] / (seconds[-1] - seconds[0]) > _FASTEST_RPM:
        raise BdxError(f"The speed channel gives over {_FASTEST_RPM:,} rpm. Check it, or give --pulses-per-turn.")
    duration = seconds[-1]
    even = np.linspace(1e-9, turns[-1] - 1e-9, round(8 * turns[-1]) + 1)
    seconds = np.interp(even, turns, seconds)
    steps = np.diff(seconds)
    fast = steps * _SLOWEST < np.quantile(steps, 0.05)
    stretches = np.flatnonzero(np.diff(fast, prepend=False, append=False)).reshape(-1, 2)
    first, last = stretches[np.diff(stretches).argmax()]
    if seconds[last] - seconds[first] < 0.95 * duration:
        notes = [*notes, f"Only {seconds[first]:.3g} to {seconds[last]:.3g} s ran fast enough to be used."]
    kept = slice(first, last + 1)
    return Rotation(seconds[kept], even[kept] - even[first], " ".join(notes) or None, measured=True)
