"""Combs in one sensor's envelope spectra: how high they stand, and which lines the shaft or the mains explain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..dsp.peaks import find_peaks
from ..dsp.shaft import CERTAIN, MAINS, MAINS_ERROR, Shaft
from .survey import HARMONICS, Survey

FALSE_ALARMS = 1e-3  # the chance that noise makes a comb anywhere in the search

_SHORT_COMB = 0.75  # what three harmonics count against five
_LINE = 6.0  # times the floor: the least that is worth explaining
_CLEAR_LINE = 25.0
_SIDEBAND = 7.0  # the mean height of sidebands on their weaker side
_LOCKED = 0.0005  # how closely a line follows a shaft harmonic that made it


@dataclass(frozen=True)
class Thresholds:
    """The figures that were chosen on real recordings. benchmarks/naming.py chooses them with each rig left out."""

    # A line's amplitude against the squared envelope's mean, in a quarter of the spectrum. Sound bearings show
    # faint lines too, given time enough.
    depth_db: float = -20.5
    # More for each halving of the band. Impacts are broad, and a sound bearing's lines are deepest in narrow bands.
    narrow_db: float = 1.5
    # More below order 1.5, where the cage of a sound bearing often swells the noise.
    slow_db: float = 6.0
    # The peak that a ball's bursts must make in the envelope's autocorrelation, over its robust standard deviation.
    echo_db: float = 16.0


class Lines:
    """One sensor's envelope spectra, a row for each band of each axis. Lines are struck out as they are explained.

    Several axes also have rows for their mean, in which noise is steadier and so a weaker comb counts.
    """

    def __init__(self, survey: Survey, axes: Sequence[int], *, trials: float, thresholds: Thresholds) -> None:
        """`trials` is the number of combs that are tried in each row, over all sensors."""
        spectra = survey.spectra
        self.turns = spectra.turns
        height = spectra.height[list(axes)]
        floor = spectra.floor[list(axes)]
        averaged = np.full(len(axes), float(spectra.segments))
        if len(axes) > 1:
            averaged = np.append(averaged, spectra.segments * _independent_axes(height))
            height = np.concatenate([height, height.mean(axis=0, keepdims=True)])
            floor = np.concatenate([floor, floor.mean(axis=0, keepdims=True)])
        # A bin of noise is exponential, so the mean of n has a gamma distribution. Its median is ln 2.
        count = len(HARMONICS) * averaged
        noise = special.gammainccinv(count, FALSE_ALARMS / (trials * height[..., 0].size)) / count / np.log(2)
        halvings = np.log2(spectra.bands[0][1] / 4 / np.diff(spectra.bands))
        depth = 10 ** ((thresholds.depth_db + thresholds.narrow_db * halvings) / 10)
        needed = noise[:, None, None].astype(np.float32) + depth.astype(np.float32) / floor
        self.height = height.reshape(-1, height.shape[-1])
        self.floor = floor.reshape(self.height.shape)
        self.needed = needed.reshape(self.height.shape)
        self.peaks = find_peaks(self.height, least=_LINE)
        self._unit = 1 / np.sqrt(self.needed)
        self._unit[:, -1] = 0  # the last bin stands for everything beyond it
        self._left = np.sqrt(self.height) * self._unit

    def combs(self, orders: np.ndarray, *, struck: bool = True) -> np.ndarray:
        """Return the mean amplitude of five harmonics of each order, where 1 is the threshold: (rows, orders).

        No line counts for more than twice the second highest, nor twice the highest odd one. So a lone line is never
        a comb, and nor are the lines of a comb at twice the order. Impacts that ring for long or jitter have few
        harmonics, so the first three also count alone, at a discount.
        """
        amplitudes = self._left if struck else np.sqrt(self.height) * self._unit
        lines = [np.take(amplitudes, self.bins(harmonic * orders), axis=1) for harmonic in HARMONICS]
        highest = lines[0]
        second = np.zeros_like(highest)
        for line in lines[1:]:
            second = np.maximum(second, np.minimum(highest, line))
            highest = np.maximum(highest, line)
        most = 2 * np.minimum(second, np.maximum.reduce(lines[::2]))
        limited = [np.minimum(line, most) for line in lines]
        return np.maximum(sum(limited) / len(limited), sum(limited[:3]) / 3 * _SHORT_COMB)

    def bins(self, orders: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(orders * self.turns).astype(int), 0, self.height.shape[1] - 1)

    def strike_shaft(self, shaft: Shaft) -> None:
        """Take out the shaft's harmonics.

        A line that is locked to a well-known shaft goes whole. One that only may be a harmonic counts as far as it
        stands above the harmonics beside it: a loose or rubbing shaft raises them all, and a bearing only its own.
        """
        peaks = self.peaks
        spacing = shaft.speed * self.turns
        harmonic = np.maximum(np.rint(peaks.position / spacing), 1).astype(int)
        slip = (np.abs(peaks.position - harmonic * spacing) - peaks.error) / (harmonic * spacing)
        near = slip < 2 * shaft.error
        amplitude = np.sqrt(peaks.height)
        table = np.zeros((len(self.height), harmonic.max(initial=0) + 3))
        np.maximum.at(table, (peaks.row[near], harmonic[near]), amplitude[near])
        beside = np.sort([table[peaks.row, np.abs(harmonic + step)] for step in (-2, -1, 1, 2)], axis=0)[-2]
        locked = (slip < _LOCKED) & (shaft.certainty > CERTAIN)
        self._lower(near, np.where(locked, 0, amplitude - beside)[near])

    def strike_mains(self, rpm: float) -> None:
        """Take out the harmonics of 50 or 60 Hz, where the first or the second shows."""
        peaks = self.peaks
        for hz in MAINS:
            spacing = hz * 60 / rpm * self.turns
            harmonic = np.maximum(np.rint(peaks.position / spacing), 1)
            hums = np.abs(peaks.position - harmonic * spacing) < peaks.error + MAINS_ERROR * peaks.position
            if (hums & (harmonic <= 2) & (peaks.height > _CLEAR_LINE)).any():
                self._lower(hums, 0)

    def strike_family(self, order: float, *, shaft: float) -> None:
        """Take out a comb's harmonics and their sidebands at the shaft's speed, which is given in orders."""
        harmonics = np.arange(1, 13)[:, None]
        offsets = self.peaks.position / self.turns - harmonics * order
        sideband = np.rint(offsets / shaft)
        room = (0.6 + 0.1 * harmonics) / self.turns + 0.002 * np.abs(sideband)
        self._lower(((np.abs(offsets - sideband * shaft) < room) & (np.abs(sideband) <= 6)).any(axis=0), 0)
        self.strike_comb(order)

    def strike_comb(self, order: float) -> None:
        """Take out all the harmonics of an order."""
        harmonic = np.rint(np.arange(self.height.shape[1]) / self.turns / order)
        distance = np.abs(np.arange(self.height.shape[1]) - harmonic * order * self.turns)
        self._left[:, distance < 1.5 + 0.1 * harmonic] = 0

    def sideband_heights(self, row: int, order: float, spacings: np.ndarray) -> np.ndarray:
        """Return the mean height of the first three harmonics' sidebands: (2, spacings), the lower side first."""
        places = order * HARMONICS[:3, None] + np.multiply.outer([-1, 1], spacings)[:, None]
        return np.square(np.sqrt(self.height[row, self.bins(places)]).mean(axis=1))

    def sidebands(self, row: int, order: float, *, low: float, high: float) -> float | None:
        """Return the spacing, from `low` to `high` orders, at which a comb has sidebands."""
        spacings = np.arange(max(low, 3 / self.turns), high, 0.25 / self.turns)
        spacings = spacings[np.abs(spacings - order) > 3 / self.turns]  # its own harmonics
        heights = self.sideband_heights(row, order, spacings).min(axis=0)
        if heights.max(initial=0) < _SIDEBAND:
            return None
        return float(np.median(spacings[heights == heights.max()]))

    def exact_order(self, row: int, order: float) -> float:
        """Fit a comb's order to the places of its lines."""
        peaks = self.peaks
        harmonic = np.rint(peaks.position / self.turns / order)
        own = (peaks.row == row) & np.isin(harmonic, HARMONICS)
        own &= np.abs(peaks.position - harmonic * order * self.turns) < 1.2
        if not own.any():
            return order
        weights = np.square(harmonic[own] / peaks.error[own])
        return float(np.average(peaks.position[own] / harmonic[own], weights=weights)) / self.turns

    def _lower(self, chosen: np.ndarray, amplitudes: np.ndarray | float) -> None:
        """Bring the chosen peaks, with a bin on either side, down to these amplitudes but not below the floor."""
        places = self.peaks.row[chosen], self.peaks.bin[chosen] + np.array([[-1], [0], [1]])
        self._left[places] = np.minimum(self._left[places], np.maximum(amplitudes, 1) * self._unit[places])


def _independent_axes(height: np.ndarray) -> float:
    """Count the axes as far as their noise differs: three copies of one signal are one."""
    centred = np.minimum(height[:, 0], _LINE)
    centred -= centred.mean(axis=1, keepdims=True)
    return float(np.clip(centred.var(axis=1).mean() / (centred.mean(axis=0).var() + 1e-9), 1, len(height)))
