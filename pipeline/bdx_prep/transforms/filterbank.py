"""Time-frequency images from a bank of 64 complex filters: what the CWT and the STFT share."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import choose
from ..windows import as_windows
from . import FLOOR_DB
from ._fft import fast_size, tables
from ._filter_kernels import PHASES, centre, filter_windows
from ._lanes import LANES
from ._paint import paint

ROWS, COLUMNS = 64, 256
FLOORS = {"db": FLOOR_DB, "linear": 0.0}
_BLOCK = 16  # windows at a time
_NEGLIGIBLE = 1e-8  # of a filter's peak, and so below what float32 resolves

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


class _Band(NamedTuple):
    """Neighbouring groups of eight filters that are short enough for one size of FFT."""

    bank: np.ndarray  # spectra (groups, size, phase, real and imaginary, filter)
    turns: np.ndarray
    order: np.ndarray
    first_row: int


@lru_cache(maxsize=4)
def _plan(design: Design, length: int) -> tuple[list[_Band], np.ndarray]:
    responses = design(length)
    groups, lags = (
        responses.reshape(-1, LANES, responses.shape[1]),
        np.arange(responses.shape[1]) - responses.shape[1] // 2,
    )
    felt = (np.abs(groups) > _NEGLIGIBLE * np.abs(groups).max(axis=2, keepdims=True)).any(axis=1)
    sizes = [fast_size(-(-(length + int(np.abs(lags[taps]).max())) // PHASES)) for taps in felt]
    bands = []
    for size, run in groupby(range(len(groups)), sizes.__getitem__):
        members = list(run)
        bank = _aligned(len(members), size, PHASES, 2, LANES)
        for group, member in zip(bank, members, strict=True):
            padded = np.zeros((PHASES * size, LANES), complex)
            padded[lags[felt[member]] - 2] = groups[member].T[felt[member]]  # early, so that sample 2 comes first
            phases = padded[PHASES * np.arange(size)[:, None] - np.arange(PHASES)]
            spectra = np.fft.fft(phases, axis=0, norm="forward")
            group[:, :, 0], group[:, :, 1] = spectra.real, spectra.imag
        bands.append(_Band(bank, *tables(size), members[0] * LANES))
    return bands, pools(length)


def _filter(design: Design, windows: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a slice of the windows, their magnitudes at unit swing, and the swing that each was divided by."""
    bands, columns = _plan(design, windows.shape[1])
    scratch = _aligned(4, max(COLUMNS, *(2 * band.turns.size for band in bands)) * LANES)
    pairs = np.zeros((_BLOCK // 2, -(-windows.shape[1] // PHASES), 2, PHASES), np.float32)
    memory, swings = _aligned(_BLOCK, ROWS, COLUMNS), np.empty(_BLOCK)
    for start in range(0, len(windows), _BLOCK):
        part, count = slice(start, start + _BLOCK), min(_BLOCK, len(windows) - start)
        centre(np.array(windows[part], order="C"), pairs, swings)  # one layout, so one compiled kernel
        for band in bands:
            filter_windows(pairs, *band, columns, scratch, memory[:count])
        yield part, memory[:count], swings[:count]


def magnitudes(design: Design, windows: ArrayLike) -> np.ndarray:
    """Return float32 (n, 64, 256): the filtered magnitudes before they become grey levels."""
    windows = as_windows(windows)
    out = np.empty((len(windows), ROWS, COLUMNS), np.float32)
    for part, block, swing in _filter(design, windows):
        out[part] = block * swing[:, None, None]
    return out


def images(design: Design, windows: ArrayLike, *, scale: str) -> np.ndarray:
    """Return uint8 (n, 256, 256)."""
    windows, floor = as_windows(windows), choose("scale", scale, FLOORS)
    out = np.empty((len(windows), 4 * ROWS, COLUMNS), np.uint8)
    for part, block, _ in _filter(design, windows):
        paint(block, floor, out[part])
    return out
