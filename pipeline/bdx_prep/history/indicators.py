"""What is kept of one channel of one snapshot: a few hundred bytes, however long the recording."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from scipy import fft

from ..bearings import FAULTS
from ..dsp.demodulation import envelope_spectra
from ..dsp.levels import frame_powers, levels, power_spectrum, velocity_rms
from ..dsp.quality import MOST_DEAD, Quality, check_signal
from ..dsp.whitening import BLOCK, running_median

BANDS = 8  # equal bands from 0 to Nyquist, whose levels are watched
IMPACT_BANDS = 4  # equal bands that are searched for repeated impacts
WATERFALL_BANDS = 64
TONES = 12
PLAIN_COMB = 12.0  # dB; noise gives about 7

# Levels are in dB re one unit of the channel. A value that could not be measured is NaN.
INDICATORS = np.dtype(
    [
        ("rms", "<f4"),
        ("peak", "<f4"),
        ("crest_factor", "<f4"),
        ("kurtosis", "<f4"),
        ("velocity_rms", "<f4"),  # mm/s
        ("offset", "<f4"),  # the mean
        ("level", "<f4"),  # the RMS of the median frame, which a knock does not move
        ("bands", "<f4", BANDS),  # likewise
        ("waterfall", "<f2", WATERFALL_BANDS),
        ("impacts", "<f4", IMPACT_BANDS),  # dB of the strongest comb in the envelope spectrum, over its floor
        ("impact_hz", "<f4", IMPACT_BANDS),  # that comb's spacing
        ("tones", "<f4", TONES),  # Hz; they move with the shaft's speed
        ("rpm", "<f4"),  # as the file states it
        ("scores", "<f4", len(FAULTS)),  # dB of the comb at each fault's rate, above PLAIN_COMB
        ("flaw", "<f4"),  # a Flaw
    ]
)


class Flaw(IntEnum):
    """What the signal check found. Hum and white noise are flaws only in a channel that used to show more."""

    NONE = 0
    HUM = 1
    WHITE = 2
    FLAT = 3
    BAD = 4  # saturated, drifting, or with gaps


_HARMONICS = 3
_FEWEST_IMPACTS = 5  # in a snapshot; fewer may be one knock that bounces
_FASTEST_IMPACTS = 1000.0  # Hz
_TONE_HEIGHT = 40.0  # times the spectrum's running median; noise passes it in one bin of 10**9
_LOWEST_TONE = 3  # bins
_RATE_ERROR = 0.05  # of a fault's rate: a nameplate's error of speed, and slip
_BATCH = 2**18  # samples measured together
_TINY = 1e-37


def unmeasured(shape: int | tuple[int, ...]) -> np.ndarray:
    """Return indicators that are NaN throughout."""
    return np.full(shape, np.nan, INDICATORS)


def measure(
    channels: Sequence[np.ndarray],
    *,
    rate: float,
    units: Sequence[str | None] | None = None,
    fault_hz: Mapping[str, float] | None = None,
) -> np.ndarray:
    """Check the channels of one snapshot, which have one length, and return their `INDICATORS`.

    `fault_hz` holds the rate at which each fault would strike. Without it there are no scores.
    """
    found = unmeasured(len(channels))
    varying = {}
    for at, samples in enumerate(channels):
        quality = check_signal(samples, rate=rate)
        found["flaw"][at] = _flaw(quality)
        samples = samples if quality.problem else quality.samples  # a standstill is flat too, and its level tells
        if not quality.problem or 0 < np.ptp(samples) < np.inf:
            varying[at] = samples
    places = list(varying)
    together = max(_BATCH // len(channels[0]), 1)
    for start in range(0, len(places), together):
        batch = places[start : start + together]
        own_units = [units[at] if units else None for at in batch]
        for name, values in _measure([varying[at] for at in batch], rate, own_units, fault_hz or {}).items():
            found[name][batch] = values
    return found


def _flaw(quality: Quality) -> Flaw:
    is_constant = quality.problem and np.ptp(quality.samples) == 0
    if quality.dead_share > MOST_DEAD or is_constant:
        return Flaw.FLAT
    if quality.problem or quality.drifts:
        return Flaw.BAD
    if quality.hums:
        return Flaw.HUM
    return Flaw.WHITE if quality.featureless else Flaw.NONE


def _measure(
    channels: Sequence[np.ndarray], rate: float, units: Sequence[str | None], fault_hz: Mapping[str, float]
) -> dict[str, Any]:
    offsets = [channel.mean(dtype=np.float64) for channel in channels]
    samples = np.empty((len(channels), len(channels[0])), np.float32)
    for row, channel, offset in zip(samples, channels, offsets, strict=True):
        np.subtract(channel, offset, out=row)
    powers = frame_powers(samples, bands=WATERFALL_BANDS)
    bands = powers.reshape(*powers.shape[:2], BANDS, -1).sum(axis=-1)
    whole = samples[:, : fft.prev_fast_len(samples.shape[1], real=True)]
    resolution = rate / whole.shape[1]
    spectra = power_spectrum(whole)
    spacings, combs = _combs(whole, resolution=resolution)
    velocities = [velocity_rms(one, resolution=resolution, unit=unit) for one, unit in zip(spectra, units, strict=True)]
    return {
        **vars(levels(samples)),
        "offset": offsets,
        "velocity_rms": velocities,
        "level": _decibels(_median_frame(bands.sum(axis=-1))),
        "bands": _decibels(_median_frame(bands)),
        "waterfall": _decibels(powers.mean(axis=1)),
        "tones": _tones(spectra) * resolution,
        "impacts": combs.max(axis=-1),
        "impact_hz": spacings[combs.argmax(axis=-1)],
        "scores": np.stack([_score(spacings, combs, fault_hz.get(fault), resolution) for fault in FAULTS], axis=1),
    }


def _median_frame(powers: np.ndarray) -> np.ndarray:
    return np.sort(powers, axis=1)[:, powers.shape[1] // 2]


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power + _TINY)


def _tones(spectra: np.ndarray) -> np.ndarray:
    """Return the places of each spectrum's lowest tones, which are mostly the shaft's, in fractions of a bin."""
    is_tall = spectra > _TONE_HEIGHT * running_median(spectra)
    is_tall[:, :_LOWEST_TONE] = False
    is_tall[:, -1] = False
    rows, bins = np.divmod(np.flatnonzero(is_tall), spectra.shape[1])
    left, middle, right = _decibels(spectra[rows, bins + np.array([[-1], [0], [1]])])
    is_peak = (middle > left) & (middle >= right)
    places = bins[is_peak] + (right - left)[is_peak] / (2 * ((middle - left) + (middle - right))[is_peak])
    tones = np.full((len(spectra), TONES), np.nan)
    for row in range(len(spectra)):
        own = places[rows[is_peak] == row][:TONES]
        tones[row, : len(own)] = own
    return tones


def _combs(samples: np.ndarray, *, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """Return rates of impact in Hz, and how high their combs stand in each envelope spectrum: (channels, bands, rates).

    A comb's height is the mean of three harmonics in dB, so that one line, as from two tones that beat, counts little.
    """
    band_width = samples.shape[1] // (2 * IMPACT_BANDS)
    bins = max(min(band_width * 3 // 4, round(_HARMONICS * _FASTEST_IMPACTS / resolution)), BLOCK)
    spectra = envelope_spectra(samples, splits=[IMPACT_BANDS], bins=bins)
    heights = np.log10(np.maximum(spectra, 1)) * (10 / _HARMONICS)
    spacings = np.arange(_HARMONICS * _FEWEST_IMPACTS, bins) / _HARMONICS
    harmonics = (heights.take(np.rint(spacings * number).astype(int), -1) for number in range(1, _HARMONICS + 1))
    return spacings * resolution, np.asarray(sum(harmonics))


def _score(spacings: np.ndarray, combs: np.ndarray, hz: float | None, resolution: float) -> np.ndarray:
    """Return each channel's highest comb near `hz`, in dB above a plain one, or NaN where that rate is unresolved."""
    is_resolved = hz is not None and spacings[0] < hz < spacings[-1] and hz * _RATE_ERROR > resolution / 2
    if not hz or not is_resolved:
        return np.full(len(combs), np.nan)
    low, high = spacings.searchsorted([hz * (1 - _RATE_ERROR), hz * (1 + _RATE_ERROR)])
    return combs[..., low:high].max(axis=(1, 2)) - PLAIN_COMB
