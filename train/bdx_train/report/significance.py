"""Student's t interval and paired test, and Holm's correction. scipy.special loads faster than scipy.stats."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

_ROUNDING = 1e-12  # a spread below this is that of floating point


def margin(deviation: float, count: int) -> float:
    """Return half the width of the 95% interval of a mean of `count` values with this sample standard deviation."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 0.975)) * deviation / math.sqrt(count)


def paired_p(differences: Sequence[float]) -> float | None:
    """Return the two-sided p of a paired t-test, or None for differences that have no spread to be judged by."""
    from scipy.special import stdtr

    count = len(differences)
    if count < 2 or stdev(differences) < _ROUNDING:
        return None
    t = fmean(differences) / stdev(differences) * math.sqrt(count)
    return float(2 * stdtr(count - 1, -abs(t)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Correct p-values for their number by Holm's step-down rule. A comparison without one counts all the same."""
    corrected: list[float | None] = [None] * len(p_values)
    ranked = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    highest = 0.0
    for rank, (p, place) in enumerate(ranked):
        highest = max(highest, (len(p_values) - rank) * p)
        corrected[place] = min(highest, 1.0)
    return corrected
