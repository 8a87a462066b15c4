"""The Gramian angular difference field: equations 1 to 3 of the SA-MSDSCNN paper, with pyts's segment means."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from ..dsp.windows import as_windows
from .built_in import Gadf

SIZE = Gadf.shape[0]


def segments(length: int) -> np.ndarray:
    """Return the 225 edges of the segments whose means make the image."""
    return np.linspace(0, length, SIZE + 1).astype(np.int64)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _paint(windows: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    means, sin, cos = np.empty(SIZE), np.empty(SIZE, np.float32), np.empty(SIZE, np.float32)
    for n in range(len(windows)):
        window, low, high = windows[n], np.float64(1e308), np.float64(-1e308)
        for i in range(SIZE):
            total = 0.0
            for t in range(edges[i], edges[i + 1]):
                total += np.float64(window[np.uint64(t)]) - window[0]  # exactly 0 throughout a flat window
            means[i] = total / (edges[i + 1] - edges[i])
            low, high = min(low, means[i]), max(high, means[i])
        gain = 2 / (high - low) if high > low else 0.0
        for i in range(SIZE):
            value = min((means[i] - low) * gain - 1, 1.0)
            cos[i], sin[i] = value, np.sqrt(max(1 - value * value, 0.0))
        for i in range(SIZE):
            line, s, c = out[n, i], sin[i] * np.float32(127.5), cos[i] * np.float32(127.5)
            for j in range(SIZE):
                line[j] = np.int32(s * cos[j] - c * sin[j] + np.float32(128))


def gadf(windows: ArrayLike) -> np.ndarray:
    """Turn windows (n, length) into GADF images, uint8 (n, 224, 224), as a store holds them.

    A grey level is `round((G + 1) * 127.5)`. A flat window gives G = 0.
    """
    windows = as_windows(windows, shortest=SIZE)
    out = np.empty((len(windows), SIZE, SIZE), np.uint8)
    _paint(windows, segments(windows.shape[1]), out)
    return out
