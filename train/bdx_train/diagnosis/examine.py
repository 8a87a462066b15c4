"""One signal through the check, the windows, a network and the envelope, to the decision. It imports no torch."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from bdx_prep.dsp.quality import lost_band
from bdx_prep.evidence import envelope
from bdx_prep.readers import Signal

from ..data.spectra import spectrum_shape
from ..evaluation.familiarity import is_portable, levels
from ..evaluation.passages import uses_images
from .decision import Observation, decide
from .knowledge import Knowledge
from .result import Diagnosis, NetworkOutputs

# Takes windows and their lines. See `Transform.lines`.
Network = Callable[[np.ndarray, np.ndarray], NetworkOutputs]

_BLOCK = 64  # windows whose images are in memory at once
_WAVEFORM = 4000  # points


def examine(known: Knowledge, network: Network, signal: Signal, orders: Mapping[str, float] | None) -> Diagnosis:
    """Diagnose one recording. `orders` are those of its own bearing, where they are known."""
    preprocessor = known.input.preprocessor
    transform = preprocessor.transform
    original_rate = signal.known_rate()
    prepared = preprocessor.prepare(signal.samples, rate=original_rate, rpm=signal.rpm, orders=orders)
    (quality,) = prepared.qualities
    rate = prepared.rate
    windows = prepared.windows

    evidence = None
    if signal.rpm and orders:
        evidence = envelope(signal.samples, rate=original_rate, rpm=signal.rpm, orders=orders)
    blank = Diagnosis(
        signal.file,
        orders=dict(orders) if orders and evidence else None,
        doubts=known.warnings,
        classes=known.classes,
        channel=signal.channel,
        rate=rate,
        seconds=len(signal.samples) / original_rate,
        waveform=_outline(quality.samples),
    )
    if prepared.problem:
        return replace(blank, reason=prepared.problem, evidence=evidence)

    blocks = []
    middle = len(windows) // 2
    for start in range(0, len(windows), _BLOCK):
        block = windows[start : start + _BLOCK]
        outputs = network(block, np.tile(prepared.lines, (len(block), 1)))
        images = outputs.images
        spectra = spectrum_shape(block)
        signatures = images.reshape(len(block), -1) if uses_images(transform) else spectra
        blocks.append((outputs.probabilities, outputs.features, spectra, levels(block), signatures))
        if start <= middle < start + _BLOCK:
            blank = replace(blank, image=images[middle - start].copy(), offsets=prepared.offsets)
    # A run whose own recordings were resampled alike has learnt what is left of them, and may miss only impacts.
    as_in_training = original_rate in known.original_rates and not is_portable(transform)
    unseen = lost_band(quality.samples, rate=original_rate, to=rate, most=np.inf if as_in_training else 0.5)
    probabilities, features, spectra, loudness, marks = map(np.concatenate, zip(*blocks, strict=True))
    seen = Observation(
        prepared.seconds, prepared.usable, probabilities, features, spectra, loudness, marks, quality, unseen, evidence
    )
    return decide(known, seen, blank)


def _outline(samples: np.ndarray) -> np.ndarray:
    """Shorten a signal for drawing to the lowest and highest sample of each stretch, so that no impact is lost."""
    if len(samples) <= _WAVEFORM:
        return samples.astype(np.float32)
    starts = np.linspace(0, len(samples), _WAVEFORM // 2, endpoint=False).astype(np.int64)
    extremes = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    return np.stack(extremes, axis=1, dtype=np.float32).ravel()
