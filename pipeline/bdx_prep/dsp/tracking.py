"""A changing speed, found in the vibration alone: by the shaft's lines, or as the ramp that sharpens the envelope's."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .demodulation import envelope_floor, envelope_transforms, whitened
from .order_spectra import OrderSpectra
from .rotation import Rotation
from .whitening import BLOCK, power

_SAMPLES_PER_TURN = 20  # of the copy in which the shaft is followed
_FRAME_TURNS = 10
_HOP_TURNS = 2
_HARMONICS = np.arange(1, 7)
_SPEEDS = np.exp(0.002 * np.arange(-130, 131))  # the shares of the stated speed that a path may take
_LONGEST_STEP = 8  # between frames, in entries of _SPEEDS
_STEP_COST = 0.02
_CLEAR_PATH = 2.5  # the mean gain of a frame; the best path through noise has 1.5
_STEADY = 0.002  # a spread of the speed that smears no line

_STEEPEST_RAMP = 0.3  # the change of speed over a segment
_RAMP_CHANNELS = 3
_RAMP_ORDERS = 16  # of the envelope spectrum, in which a ramp is judged
_RAMP_LINE = 50.0  # times the floor; noise reaches 20 in all the ramps tried
_RAMP_GAIN = 1.6  # of the highest line, over its height at a steady speed


def follow_shaft(channels: Sequence[np.ndarray], *, rate: float, rpm: float) -> Rotation | None:
    """Follow the shaft's harmonics within a quarter of `rpm`. Return None where they are faint or do not move.

    The result is a proposal: the caller checks that it sharpens the lines.
    """
    slow_rate = _SAMPLES_PER_TURN * rpm / 60
    if slow_rate > rate or len(channels[0]) / rate * rpm / 60 < 3 * _FRAME_TURNS:
        return None
    slow = np.stack([_decimated(channel, rate=rate, to=slow_rate) for channel in channels])
    path = _best_path(slow)
    if path is None or np.ptp(path) < _STEADY:
        return None
    centres = (_FRAME_TURNS / 2 + _HOP_TURNS * np.arange(len(path))) * _SAMPLES_PER_TURN
    speeds = _extended(np.arange(slow.shape[1]), centres, path)
    turns = np.cumulative_sum(speeds / _SAMPLES_PER_TURN, include_initial=True)
    for harmonics in (_HARMONICS[:2], _HARMONICS):
        turns = _lock_phase(slow, turns, harmonics=harmonics)
    if (np.diff(turns) <= 0).any():
        return None
    rotation = Rotation(np.arange(len(turns)) / slow_rate, turns - turns[0])
    low, high = rotation.rpm_range
    return rotation if high / low - 1 > _STEADY else None


def _decimated(channel: np.ndarray, *, rate: float, to: float) -> np.ndarray:
    """Resample a block at a time, to a zero mean and a peak near 1."""
    mean = channel.mean(dtype=np.float64)
    span = float(channel.max()) - float(channel.min()) or 1.0
    stream = soxr.ResampleStream(rate, to, 1, quality="MQ")
    blocks = np.array_split(channel, len(channel) // 2**16 + 1)
    scaled = (((block - mean) / span).astype(np.float32) for block in blocks)
    return np.concatenate([stream.resample_chunk(b, last=i == len(blocks) - 1) for i, b in enumerate(scaled)])


def _best_path(slow: np.ndarray) -> np.ndarray | None:
    """Return the speed in each frame along which the harmonics are highest, by Viterbi's algorithm."""
    length = _FRAME_TURNS * _SAMPLES_PER_TURN
    frames = sliding_window_view(slow, length, axis=1)[:, :: _HOP_TURNS * _SAMPLES_PER_TURN]
    moves = np.arange(-_LONGEST_STEP, _LONGEST_STEP + 1)
    origins = np.clip(np.arange(len(_SPEEDS))[:, None] + moves, 0, len(_SPEEDS) - 1)
    costs = _STEP_COST * moves**2
    totals = np.zeros(len(_SPEEDS))
    choices = np.empty((frames.shape[1], len(_SPEEDS)), np.int8)
    for start in range(0, frames.shape[1], 16):
        for index, gains in enumerate(_comb_gains(frames[:, start : start + 16]), start):
            arriving = totals[origins] - costs
            choices[index] = arriving.argmax(axis=1)
            totals = arriving.max(axis=1) + gains
    if totals.max() < _CLEAR_PATH * len(choices):
        return None
    states = [int(totals.argmax())]
    for choice in choices[:0:-1]:
        states.append(origins[states[-1], choice[states[-1]]])
    return _SPEEDS[states[::-1]]


def _comb_gains(frames: np.ndarray) -> np.ndarray:
    """Score the harmonics of every speed: (channels, frames, length) -> (frames, speeds)."""
    per_order = 16 * _FRAME_TURNS  # bins, with the padding
    spectra = power(fft.rfft(frames * np.hanning(frames.shape[-1]).astype(np.float32), 16 * frames.shape[-1]))
    # The floor is the lower part of the two orders around each harmonic.
    around = (_HARMONICS[:, None] - 0.75) * per_order + np.arange(0, 2 * per_order, 16)
    floors = np.quantile(spectra[..., around.astype(int)], 0.35, axis=-1) + 1e-20
    lines = spectra[..., np.rint(np.outer(_SPEEDS, _HARMONICS) * per_order).astype(int)]
    return np.log1p(lines / (8 * floors[..., None, :])).mean(axis=0) @ (1 / _HARMONICS)


