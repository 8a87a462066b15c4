"""Physical evidence of a bearing fault: lines at its order in the envelope spectrum. See docs/envelope.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..bearings import check_orders, check_rpm
from ..dsp.demodulation import BLOCK, envelope_spectra
from ..dsp.quality import check_signal
from ..support.errors import BdxError

HARMONICS = np.arange(1, 4)
SLIP = 0.015  # how far a line may lie from its computed order
MIN_TURNS = 15  # of the shaft; in fewer, fault lines merge with the shaft's harmonics
FALSE_ALARMS = 1e-3  # chance that noise adds the second line to a fault that has met one stray line
MIN_DEPTH = 0.1  # of a line against the envelope's mean; sound bearings show faint lines too, given time enough

_SEGMENT_TURNS = 128  # in a finer spectrum, slip spreads a line over many bins
_SEGMENT_SAMPLES = 2**21
_SPLITS = (1, 2, 4, 8, 16)
_MASKED = 6.0  # dB; the sidebands of a fault reach other faults' orders this far below it
_FAINT = 6.0  # dB
_NEARBY = 0.3  # orders; less than the cage's, which spaces the closest sidebands
_SPEED_ERROR = 0.03  # how far the shaft's own lines are sought from the stated speed
_DRIFT = 0.002  # of the mains, and of the shaft within a segment
_MAINS = (50.0, 60.0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the envelope spectrum of one recording shows. A recording that cannot be judged has only a `note`."""

    rpm: float
    scores: dict[str, float] = field(default_factory=dict)  # dB above the threshold, by fault
    lines: dict[str, list[float]] = field(default_factory=dict)  # each fault's harmonics, in shaft orders
    order: np.ndarray = field(default_factory=lambda: np.empty(0))  # the axis of `spectrum`, in shaft orders
    spectrum: np.ndarray = field(default_factory=lambda: np.empty(0))  # dB above the running median
    threshold: float | None = None  # the height in `spectrum` that makes a line
    band: tuple[float, float] | None = None  # Hz; `spectrum` is of the band that gave the best score
    note: str | None = None

    @property
    def faults(self) -> list[str]:
        """Every fault whose lines are present, clearest first."""
        least = max(0, max(self.scores.values(), default=0) - _MASKED)
        return sorted((f for f, score in self.scores.items() if score > least), key=lambda f: -self.scores[f])

    @property
    def fault(self) -> str | None:
        """The clearest fault, or None when the spectrum shows nothing."""
        return next(iter(self.faults), None)

    def verdict(self, claimed_fault: str | None) -> str:
        """Say whether the spectrum "supports" a claim, "contradicts" it or "shows nothing".

        Lines contradict "normal", but their absence does not support it: many real faults show none. Cage lines
        do not contradict "ball", because a damaged ball passes through the load once in each turn of the cage.
        """
        if claimed_fault is None or not self.faults or (claimed_fault, self.faults) == ("ball", ["cage"]):
            return "shows nothing"
        return "supports" if claimed_fault in self.faults else "contradicts"

    def summary(self) -> dict[str, Any]:
        """Return everything but the spectrum, ready for JSON."""
        return {
            "fault": self.fault,
            "faults": self.faults,
            "rpm": self.rpm,
            "scores": {fault: round(score, 2) for fault, score in self.scores.items()},
            "lines": {fault: [round(line, 4) for line in lines] for fault, lines in self.lines.items()},
            "band": self.band and [round(edge, 1) for edge in self.band],
            "note": self.note,
        }


def envelope(samples: ArrayLike, *, rate: float, rpm: float, orders: Mapping[str, float]) -> Evidence:
    """Score each fault's lines in the envelope spectrum of one recording, taken at a steady speed.

    `rate` is in Hz, and `orders` holds fault frequencies in shaft orders, as `fault_orders` returns them. A fault is
    present when two of its first three harmonics stand above the threshold in one band.
    """
    samples, rpm, orders = np.asarray(samples), check_rpm(rpm), check_orders(orders)
    if samples.ndim != 1:
        raise BdxError(f"The samples have shape {samples.shape}. Give one channel, as a vector.")
    if not 0 < rate < math.inf:
        raise BdxError(f"The rate must be a positive number of Hz, not {rate:g}.")
    if not np.isfinite([samples.min(initial=0), samples.max(initial=0)]).all():
        raise BdxError("The samples include NaN or infinity. Cut the gaps out, or fill them.")

    turn = 60 * rate / rpm  # samples
    top = HARMONICS[-1] * max(orders.values()) * (1 + SLIP) + 1.5  # the highest order shown
    if len(samples) < MIN_TURNS * turn:
        note = f"Too short to resolve the lines: {len(samples) / rate:.3g} s, where {rpm:g} rpm needs"
        return Evidence(rpm, note=f"{note} {MIN_TURNS * turn / rate:.3g} s.")
    if turn < 2 * top:
        note = f"Sampled too slowly to hold the lines: {rate:g} Hz, where {rpm:g} rpm needs"
        return Evidence(rpm, note=f"{note} {2 * top * rpm / 60:.0f} Hz.")
    quality = check_signal(samples, rate=rate)
    if quality.problem:
        return Evidence(rpm, note=quality.problem)
    samples = quality.samples

    longest = max(min(_SEGMENT_TURNS * turn, _SEGMENT_SAMPLES), 2 * MIN_TURNS * turn)
    segments = np.array_split(samples, math.ceil(len(samples) / longest))
    length = fft.prev_fast_len(len(segments[-1]), real=True)
    turns = length / turn  # also the number of bins in one order
    splits = [split for split in _SPLITS if split == 1 or turn / 2 / split > 2 * top]
    bands = [(rate / 2 * i / split, rate / 2 * (i + 1) / split) for split in splits for i in range(split)]
    bins = max(math.ceil(top * turns), BLOCK)
    spectra = (envelope_spectra(segment[None, :length], splits=splits, bins=bins)[0] for segment in segments)
    ratio = np.asarray(sum(spectra)) / len(segments)
    noise = _noise_threshold(len(bands))
    # A line of depth d stands d squared times the band's number of bins above the floor.
    least = np.maximum(noise, MIN_DEPTH**2 * np.diff(bands)[:, 0] * length / rate)

    peaks = _peaks(ratio)
    stray = _stray_bins(ratio.max(axis=0), shaft=turns, mains=[hz * length / rate for hz in _MAINS], least=noise)
    clean, peaks = _widen(np.where(stray, 0, peaks)), _widen(peaks)
    found = {fault: _search(clean, order, turns=turns, least=least) for fault, order in orders.items()}
    hidden = [f for f in orders if found[f][0] <= 0 < _search(peaks, orders[f], turns=turns, least=least)[0]]
    best, band, _ = max(found.values())
    if quality.doubt and best <= 0:
        return Evidence(rpm, note=quality.doubt)
    notes = [note for note in (quality.doubt, quality.note) if note]
    if hidden:
        notes.append(f"The {' and '.join(hidden)} lines coincide with shaft or mains harmonics.")
    if 0 < best < _FAINT:
        notes.append("Faint lines: an early fault, or a sound race shaken by damage elsewhere.")
    return Evidence(
        rpm,
        scores={fault: score for fault, (score, _, _) in found.items()},
        lines={f: (HARMONICS * (at if score > 0 else orders[f])).tolist() for f, (score, _, at) in found.items()},
        order=np.arange(2, ratio.shape[1]) / turns,
        spectrum=10 * np.log10(np.maximum(ratio[band, 2:], 1e-3)),
        threshold=10 * math.log10(least[band]),
        band=bands[band],
        note=" ".join(notes) or None,
    )


