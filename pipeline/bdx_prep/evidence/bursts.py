"""Impacts that keep their rhythm only for a few beats, as a damaged ball's do.

A ball's axis wanders, so its defect meets the races in short bursts of unrelated phase. They make no lines in the
envelope spectrum. They do make a ripple in its floor, which is a peak in the envelope's autocorrelation.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

SLACK = 0.04  # how far the peak may lie from the ball's period; it is much broader than a line

_LINE = 4.0  # times the floor; anything higher is cut off, so that only the floor's shape is left
_SHORTEST = 0.6  # of the period: shorter lags hold the width of the impacts themselves
_LONGEST = 3.0  # turns
_PADDING = 16


@dataclass(frozen=True)
class Echo:
    order: float  # the rate within a burst
    row: int
    height: float  # in robust standard deviations of the autocorrelation; 0 where a peak nearby is as high


def find_echo(height: np.ndarray, floor: np.ndarray, *, order: float, turns: float) -> Echo:
    """Return the highest peak near one period of `order` in the autocorrelation of any row of envelope spectra."""
    spectra = np.minimum(height, _LINE) * floor
    bins = spectra.shape[1]
    reach = round(order * turns / 2)
    sums = np.cumsum(np.pad(spectra, [(0, 0), (reach + 1, reach)], mode="reflect"), axis=1, dtype=np.float64)
    ripple = spectra * (2 * reach + 1) / (sums[:, 2 * reach + 1 :] - sums[:, :bins] + 1e-30) - 1
    fade_in = np.sin(np.pi / 2 * np.minimum(np.arange(bins) / (_SHORTEST * order * turns), 1)) ** 2
    fade_out = np.cos(np.linspace(0, np.pi / 2, bins))
    size = fft.next_fast_len(_PADDING * bins, real=True)
    correlation = fft.irfft((ripple * fade_in * fade_out).astype(np.float32), size)[:, : int(size * _LONGEST / turns)]
    periods = np.arange(correlation.shape[1]) / size * turns * order
    near = np.flatnonzero(np.abs(periods - 1) <= SLACK)
    if not len(near):
        return Echo(order, 0, 0.0)
    correlation /= 1.48 * np.median(np.abs(correlation[:, periods > _SHORTEST]), axis=1, keepdims=True) + 1e-30
    row = int(correlation[:, near].max(axis=1).argmax())
    peak = near[correlation[row, near].argmax()]
    rivals = (periods > _SHORTEST) & (periods < 1.8) & (np.abs(periods - periods[peak]) > 0.15)
    stands_out = correlation[row, peak] > 1.2 * correlation[row, rivals].max(initial=0)
    return Echo(float(order / periods[peak]), row, float(correlation[row, peak]) if stands_out else 0.0)
