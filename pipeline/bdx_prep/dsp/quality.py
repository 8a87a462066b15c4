"""The one check of a signal, for building, `predict` and `envelope`. See docs/diagnosis.md."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy import fft  # scipy's takes longer to import than a diagnosis takes

from ..support.errors import BdxError
from .windows import check_samples

MOST_DEAD = 0.05  # share of a recording that a store accepts as flat or silent

_BLOCK = 2**17  # samples judged at a time, so that memory does not follow the length
_SENTINEL_GAP = 3  # times further from the median than any other sample; real peaks lie close together
_SENTINEL_VALUES = 4  # distinct ones; impacts, which ride on noise, never repeat a value
_GLITCH_GAP = 10  # the same for wild values that differ, which only their distance tells from impacts
_SHORTEST_LOOP = 64  # samples
_FEW = 0.001  # share of sentinels or clipped samples that changes no diagnosis
_SATURATED = 0.25  # share of clipped samples
_FRAME = 256  # samples
_STUCK_STEPS = 3.5  # of the converter, from the lowest sample of a frame to its highest
_SILENT = 0.02  # of the level of the loud frames
_SEGMENT = 4096  # samples behind a spectrum
_SEGMENTS = 16
_MAINS = (50, 60)  # Hz

Stretch = tuple[int, int]  # a start and a stop, in samples


@dataclass(frozen=True, eq=False)
class Quality:
    """What `check_signal` found.

    With a `problem`, nothing can be judged. With a `doubt`, a fault that shows still counts, but its absence does not.
    """

    samples: np.ndarray  # with sentinel values bridged; the caller's own array where there were none
    problem: str | None = None
    doubts: tuple[str, ...] = ()
    note: str | None = None  # what was mended
    dead: tuple[Stretch, ...] = ()  # where the signal is flat, stuck or silent
    drifts: bool = False  # a slow trace, such as a temperature; one of the doubts says so
    hums: bool = False  # little but mains hum or one steady tone; one of the doubts says so
    featureless: bool = False  # white noise without a tone, as an amplifier gives with no sensor
    toneless: bool = False  # noise of any colour, with no tone or impact that shows a turning machine

    @property
    def doubt(self) -> str | None:
        return " ".join(self.doubts) or None

    @property
    def dead_share(self) -> float:
        return _length(self.dead) / max(len(self.samples), 1)

    @property
    def unfit_for_training(self) -> str | None:
        """Why the recording's windows would not show what its label says."""
        return self.problem or (self.doubt if self.drifts or self.dead_share > MOST_DEAD else None)


def check_signal(samples: np.ndarray, *, rate: float) -> Quality:
    """Look for what a sensor, a converter or a logger did to a recording, and mend what can be mended.

    `samples` is one channel, and `rate` is in Hz. Nothing is raised: see `Quality`.
    """
    try:
        check_samples(samples)
    except BdxError as error:
        return Quality(samples, problem=str(error))
    mended = samples
    sentinels: list[float] = []
    dead: list[Stretch] = []
    replaced = clipped = 0
    edges = np.linspace(0, len(samples), math.ceil(len(samples) / _BLOCK) + 1).astype(int).tolist()
    for start, stop in pairwise(edges):
        block = samples[start:stop].astype(np.result_type(samples.dtype, np.float32), copy=False)
        ordered = np.sort(block)
        values = _glitch_values(ordered) or _sentinel_values(ordered)
        if values:
            wild = np.isin(block, values)
            block = _bridge(block, wild)
            ordered = np.sort(block)
            mended = samples.astype(block.dtype) if mended is samples else mended
            mended[start:stop] = block
            replaced += int(wild.sum())
            sentinels += values
        dead += [(start + first, start + last) for first, last in _dead_stretches(block, ordered)]
        clipped += _count_clipped(ordered)

    count = len(samples)
    named = _name_values(list(dict.fromkeys(sentinels)))
    note = f"{replaced} stray samples of {named} were bridged." if replaced else None
    if _length(dead) > 0.95 * count:
        problem = "It is flat or stuck: it hardly leaves a few values. Check the sensor, and that the machine ran."
        return Quality(mended, problem=problem, dead=tuple(dead))
    clipping = f"It is clipped: {clipped / count:.1%} of its samples lie at the converter's limit."
    if clipped > _SATURATED * count:
        return Quality(mended, problem=f"{clipping} Check the sensor and its range.", dead=tuple(dead))

    doubts = []
    if dead:
        doubts.append(_describe_dead(dead, rate))
    if clipped > _FEW * count:
        doubts.append(clipping)
    if note and replaced > max(_FEW * count, 8):
        doubts.append(note)
        note = None
    spectrum = _Spectrum.of(mended, rate)
    drifts = bool(spectrum and not dead and _drifts(mended, rate, white=spectrum.white))
    hums = bool(spectrum and spectrum.hums and not drifts)
    if drifts:
        doubts.append("It drifts slowly, as a temperature does, and is no vibration. Check the channel.")
    if hums:
        doubts.append("It holds little but hum or a steady tone. Check the sensor and its cable.")
    loop = None if doubts else _loop_length(mended)
    if loop:
        doubts.append(f"It ends in the same {loop} samples over and over, as from a frozen buffer. Check the logger.")
    featureless = bool(spectrum and spectrum.featureless)
    toneless = bool(spectrum and spectrum.toneless)
    return Quality(mended, None, tuple(doubts), note, tuple(dead), drifts, hums, featureless, toneless)


