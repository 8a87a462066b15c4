"""Level indicators of a recording: how strong it is, how spiky, and in which bands."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

FRAMES = 8  # that a recording is cut into; a knock spoils one or two, and their median ignores it
SHORTEST = 512  # samples
VELOCITY_BAND = (10.0, 1000.0)  # Hz, as in ISO 20816

# One of each unit in mm/s² or mm/s, and how often it must be integrated to give a velocity.
UNITS = {
    "g": (9806.65, 1),
    "mg": (9.80665, 1),
    "m/s2": (1000.0, 1),
    "mm/s2": (1.0, 1),
    "in/s2": (25.4, 1),
    "m/s": (1000.0, 0),
    "mm/s": (1.0, 0),
    "in/s": (25.4, 0),
}


@dataclass(frozen=True, eq=False)
class Levels:
    """Levels about the mean, one for each channel. Amplitudes are in the channel's own unit."""

    rms: np.ndarray
    peak: np.ndarray
    crest_factor: np.ndarray
    kurtosis: np.ndarray  # 3 for Gaussian noise


def levels(samples: np.ndarray) -> Levels:
    """Return the RMS, peak, crest factor and kurtosis along the last axis, which must not be constant."""
    squares = np.square(samples - samples.mean(axis=-1, keepdims=True))
    power = squares.mean(axis=-1)
    rms = np.sqrt(power)
    peak = np.sqrt(squares.max(axis=-1))
    squares /= power[..., None]
    return Levels(rms=rms, peak=peak, crest_factor=peak / rms, kurtosis=np.square(squares).mean(axis=-1))


def frame_powers(samples: np.ndarray, *, bands: int) -> np.ndarray:
    """Return the mean square in equal bands from 0 to Nyquist, frame by frame: (..., n) -> (..., frames, bands).

    A frame's bands add up to its variance. Frames overlap by half, so that the window loses no impact.
    """
    length = 2 * bands * max(samples.shape[-1] // (FRAMES * 2 * bands), 1)
    frames = np.lib.stride_tricks.sliding_window_view(samples, length, axis=-1)[..., :: length // 2, :]
    power = power_spectrum(frames)[..., 1:]
    return np.einsum("...k->...", power.reshape(*power.shape[:-1], bands, -1))


def power_spectrum(samples: np.ndarray) -> np.ndarray:
    """Return the mean square in each bin of the last axis, under a Hann window and without the mean."""
    centred = (samples - samples.mean(axis=-1, keepdims=True)).astype(np.float32, copy=False)
    centred *= _window(samples.shape[-1])
    return np.square(np.abs(fft.rfft(centred)))


@lru_cache(maxsize=2)
def _window(length: int) -> np.ndarray:
    """Return a Hann window, scaled so that a one-sided spectrum adds up to the mean square."""
    hann = np.square(np.sin(np.arange(length) * (np.pi / length)))
    return (hann * math.sqrt(2 / 0.375) / length).astype(np.float32)


def known_unit(unit: str | None) -> str | None:
    """Return a unit of acceleration or velocity as `UNITS` spells it, or None for any other."""
    spelling = re.sub(r"[\s^*()\[\]]", "", (unit or "").casefold()).replace("²", "2").replace("sec", "s")
    spelling = {"ips": "in/s", "gs": "g", "g's": "g", "m/s/s": "m/s2", "ms-2": "m/s2"}.get(spelling, spelling)
    return spelling if spelling in UNITS else None


def velocity_rms(power: np.ndarray, *, resolution: float, unit: str | None) -> float:
    """Return the RMS velocity from 10 to 1000 Hz in mm/s, from a `power_spectrum` with bins `resolution` Hz apart.

    It is NaN where the unit is unknown, or the spectrum does not cover the band.
    """
    unit = known_unit(unit)
    low, high = VELOCITY_BAND
    if unit is None or (len(power) - 1) * resolution < high or resolution > low * 1.001:
        return math.nan
    hz = np.arange(len(power)) * resolution
    scale, integrations = UNITS[unit]
    inside = (hz >= low * 0.999) & (hz <= high)
    return scale * math.sqrt(np.sum(power[inside] / (2 * np.pi * hz[inside]) ** (2 * integrations)))
