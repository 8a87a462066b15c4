"""One sensor's evidence: what the search found, at the speed that fits it, and in words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..dsp.order_spectra import OrderSpectra
from ..dsp.shaft import CERTAIN, WANDER
from .combs import Thresholds
from .result import FAINT, Comb, Evidence
from .search import Explanation, Found, Search
from .survey import HARMONICS, SLIP, Survey

_IMPULSIVE = 12.0  # dB of the envelope's floor over that of steady noise


def judge(
    survey: Survey, axes: Sequence[int], *, orders: Mapping[str, float], thresholds: Thresholds | None = None
) -> Evidence:
    """Judge the sensor that is made of these channels of a survey."""
    search = Search(survey, axes, orders, thresholds or Thresholds())
    explained = search.explain()
    best = explained.best
    speed, speed_from = _speed(search, explained)

    firsts = dict(orders)
    sidebands = {}
    combs = []
    for found in explained.found:
        for fault in found.faults:
            firsts[fault] = found.order / speed
            if spacing := search.own_sidebands(found, fault) or _any_sidebands(search, found, speed):
                sidebands[fault] = spacing / speed
        if not found.faults:
            spacing = _any_sidebands(search, found, speed)
            hz = found.order * survey.rpm / 60
            combs.append(Comb(found.order / speed, hz, found.score, spacing and spacing / speed))

    if explained.found:
        notes = list(_about_findings(search, explained, combs, speed_from))
    else:
        notes = list(_about_nothing(explained, impulsive=_is_impulsive(survey.spectra, axes, rpm=survey.rpm)))
    lines = search.lines
    bins = lines.bins(HARMONICS * best.order)
    depth = np.sqrt(lines.height[best.row, bins] * lines.floor[best.row, bins]).mean()
    rotation = survey.rotation
    return Evidence(
        survey.rpm * speed,
        scores=explained.scores,
        lines={fault: (first * HARMONICS[:3]).tolist() for fault, first in firsts.items()},
        order=np.arange(2, lines.height.shape[1]) / lines.turns / speed,
        spectrum=10 * np.log10(np.maximum(lines.height[best.row, 2:], 1e-3)),
        threshold=float(10 * np.log10(lines.needed[best.row, bins].mean())),
        band=survey.spectra.bands[best.row % len(survey.spectra.bands)],
        note=" ".join(notes) or None,
        speed_from=speed_from,
        rpm_range=(rotation.rpm_range[0] * speed, rotation.rpm_range[1] * speed) if rotation else None,
        sidebands=sidebands,
        combs=tuple(combs),
        ambiguous=bool(explained.found) and len(best.faults) > 1,
        inconclusive=explained.crowded or bool(explained.hidden) or (explained.locked and not orders),
        strength=float(depth * survey.spectra.rms[list(axes)].max()),
    )


def _speed(search: Search, explained: Explanation) -> tuple[float, str]:
    """Return the best guess at the speed, as a share of the survey's, and where it is from."""
    shaft = search.shaft
    best = explained.best
    speed = shaft.speed
    speed_from = "shaft lines"
    if explained.found and best.faults and shaft.certainty < CERTAIN:
        implied = best.order / search.orders[best.faults[0]]
        agrees = search.survey.shaft and abs(implied / shaft.speed - 1) < SLIP + shaft.error
        if not agrees:
            speed = implied
            speed_from = "fault lines"
    elif shaft.certainty < CERTAIN / 2:
        speed = 1.0
        speed_from = "stated"
    # A speed channel is believed unless the lines contradict it, as they do when it is scaled wrongly.
    is_measured = search.survey.rotation and search.survey.rotation.measured
    if is_measured and abs(speed - 1) < (SLIP if speed_from == "fault lines" else SLIP / 3):
        return 1.0, "speed channel"
    if abs(speed - 1) < WANDER:  # no better than the stated speed
        return 1.0, speed_from
    return float(np.clip(speed, 1 - search.survey.tolerance, 1 + search.survey.tolerance)), speed_from


def _any_sidebands(search: Search, found: Found, speed: float) -> float | None:
    """Return the spacing of a comb's sidebands: the shaft's, or else any closer one."""
    room = search.survey.tolerance + SLIP
    at_the_shaft = search.lines.sidebands(found.row, found.order, low=speed - room, high=speed + room)
    return at_the_shaft or search.lines.sidebands(found.row, found.order, low=0.15, high=min(found.order / 2, 0.9))


def _about_findings(search: Search, explained: Explanation, combs: Sequence[Comb], speed_from: str) -> Iterator[str]:
    best = explained.best
    if len(best.faults) > 1:
        yield f"The lines fit {' and '.join(best.faults)} equally. The exact speed may tell them apart."
    if best.in_bursts:
        yield "The ball strikes in short bursts, which show in the autocorrelation and make no lines."
    if best.faults:
        offset = best.order / search.orders[best.faults[0]] / search.shaft.speed - 1
        if speed_from == "fault lines" and search.survey.tolerance:
            yield "No clear shaft line confirms the speed."
        elif search.shaft.certainty > CERTAIN and abs(offset) > SLIP + search.shaft.error:
            yield f"The lines are {offset:+.1%} off their place: the bearing skids, or its geometry differs."
        if best.score < FAINT:
            yield "The signs are faint: an early fault, or a sound race shaken by damage elsewhere."
    if combs:
        yield f"Impacts repeat at {' and '.join(map(str, combs))}."
    if not best.faults:
        yield "Check the speed and the bearing." if search.orders else "Give --orders or --geometry to name it."


def _about_nothing(explained: Explanation, *, impulsive: bool) -> Iterator[str]:
    if explained.crowded:
        yield "Slow knocks or surges of level fill the spectrum with lines, and may hide a fault's."
    elif explained.hidden:
        yield f"The {' and '.join(explained.hidden)} lines coincide with shaft or mains harmonics."
    elif explained.locked:
        yield "Impacts keep time with the shaft or the mains, as from looseness, rubbing, vanes or a drive."
    elif impulsive:
        yield "Strong impacts keep no steady rhythm, as from a damaged ball, dirt, rattling or a changing speed."


def _is_impulsive(spectra: OrderSpectra, axes: Sequence[int], *, rpm: float) -> bool:
    """Notice impacts that keep no rhythm: they raise the whole floor of the envelope spectrum."""
    width = spectra.bands[0][1] * 60 / rpm * spectra.turns  # bins
    floor = spectra.floor[list(axes), 0, round(3 * spectra.turns) : round(8 * spectra.turns)].mean(axis=1)
    return bool(10 * np.log10(floor.max() * width) > _IMPULSIVE)
