"""Fourier transforms side by side in the vector lanes, of any size 2^a * 3^b.

Complex rows are stored as a vector of real parts followed by a vector of imaginary parts.
"""

from typing import Any

import numpy as np

from .lanes import LANES, inline, kernel, load, splat, store

_CACHED = 3072 // LANES  # rows that stay in the first-level cache through all their passes


def fast_size(least: int) -> int:
    """Return the smallest size from `least` up that has at most two factors of 3. More would cost more passes."""
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 9))


def tables(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the roots of unity that `inverse_fft` needs, and the row in which it leaves each output."""
    factors = [3 for power in (3, 9) if size % power == 0] + [2] * ((size & -size).bit_length() - 1)
    return np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64), np.arange(size).reshape(factors).T.ravel()


@inline
def _store_turned(work: np.ndarray, row: int, re: Any, im: Any, turn: Any) -> None:
    c, s = splat(turn.real), splat(turn.imag)
    store(work, 2 * row, re * c - im * s)
    store(work, 2 * row + 1, re * s + im * c)


@kernel
def _passes(work: np.ndarray, turns: np.ndarray, rows: int, longest: int) -> int:
    """Split a transform of `rows` rows into transforms of at most `longest` rows, and return their size."""
    span, size = rows, turns.size
    half, sine = splat(0.5), splat(np.sqrt(0.75))
    while span > longest and span % 3 == 0:
        third, stride, blocks = span // 3, size // span, rows // span
        for j in range(third):
            w1, w2 = turns[j * stride], turns[2 * j * stride]
            for block in range(blocks):
                a = j + block * span
                b, c = a + third, a + 2 * third
                ar, ai, br, bi = load(work, 2 * a), load(work, 2 * a + 1), load(work, 2 * b), load(work, 2 * b + 1)
                cr, ci = load(work, 2 * c), load(work, 2 * c + 1)
                pr, pi, nr, ni = br + cr, bi + ci, br - cr, bi - ci
                mr, mi = ar - half * pr, ai - half * pi
                store(work, 2 * a, ar + pr)
                store(work, 2 * a + 1, ai + pi)
                _store_turned(work, b, mr - sine * ni, mi + sine * nr, w1)
                _store_turned(work, c, mr + sine * ni, mi - sine * nr, w2)
        span = third
    while span > longest:
        quarter, stride, blocks = span // 4, size // span, rows // span
        for j in range(quarter):
            w1, w2, w3 = turns[j * stride], turns[2 * j * stride], turns[3 * j * stride]
            for block in range(blocks):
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
    return span


@kernel
def inverse_fft(work: np.ndarray, turns: np.ndarray) -> bool:
    """Decimate in frequency, in place and without scaling. Read the result with `output`.

    Return whether a last butterfly is left for `output`, whose callers may need only some of the results.
    """
    span = turns.size
    while span > 2:
        # Blocks lie a power of two apart and would evict each other, so a large one has a pass to itself.
        rows, longest = span, span - 1 if span > _CACHED else 2
        for start in range(0, turns.size, rows):
            span = _passes(work[2 * start * LANES :], turns, rows, longest)
    return span == 2


@inline
def output(work: np.ndarray, row: int, unfinished: bool) -> Any:
    """Return the real and imaginary parts of the result that `tables` places in `row`."""
    re, im = load(work, 2 * row), load(work, 2 * row + 1)
    if unfinished:
        sign, other = splat(1 - 2 * (row & 1)), row ^ 1
        re, im = load(work, 2 * other) + sign * re, load(work, 2 * other + 1) + sign * im
    return re, im
