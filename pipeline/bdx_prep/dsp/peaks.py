"""The lines of power spectra, placed more finely than a bin."""

from typing import NamedTuple

import numpy as np


class Peaks(NamedTuple):
    row: np.ndarray
    bin: np.ndarray
    position: np.ndarray  # in bins
    height: np.ndarray  # over the noise floor

    @property
    def error(self) -> np.ndarray:
        """How far each position may be off, in bins."""
        return 0.03 + self.height**-0.5


def find_peaks(spectra: np.ndarray, *, least: float) -> Peaks:
    """Return the local maxima above `least` in each row, by a parabola through the logarithms of three bins."""
    middle = spectra[:, 1:-1]
    row, before = np.nonzero((middle > least) & (middle > spectra[:, :-2]) & (middle >= spectra[:, 2:]))
    height = spectra[row, before + 1]
    # A tapered tone's neighbours are never far below it, and a limit keeps one that noise emptied from pulling.
    left = np.log(np.maximum(spectra[row, before] / height, 0.02))
    right = np.log(np.maximum(spectra[row, before + 2] / height, 0.02))
    return Peaks(row, before + 1, before + 1 + (left - right) / (2 * (left + right) - 1e-9), height)
