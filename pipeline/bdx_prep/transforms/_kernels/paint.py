"""Numba kernels that turn magnitudes into grey levels."""

from typing import Any

import numpy as np

from .lanes import inline, kernel


@inline
def _log2(bits: Any) -> Any:
    """The exponent of a positive float32, plus a polynomial in its mantissa that errs by under 3e-5."""
    m = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    p = np.float32(0.415398) + m * (np.float32(-0.194390) + m * np.float32(0.045871))
    return np.float32(np.int32((bits >> 23) - 127)) + m * (np.float32(1.441825) + m * (np.float32(-0.708675) + m * p))


@kernel
def _levels(values: np.ndarray, floor_db: float, out: np.ndarray) -> None:
    """Grey levels are counted in 32nds, so that the interpolation, whose weights are eighths, fits 16-bit lanes."""
    bits, top, white = values.view(np.int32), np.int32(0), np.float32(255 * 32)
    for i in range(bits.size):
        top = max(top, bits[i])  # positive floats sort as their bits do
    if top == 0:
        out[:] = 0
    elif floor_db == 0:
        gain = white / np.int32(top).view(np.float32)
        for i in range(bits.size):
            out[i] = np.int32(values[i] * gain + np.float32(0.5))
    else:
        gain = np.float32(white * 20 * np.log10(2) / -floor_db)
        offset = white + np.float32(0.5) - gain * _log2(top)
        for i in range(bits.size):
            out[i] = np.int32(max(offset + gain * _log2(bits[i]), np.float32(0)))


@inline
def _grey(level: Any) -> Any:
    """Round 256ths of a grey level."""
    return np.uint16(level + 128) >> 8


@kernel
def _interpolate(levels: np.ndarray, out: np.ndarray) -> None:
    """Between two rows of levels lie four lines, at 1, 3, 5 and 7 eighths. The edges repeat the outer rows."""
    for x in range(out.shape[1]):
        out[0, x] = out[1, x] = _grey(8 * levels[0, x])
        out[-2, x] = out[-1, x] = _grey(8 * levels[-1, x])
    for row in range(len(levels) - 1):
        above, below, lines = levels[row], levels[row + 1], out[4 * row + 2 :]
        first, second, third, fourth = lines[0], lines[1], lines[2], lines[3]
        for x in range(above.size):
            quarter = np.uint16(2 * (below[x] - above[x]))  # a fall wraps around, and the sums wrap back
            level = np.uint16(7 * above[x] + below[x])
            first[x] = _grey(level)
            level = np.uint16(level + quarter)
            second[x] = _grey(level)
            level = np.uint16(level + quarter)
            third[x] = _grey(level)
            level = np.uint16(level + quarter)
            fourth[x] = _grey(level)


@kernel
def paint(magnitudes: np.ndarray, floor_db: float, out: np.ndarray) -> None:
    """Scale each (rows, columns) block to its own peak, and interpolate it to four times the rows.

    Levels are decibels down to `floor_db`, or linear where that is 0.
    """
    levels = np.empty(magnitudes.shape[1:], np.uint16)
    for window in range(len(magnitudes)):
        _levels(magnitudes[window].reshape(-1), floor_db, levels.reshape(-1))
        _interpolate(levels, out[window])
