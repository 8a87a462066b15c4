"""Spectra with the colour of the noise taken out, so that neither the level nor the resonances of a machine matter."""

from collections.abc import Callable

import numpy as np
from scipy import fft

BLOCK = 127  # bins behind each median of a noise floor


def whiten(
    windows: np.ndarray, *, taper: np.ndarray, floor: Callable[[np.ndarray], np.ndarray], dynamic_range: float
) -> np.ndarray:
    """Return spectra from bin 1, each divided by the root of its own floor: (n, length) -> complex (n, length // 2).

    `floor` smooths a power spectrum along its last axis. Nothing weaker than `dynamic_range` times the mean power is
    lifted, which keeps rounding errors down.
    """
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    peak = np.maximum(centred.max(axis=-1, keepdims=True), -centred.min(axis=-1, keepdims=True))
    centred /= np.where(peak > 0, peak, 1)
    tapered = np.multiply(centred, taper, dtype=taper.dtype)
    spectrum = fft.rfft(tapered.astype(np.float32, copy=False))[:, 1:]
    spectral_power = power(spectrum)
    least = dynamic_range * spectral_power.mean(axis=-1, keepdims=True)
    return spectrum * (1 / np.sqrt(floor(spectral_power) + least + np.float32(1e-20)))


def running_median(values: np.ndarray) -> np.ndarray:
    """Take the median of each block of the last axis, and join the blocks' centres by straight lines."""
    size = values.shape[-1]
    count = -(-size // BLOCK)
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, count * BLOCK - size)], mode="reflect")
    medians = np.sort(padded.reshape(*values.shape[:-1], count, BLOCK))[..., BLOCK // 2]
    ends = np.concatenate([medians[..., :1], medians, medians[..., -1:]], axis=-1)[..., None]
    lines = ends[..., :-1, :] + np.diff(ends, axis=-2) * (np.arange(BLOCK, dtype=np.float32) / BLOCK)
    return lines.reshape(*values.shape[:-1], -1)[..., BLOCK // 2 + 1 :][..., :size]


def power(values: np.ndarray) -> np.ndarray:
    """Return the squared magnitudes of complex values."""
    return np.square(np.abs(values))
