"""Numba kernels that apply a bank of complex filters, eight filters side by side in the vector lanes.

They are serial and release the GIL: Dask owns the parallelism. Complex rows are stored as a vector of real parts
followed by a vector of imaginary parts.
"""

from typing import Any

import numpy as np
from numba import njit

from ._lanes import LANES, interleave, load, root, splat, store

_kernel: Any = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
_inline: Any = njit(inline="always")


@_inline
def _product(spectrum: np.ndarray, bank: np.ndarray, k: int, row: int) -> Any:
    xr, xi = splat(spectrum[k].real), splat(spectrum[k].imag)
    hr, hi = load(bank, 2 * row), load(bank, 2 * row + 1)
    return xr * hr - xi * hi, xr * hi + xi * hr


@_inline
def _store_turned(work: np.ndarray, row: int, re: Any, im: Any, turn: Any) -> None:
    c, s = splat(turn.real), splat(turn.imag)
    store(work, 2 * row, re * c - im * s)
    store(work, 2 * row + 1, re * s + im * c)


@_kernel
def _fold(spectrum: np.ndarray, bank: np.ndarray, work: np.ndarray, size: int) -> None:
    """Filter, and alias the spectrum to a quarter of its bins, which keeps every fourth output sample."""
    for signed in range(size):
        k, step = np.uint64(signed), np.uint64(size)
        ar, ai = _product(spectrum, bank, k, 4 * signed)
        br, bi = _product(spectrum, bank, k + step, 4 * signed + 1)
        cr, ci = _product(spectrum, bank, k + step + step, 4 * signed + 2)
        dr, di = _product(spectrum, bank, k + step + step + step, 4 * signed + 3)
        store(work, 2 * signed, ar + br + cr + dr)
        store(work, 2 * signed + 1, ai + bi + ci + di)


@_kernel
def _inverse_fft(work: np.ndarray, turns: np.ndarray, size: int) -> None:
    """Decimate in frequency, in place and two bits a pass, which leaves the output in bit-reversed order.

    Where one bit is left over, the last butterfly is the caller's, who needs only half of its outputs.
    """
    span = size
    while span >= 4:
        quarter, stride = span // 4, size // span
        for j in range(quarter):
            w1, w2, w3 = turns[j * stride], turns[2 * j * stride], turns[3 * j * stride]
            for block in range(stride):
                a = j + block * span
                b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
                ar, ai, br, bi = load(work, 2 * a), load(work, 2 * a + 1), load(work, 2 * b), load(work, 2 * b + 1)
                cr, ci, dr, di = load(work, 2 * c), load(work, 2 * c + 1), load(work, 2 * d), load(work, 2 * d + 1)
                pr, pi, mr, mi = ar + cr, ai + ci, ar - cr, ai - ci
                qr, qi, nr, ni = br + dr, bi + di, br - dr, bi - di
                store(work, 2 * a, pr + qr)
                store(work, 2 * a + 1, pi + qi)
                _store_turned(work, b, pr - qr, pi - qi, w2)
                _store_turned(work, c, mr - ni, mi + nr, w1)
                _store_turned(work, d, mr + ni, mi - nr, w3)
        span = quarter


@_kernel
def _magnitudes(work: np.ndarray, order: np.ndarray, unfinished: bool, out: np.ndarray) -> None:
    for sample, row in enumerate(order):
        re, im = load(work, 2 * row), load(work, 2 * row + 1)
        if unfinished:
            sign, other = splat(1 - 2 * (row & 1)), row ^ 1
            re, im = load(work, 2 * other) + sign * re, load(work, 2 * other + 1) + sign * im
        store(out, sample, root(re * re + im * im))


@_kernel
def _pool(samples: np.ndarray, pools: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(pools)):
        first, stop = pools[column, 0], pools[column, 1]
        total = load(samples, first)
        for sample in range(first + 1, stop):
            total = total + load(samples, sample)
        store(out, column, total * splat(np.float32(1) / np.float32(stop - first)))


@_kernel
def _shuffle(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any) -> Any:
    return interleave(a, e) + interleave(b, f) + interleave(c, g) + interleave(d, h)


@_kernel
def _transpose(columns: np.ndarray, rows: np.ndarray) -> None:
    """Three perfect shuffles transpose a tile of eight vectors."""
    tiles = rows.shape[1] // LANES
    for tile in range(tiles):
        k = tile * LANES
        left = load(columns, k), load(columns, k + 1), load(columns, k + 2), load(columns, k + 3)
        right = load(columns, k + 4), load(columns, k + 5), load(columns, k + 6), load(columns, k + 7)
        vectors = _shuffle(*_shuffle(*_shuffle(*(left + right))))  # type: ignore
        for lane in range(LANES):
            store(rows, lane * tiles + tile, vectors[lane])


@_kernel
def filter_windows(
    spectra: np.ndarray,
    bank: np.ndarray,
    turns: np.ndarray,
    order: np.ndarray,
    pools: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (n, rows, columns) with filtered magnitudes; column c is the mean over pools[c, 0]:pools[c, 1]."""
    size, work, samples = turns.size, scratch[0], scratch[1]
    # The windows share each group of filters while it is in the cache.
    for group in range(len(bank)):
        for window in range(len(spectra)):
            _fold(spectra[window], bank[group], work, size)
            _inverse_fft(work, turns, size)
            _magnitudes(work, order, size & 0x55555555 == 0, samples)
            if len(order) != len(pools):
                _pool(samples, pools, work)
            _transpose(samples if len(order) == len(pools) else work, out[window, group * LANES : (group + 1) * LANES])


@_inline
def _log2(bits: Any) -> Any:
    """The exponent of a positive float32, plus a polynomial in its mantissa that errs by under 3e-5."""
    m = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    p = np.float32(0.415398) + m * (np.float32(-0.194390) + m * np.float32(0.045871))
    return np.float32(np.int32((bits >> 23) - 127)) + m * (np.float32(1.441825) + m * (np.float32(-0.708675) + m * p))


@_kernel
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


@_kernel
def _interpolate(levels: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        above, below, line = levels[max((y - 2) // 4, 0)], levels[min((y + 2) // 4, len(levels) - 1)], out[y]
        share = np.uint16(2 * ((y + 2) % 4) + 1)
        rest = np.uint16(8 - share)
        for x in range(line.size):
            line[x] = np.uint16(np.uint16(above[x] * rest) + np.uint16(below[x] * share) + np.uint16(128)) >> 8


@_kernel
def paint(magnitudes: np.ndarray, floor_db: float, out: np.ndarray) -> None:
    """Scale each (rows, columns) block to its own peak, and interpolate it to four times the rows.

    Levels are decibels down to `floor_db`, or linear where that is 0.
    """
    levels = np.empty(magnitudes.shape[1:], np.uint16)
    for window in range(len(magnitudes)):
        _levels(magnitudes[window].reshape(-1), floor_db, levels.reshape(-1))
        _interpolate(levels, out[window])
