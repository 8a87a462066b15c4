"""Sampling rates: fitted to a clock, rounded, and weighed against each other."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real

import numpy as np

from ..support.errors import BdxError
from .contents import Rate
from .results import GIVE_RATE

AGREEMENT = 0.01
# A time column without a unit is in seconds if that gives a rate in this range. Milliseconds give a lower one.
PLAUSIBLE_HZ = (99.0, 1e7)
_BLOCK = 1 << 16
_HALF_DAY = 43_200.0  # seconds


def check_rate(rate: float | None) -> None:
    if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
        raise BdxError(f"The rate must be a positive number of Hz, not {rate!r}.")


class Refusal(Rate):
    """A rate whose doubt is an error, unless the user or another part of the file gives the rate."""


def _roundings(hz: float) -> Iterator[float]:
    """Yield `hz` to one significant digit, then two, and so on."""
    return (float(f"{hz:.{digits}g}") for digits in range(1, 13))


def from_interval(seconds: Decimal, source: str) -> Rate:
    """Return the roundest rate whose interval would be written as `seconds`: 0.000977 gives 1024 Hz."""
    exact = 1 / seconds
    hz, slack = float(exact), 0.51 * float(Decimal(1).scaleb(int(seconds.as_tuple().exponent)) / seconds)
    if len(exact.normalize().as_tuple().digits) > 9:
        hz = next((r for r in _roundings(hz) if abs(r / hz - 1) <= min(slack, AGREEMENT / 2.2)), hz)
    # "0.001" is a setting rather than a rounded figure; "0.000020" may well stand for 51.2 kHz.
    return Rate(hz, source, slack if len(seconds.as_tuple().digits) > 1 else 0.0)


def unwrap(seconds: np.ndarray) -> np.ndarray:
    """Make times of day run on past midnight, or past one o'clock on a 12-hour dial. Works in place."""
    for row in np.flatnonzero(seconds[1:] - seconds[:-1] < 60 - _HALF_DAY)[:64]:
        seconds[row + 1 :] += _HALF_DAY * round((seconds[row] - seconds[row + 1]) / _HALF_DAY)
    return seconds


def middle(values: np.ndarray) -> float:
    """Return the lower median, in a tenth of the time that NumPy's takes on a short array."""
    at = (len(values) - 1) // 2
    return float(np.partition(values, at)[at])


def _odd_steps(times: np.ndarray, tick: float) -> np.ndarray:
    """Return the rows after which the clock moves by much more or less than its usual tick."""
    rows = []
    for start in range(0, len(times), _BLOCK):
        block = times[start : start + _BLOCK + 1]
        rows.append(start + np.flatnonzero(np.abs(block[1:] - block[:-1] - tick) > 0.75 * tick))
    return np.concatenate(rows)


def _jumps(times: np.ndarray, rows: np.ndarray, tick: float) -> np.ndarray:
    """Return the rows that are much further from the row before than a tick, given the odd steps."""
    step = times[rows + 1] - times[rows]
    # A clock written to a few significant digits grows coarser: it repeats itself, then catches up.
    coarser = (times[rows] == times[rows - 1]) & (step > 0) & (step <= 1.01e-3 * np.abs(times[rows]))
    return rows[(np.abs(step) > 2.5 * tick) & ~coarser] + 1


def _resolution(times: np.ndarray) -> float:
    """Return the smallest step that some finite stamps can show."""
    top = float(np.abs(times).max(initial=0))
    noise = 4 * float(np.spacing(top))
    single = 1.2e-7 * top if top < 1e6 else 0.0  # it may have been counted in single precision
    for power in range(9, -13, -1):
        digits = np.diff(times) / 10.0**power
        if digits.round().any() and np.abs(digits - digits.round()).max() <= 1e-6 + noise / 10.0**power:
            return max(10.0**power, single)
    return single


def _lost_or_doubled(times: np.ndarray, rows: np.ndarray, tick: float) -> np.ndarray:
    """Return those of the odd steps where a clock that is otherwise even stands still or skips a single tick."""
    ticks = np.diff(times[: 16 * _BLOCK]) / tick
    even = np.mean(np.abs(ticks - ticks.round()) <= 0.25) >= 0.95 and np.mean(ticks < 0.25) < 0.6
    rows = rows[np.isin(((times[rows + 1] - times[rows]) / tick).round(), (0, 2))]
    if not even or not len(rows):
        return rows[:0]
    ends = (times[:8], times[:256], times[-256:], times[-8:])  # it is coarsest where its values are largest
    resolution = max(_resolution(end[np.isfinite(end)]) for end in ends)
    if resolution < tick / 2.5 or (len(rows) < 3 and resolution <= 1.01 * tick):
        return rows
    # Rounding to a coarse clock does the same, but then the stamps stay within one step of a line.
    line = np.linspace(times[0], times[-1], len(times))
    stray = np.nanmax(times - line) - np.nanmin(times - line)
    return rows if stray > 2 * max(resolution, tick) else rows[:0]


