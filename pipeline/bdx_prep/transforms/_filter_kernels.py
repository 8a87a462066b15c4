"""Numba kernels that apply a bank of complex filters, eight filters side by side in the vector lanes.

Only every fourth output is kept, so a window is split into its four phases, each with a quarter of every filter. Two
windows go together: their phases fill the lanes of one forward transform, and they share each load of the bank.
"""

from typing import Any, NamedTuple

import numpy as np

from ._fft import inverse_fft, output
from ._lanes import LANES, inline, interleave, kernel, load, root, splat, store
from ._paint import paint

PHASES = 4


class Plan(NamedTuple):
    """The tables for one length of window. Each group of eight filters has the size of FFT that its reach needs."""

    sizes: np.ndarray
    bank: np.ndarray  # spectra (group, bin, phase, real and imaginary, filter)
    turns: np.ndarray  # this and `order` are each group's `_fft.tables`
    order: np.ndarray
    pools: np.ndarray  # column c is the mean magnitude over the outputs pools[c, 0]:pools[c, 1]


@kernel
def centre(windows: np.ndarray) -> np.ndarray:
    """Remove each window's mean and divide it by its swing. Return (pairs, length / 4, 2, 4).

    Unit swing keeps squares within float32 whatever the unit, and makes a flat window exactly zero.
    """
    out = np.zeros((-(-len(windows) // 2), -(-windows.shape[1] // PHASES), 2, PHASES), np.float32)
    for n in range(len(windows)):
        window, pair = windows[n], out[n // 2].reshape(-1)[n % 2 * PHASES :]
        total, low, high = 0.0, window[0], window[0]
        for t in range(window.size):
            total, low, high = total + window[t], min(low, window[t]), max(high, window[t])
        mean, gain = total / window.size, 1 / (np.float64(high) - np.float64(low)) if high > low else 0.0
        for t in range(window.size):
            pair[np.uint64(2 * t - (t & 3))] = (window[t] - mean) * gain
    return out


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
def filter_pair(pair: np.ndarray, plan: Plan, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (1 or 2 windows, rows, columns) with magnitudes."""
    spectra, samples, pools = scratch[2], scratch[3], plan.pools
    for group, size in enumerate(plan.sizes):
        turns, order = plan.turns[group, :size], plan.order[group, :size]
        if group == 0 or size != plan.sizes[group - 1]:
            _spectra(pair, turns, order, scratch[0], spectra)
        _filter(spectra, plan.bank[group, :size], scratch[0], scratch[1])
        for window in range(len(out)):
            work, pooled = scratch[window], pools[-1, 1] != len(pools)
            _magnitudes(work, order[: pools[-1, 1]], inverse_fft(work, turns), samples)
            if pooled:
                _pool(samples, pools, work)
            _transpose(work if pooled else samples, out[window, group * LANES : (group + 1) * LANES])


@kernel
def draw(pairs: np.ndarray, plan: Plan, floor_db: float, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the images of the windows that `centre` left in `pairs`."""
    magnitudes = np.empty((2, len(plan.sizes) * LANES, len(plan.pools)), np.float32)
    for first in range(0, len(out), 2):
        images = out[first : first + 2]
        filter_pair(pairs[first // 2], plan, scratch, magnitudes[: len(images)])
        paint(magnitudes[: len(images)], floor_db, images)
