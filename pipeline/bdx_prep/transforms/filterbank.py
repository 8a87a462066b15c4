"""Time-frequency images from a bank of 64 complex filters: what the CWT and the STFT share."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..errors import choose
from ..windows import as_windows
from . import FLOOR_DB
from ._filter_kernels import filter_windows, paint
from ._lanes import LANES

ROWS, COLUMNS = 64, 256
FLOORS = {"db": FLOOR_DB, "linear": 0.0}

Design = Callable[[int], np.ndarray]
"""Window length -> complex impulse responses (64, 2 * reach + 1), with lag 0 in the middle and reach < length."""


def pools(length: int) -> np.ndarray:
    """Return (256, 2): which of the kept samples 2, 6, 10, ... each column averages, as adaptive pooling does."""
    edges = np.arange(COLUMNS + 1) * len(range(2, length, 4))
    return np.stack([edges[:-1] // COLUMNS, -(-edges[1:] // COLUMNS)], axis=1)


def _aligned(*shape: int) -> np.ndarray:
    """Return float32 memory in which no vector straddles two cache lines."""
    memory = np.empty(np.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


@lru_cache(maxsize=4)
def _plan(design: Design, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    responses = design(length)
    reach = responses.shape[1] // 2
    bits = (length + reach - 1).bit_length() - 2
    size = 1 << bits
    bank = _aligned(ROWS // LANES, size, 4, 2, LANES)
    for group, filters in zip(bank, responses.reshape(-1, LANES, 2 * reach + 1), strict=True):
        padded = np.zeros((LANES, 4 * size), complex)
        padded[:, np.arange(-reach, reach + 1) - 2] = filters  # two samples early, so that sample 2 comes first
        spectra = np.fft.fft(padded, norm="forward").reshape(LANES, 4, size).T
        group[:, :, 0], group[:, :, 1] = spectra.real, spectra.imag
    turns = np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64)
    bit_reversed = np.arange(size).reshape((2,) * bits).T.ravel()
    return bank, turns, bit_reversed[: len(range(2, length, 4))], pools(length)


def _filter(design: Design, windows: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a slice of the windows, their magnitudes at unit swing, and the swing that each was divided by."""
    from scipy.fft import fft

    bank, turns, order, columns = _plan(design, windows.shape[1])
    scratch, block = _aligned(2, max(2 * turns.size, COLUMNS) * LANES), _aligned(16, ROWS, COLUMNS)
    for start in range(0, len(windows), len(block)):
        part = slice(start, start + len(block))
        centred = windows[part] - windows[part].mean(axis=1, keepdims=True, dtype=np.float64)
        swing = np.ptp(centred, axis=1, keepdims=True)
        # Unit swing keeps squares within float32 whatever the unit, and makes a flat window exactly zero.
        spectra = fft((centred * (1 / np.where(swing > 0, swing, np.inf))).astype(np.float32), 4 * turns.size)
        filter_windows(spectra, bank, turns, order, columns, scratch, block)
        yield part, block[: len(spectra)], swing


def magnitudes(design: Design, windows: ArrayLike) -> np.ndarray:
    """Return float32 (n, 64, 256): the filtered magnitudes before they become grey levels."""
    windows = as_windows(windows)
    out = np.empty((len(windows), ROWS, COLUMNS), np.float32)
    for part, block, swing in _filter(design, windows):
        out[part] = block * swing[:, None]
    return out


def images(design: Design, windows: ArrayLike, *, scale: str) -> np.ndarray:
    """Return uint8 (n, 256, 256)."""
    windows, floor = as_windows(windows), choose("scale", scale, FLOORS)
    out = np.empty((len(windows), 4 * ROWS, COLUMNS), np.uint8)
    for part, block, _ in _filter(design, windows):
        paint(block, floor, out[part])
    return out
