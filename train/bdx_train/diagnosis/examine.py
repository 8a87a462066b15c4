"""One recording through the check, the windows, a network and the envelope, to the decision. It imports no torch."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bdx_prep import BdxError
from bdx_prep.dsp.quality import Quality, lost_band
from bdx_prep.dsp.windows import check_samples
from bdx_prep.readers import Signal, stack_channels
from bdx_prep.transforms import Prepared

from ..data.spectra import spectrum_shape
from ..evaluation.familiarity import is_portable, levels
from ..evaluation.passages import uses_images
from .decision import SURGE, Observation, decide
from .knowledge import Knowledge
from .result import Diagnosis, NetworkOutputs

# Takes windows and their lines. See `Transform.lines`.
Network = Callable[[np.ndarray, np.ndarray], NetworkOutputs]

_BLOCK = 64  # windows whose images are in memory at once
_WAVEFORM = 4000  # points
_FRAME = 512  # samples behind one level
_SURGE_FRAMES = 5  # on end, which is too long for a knock


def examine(
    known: Knowledge,
    network: Network,
    signals: Sequence[Signal],
    *,
    rpm: float | None,
    orders: Mapping[str, float] | None,
) -> Diagnosis:
    """Diagnose the channels of one recording. `orders` are those of its own bearing, where they are known."""
    preprocessor = known.input.preprocessor
    names = tuple(signal.channel for signal in signals)
    samples, original_rate = stack_channels(signals)
    if len(signals) > 1:
        _check_each(signals)
    prepared = preprocessor.prepare(samples, rate=original_rate, rpm=rpm, orders=orders)
    quality = _overall(prepared.qualities, names)

    evidence = None
    if rpm and orders:
        from bdx_prep.evidence import envelope  # slow to import, and often not needed

        evidence = envelope(samples, rate=original_rate, rpm=rpm, orders=orders, names=names if names[1:] else None)
    outlines = [_outline(channel.samples) for channel in prepared.qualities]
    blank = Diagnosis(
        signals[0].name,
        orders=dict(orders) if orders and evidence else None,
        doubts=known.warnings,
        classes=known.classes,
        channels=names,
        rate=prepared.rate,
        seconds=samples.shape[-1] / original_rate,
        waveform=np.stack(outlines) if outlines[1:] else outlines[0],
    )
    if prepared.problem:
        return replace(blank, reason=quality.problem or prepared.problem, evidence=evidence)

    by_image = uses_images(preprocessor.transform)
    middle = len(prepared.windows) // 2
    blocks = []
    for start in range(0, len(prepared.windows), _BLOCK):
        windows = prepared.windows[start : start + _BLOCK]
        outputs = network(windows, np.tile(prepared.lines, (len(windows), 1)))
        spectra = spectrum_shape(windows)
        signatures = outputs.images.reshape(len(windows), -1) if by_image else spectra
        blocks.append((outputs.probabilities, outputs.features, spectra, levels(windows), signatures))
        if start <= middle < start + _BLOCK:
            blank = replace(blank, image=outputs.images[middle - start].copy(), offsets=prepared.offsets)
    probabilities, features, spectra, decibels, signatures = map(np.concatenate, zip(*blocks, strict=True))
    seen = Observation(
        seconds=prepared.seconds,
        usable=prepared.usable,
        probabilities=probabilities,
        features=features,
        spectra=spectra,
        levels=decibels,
        signatures=signatures,
        quality=quality,
        unseen=_unseen(known, prepared, original_rate) or _brief_surge(known, prepared, original_rate),
        evidence=evidence,
    )
    return decide(known, seen, blank)


def _check_each(signals: Sequence[Signal]) -> None:
    """Name a channel that is flat or not finite."""
    for signal in signals:
        try:
            check_samples(signal.samples)
        except BdxError as error:
            raise BdxError(f"Channel {signal.channel}: {error}") from None


def _overall(qualities: Sequence[Quality], names: Sequence[str]) -> Quality:
    """Pool what the signal check found in each channel. One bad sensor puts the whole recording in doubt."""
    if len(qualities) == 1:
        return qualities[0]
    problems = []
    doubts = []
    notes = []
    for name, quality in zip(names, qualities, strict=True):
        doubts += [f"Channel {name}: {doubt}" for doubt in quality.doubts]
        if quality.problem:
            problems.append(f"Channel {name}: {quality.problem}")
        if quality.note:
            notes.append(f"Channel {name}: {quality.note}")
    return Quality(
        qualities[0].samples,
        problem=" ".join(problems) or None,
        doubts=tuple(doubts),
        note=" ".join(notes) or None,
        featureless=any(quality.featureless for quality in qualities),
        toneless=any(quality.toneless for quality in qualities),
    )


def _unseen(known: Knowledge, prepared: Prepared, original_rate: float) -> str | None:
    """Say what resampling hid from the network, in the first channel where it hid much."""
    # A run whose own recordings were resampled alike has learnt what is left of them, and may miss only impacts.
    as_in_training = original_rate in known.original_rates and not is_portable(known.input.preprocessor.transform)
    most = np.inf if as_in_training else 0.5
    losses = (
        lost_band(quality.samples, rate=original_rate, to=prepared.rate, most=most) for quality in prepared.qualities
    )
    return next(filter(None, losses), None)


def _brief_surge(known: Knowledge, prepared: Prepared, original_rate: float) -> str | None:
    """Say where a recording is far louder for a part of a long window, which that window's image averages away."""
    if known.input.window < 2 * _SURGE_FRAMES * _FRAME:
        return None
    length = math.ceil(_FRAME * original_rate / prepared.rate)
    for quality in prepared.qualities:
        frames = quality.samples[: len(quality.samples) // length * length].reshape(-1, length)
        power = frames.var(axis=1)
        loud = power > np.quantile(power, 0.25) * 10 ** (SURGE / 10)
        starts = np.flatnonzero(sliding_window_view(loud, _SURGE_FRAMES).all(axis=1))
        if len(starts):
            start = starts[0] * length / original_rate
            stop = (starts[-1] + _SURGE_FRAMES) * length / original_rate
            return f"It is far louder than the rest from {start:.3g} to {stop:.3g} s."
    return None


def _outline(samples: np.ndarray) -> np.ndarray:
    """Shorten a signal for drawing to the lowest and highest sample of each stretch, so that no impact is lost."""
    if len(samples) <= _WAVEFORM:
        return samples.astype(np.float32)
    starts = np.linspace(0, len(samples), _WAVEFORM // 2, endpoint=False).astype(np.int64)
    extremes = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    return np.stack(extremes, axis=1, dtype=np.float32).ravel()
