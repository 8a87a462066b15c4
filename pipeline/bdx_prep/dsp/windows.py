"""Resampling and slicing."""

import numpy as np
from numpy.typing import ArrayLike

from ..support.errors import BdxError
from ..support.limits import LONGEST, SHORTEST

MOST_UPSAMPLING = 64


def resample(samples: np.ndarray, *, rate: float, to: float) -> np.ndarray:
    """Return float32 samples, (length,) or (channels, length), at the rate `to`, through an anti-alias filter."""
    samples = np.asarray(samples, np.float32)
    if rate == to:
        return samples
    if to > MOST_UPSAMPLING * rate:
        raise BdxError(f"A rate of {rate:g} Hz is too far below {to:g} Hz to resample. Check that it is in Hz.")
    if samples.ndim == 2:
        return np.stack([resample(channel, rate=rate, to=to) for channel in samples])
    import soxr

    offset = np.float32(samples.mean(dtype=np.float64))  # a sensor's offset would ring at both ends
    return soxr.resample(samples - offset, rate, to) + offset


def count_windows(length: int, *, window: int, hop: int) -> int:
    return max((length - window) // hop + 1, 0)


def slice_windows(samples: np.ndarray, *, window: int, hop: int) -> np.ndarray:
    """Return a view of every whole window: (length,) -> (n, window), or (channels, length) -> (n, channels, window).

    Window i starts at sample `i * hop`.
    """
    length = samples.shape[-1]
    if length < window:
        raise BdxError(f"It is too short: {length} samples, and one window takes {window}.")
    windows = np.lib.stride_tricks.sliding_window_view(samples, window, axis=-1)[..., ::hop, :]
    return windows.swapaxes(0, -2)


def check_samples(samples: np.ndarray) -> None:
    """Refuse a recording that cannot be vibration: empty, non-finite or flat."""
    if not len(samples):
        raise BdxError("It holds no samples.")
    low = samples.min()
    high = samples.max()
    if not max(-low, high) < np.finfo(np.float32).max:
        bad = np.flatnonzero(~(np.abs(samples) < np.finfo(np.float32).max))
        raise BdxError(f"It has {len(bad)} missing or non-finite values, the first at sample {bad[0]}.")
    if low == high:
        raise BdxError(f"It is flat: every sample is {low:g}. Check the channel and the sensor.")


def as_windows(windows: ArrayLike, *, shortest: int = SHORTEST) -> np.ndarray:
    """Check the input of a transform, and return it as a float32 or float64 array (n, length)."""
    array = np.asarray(windows)
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise BdxError(f"Windows must be real numbers of shape (n, length), not {array.dtype} of shape {array.shape}.")
    if not shortest <= array.shape[1] <= LONGEST:
        raise BdxError(f"A window must have {shortest} to {LONGEST} samples, not {array.shape[1]}.")
    if array.size and not np.isfinite([array.min(), array.max()]).all():
        raise BdxError(f"Window {np.argmin(np.isfinite(array).all(axis=1))} has non-finite values.")
    return array if array.dtype == np.float32 else np.asarray(array, np.float64)


def add_noise(windows: np.ndarray, *, snr: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add white Gaussian noise `snr` dB (one value, or one per window) below each window's power about its mean."""
    share = 10 ** (-np.asarray(snr, np.float32) / 20)
    level = windows.std(axis=-1, keepdims=True) * share.reshape(-1, *[1] * (windows.ndim - 1))
    return windows + level * rng.standard_normal(windows.shape, np.float32)
