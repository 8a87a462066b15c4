"""Sampling rates: fitted to a clock, rounded, and weighed against each other."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from ..errors import BdxError
from .contents import Rate
from .results import GIVE_RATE

AGREEMENT = 0.01
# A time column without a unit is in seconds if that gives a rate in this range. Milliseconds give a lower one.
PLAUSIBLE_HZ = (99.0, 1e7)
_BLOCK = 1 << 16
_HALF_DAY = 43_200.0  # seconds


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
    for row in np.flatnonzero(np.diff(seconds) < 60 - _HALF_DAY)[:64]:
        seconds[row + 1 :] += _HALF_DAY * round((seconds[row] - seconds[row + 1]) / _HALF_DAY)
    return seconds


def _first_jump(times: np.ndarray, tick: float) -> int | None:
    """Return the first row that is much further from the row before than the clock's usual tick."""
    for start in range(0, len(times), _BLOCK):
        block = times[start : start + _BLOCK + 1]
        steps = np.diff(block)
        rows = start + np.flatnonzero(np.abs(steps) > 2.5 * tick)
        # A clock written to a few significant digits grows coarser: it repeats itself, then catches up.
        step = times[rows + 1] - times[rows]
        coarser = (times[rows] == times[rows - 1]) & (step > 0) & (step <= 1.01e-3 * np.abs(times[rows]))
        if not coarser.all():
            return int(rows[~coarser][0]) + 1
    return None


def _fit(times: np.ndarray, seconds: float) -> tuple[float, float] | None:
    """Return the roundest rate that explains the clock about as well as the best line, and its relative slack."""
    rows = np.arange(min(len(times), _BLOCK))
    if len(times) > _BLOCK:  # at random, since a regular stride can fall in step with the rounding
        rows = np.sort(np.random.default_rng(0).integers(len(times), size=_BLOCK))
    rows = rows[np.isfinite(times[rows])]
    if len(rows) < 2:
        return None
    t, x = (times[rows].astype(np.float64) - times[rows[0]]) * seconds, rows - rows.mean()
    step = float((x * (t - t.mean())).sum() / (x * x).sum())
    if step <= 0:
        return None
    rounding = float(np.ptp(t - x * step) + 4 * np.spacing(np.abs(times[rows]).max()) * seconds)
    hz = next((r for r in _roundings(1 / step) if np.ptp(t - x / r) <= 1.2 * rounding), 1 / step)
    return hz, rounding / float(step * np.ptp(x))


def from_clock(times: np.ndarray, seconds: float | None, name: str) -> Rate | None:
    """Fit a rate over a whole time column. `seconds` is the length of its unit, where that is known."""
    steps = np.diff(times[: 16 * _BLOCK])
    if not (steps > 0).any():
        return None
    jump = _first_jump(times, float(np.quantile(steps[steps > 0], 0.5, method="lower")))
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
    """Choose among the file's rates, metadata first, and the user's. Raise an error where they contradict."""
    listed = " and ".join(f"{rate.hz:g} Hz from {rate.source}" for rate in stated)
    if given is not None:
        ours = Rate(float(given), "the rate given")
        if stated and not any(_agree(ours, rate) for rate in stated):
            raise BdxError(
                f"the rate given, {given:g} Hz, contradicts the file's own: {listed}. "
                "Correct `rate:` or --rate, or leave it out."
            )
        return ours
    best = min(stated, key=lambda rate: (rate.doubt is not None, rate.slack), default=None)
    if best and not all(rate is best or _agree(best, rate) for rate in stated):
        raise BdxError(f"its rates contradict each other: {listed}. {GIVE_RATE}")
    return best
