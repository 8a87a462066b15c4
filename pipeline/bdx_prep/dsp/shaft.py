"""The shaft's speed, from its harmonics in a recording's spectrum and envelope spectra."""

from dataclasses import dataclass

import numpy as np

from .order_spectra import FEWEST_TURNS, OrderSpectra, order_spectra
from .peaks import Peaks, find_peaks

RPM_TOLERANCE = 4.0  # percent: about an induction motor's slip between no load and full load
MAINS = (50.0, 60.0)  # Hz
MAINS_ERROR = 0.001
WANDER = 0.0005  # of a steady shaft's speed
CERTAIN = 5.0  # the certainty from which stray lines are no likely explanation

_HARMONICS = 8
_NARROWEST = 32  # orders in a band
_LINE = 8.0  # times the floor


@dataclass(frozen=True)
class Shaft:
    speed: float  # as a share of the stated speed
    error: float  # how far that share may be off
    certainty: float  # near 0 for a stray line; 10 where the first three harmonics each stand 22 dB high
    sharpness: float  # the same sum of logarithms over eight harmonics, which a changing speed smears


def shaft_rpm(samples: np.ndarray, *, rate: float, rpm: float) -> float:
    """Return the speed that one channel's shaft lines give for certain, or else the stated `rpm`."""
    turn = 60 * rate / rpm  # samples
    if len(samples) < FEWEST_TURNS * turn or turn < 2 * (_HARMONICS + 1):
        return rpm
    spectra = order_spectra([samples], rate=rate, rpm=rpm, top=_HARMONICS + 1, narrowest=_NARROWEST, rotation=None)
    shaft = find_shaft(spectra, rpm=rpm, tolerance=RPM_TOLERANCE / 100)
    if shaft is None or shaft.certainty < CERTAIN or abs(shaft.speed - 1) < WANDER:
        return rpm
    return rpm * shaft.speed


def find_shaft(spectra: OrderSpectra, *, rpm: float, tolerance: float) -> Shaft | None:
    """Return the speed on which most lines agree, within `tolerance` (a share) of `rpm`, or None if there is no line.

    The first two harmonics count most. From the third on, a bearing's lines lie among the shaft's and would pull it.
    """
    peaks = _lines(spectra)
    found = _agreed(peaks, turns=spectra.turns, tolerance=tolerance)
    # Slip puts an induction motor's shaft just below the mains or a simple share of it, well within the tolerance.
    hz = peaks.position / spectra.turns * rpm / 60
    distance = np.abs(hz[:, None] / np.outer(MAINS, [1, 2]).ravel() - 1).min(axis=1)
    hums = distance < MAINS_ERROR + peaks.error / peaks.position
    # The mains modulates a machine at twice its frequency, so the first harmonic in an envelope is a shaft's.
    is_first = np.rint(peaks.position / spectra.turns) == 1
    if found is None or not hums.any() or (hums & is_first & (peaks.row == 1)).any():
        return found
    slipping = _agreed(Peaks(*(values[~hums] for values in peaks)), turns=spectra.turns, tolerance=tolerance)
    is_better = slipping is not None and slipping.speed < found.speed - found.error and slipping.certainty > CERTAIN / 2
    return slipping if is_better else found


def _agreed(peaks: Peaks, *, turns: float, tolerance: float) -> Shaft | None:
    # With a wide tolerance, one line can be either of two harmonics.
    shares = peaks.position[:, None] / (np.arange(1, _HARMONICS + 1) * turns)
    line, harmonics = np.nonzero(np.abs(shares - 1) <= tolerance + 0.03)
    peaks = Peaks(*(values[line] for values in peaks))
    harmonics += 1
    speeds = peaks.position / (harmonics * turns)
    errors = WANDER + speeds * peaks.error / peaks.position
    possible = np.abs(speeds - 1) <= tolerance + errors
    if not possible.any():
        return None
    strengths = np.log(2 * peaks.height / _LINE) * possible
    weights = strengths / harmonics**2 * np.where(peaks.row == 0, 2, 1)
    agreement = np.exp(-0.5 * np.subtract.outer(speeds, speeds) ** 2 / np.add.outer(errors**2, errors**2))
    agrees = agreement[np.where(possible, agreement @ weights, 0).argmax()]
    precision = agrees * weights / errors**2
    speed = np.average(speeds, weights=precision)
    error = np.sqrt(np.average(errors**2 + (speeds - speed) ** 2, weights=precision))
    low = [np.sum(agrees * strengths, where=harmonics == harmonic) for harmonic in (1, 2, 3)]
    return Shaft(float(speed), float(error), float(sum(low) - max(low) / 2), float(agrees @ strengths))


def _lines(spectra: OrderSpectra) -> Peaks:
    """Return the lines at the lowest orders: in row 0 those of the signal, and in row 1 those of its envelopes."""
    turns = spectra.turns
    reach = round((_HARMONICS + 0.5) * turns)
    direct = spectra.direct[:, :reach].mean(axis=0)
    # A floor for each order, because the running median is too wide for the steep low end of a spectrum.
    starts = np.rint((np.arange(_HARMONICS) + 0.5) * turns).astype(int)
    blocks = np.take(direct, starts[:, None] + np.arange(round(turns)), mode="clip")
    floor = np.interp(np.arange(len(direct)), starts + turns / 2, np.median(blocks, axis=1))
    envelope = spectra.height[..., :reach].mean(axis=0).max(axis=0)
    envelope = envelope / max(np.median(envelope) / 1.5, 1)  # the highest of many bands lies above the floor
    return find_peaks(np.stack([direct / np.maximum(floor, 0.01), envelope]), least=_LINE)