def too_few_turns(window: int, *, rate: float, rpm: float, least: float) -> str | None:
    """Say so if a window of that many samples covers under `least` turns of the shaft."""
    turn = 60 * rate / rpm
    if window >= least * turn:
        return None
    return (
        f"A window of {window} samples covers {window / turn:.2g} turns of the shaft at {rpm:g} rpm, and these images "
        f"need {least:g}. Check the rpm, or build the store with --window {math.ceil(1.5 * least * turn)} or more."
    )


def lost_band(samples: np.ndarray, *, rate: float, to: float, most: float = 0.5) -> str | None:
    """Say what resampling from `rate` to `to` Hz hides: over `most` of the energy, impacts, or half of the band."""
    if 2 * rate <= to:
        return f"It is sampled at {rate:g} Hz, too slowly to show what the run knows at {to:g} Hz."
    if rate <= to:
        return None
    segments = _segments(samples)
    spectra = fft.rfft(segments)
    spectra[:, : math.ceil(segments.shape[1] * to / rate / 2)] = 0
    edge = segments.shape[1] // 16  # the cut rings at a segment's ends
    power = np.square(fft.irfft(spectra, segments.shape[1])[:, edge:-edge])
    if not power.any():
        return None
    share = power.mean() / np.square(segments[:, edge:-edge]).mean()
    kurtosis = np.square(power).mean() / power.mean() ** 2
    if share > most:
        return f"{min(share, 1):.0%} of its energy lies above {to / 2:g} Hz, where the run cannot see."
    if share > 0.02 and kurtosis > 6:
        return f"It has impacts above {to / 2:g} Hz, where the run cannot see."
    return None


def _length(stretches: Sequence[Stretch]) -> int:
    return sum(stop - start for start, stop in stretches)


