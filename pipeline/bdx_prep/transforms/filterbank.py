"""Time-frequency images from a bank of 64 complex filters: what the CWT and the STFT share."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..dsp.windows import as_windows
from ..support.errors import choose
from ._kernels.fft import fast_size, tables
from ._kernels.filters import PACK, PHASES, Plan, centre, draw
from ._kernels.lanes import LANES
from .built_in import FLOOR_DB

ROWS = 64
COLUMNS = 256
FLOORS = {"db": FLOOR_DB, "linear": 0.0}
_BLOCK = 64  # windows at a time
_NEGLIGIBLE = 1e-8  # of a filter's peak, and so below what float32 resolves

Design = Callable[[int], np.ndarray]
"""Window length -> complex impulse responses (64, 2 * reach + 1), with lag 0 in the middle and reach < length."""


def pools(length: int) -> np.ndarray:
    """Return (256, 2): which of the kept samples 2, 6, 10, ... each column averages, as adaptive pooling does."""
    edges = np.arange(COLUMNS + 1) * len(range(2, length, 4))
    return np.stack([edges[:-1] // COLUMNS, -(-edges[1:] // COLUMNS)], axis=1)


def _aligned(*shape: int) -> np.ndarray:
    """Return float32 memory in which no vector straddles two cache lines."""
    memory = np.empty(math.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


@lru_cache(maxsize=4)
def make_plan(design: Design, length: int) -> Plan:
    groups = design(length).reshape(ROWS // LANES, LANES, -1)
    lags = np.arange(groups.shape[2]) - groups.shape[2] // 2
    felt = (np.abs(groups) > _NEGLIGIBLE * np.abs(groups).max(axis=2, keepdims=True)).any(axis=1)
    sizes = np.array([fast_size(math.ceil((length + np.abs(lags[taps]).max()) / PHASES)) for taps in felt])
    shape = len(sizes), int(sizes.max())
    bank = _aligned(*shape, PHASES, 2, LANES)
    turns = np.empty(shape, np.complex64)
    order = np.empty(shape, np.int64)
    for group, (size, taps) in enumerate(zip(sizes.tolist(), felt, strict=True)):
        padded = np.zeros((PHASES * size, LANES), complex)
        padded[lags[taps] - 2] = groups[group].T[taps]  # two samples early, so that sample 2 comes first
        spectra = np.fft.fft(padded[PHASES * np.arange(size)[:, None] - np.arange(PHASES)], axis=0, norm="forward")
        bank[group, :size, :, 0] = spectra.real
        bank[group, :size, :, 1] = spectra.imag
        turns[group, :size], order[group, :size] = tables(size)
    return Plan(sizes, bank, turns, order, pools(length))


def make_scratch(plan: Plan) -> np.ndarray:
    return _aligned(PACK + 2, max(2 * plan.turns.shape[1], COLUMNS) * LANES)


def images(design: Design, windows: ArrayLike, *, scale: str) -> np.ndarray:
    """Return uint8 (n, 256, 256)."""
    windows = as_windows(windows)
    floor = choose("scale", scale, FLOORS)
    plan = make_plan(design, windows.shape[1])
    out = np.empty((len(windows), 4 * ROWS, COLUMNS), np.uint8)
    scratch = make_scratch(plan)
    for start in range(0, len(windows), _BLOCK):
        packs = centre(np.array(windows[start : start + _BLOCK], order="C"))  # one layout, so one compilation
        draw(packs, plan, floor, scratch, out[start : start + _BLOCK])
    return out
