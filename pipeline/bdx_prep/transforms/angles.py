"""The angle image: how the envelope of the vibration repeats, against the angle through which the shaft has turned.

A rolling element strikes a defect's two edges, an angle apart that grows with the defect, and the next element follows
after an angle set by the race. Neither angle depends on the speed. Rows are frequency bands, and columns are lags.
"""

from functools import partial

import numpy as np
from scipy import fft, ndimage

from ..dsp.whitening import whiten
from ..support.errors import BdxError

BANDS = ((0, 1), (1, 2), (0, 2), (0, 4))  # in quarters of the range from 0 to Nyquist
LAGS = np.arange(2, 162)  # degrees; the last reaches a fault that strikes 2.3 times a turn
SHAPE = (len(BANDS), len(LAGS))
TAPER = 0.025  # the share of a window that fades in, and again out
WHITENING_BINS = 17  # few enough to flatten a drive's tones one by one
DYNAMIC_RANGE = 1e-9  # whitening lifts nothing weaker than this share of the mean power, such as rounding errors
FINEST, COARSEST = 1.0, 720.0  # degrees of detail kept: none finer than a column, nor the mean and slow swells
FEWEST_TURNS = 2


def angles(windows: np.ndarray, *, lines: np.ndarray) -> np.ndarray:
    """Transform windows of 2 or more turns of the shaft: (n, length) -> uint8 (n, 4, 160).

    `lines[:, 0]` is each window's shaft frequency in cycles per sample. A row is the autocorrelation of one whitened
    band's envelope, taken from the magnitude of its spectrum instead of the power, which sharpens the peaks. Zero is
    stored as 128, and the row's extreme lies 127 from that.
    """
    windows, lines = np.asarray(windows), np.asarray(lines, dtype=np.float64)
    if windows.ndim != 2 or windows.shape[1] < 256:
        raise BdxError(f"Angle images need windows of shape (n, 256 or more), not {windows.shape}.")
    if not len(windows):
        return np.empty((0, *SHAPE), np.uint8)
    if lines.ndim != 2 or len(lines) != len(windows) or not lines.size or not ((lines > 0) & (lines < 0.5)).all():
        raise BdxError("Angle images need each window's shaft frequency, below half the rate. Check the rpm and rate.")
    length, shaft = windows.shape[1], lines[:, :1, None]
    if (turns := length * shaft.min()) < FEWEST_TURNS:
        raise BdxError(
            f"A window of {length} samples covers {turns:.2g} turns of the shaft, and angle images need "
            f"{FEWEST_TURNS}. Check the rpm, or build the store with --window {np.ceil(3 / shaft.min()):.0f} or more."
        )
    spectrum, quarter = whitened(windows), length // 8
    envelopes = (np.abs(fft.ifft(spectrum[:, low * quarter : high * quarter])) for low, high in BANDS)
    magnitudes = np.stack([np.abs(fft.rfft(envelope)[:, : quarter // 2]) for envelope in envelopes], axis=1)
    squared = np.square(np.radians(np.arange(quarter // 2) / (length * shaft)))  # of radians of phase per degree
    passed = np.exp(-squared * FINEST**2 / 2) * -np.expm1(-squared * COARSEST**2 / 2)
    # A whole sample is at most a sixteenth of any period that is left, so straight lines between samples will do.
    by_sample = fft.irfft(magnitudes * passed.astype(np.float32), length)
    below, share = np.divmod(LAGS / (360 * shaft), 1)
    left, right = (np.take_along_axis(by_sample, below.astype(int) + step, axis=-1) for step in (0, 1))
    rows = left + share * (right - left)
    return np.rint(128 + 127 * rows / (np.abs(rows).max(axis=-1, keepdims=True) + 1e-30)).astype(np.uint8)


def taper(length: int) -> np.ndarray:
    """Return a Tukey window. It keeps the jump between a window's two ends from being whitened into an impact."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1])
    return np.square(np.sin(np.pi / 2 * np.minimum(from_end / (TAPER * length), 1)))


def whitened(windows: np.ndarray) -> np.ndarray:
    """Return spectra, from bin 1, with neither the level, the resonances nor the tones of the windows."""
    local_mean = partial(ndimage.uniform_filter1d, size=WHITENING_BINS, mode="nearest")
    return whiten(windows, taper=taper(windows.shape[-1]), floor=local_mean, dynamic_range=DYNAMIC_RANGE)
