"""The shape of a window's spectrum, by which windows are compared without a network."""

import numpy as np

BANDS = 64  # from 0 to Nyquist

_PASSED = 58  # of the bands; an anti-alias filter empties the rest in any recording that is resampled
_RANGE = 1e-6  # of a band's power against the strongest; below it lie rounding errors


def spectrum_shape(windows: np.ndarray) -> np.ndarray:
    """Return (n, 58): the power in equal bands, in decibels about their mean, so that the unit has no effect.

    Windows (n, channels, length) give each channel's 58 in turn.
    """
    if windows.ndim == 3:
        return np.concatenate([spectrum_shape(channel) for channel in windows.swapaxes(0, 1)], axis=1)
    centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    power = np.abs(np.fft.rfft(centred * np.hanning(windows.shape[1]))[:, 1:]) ** 2
    width = power.shape[1] // BANDS
    bands = power[:, : _PASSED * width].reshape(len(power), _PASSED, width).sum(axis=2)
    decibels = 10 * np.log10(bands + _RANGE * bands.max(axis=1, keepdims=True) + 1e-300)
    return (decibels - decibels.mean(axis=1, keepdims=True)).astype(np.float32)
