"""Squared envelope spectra of whitened frequency bands, in which repeated impacts show as lines."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import fft

from .whitening import power, running_median, whiten

TONE_BINS = 9  # bins over which a tone's energy is counted
DYNAMIC_RANGE = 1e-5  # of the whitening

_OVERSAMPLING = 8  # samples in the shortest period, so that straight lines between them lose under half a decibel


def envelope_spectra(windows: np.ndarray, *, splits: Sequence[int], bins: int) -> np.ndarray:
    """Return the first `bins` bins of each band's squared envelope spectrum: (n, length) -> (n, sum(splits), bins).

    Each number in `splits` cuts the range from 0 to Nyquist into that many equal bands, listed from low to high.
    Bin k lies at k / length cycles per sample. Values are powers over their running median, so the level and the
    colour of the windows have no effect.
    """
    spectra = power(envelope_transforms(whitened(windows), splits=splits, bins=bins))
    return spectra / envelope_floor(spectra)


def whitened(windows: np.ndarray) -> np.ndarray:
    """Return spectra, from bin 1, in which noise of any colour has a median power of 1."""
    return whiten(windows, taper=_taper(windows.shape[-1]), floor=running_median, dynamic_range=DYNAMIC_RANGE)


@lru_cache(maxsize=2)
def _taper(length: int) -> np.ndarray:
    """Squaring turns a sine taper into a Hann window, which keeps the envelope's mean in bins 0 and 1."""
    return np.sin(np.arange(length, dtype=np.float32) * (np.pi / length))


def envelope_transforms(spectrum: np.ndarray, *, splits: Sequence[int], bins: int) -> np.ndarray:
    """Return the Fourier transform of each band's squared envelope: `whitened` spectra -> (n, sum(splits), bins)."""
    transforms = []
    for split in splits:
        width = spectrum.shape[-1] // split
        bands = _limit_tones(spectrum[:, : split * width].reshape(len(spectrum), split, width))
        # The padding keeps the wanted bins free of aliases.
        size = fft.next_fast_len(max(width, bins) + bins, real=True)
        envelopes = power(fft.ifft(bands, size))
        transforms.append(fft.rfft(envelopes)[..., :bins] * np.float32(size / width**0.5))
    return np.concatenate(transforms, axis=1)


def envelope_floor(spectra: np.ndarray) -> np.ndarray:
    """Return the noise floor under the power of `envelope_transforms`."""
    # Whitened noise has a median near 2 here. A band far below that holds only silence or rounding errors.
    return np.maximum(running_median(spectra), 1)


def by_angle(transforms: np.ndarray, *, times: np.ndarray, bins: int) -> np.ndarray:
    """Turn transforms of real signals over time into the first `bins` bins of their transforms over the shaft's angle.

    `times` are the moments, as shares of the window, at which the shaft passes evenly spaced angles from first to last.
    """
    size = fft.next_fast_len(_OVERSAMPLING * transforms.shape[-1], real=True)
    signals = fft.irfft(transforms, size)
    wanted = size * np.interp(np.arange(size) / size, np.linspace(0, 1, len(times)), times)
    before, share = np.divmod(np.clip(wanted, 0, size - 1.001), 1)
    left = np.take(signals, before.astype(int), axis=-1)
    right = np.take(signals, before.astype(int) + 1, axis=-1)
    return fft.rfft(left + share.astype(np.float32) * (right - left))[..., :bins]


def _limit_tones(bands: np.ndarray) -> np.ndarray:
    """Weaken each tone until its beat with another is no higher than the noise of the envelope spectrum.

    That noise grows as the root of the band's width. Strictly periodic impacts survive: their many tones beat in step.
    """
    width = bands.shape[-1]
    padded = np.pad(power(bands), [(0, 0), (0, 0), (TONE_BINS // 2,) * 2])
    energy = padded[..., :width].copy()
    for shift in range(1, TONE_BINS):
        energy += padded[..., shift : shift + width]
    limit = 2 * width**0.5
    return bands * np.sqrt(limit / np.maximum(energy, limit))
