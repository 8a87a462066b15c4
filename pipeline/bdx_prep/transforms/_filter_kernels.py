"""Numba kernels that apply a bank of complex filters, eight filters side by side in the vector lanes.

Only every fourth output is kept, so a window is split into its four phases, each with a quarter of every filter. Two
windows go together: their phases fill the lanes of one forward transform, and they share each load of the bank.
"""

from typing import Any

import numpy as np

from ._fft import inverse_fft, output
from ._lanes import LANES, inline, interleave, kernel, load, root, splat, store

PHASES = 4


@kernel
def centre(windows: np.ndarray, out: np.ndarray, swings: np.ndarray) -> None:
    """Remove each window's mean and divide it by its swing, into `out` (pairs, length / 4, 2, 4).

    Unit swing keeps squares within float32 whatever the unit, and makes a flat window exactly zero.
    """
    for n in range(len(windows)):
        window, pair = windows[n], out[n // 2].reshape(-1)[n % 2 * PHASES :]
        total, low, high = 0.0, window[0], window[0]
        for t in range(window.size):
            total, low, high = total + window[t], min(low, window[t]), max(high, window[t])
        mean, swings[n] = total / window.size, np.float64(high) - np.float64(low)
        gain = 1 / swings[n] if high > low else 0.0
        for t in range(window.size):
            pair[np.uint64(2 * t - (t & 3))] = (window[t] - mean) * gain


@kernel
def _spectra(pair: np.ndarray, turns: np.ndarray, order: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    zero = splat(0)
    for row in range(turns.size):
        store(work, 2 * row, load(pair, row) if row < len(pair) else zero)
        store(work, 2 * row + 1, zero)
    unfinished = inverse_fft(work, turns)
    for k, row in enumerate(order):
        re, im = output(work, row, unfinished)
        store(out, 2 * k, re)
        store(out, 2 * k + 1, zero - im)  # of real input, the forward transform is the inverse's conjugate


@inline
def _add_product(re: Any, im: Any, spectra: np.ndarray, at: int, hr: Any, hi: Any) -> Any:
    xr, xi = splat(spectra[np.uint64(at)]), splat(spectra[np.uint64(at + LANES)])
    return re + xr * hr - xi * hi, im + xr * hi + xi * hr


@kernel
def _filter(spectra: np.ndarray, bank: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for k in range(len(bank)):
        ar = ai = br = bi = splat(0)
        for phase in range(PHASES):
            hr, hi = load(bank, 2 * (PHASES * k + phase)), load(bank, 2 * (PHASES * k + phase) + 1)
            ar, ai = _add_product(ar, ai, spectra, 2 * LANES * k + phase, hr, hi)
            br, bi = _add_product(br, bi, spectra, 2 * LANES * k + PHASES + phase, hr, hi)
        store(first, 2 * k, ar)
        store(first, 2 * k + 1, ai)
        store(second, 2 * k, br)
        store(second, 2 * k + 1, bi)


@kernel
def _magnitudes(work: np.ndarray, order: np.ndarray, unfinished: bool, out: np.ndarray) -> None:
    for sample, row in enumerate(order):
        re, im = output(work, row, unfinished)
        store(out, sample, root(re * re + im * im))


@kernel
def _pool(samples: np.ndarray, pools: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(pools)):
        first, stop = pools[column, 0], pools[column, 1]
        total = load(samples, first)
        for sample in range(first + 1, stop):
            total = total + load(samples, sample)
        store(out, column, total * splat(np.float32(1) / np.float32(stop - first)))


@kernel
def _shuffle(a: Any, b: Any, c: Any, d: Any, e: Any, f: Any, g: Any, h: Any) -> Any:
    return interleave(a, e) + interleave(b, f) + interleave(c, g) + interleave(d, h)


@kernel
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


@kernel
def filter_windows(
    pairs: np.ndarray,
    bank: np.ndarray,
    turns: np.ndarray,
    order: np.ndarray,
    first_row: int,
    pools: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the bank's rows of `out` (n, rows, columns); column c is the mean magnitude over pools[c, 0]:pools[c, 1]."""
    spectra, samples, kept = scratch[2], scratch[3], order[: pools[-1, 1]]
    for pair in range(-(-len(out) // 2)):
        _spectra(pairs[pair], turns, order, scratch[0], spectra)
        for group in range(len(bank)):
            _filter(spectra, bank[group], scratch[0], scratch[1])
            for window in range(2 * pair, min(2 * pair + 2, len(out))):
                work, row = scratch[window % 2], first_row + group * LANES
                _magnitudes(work, kept, inverse_fft(work, turns), samples)
                if len(kept) != len(pools):
                    _pool(samples, pools, work)
                _transpose(samples if len(kept) == len(pools) else work, out[window, row : row + LANES])
