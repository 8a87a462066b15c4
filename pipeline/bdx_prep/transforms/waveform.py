"""The inputs of one-dimensional networks: a window as it is, and its magnitude spectrum. Gain changes neither."""

import numpy as np
from scipy.fft import rfft


def raw(windows: np.ndarray) -> np.ndarray:
    """(n, length) -> float32 (n, length), each with mean 0 and variance 1. A flat window becomes zeros."""
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    deviation = centred.std(axis=-1, keepdims=True)
    return (centred / np.where(deviation > 0, deviation, np.inf)).astype(np.float32)


def fft(windows: np.ndarray) -> np.ndarray:
    """(n, length) -> float32 (n, length // 2): the magnitudes of `raw` from bin 1 on, with a mean square near 1."""
    return np.abs(rfft(raw(windows), norm="ortho")[..., 1:])