def _extended(wanted: np.ndarray, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate, and go on straight past both ends with the slope of the five values there."""
    before = (values[4] - values[0]) / (places[4] - places[0]) * np.minimum(wanted - places[0], 0)
    after = (values[-1] - values[-5]) / (places[-1] - places[-5]) * np.maximum(wanted - places[-1], 0)
    return np.interp(wanted, places, values) + before + after


def _lock_phase(slow: np.ndarray, turns: np.ndarray, *, harmonics: np.ndarray) -> np.ndarray:
    """Correct the angles by the phase of the harmonic, in any channel, that gives them most exactly."""
    length = _FRAME_TURNS * _SAMPLES_PER_TURN
    taper = np.hanning(length)
    least_error = np.inf
    correction = np.zeros(0)
    for harmonic in harmonics:
        mixed = slow * np.exp(-2j * np.pi * harmonic * turns[:-1])
        phasors = np.einsum("cfs,s->cf", sliding_window_view(mixed, length, axis=1)[:, ::_SAMPLES_PER_TURN], taper)
        # Noise shakes a phasor's length as much as its phase, and only the length is known to be steady.
        lengths = np.abs(phasors)
        errors = (lengths.std(axis=1) / (lengths.mean(axis=1) + 1e-20) + 0.01) / harmonic
        errors[errors * harmonic > 0.3] += 1  # no line: the phase would slip
        if errors.min() < least_error:
            least_error = errors.min()
            correction = np.unwrap(np.angle(phasors[errors.argmin()])) / (2 * np.pi * harmonic)
    if least_error > 1:
        return turns
    centres = length / 2 + _SAMPLES_PER_TURN * np.arange(len(correction))
    return turns + _extended(np.arange(len(turns)), centres, correction)


def fit_ramp(channels: Sequence[np.ndarray], spectra: OrderSpectra, *, rate: float, rpm: float) -> Rotation | None:
    """Find an even change of speed, about `rpm`, that makes a high line out of a smeared one. It needs no shaft line.

    Only the middle segment is tried, in the few channels whose envelope varies most, and in that band.
    """
    turns = spectra.turns
    bins = max(round(_RAMP_ORDERS * turns), BLOCK)
    widths = np.diff(spectra.bands)[:, 0]
    variance = (spectra.height * spectra.floor)[..., round(2 * turns) : bins].mean(axis=-1) * widths
    unevenness = (variance - 2) / np.sqrt(widths)
    length = round(turns * 60 * rate / rpm)
    start = (len(channels[0]) - length) // 2
    fits = []
    for channel in np.argsort(-unevenness.max(axis=1))[:_RAMP_CHANNELS]:
        spectrum = whitened(channels[channel][None, start : start + length])
        band = unevenness[channel].argmax()
        width = spectrum.shape[1] // round(rate / 2 / widths[band])
        first = round(spectra.bands[band][0] / widths[band]) * width
        transform = envelope_transforms(spectrum[:, first : first + width], splits=(1,), bins=bins)[0, 0]
        fits.append(_sharpest_ramp(transform, turns=turns))
    _, ramp = max(fits)
    if not ramp:
        return None
    shares = np.linspace(0, 1, round(8 * turns))
    return Rotation((start + length * _ramp_times(shares, np.array(ramp))) / rate, shares * turns)


def _sharpest_ramp(transform: np.ndarray, *, turns: float) -> tuple[float, float]:
    """Return the highest line of an envelope's transform under any ramp, and that ramp: 0 unless it gains clearly."""
    bins = len(transform)
    envelope = fft.irfft(transform, 8 * bins)
    floor = envelope_floor(power(transform))
    angles = np.linspace(0, 1, fft.next_fast_len(5 * bins // 2, real=True), endpoint=False, dtype=np.float32)

    def highest_lines(ramps: np.ndarray) -> np.ndarray:
        times = _ramp_times(angles, ramps[:, None].astype(np.float32))
        by_angle = np.take(envelope, (times * len(envelope) + 0.5).astype(int), mode="clip")
        heights = power(fft.rfft(by_angle)[:, :bins]) / floor * (len(envelope) / len(angles)) ** 2
        return heights[:, round(1.5 * turns) :].max(axis=1)

    # In these steps, a line half-way up is smeared over two bins at most.
    step = 8 / bins
    coarse = step * np.arange(-round(_STEEPEST_RAMP / step), round(_STEEPEST_RAMP / step) + 1)
    heights = np.concatenate([highest_lines(part) for part in np.array_split(coarse, len(coarse) // 16 + 1)])
    fine = coarse[heights.argmax()] + step * np.linspace(-0.5, 0.5, 9)
    sharpest = highest_lines(fine)
    gains = sharpest.max() > max(_RAMP_LINE, _RAMP_GAIN * heights[len(coarse) // 2])
    return float(sharpest.max()), float(fine[sharpest.argmax()]) if gains else 0.0


def _ramp_times(angles: np.ndarray, ramp: np.ndarray) -> np.ndarray:
    """Invert angle = time + ramp * time * (time - 1) / 2, where both run from 0 to 1."""
    first = 1 - ramp / 2
    return 2 * angles / (first + np.sqrt(first**2 + 2 * ramp * angles))
