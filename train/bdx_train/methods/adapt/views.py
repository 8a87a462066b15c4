"""Ways of looking at a piece of vibration, each of which keeps something that a change of speed leaves alone.

Every view is blind to the gain of each channel, and is near zero for white noise. A view that cannot be had, for want
of a speed or of two turns of the shaft, is filled with NaN.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.special import softmax

from bdx_prep.transforms import angles as angle_image
from bdx_prep.transforms import spectrum as spectrum_image

Views = dict[str, np.ndarray]  # by name; each is (values,) for one piece, and (rows, values) for several

STEADY = ("spectrum", "floor", "ripple", "coherence")  # the others scatter much from one piece to the next

_RIPPLE_BANDS = 3  # the ripple is the detail finer than a Gaussian of this width
_ORDERS = np.arange(0.3, 16, 0.1)
_ORDER_BANDS = ((0, 1), (1, 2), (2, 4), (0, 4))  # in quarters of the range from 0 to Nyquist
_ORDER_WIDTH = 0.25  # of a line, as a deviation in orders: the same at every speed, so that slow and fast compare
_HANN_WIDTH = 0.6  # the deviation, in bins, of the line that a Hann window gives a tone
_PADDING = 4
_TINY = 1e-6  # of the power of a context, which is scaled to 1


def look(contexts: np.ndarray, *, shaft: float | None) -> Views:
    """Return the views of one piece, averaged over its contexts (n, channels, length).

    `shaft` is the shaft's frequency in cycles per sample.
    """
    centred = _centred(contexts.astype(np.float64))
    deviation = centred.std(axis=-1, keepdims=True)
    scaled = (centred / np.where(deviation > 0, deviation, 1)).astype(np.float32)

    spectra = spectrum_image.frame_spectra(scaled)
    power = np.square(np.abs(spectra)).mean(axis=-2) + _TINY
    floor = _floor(scaled)
    views = {
        "spectrum": _centred(np.log(power)),
        "floor": floor,
        "ripple": floor - ndimage.gaussian_filter1d(floor, _RIPPLE_BANDS, mode="nearest"),
    }
    count, channels, length = scaled.shape
    if channels > 1:
        views["coherence"] = _coherence(spectra, power)
    if shaft and shaft * length >= angle_image.FEWEST_TURNS:
        views["angles"] = _angles(scaled, shaft)
        views["orders"] = _orders(scaled, shaft)
    else:
        views["angles"] = np.full((count, channels, *angle_image.SHAPE), np.nan)
        views["orders"] = np.full((1, channels, len(_ORDER_BANDS), len(_ORDERS)), np.nan)
    return {name: values.mean(axis=0).ravel() for name, values in views.items()}


def stack(pieces: list[Views]) -> Views:
    """Join the views of single pieces, or of several each, into rows."""
    return {name: np.vstack([piece[name] for piece in pieces]) for name in pieces[0]}


def take(views: Views, rows: np.ndarray) -> Views:
    return {name: values[rows] for name, values in views.items()}


def average(views: Views, groups: np.ndarray, weights: np.ndarray) -> Views:
    """Return each view's weighted mean in the groups 0, 1, ..., over the rows that have it."""
    return {name: group_means(values, groups, weights) for name, values in views.items()}


def group_means(rows: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = (groups == np.arange(groups.max() + 1)[:, None]) * weights * present(rows)
    totals = shares.sum(axis=1, keepdims=True)
    return shares @ np.nan_to_num(rows) / np.where(totals > 0, totals, np.nan)


def present(rows: np.ndarray) -> np.ndarray:
    """Mark the rows that have this view."""
    return np.isfinite(rows[:, 0])


def _floor(contexts: np.ndarray) -> np.ndarray:
    """Return the log of each band's median power. It follows the resonances, and ignores the tones between them."""
    taper = np.hanning(contexts.shape[-1]).astype(np.float32)
    power = np.square(np.abs(fft.rfft(contexts * taper)[..., 1:])) + _TINY
    bins = power.shape[-1]
    bands = spectrum_image.FRAME // 2
    members = (np.arange(spectrum_image.BANDS) * bins // bands)[:, None] + np.arange(bins // bands)
    return _centred(np.log(np.median(power[..., members], axis=-1)))


def _coherence(spectra: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Return the complex coherence of each pair of channels: the direction in which each resonance swings."""
    first, second = np.triu_indices(spectra.shape[1], 1)
    cross = (spectra[:, first] * spectra[:, second].conj()).mean(axis=-2)
    coherence = cross / np.sqrt(power[:, first] * power[:, second])
    return np.concatenate([coherence.real, coherence.imag], axis=1)


def _angles(contexts: np.ndarray, shaft: float) -> np.ndarray:
    """Return the rows of the angle image, each scaled to the same power."""
    windows = contexts.reshape(-1, contexts.shape[-1])
    rows = angle_image.angles(windows, lines=np.full((len(windows), 1), shaft)) - 128.0
    rows /= np.sqrt(np.square(rows).mean(axis=-1, keepdims=True) + 1)
    return rows.reshape(*contexts.shape[:2], *angle_image.SHAPE)


def _orders(contexts: np.ndarray, shaft: float) -> np.ndarray:
    """Return (1, channels, bands, orders): the log envelope spectrum of whitened bands, against the shaft's orders."""
    length = contexts.shape[-1]
    turns = length * shaft
    quarter = length // 8
    spectrum = angle_image.whitened(contexts.reshape(-1, length))
    blur = np.sqrt(max(_ORDER_WIDTH**2 - (_HANN_WIDTH / turns) ** 2, 0.001))
    bands = []
    for low, high in _ORDER_BANDS:
        envelope = _centred(np.abs(fft.ifft(spectrum[:, low * quarter : high * quarter])))
        size = envelope.shape[-1]
        lines = fft.rfft(envelope * np.hanning(size).astype(np.float32), _PADDING * size)
        orders = np.arange(lines.shape[-1]) / (_PADDING * turns)
        wanted = orders < _ORDERS[-1] + 2
        power = np.square(np.abs(lines[:, wanted])).reshape(*contexts.shape[:2], -1).mean(axis=0)
        weights = softmax(-0.5 * np.square((orders[wanted, None] - _ORDERS) / blur), axis=0)
        bands.append(np.log(power @ weights + _TINY**2))
    return _centred(np.stack(bands, axis=1))[None]


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=-1, keepdims=True)
