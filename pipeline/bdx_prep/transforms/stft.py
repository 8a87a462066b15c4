"""The short-time Fourier transform, on the same axes and grey scale as the CWT."""

import numpy as np
from numpy.typing import ArrayLike

from . import filterbank
from .built_in import Stft


def design(length: int) -> np.ndarray:
    """Return the Hann frame times each Fourier basis function, from Nyquist down to the first bin."""
    frame = Stft.parameters["frame"]
    phase = 2 * np.pi * np.arange(-frame // 2, frame // 2 + 1) / frame
    return (0.5 + 0.5 * np.cos(phase)) * np.exp(1j * np.outer(np.arange(filterbank.ROWS, 0, -1), phase))


def stft(windows: ArrayLike, *, scale: str = "db") -> np.ndarray:
    """Turn windows (n, length) into spectrograms, uint8 (n, 256, 256), with 128-sample Hann frames. See `cwt`."""
    return filterbank.images(design, windows, scale=scale)