def _noise_threshold(bands: int) -> float:
    """Return the multiple of the running median that noise does not reach.

    A bin of noise is exponential, and a block's median is as steady as the mean of m = BLOCK / 4 bins, so their ratio
    passes t with chance (1 + t ln 2 / m) ** -m; averaging segments only lowers that. A stray line leaves noise two
    other harmonics to fill, in about five bins each, in every band.
    """
    chance, m = FALSE_ALARMS / (2 * 5 * bands), BLOCK / 4
    return m * (chance ** (-1 / m) - 1) / math.log(2)


def _peaks(ratio: np.ndarray) -> np.ndarray:
    """Keep only local maxima, so that the skirt of a line is not taken for another."""
    return np.where(ratio == _widen(ratio), ratio, 0)


def _widen(ratio: np.ndarray) -> np.ndarray:
    """Give each bin the highest of itself and its two neighbours."""
    padded = np.pad(ratio, [(0, 0), (1, 1)])
    return np.maximum(ratio, np.maximum(padded[:, :-2], padded[:, 2:]))


def _stray_bins(ratio: np.ndarray, *, shaft: float, mains: list[float], least: float) -> np.ndarray:
    """Mark the harmonics of the shaft, and of the mains where it shows. Frequencies are in bins."""
    spacings = [_fundamental(ratio, shaft, error=_SPEED_ERROR, least=least) or shaft]
    spacings += [_fundamental(ratio, hum, error=_DRIFT, least=least) or 0 for hum in mains]
    bins, spacing = np.arange(len(ratio)), np.array([s for s in spacings if s])[:, None]
    return (np.abs(bins - np.round(bins / spacing) * spacing) <= 1 + _DRIFT * bins).any(axis=0)


def _fundamental(ratio: np.ndarray, nominal: float, *, error: float, least: float) -> float | None:
    """Measure a frequency, in bins, by the line at its first or else its second harmonic."""
    for harmonic in (1, 2):
        low, high = (round(harmonic * nominal * (1 + sign * error)) for sign in (-1, 1))
        if low > 2 and high < len(ratio) - 1 and ratio[low : high + 1].max() > least:
            around = low + ratio[low : high + 1].argmax() + np.arange(-1, 2)
            return float(np.average(around, weights=ratio[around])) / harmonic
    return None


def _search(peaks: np.ndarray, order: float, *, turns: float, least: np.ndarray) -> tuple[float, int, float]:
    """Find the slip and the band in which a fault's second strongest harmonic is highest: (score, band, order).

    It must also be twice as high as at the orders nearby, short of any sideband: slow knocks and surges of level fill
    all of them alike.
    """
    steps = round(max(min(_NEARBY, 0.6 * order), SLIP * order) * turns * 3)
    offsets = np.arange(-steps, steps + 1) / (3 * turns)
    bins = np.minimum(np.rint(np.outer(order + offsets, HARMONICS) * turns).astype(int), peaks.shape[1] - 1)
    heights = np.sort(peaks[:, bins])[..., -2]
    slips = np.where(np.abs(offsets) <= SLIP * order, heights, -1).argmax(axis=1)
    apart = np.abs(offsets - offsets[slips, None]) > SLIP * order + 3 / turns
    needed = np.maximum(least, 2 * np.where(apart, heights, 0).max(axis=1))
    margins = np.maximum(heights[np.arange(len(peaks)), slips], 1) / needed
    band = int(margins.argmax())
    return 10 * math.log10(margins[band]), band, float(order + offsets[slips[band]])
