"""The spectrum image: one row that holds a window's mean spectrum, and nothing of its course in time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ..dsp.windows import as_windows

FRAME = 256  # samples; frames overlap by half
BANDS = 116  # of the frame's 128; an anti-alias filter empties the rest in any recording that is resampled
STEPS_PER_DECIBEL = 2
DYNAMIC_RANGE = 1e-9  # of a band's power against the mean; below it lie rounding errors
SILENCE = 1e-20  # the power that a flat window is given


def spectrum(windows: np.ndarray) -> np.ndarray:
    """Transform windows: (n, length) -> uint8 (n, 1, 116), in half decibels about their mean, which is 128."""
    windows = as_windows(windows, shortest=FRAME)
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    peak = np.abs(centred).max(axis=-1, keepdims=True)
    scaled = (centred / np.where(peak > 0, peak, 1)).astype(np.float32)
    power = np.square(np.abs(frame_spectra(scaled))).mean(axis=-2, keepdims=True)
    levels = 10 * np.log10(np.maximum(power + DYNAMIC_RANGE * power.mean(axis=-1, keepdims=True), SILENCE))
    levels -= levels.mean(axis=-1, keepdims=True)
    return np.rint(128 + STEPS_PER_DECIBEL * levels).clip(0, 255).astype(np.uint8)


def frame_spectra(windows: np.ndarray) -> np.ndarray:
    """Return the complex spectra of each window's frames, from bin 1: (..., length) -> (..., frames, 116)."""
    frames = sliding_window_view(windows, FRAME, axis=-1)[..., :: FRAME // 2, :]
    centred = frames - frames.mean(axis=-1, keepdims=True)
    return fft.rfft(centred * np.hanning(FRAME).astype(np.float32))[..., 1 : BANDS + 1]
