"""The continuous wavelet transform of the SPDSAN paper."""

import numpy as np
from numpy.typing import ArrayLike

from . import filterbank
from .built_in import Cwt

_PARAMETERS = Cwt.parameters
# 64 rows, evenly spaced in frequency, with Nyquist in row 0. The scales 1..64 would alias.
SCALES = 384 / np.arange(filterbank.ROWS, 0, -1)


def design(length: int) -> np.ndarray:
    """The transform is linear up to the magnitude, so PyWavelets' answer to an impulse is its filter bank."""
    import pywt

    reach = min(length - 1, 8 * 384 + 2)  # PyWavelets cuts the wavelet at 8 scales
    impulse = np.zeros(2 * reach + 1)
    impulse[reach] = 1
    return pywt.cwt(impulse, SCALES, _PARAMETERS["wavelet"], precision=_PARAMETERS["precision"], method="fft")[0]


def cwt(windows: ArrayLike, *, scale: str = "db") -> np.ndarray:
    """Turn windows (n, length) into wavelet images, uint8 (n, 256, 256), as a store holds them.

    Row 0 is the Nyquist frequency and time runs along the columns. Grey levels are decibels below the image's own
    peak, down to -60, or with `scale="linear"` the magnitude as a share of that peak. A flat window is black.
    """
    return filterbank.images(design, windows, scale=scale)
