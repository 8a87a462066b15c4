"""A recording's waveform and spectrum, cut down to what a chart can show."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

_COLUMNS = 600
_FRAME = 2048  # samples
_FRAMES = 200


@dataclass(frozen=True, eq=False)
class Trace:
    channel: str
    unit: str | None
    rate: float  # Hz
    seconds: float
    lows: np.ndarray  # the extremes of each stretch of the waveform
    highs: np.ndarray
    spectrum: np.ndarray  # dB below its peak, from 0 Hz to half the rate

    @classmethod
    def of(cls, samples: np.ndarray, *, rate: float, channel: str, unit: str | None) -> "Trace":
        starts = np.linspace(0, len(samples), min(_COLUMNS, len(samples)), endpoint=False).astype(int)
        length = min(_FRAME, len(samples))
        firsts = np.linspace(0, len(samples) - length, min(_FRAMES, 2 * len(samples) // length)).astype(int)
        frames = np.stack([samples[first : first + length] for first in firsts], dtype=np.float64)
        frames -= frames.mean(axis=1, keepdims=True)
        power = np.square(np.abs(fft.rfft(frames * np.hanning(length)))).mean(axis=0)
        spectrum = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-12))
        lows = np.minimum.reduceat(samples, starts)
        highs = np.maximum.reduceat(samples, starts)
        return cls(channel, unit, rate, len(samples) / rate, lows, highs, spectrum)