def _fit(times: np.ndarray, seconds: float) -> tuple[float, float] | None:
    """Return the roundest rate that explains the clock about as well as the best line, and its relative slack."""
    rows = np.arange(min(len(times), _BLOCK))
    if len(times) > _BLOCK:  # at random, since a regular stride can fall in step with the rounding
        rows = np.sort(np.random.default_rng(0).integers(len(times), size=_BLOCK))
    rows = rows[np.isfinite(times[rows])]
    if len(rows) < 2:
        return None
    stamps = times[rows].astype(np.float64, copy=False)
    t = (stamps - stamps[0]) * seconds
    x = rows - rows.sum() / len(rows)
    step = float((x * t).sum() / (x * x).sum())
    if step <= 0:
        return None
    span = float(x[-1] - x[0])
    rounding = float(np.ptp(t - x * step) + 4 * np.spacing(np.abs(times[rows]).max()) * seconds)
    near = (r for r in _roundings(1 / step) if abs(1 / r - step) * span <= 2.2 * rounding)
    hz = next((r for r in near if np.ptp(t - x / r) <= 1.2 * rounding), 1 / step)
    return hz, rounding / (step * span)


def from_clock(times: np.ndarray, seconds: float | None, name: str) -> Rate | None:
    """Fit a rate over a whole time column. `seconds` is the length of its unit, where that is known."""
    steps = np.diff(times[: 16 * _BLOCK])
    if not (steps > 0).any():
        return None
    tick = middle(steps[steps > 0])
    odd = _odd_steps(times, tick)
    jumps = _jumps(times, odd, tick) if len(odd) else odd
    jump = int(jumps[0]) if len(jumps) else None
    doubt: str | None
    lost = _lost_or_doubled(times, odd, tick) if len(odd) > len(jumps) else odd[:0]
    if len(lost):
        hz = 1 / (float(steps[np.abs(steps - tick) < tick / 2].mean()) * (seconds or 1.0))
        doubt = (
            f"{name} ticks at about {hz:.5g} Hz, but rows are missing or doubled at {len(lost):,} places, "
            f"first at sample {lost[0] + 1:,}"
        )
        return Refusal(hz, name, 0.0, doubt, unitless=seconds is None)
    if len(jumps) > max(8, len(times) / 2000) and times[-1] > times[0] and not (steps < 0).any():
        hz = (len(times) - 1) / (float(times[-1] - times[0]) * (seconds or 1.0))
        doubt = f"{name} jumps {len(jumps):,} times: samples came in bursts or are missing ({hz:.4g} Hz on average)"
        return Rate(hz, name, 0.1, doubt, unitless=seconds is None)
    if jump is not None:
        times = times[:jump] if jump > 16 or 2 * jump > len(times) else times[jump : jump + 256]
    if (fitted := _fit(times, seconds or 1.0)) is None:
        return None
    hz, slack = fitted
    doubt = None
    if jump is not None:
        doubt = f"{name} runs at {hz:g} Hz but jumps at sample {jump:,}, so samples are missing or out of order there"
    elif slack > 0.1:
        doubt = f"{name} is too coarse or uneven to give a rate (roughly {hz:g} Hz)"
    elif seconds is None and not PLAUSIBLE_HZ[0] <= hz <= PLAUSIBLE_HZ[1]:
        doubt = f"{name} has no unit: it gives {hz:g} Hz in seconds and {hz * 1000:g} Hz in milliseconds"
    return Rate(hz, name, slack if slack > 0.1 else 0.0, doubt, unitless=seconds is None)


def _agree(a: Rate, b: Rate) -> bool:
    scales = (1, 1e3, 1e6, 1e9) if b.unitless and b.doubt else (1,)
    return any(abs(a.hz / (b.hz * scale) - 1) <= max(AGREEMENT, a.slack + b.slack) for scale in scales)


def settle(stated: Sequence[Rate], given: float | None) -> Rate | None:
    """Choose the user's rate, or else among the file's, metadata first. Raise an error where the file's contradict."""
    plain = [rate for rate in stated if rate.slack < math.inf]
    listed = " and ".join(f"{rate.hz:g} Hz from {rate.source}" for rate in plain)
    gaps = next((rate.doubt for rate in plain if rate.doubt and "missing" in rate.doubt), None)
    if given is not None:
        ours = Rate(float(given), "the rate given")
        if all(_agree(ours, rate) for rate in plain):
            return replace(ours, notice=gaps and f"{gaps}.")
        return replace(ours, notice=f"the rate given, {given:g} Hz, is used in place of the file's own: {listed}.")
    best = min(stated, key=lambda rate: (rate.doubt is not None, rate.slack), default=None)
    if best is None:
        return None
    if not all(rate is best or _agree(best, rate) for rate in plain):
        raise BdxError(f"its rates contradict each other: {listed}. {GIVE_RATE}")
    if isinstance(best, Refusal):
        raise BdxError(f"{best.doubt}. {GIVE_RATE}")
    return replace(best, notice=f"{gaps}.") if gaps and not best.doubt else best
