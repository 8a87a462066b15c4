"""A whole recording's spectrum and envelope spectra against shaft orders, at a steady or a changing speed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from .demodulation import by_angle, envelope_floor, envelope_transforms, whitened
from .rotation import Rotation
from .whitening import BLOCK, power

SEGMENT_TURNS = 128  # in a finer spectrum, slip spreads a line over many bins
FEWEST_TURNS = 15  # in fewer, fault lines merge with the shaft's harmonics
_SEGMENT_SAMPLES = 2**21
_SPLITS = (1, 2, 4, 8, 16)


@dataclass(frozen=True, eq=False)
class OrderSpectra:
    """Means over the segments of a recording. Bin k of each array lies at order k / turns."""

    turns: float  # of the shaft in one segment, at the speed that was given
    segments: int
    bands: list[tuple[float, float]]  # Hz
    rms: np.ndarray  # (channels,): in the signal's unit
    direct: np.ndarray  # (channels, bins): the signal's own power over its running median
    height: np.ndarray  # (channels, bands, bins): the squared envelope's power over its running median
    floor: np.ndarray  # (channels, bands, bins): that median, over the power of the squared envelope's mean


def order_spectra(
    channels: Sequence[np.ndarray], *, rate: float, rpm: float, top: float, narrowest: float, rotation: Rotation | None
) -> OrderSpectra:
    """Demodulate channels of one length in every band of `narrowest` orders or more, up to the order `top`.

    With a `rotation`, whose mean speed is `rpm`, the envelopes are resampled by angle. The bands are cut before that,
    because resonances do not move with the speed. Memory follows the segment, not the recording.
    """
    turn = 60 * rate / rpm  # samples
    samples = len(channels[0]) if rotation is None else round(rotation.turns[-1] * turn)
    longest = max(min(SEGMENT_TURNS * turn, _SEGMENT_SAMPLES), 2 * FEWEST_TURNS * turn)
    segments = math.ceil(samples / longest)
    length = samples / segments if rotation else fft.prev_fast_len(samples // segments, real=True)
    turns = length / turn
    bins = max(math.ceil(top * turns), BLOCK)
    splits = [split for split in _SPLITS if split == 1 or turn / 2 / split > narrowest]
    variance = np.zeros(len(channels))
    direct = np.zeros((len(channels), bins), np.float32)
    height = np.zeros((len(channels), sum(splits), bins), np.float32)
    floor = np.zeros_like(height)
    for part, times in _segments(len(channels[0]), count=segments, rate=rate, rotation=rotation):
        # The fastest moment of a segment carries the top order at a higher frequency than the mean speed does.
        reach = bins if times is None else math.ceil(bins / (np.diff(times).min() * (len(times) - 1)))
        windows = np.stack([channel[part] for channel in channels])
        variance += windows.var(axis=1, dtype=np.float64)
        spectrum = whitened(windows)
        envelopes = envelope_transforms(spectrum, splits=splits, bins=reach)
        spectrum = np.pad(spectrum[:, : reach - 1], [(0, 0), (1, max(reach - 1 - spectrum.shape[1], 0))])
        if times is not None:
            spectrum = by_angle(spectrum, times=times, bins=bins)
            envelopes = by_angle(envelopes, times=times, bins=bins)
        spectra = power(envelopes)
        median = envelope_floor(spectra)
        direct += power(spectrum)
        height += spectra / median
        floor += median / np.maximum(spectra[..., :1], median)
    height[..., :2] = 0  # the envelope's mean
    bands = [(rate / 2 * index / split, rate / 2 * (index + 1) / split) for split in splits for index in range(split)]
    rms = np.sqrt(variance / segments)
    return OrderSpectra(turns, segments, bands, rms, direct / segments, height / segments, floor / segments)


def _segments(
    samples: int, *, count: int, rate: float, rotation: Rotation | None
) -> Iterator[tuple[slice, np.ndarray | None]]:
    """Yield stretches of equally many turns, each with its `times` for `by_angle` where the speed changes."""
    for index in range(count):
        if rotation is None:
            start = index * (samples // count)
            yield slice(start, start + fft.prev_fast_len(samples // count, real=True)), None
            continue
        passes = rate * rotation.time_at(np.linspace(index / count, (index + 1) / count, 8 * SEGMENT_TURNS))
        start = int(passes[0])
        length = fft.prev_fast_len(min(int(passes[-1]), samples) - start, real=True)
        yield slice(start, start + length), (passes - start) / length
