"""From samples to order spectra and a speed: all that comes before any fault is looked for."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..dsp.order_spectra import FEWEST_TURNS, OrderSpectra, order_spectra
from ..dsp.rotation import Rotation
from ..dsp.shaft import CERTAIN, Shaft, find_shaft
from ..dsp.tracking import fit_ramp, follow_shaft

HARMONICS = np.arange(1, 6)
SLIP = 0.015  # how far a line may lie from its computed order
MOST_TOLERANCE = 20.0  # percent; beyond it, a bearing's fault orders can be taken for each other

_USUAL_ORDER = 5.5  # stands for the highest fault order of a bearing that is not known
_LEAST_TOP = 45.0  # orders; room for three lines of a comb that nobody stated
_TOP_WITHOUT_ORDERS = 75.0
_PLAIN_DRIFT = 1.05  # the top speed over the lowest
_SHARP = 35.0  # of the shaft at a steady speed; from here on, following a drift changed no finding
_AXIS = re.compile(
    r"(?<![a-z])(?:[xyz]|horizontal|vertical|axial|radial|tangential)(?![a-z])"  # a word of its own: "acc_x", "X (g)"
    r"|(?:(?<=acc)|(?<=accel)|(?<=vib)|(?<=\ba))[xyz](?![a-z])"  # or run together: "AccX", "ax"
)


@dataclass(frozen=True, eq=False)
class Survey:
    spectra: OrderSpectra
    rpm: float  # the speed that the spectra's orders refer to
    tolerance: float  # how far the true speed may be from it, as a share
    shaft: Shaft | None
    rotation: Rotation | None


def survey(
    channels: Sequence[np.ndarray],
    *,
    rate: float,
    rpm: float,
    orders: Mapping[str, float],
    tolerance: float,
    rotation: Rotation | None = None,
) -> Survey:
    """Take the spectra of channels recorded together, and find the shaft in them. A `rotation` overrides `rpm`."""
    rpm = rotation.rpm if rotation else rpm
    highest = max(orders.values(), default=_USUAL_ORDER)
    top = max(HARMONICS[-1] * highest * (1 + tolerance + SLIP) + 1.5, _LEAST_TOP if orders else _TOP_WITHOUT_ORDERS)
    # A band must be much wider than the rate of the impacts for them to stand apart in its envelope.
    narrowest = 6 * max(highest, 4)
    spectra = order_spectra(channels, rate=rate, rpm=rpm, top=top, narrowest=narrowest, rotation=rotation)
    return Survey(spectra, rpm, tolerance, find_shaft(spectra, rpm=rpm, tolerance=tolerance), rotation)


def followed(steady: Survey, channels: Sequence[np.ndarray], *, rate: float, orders: Mapping[str, float]) -> Survey:
    """Survey the channels again along a drifting speed, if that makes their lines clearly sharper."""
    if steady.shaft and steady.shaft.sharpness >= _SHARP:  # the search takes longer than all the rest
        return steady

    def along(rotation: Rotation, tolerance: float, how: str) -> Survey:
        low, high = rotation.rpm_range
        rotation = replace(rotation, note=f"The speed moved by {high / low - 1:.1%}, and was followed {how}.")
        return survey(channels, rate=rate, rpm=steady.rpm, orders=orders, tolerance=tolerance, rotation=rotation)

    if rotation := follow_shaft(channels, rate=rate, rpm=steady.rpm):
        tracked = along(rotation, steady.tolerance, "by the shaft's lines")
        if _is_sharper(tracked, steady, rotation.rpm_range):
            return tracked
    if rotation := fit_ramp(channels, steady.spectra, rate=rate, rpm=steady.rpm):
        # A ramp gives only the change, and the stated speed may be that of any moment on it.
        low, high = rotation.rpm_range
        tolerance = min(steady.tolerance + (high - low) / (high + low), MOST_TOLERANCE / 100)
        return along(rotation, tolerance, f"as a ramp from {rotation.seconds[0]:.1f} to {rotation.seconds[-1]:.1f} s")
    return steady


def _is_sharper(tracked: Survey, steady: Survey, rpm_range: tuple[float, float]) -> bool:
    low, high = rpm_range
    if not low / (1 + steady.tolerance) <= steady.rpm <= high / (1 - steady.tolerance):
        return False
    # Following one line sharpens that line whatever it is, so the shaft's other harmonics must gain as well.
    needed = 1.15 * (steady.shaft.sharpness if steady.shaft else 0) + 3
    if tracked.shaft is None or tracked.shaft.certainty < CERTAIN or tracked.shaft.sharpness < needed:
        return False
    # Two close lines beat, which looks like a wobble of the speed. Following that blurs the envelope's lines.
    gain = _concentration(tracked.spectra) / _concentration(steady.spectra)
    return gain > (0.75 if high / low > _PLAIN_DRIFT else 1.3)


def _concentration(spectra: OrderSpectra) -> float:
    return float(np.square(spectra.height).sum()) + 1


def unfit(samples: int, *, rate: float, rpm: float, orders: Mapping[str, float]) -> str | None:
    """Say why that many samples cannot show the lines, if so."""
    turn = 60 * rate / rpm  # samples
    if samples < FEWEST_TURNS * turn:
        needed = FEWEST_TURNS * turn / rate
        return f"Too short to resolve the lines: {samples / rate:.3g} s, where {rpm:g} rpm needs {needed:.3g} s."
    third_line = 3 * max(orders.values(), default=_USUAL_ORDER) * (1 + SLIP) + 1.5
    if turn < 2 * third_line:
        needed = math.ceil(2 * third_line * rpm / 60)
        return f"Sampled too slowly to hold the lines: {rate:g} Hz, where {rpm:g} rpm needs {needed} Hz."
    return None


def sensors_of(names: Sequence[str]) -> list[list[int]]:
    """Group channels whose names differ only in an axis, such as "DE_x" and "DE_y". Every other one stands alone."""
    groups: dict[str | int, list[int]] = {}
    for index, name in enumerate(names):
        stem, axes = _AXIS.subn("*", name.lower(), count=1)
        groups.setdefault(stem if axes else index, []).append(index)
    return list(groups.values())