def _sentinel_values(ordered: np.ndarray) -> list[float]:
    """Return the few values that lie far beyond all the others, as a logger's -9999 or a converter's glitch does."""
    if len(ordered) < _FRAME:
        return []
    median = float(ordered[len(ordered) // 2])
    low, high = 0, len(ordered)  # ordered[low:high] is what remains
    peeled: list[float] = []
    found: list[float] = []
    for _ in range(_SENTINEL_VALUES):
        if median - float(ordered[low]) > float(ordered[high - 1]) - median:
            value = ordered[low]
            low = int(ordered.searchsorted(value, side="right"))
        else:
            value = ordered[high - 1]
            high = int(ordered.searchsorted(value))
        if value == median:
            break
        peeled.append(float(value))
        reach = max(median - float(ordered[low]), float(ordered[high - 1]) - median)
        if abs(float(value) - median) > _SENTINEL_GAP * reach:
            found = peeled.copy()
    return found


def _glitch_values(ordered: np.ndarray) -> list[float]:
    """Return the values of a few samples that lie very far beyond all the others, as corrupted bytes give."""
    if len(ordered) < _FRAME:
        return []
    most = max(int(_FEW * len(ordered)), 8)
    extremes = np.concatenate([ordered[: most + 1], ordered[-most - 1 :]], dtype=np.float64)
    distances = np.abs(extremes - float(ordered[len(ordered) // 2]))
    furthest = np.argsort(-distances, kind="stable")[: most + 1]
    distances = distances[furthest]
    gaps = np.flatnonzero((distances[:-1] > _GLITCH_GAP * distances[1:]) & (distances[1:] > 0))
    return list(dict.fromkeys(extremes[furthest[: gaps[-1] + 1]].tolist())) if len(gaps) else []


def _name_values(values: Sequence[float]) -> str:
    if len(values) > _SENTINEL_VALUES:
        return f"up to {max(values, key=abs):g}"
    return " or ".join(f"{value:g}" for value in values)


def _loop_length(samples: np.ndarray) -> int | None:
    """Return the length of a stretch that the recording ends in three times over, sample for sample."""
    backwards = samples[-_BLOCK:][::-1]
    lags = np.flatnonzero(backwards[: len(backwards) // 3 + 1] == backwards[0])
    lags = lags[lags >= _SHORTEST_LOOP]
    for at in range(1, _SHORTEST_LOOP):
        if not len(lags):
            return None
        lags = lags[backwards[lags + at] == backwards[at]]
    for lag in lags[:8].tolist():
        if np.array_equal(backwards[: 2 * lag], backwards[lag : 3 * lag]):
            return lag
    return None


def _bridge(block: np.ndarray, wild: np.ndarray) -> np.ndarray:
    """Join the neighbours of lone wild samples by a line. A longer run becomes flat, so that it counts as dead."""
    bridged = block.copy()
    bridged[wild] = np.interp(np.flatnonzero(wild), np.flatnonzero(~wild), block[~wild])
    middle = np.median(block[~wild])
    for start, stop in _runs(wild, least=4):
        bridged[start:stop] = middle
    return bridged


def _runs(marks: np.ndarray, *, least: int) -> list[Stretch]:
    """Return the runs of at least `least` true values."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges[edges[:, 1] - edges[:, 0] >= least].tolist()]


def _dead_stretches(block: np.ndarray, ordered: np.ndarray) -> list[Stretch]:
    """Find where the signal stays within a few steps of the converter, or for long falls far below its level."""
    if len(block) < _FRAME:
        return []
    changes = np.count_nonzero(ordered[1:] != ordered[:-1])
    if not changes:
        return [(0, len(block))]
    frames = block[: len(block) // _FRAME * _FRAME].reshape(-1, _FRAME)
    spans = np.ptp(frames, axis=1)
    mean_step = (float(ordered[-1]) - float(ordered[0])) / changes
    is_lively = spans.min() > max(_STUCK_STEPS * mean_step, _SILENT * spans.max())
    if is_lively:  # as nearly every recording is, which spares it the rest
        return []
    steps = np.diff(ordered)
    dead = spans <= _STUCK_STEPS * steps.min(where=steps > 0, initial=np.inf)
    # Slow impacts leave short silences between them.
    for start, stop in _runs(spans < _SILENT * np.quantile(spans, 0.9), least=max(len(spans) // 20, 4)):
        dead[start:stop] = True
    return [(start * _FRAME, stop * _FRAME if stop < len(dead) else len(block)) for start, stop in _runs(dead, least=1)]


def _count_clipped(ordered: np.ndarray) -> int:
    """Count the samples at either extreme, where they are more than the next few values have between them."""
    clipped = 0
    for side in (ordered, -ordered[::-1]):
        at_limit = int(side.searchsorted(side[0], side="right"))
        following = len(np.unique(side[at_limit : 2 * at_limit]))
        if at_limit >= 8 and following > 2:
            clipped += at_limit
    return clipped


def _describe_dead(dead: list[Stretch], rate: float) -> str:
    where = f"from {dead[0][0] / rate:.3g} to {dead[-1][1] / rate:.3g} s"
    if _length(dead) < dead[-1][1] - dead[0][0]:
        where = f"for {_length(dead) / rate:.3g} s in all, {where}"
    return f"It is flat or silent {where}. Check the sensor."


def _segments(samples: np.ndarray) -> np.ndarray:
    """Return a few stretches from all over the recording, each without its mean."""
    length = min(_SEGMENT, len(samples))
    starts = np.linspace(0, len(samples) - length, min(_SEGMENTS, len(samples) // length)).astype(int)
    segments = np.stack([samples[start : start + length] for start in starts], dtype=np.float64)
    return segments - segments.mean(axis=1, keepdims=True)


def _drifts(samples: np.ndarray, rate: float, *, white: bool) -> bool:
    """Whether the slow changes hold nearly all the power, or most of it with only a converter's noise on top."""
    samples = samples[:_BLOCK]
    length = min(max(round(rate / 10), 16), len(samples) // 32)
    frames = samples[: len(samples) // length * length].reshape(-1, length)
    means = frames.mean(axis=1, dtype=np.float64)
    slow = means.var()
    if np.diff(means).var() > slow / 2:  # a vibration of a few Hz swings from one frame to the next
        return False
    fast = frames.var(axis=1, dtype=np.float64).mean()
    smooth = np.diff(frames.astype(np.float64)).var() < 0.1 * fast
    return bool(slow > fast and white) or bool(slow > 5 * fast and smooth)


@dataclass(frozen=True)
class _Spectrum:
    white: bool  # the floor under the tones is level
    hums: bool
    featureless: bool
    toneless: bool

    @classmethod
    def of(cls, samples: np.ndarray, rate: float) -> "_Spectrum | None":
        if len(samples) < 4 * _FRAME:
            return None
        segments = _segments(samples)
        count, length = segments.shape
        peak = max(segments.max(), -segments.min())
        if not peak:
            return None
        segments = (segments / peak).astype(np.float32)
        power = np.square(np.abs(fft.rfft(segments * _hann(length)))).mean(axis=0)
        # An anti-alias filter may empty the top fifth.
        bands = np.sort(power[2 : 2 + length // 40 * 16].reshape(16, -1))
        width = bands.shape[1]
        floors = (bands[:, width // 2] + bands[:, (width - 1) // 2]) / 2
        white = floors.max() <= floors.min() * (1.3 + 14 / math.sqrt(count * width))
        tonal = bool(np.sort(power)[-15:].sum() > 0.99 * power.sum())
        chance = 1 + 6 / math.sqrt(count) + 16 / count  # how far noise alone lifts a bin above its floor
        squares = np.square(segments)
        gaussian = bool(np.square(squares).mean() < 3.5 * squares.mean() ** 2)  # impacts can be white too
        if not white:
            smooth = gaussian and count == _SEGMENTS and not _has_tones(power, chance)
            return cls(white=False, hums=tonal, featureless=False, toneless=smooth)
        mains_share = max(power[near].sum() for near in _near_mains(length, rate)) / power.sum()
        featureless = gaussian and bool(bands.max() < floors.mean() * chance)
        return cls(white=True, hums=tonal or bool(mains_share > 0.5), featureless=featureless, toneless=featureless)


def _has_tones(power: np.ndarray, chance: float) -> bool:
    """Whether any bin stands over `chance` times above the bins around it, on both sides."""
    power = power[2 : len(power) * 4 // 5]
    width = 12
    sums = np.convolve(power, np.full(width, 1 / width), "valid")
    below = sums[: -width - 5]  # a tone's own skirt takes two bins on each side
    above = sums[width + 5 :]
    middle = power[width + 2 : -width - 2]
    return bool((middle > chance * np.maximum(below, above)).any())


@lru_cache(maxsize=4)
def _hann(length: int) -> np.ndarray:
    return np.hanning(length).astype(np.float32)


@lru_cache(maxsize=4)
def _near_mains(length: int, rate: float) -> list[np.ndarray]:
    """Mark, for each mains frequency, the bins of a segment's spectrum that its first harmonics reach."""
    hertz = fft.rfftfreq(length, 1 / rate)
    return [np.abs(hertz[:, None] - mains * np.arange(1, 8)).min(axis=1) <= 2 * hertz[1] for mains in _MAINS]
