"""Squared envelope spectra of whitened frequency bands, in which repeated impacts show as lines."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

BLOCK = 127  # bins behind each median of a noise floor
TONE_BINS = 9  # bins over which a tone's energy is counted
DYNAMIC_RANGE = 1e-5  # whitening lifts nothing weaker than this share of the mean power, such as rounding errors


def envelope_spectra(windows: np.ndarray, *, splits: Sequence[int], bins: int) -> np.ndarray:
    """Return the first `bins` bins of each band's squared envelope spectrum: (n, length) -> (n, sum(splits), bins).

    Each number in `splits` cuts the range from 0 to Nyquist into that many equal bands, listed from low to high.
    Bin k lies at k / length cycles per sample. Values are powers over their running median, so the level and the
    colour of the windows have no effect.
    """
    spectrum = _whitened(windows)
    spectra = []
    for split in splits:
        width = spectrum.shape[-1] // split
        bands = _limit_tones(spectrum[:, : split * width].reshape(len(windows), split, width))
        # The padding keeps the wanted bins free of aliases.
        analytic = fft.ifft(bands, fft.next_fast_len(max(width, bins) + bins, real=True))
        spectra.append(_power(fft.rfft(_power(analytic))[..., :bins]) * (analytic.shape[-1] ** 2 / width))
    power = np.concatenate(spectra, axis=1)
    # Whitened noise has a median near 2 here. A band far below that holds only silence or rounding errors.
    return power / np.maximum(_running_median(power), 1)


def _whitened(windows: np.ndarray) -> np.ndarray:
    """Return spectra in which noise of any colour has a median power of 1."""
    length = windows.shape[-1]
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float64)
    peak = np.abs(centred).max(axis=-1, keepdims=True)
    scaled = (centred / np.where(peak > 0, peak, 1)).astype(np.float32)
    # Squaring turns a sine taper into a Hann window, which keeps the envelope's mean in bins 0 and 1.
    spectrum = fft.rfft(scaled * np.sin(np.arange(length, dtype=np.float32) * (np.pi / length)))[:, 1:]
    power = _power(spectrum)
    floor = _running_median(power) + DYNAMIC_RANGE * power.mean(axis=-1, keepdims=True)
    return spectrum * (floor + np.float32(1e-20)) ** -0.5


def _limit_tones(bands: np.ndarray) -> np.ndarray:
    """Weaken each tone until its beat with another is no higher than the noise of the envelope spectrum.

    That noise grows as the root of the band's width. Strictly periodic impacts survive: their many tones beat in step.
    """
    width = bands.shape[-1]
    padded = np.pad(_power(bands), [(0, 0), (0, 0), (TONE_BINS // 2,) * 2])
    energy = sum(padded[..., shift : shift + width] for shift in range(TONE_BINS))
    limit = 2 * width**0.5
    return bands * np.sqrt(limit / np.maximum(energy, limit))


def _running_median(power: np.ndarray) -> np.ndarray:
    """Take the median of each block of the last axis, and join the blocks' centres by straight lines."""
    size = power.shape[-1]
    count = -(-size // BLOCK)
    padded = np.pad(power, [(0, 0)] * (power.ndim - 1) + [(0, count * BLOCK - size)], mode="reflect")
    medians = np.sort(padded.reshape(*power.shape[:-1], count, BLOCK))[..., BLOCK // 2]
    ends = np.concatenate([medians[..., :1], medians, medians[..., -1:]], axis=-1)[..., None]
    lines = ends[..., :-1, :] + np.diff(ends, axis=-2) * (np.arange(BLOCK, dtype=np.float32) / BLOCK)
    return lines.reshape(*power.shape[:-1], -1)[..., BLOCK // 2 + 1 :][..., :size]


def _power(values: np.ndarray) -> np.ndarray:
    return np.square(np.abs(values))
