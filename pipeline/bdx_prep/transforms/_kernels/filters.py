"""Numba kernels that apply a bank of complex filters, a group of filters side by side in the vector lanes.

Only every fourth output is kept, so a window is split into its four phases, each with a quarter of every filter. A pack
of windows goes together: their phases fill the lanes of one forward transform, and they share each load of the bank.
"""

from typing import Any, NamedTuple

import numpy as np

from .fft import inverse_fft, output
from .lanes import LANES, inline, kernel, load, root, splat, store, transpose
from .paint import paint

PHASES = 4
PACK = LANES // PHASES  # windows
_RUNNING = 64


class Plan(NamedTuple):
    """The tables for one length of window. Each group of filters has the size of FFT that its reach needs."""

    sizes: np.ndarray
    bank: np.ndarray  # spectra (group, bin, phase, real and imaginary, filter)
    turns: np.ndarray  # this and `order` are each group's `fft.tables`
    order: np.ndarray
    pools: np.ndarray  # column c is the mean magnitude over the outputs pools[c, 0]:pools[c, 1]


@kernel
def _swing(window: np.ndarray) -> float:
    """Return the highest sample less the lowest. Numba vectorises a running extreme only as one of many."""
    lows = window[:_RUNNING].copy()
    highs = lows.copy()
    for start in range(_RUNNING, window.size, _RUNNING):
        part = window[start : start + _RUNNING]
        for t in range(part.size):
            lows[t] = min(lows[t], part[t])
            highs[t] = max(highs[t], part[t])
    low = high = window[0]
    for t in range(lows.size):
        low = min(low, lows[t])
        high = max(high, highs[t])
    return np.float64(high) - np.float64(low)


@kernel
def centre(windows: np.ndarray) -> np.ndarray:
    """Remove each window's mean and divide it by its swing. Return (packs, length / 4, windows in a pack, 4).

    Unit swing keeps squares within float32 whatever the unit, and makes a flat window exactly zero.
    """
    out = np.zeros((-(-len(windows) // PACK), -(-windows.shape[1] // PHASES), PACK, PHASES), np.float32)
    scaled = np.zeros(out.shape[1] * PHASES, np.float32)
    for n in range(len(windows)):
        window, pack = windows[n], out[n // PACK].reshape(-1)[n % PACK * PHASES :]
        total = 0.0
        for t in range(window.size):
            total += window[t]
        mean = total / window.size
        swing = _swing(window)
        gain = 1 / swing if swing else 0.0
        for t in range(window.size):
            scaled[t] = (window[t] - mean) * gain
        for row in range(out.shape[1]):
            for phase in range(PHASES):
                pack[np.uint64(row * LANES + phase)] = scaled[np.uint64(row * PHASES + phase)]
    return out


@kernel
def _spectra(pack: np.ndarray, turns: np.ndarray, order: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    zero = splat(0)
    for row in range(turns.size):
        store(work, 2 * row, load(pack, row) if row < len(pack) else zero)
        store(work, 2 * row + 1, zero)
    unfinished = inverse_fft(work, turns)
    for k, row in enumerate(order):
        re, im = output(work, row, unfinished)
        store(out, 2 * k, re)
        store(out, 2 * k + 1, zero - im)  # of real input, the forward transform is the inverse's conjugate


@inline
def _add_product(re: Any, im: Any, spectra: np.ndarray, at: int, h: Any) -> Any:
    xr, xi = splat(spectra[np.uint64(at)]), splat(spectra[np.uint64(at + LANES)])
    return re + xr * h[0] - xi * h[1], im + xr * h[1] + xi * h[0]


@inline
def _complex(array: np.ndarray, row: int) -> Any:
    return load(array, 2 * row), load(array, 2 * row + 1)


@kernel
def _filter(spectra: np.ndarray, bank: np.ndarray, out: np.ndarray) -> None:
    zero, stride = splat(0), out.shape[1] // LANES
    for k in range(len(bank)):
        a, b = _complex(bank, PHASES * k), _complex(bank, PHASES * k + 1)
        c, d = _complex(bank, PHASES * k + 2), _complex(bank, PHASES * k + 3)
        for window in range(len(out)):
            at = 2 * LANES * k + PHASES * window
            re, im = _add_product(zero, zero, spectra, at, a)
            re, im = _add_product(re, im, spectra, at + 1, b)
            re, im = _add_product(re, im, spectra, at + 2, c)
            re, im = _add_product(re, im, spectra, at + 3, d)
            store(out, window * stride + 2 * k, re)
            store(out, window * stride + 2 * k + 1, im)


@kernel
def _magnitudes(work: np.ndarray, order: np.ndarray, unfinished: bool, out: np.ndarray) -> None:
    for sample, row in enumerate(order):
        re, im = output(work, row, unfinished)
        store(out, sample, root(re * re + im * im))


@kernel
def _magnitudes_as_rows(
    work: np.ndarray, order: np.ndarray, unfinished: bool, squared: bool, tile: np.ndarray, out: np.ndarray
) -> None:
    """Transpose each tile as soon as it is full, so that the shuffles run while the slow roots do."""
    tiles = len(order) // LANES
    for number in range(tiles):
        for lane in range(LANES):
            re, im = output(work, order[np.uint64(number * LANES + lane)], unfinished)
            store(tile, lane, re * re + im * im)
        if not squared:
            for lane in range(LANES):
                store(tile, lane, root(load(tile, lane)))
        transpose(tile, out, number, tiles)


@kernel
def _pool(samples: np.ndarray, pools: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(pools)):
        first, stop = pools[column, 0], pools[column, 1]
        total = load(samples, first)
        for sample in range(first + 1, stop):
            total = total + load(samples, sample)
        store(out, column, total * splat(np.float32(1) / np.float32(stop - first)))


@kernel
def filter_pack(pack: np.ndarray, plan: Plan, scratch: np.ndarray, out: np.ndarray, squared: bool = False) -> None:
    """Fill `out` (up to `PACK` windows, rows, columns) with magnitudes. Only unpooled ones can be `squared`."""
    spectra, samples, pools = scratch[PACK], scratch[PACK + 1], plan.pools
    tiles, pooled = len(pools) // LANES, pools[-1, 1] != len(pools)
    for group, size in enumerate(plan.sizes):
        turns, order = plan.turns[group, :size], plan.order[group, :size]
        if group == 0 or size != plan.sizes[group - 1]:
            _spectra(pack, turns, order, scratch[0], spectra)
        _filter(spectra, plan.bank[group, :size], scratch[: len(out)])
        for window in range(len(out)):
            work = scratch[window]
            unfinished = inverse_fft(work, turns)
            rows = out[window, group * LANES :]
            if pooled:
                _magnitudes(work, order[: pools[-1, 1]], unfinished, samples)
                _pool(samples, pools, work)
                for tile in range(tiles):
                    transpose(work[tile * LANES * LANES :], rows, tile, tiles)
            else:
                _magnitudes_as_rows(work, order[: len(pools)], unfinished, squared, samples, rows)


@kernel
def draw(packs: np.ndarray, plan: Plan, floor_db: float, scratch: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the images of the windows that `centre` left in `packs`."""
    magnitudes = np.empty((PACK, len(plan.sizes) * LANES, len(plan.pools)), np.float32)
    # The decibels of a square are twice those of its root, and roots are slow.
    squared = floor_db != 0 and plan.pools[-1, 1] == len(plan.pools)
    for first in range(0, len(out), PACK):
        images = out[first : first + PACK]
        filter_pack(packs[first // PACK], plan, scratch, magnitudes[: len(images)], squared)
        paint(magnitudes[: len(images)], 2 * floor_db if squared else floor_db, images)
