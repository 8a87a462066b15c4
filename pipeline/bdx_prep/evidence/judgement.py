"""Which fault a sensor's combs belong to. The strongest comb is explained first, and takes its sidebands with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..dsp.shaft import CERTAIN, WANDER, Shaft
from .bursts import find_echo
from .combs import Lines, Thresholds
from .result import FAINT, MASKED, Comb, Evidence
from .survey import HARMONICS, SLIP, Survey

_MOST_COMBS = 3
_STATED = 3.0  # dB by which a comb at a stated order is preferred to another
_UNSTATED = 1.5  # dB that a comb elsewhere must score: it was sought at many more orders
_TIE = 1.5  # dB
_DISTINCT = 2.0  # dB above the combs nearby; slow knocks and surges of level fill every order alike
_EVEN = 0.75  # of a comb's lines, for others to count as just as high
_RESOLVED = 2.5  # bins between two lines
_SKID = 0.04
_SKID_COST = 5.0  # dB
_SLOW = 1.5  # orders
_NEARBY = 0.3  # orders; less than the cage's, which spaces the closest sidebands
_IMPULSIVE = 12.0  # dB of the envelope's floor over that of steady noise
_LOWEST_SCORE = -30.0


@dataclass(frozen=True)
class _Found:
    order: float  # at the survey's speed
    row: int
    score: float
    faults: tuple[str, ...] = ()  # those that it fits equally


def judge(
    survey: Survey, axes: Sequence[int], *, orders: Mapping[str, float], thresholds: Thresholds | None = None
) -> Evidence:
    """Judge the sensor that is made of these channels of a survey."""
    return _Judge(survey, axes, orders, thresholds or Thresholds()).evidence()


class _Judge:
    def __init__(self, survey: Survey, axes: Sequence[int], orders: Mapping[str, float], thresholds: Thresholds):
        self.survey = survey
        self.axes = axes
        self.orders = orders
        self.thresholds = thresholds
        self.shaft = survey.shaft or Shaft(1.0, survey.tolerance, 0.0, 0.0)
        turns = survey.spectra.turns
        # In these steps the last harmonic moves by one bin.
        step = 1 / (HARMONICS[-1] * turns)
        self.grid = np.arange(max(4 / turns, 0.25), survey.spectra.height.shape[-1] / turns / 3, step)
        self.costs = {fault: self._cost(fault) for fault in orders}
        least_cost = np.min([np.full(len(self.grid), np.inf), *self.costs.values()], axis=0)
        self.stated = np.isfinite(least_cost)
        self.preference = np.maximum(_STATED - least_cost, 0)
        # No bearing strikes once or twice a turn, and these combs would share every line of an inner race's.
        of_the_shaft = np.any([np.abs(self.grid / self.shaft.speed - k) < 0.055 for k in (1, 2)], axis=0)
        self.handicap = np.where(of_the_shaft, np.inf, thresholds.slow_db * (self.grid < _SLOW))

        sensors = len(survey.spectra.height) / len(axes)
        trials = sensors * (np.count_nonzero(self.stated) or len(self.grid))
        self.lines = Lines(survey, axes, trials=trials, thresholds=thresholds)
        if survey.shaft or survey.tolerance < SLIP / 2:
            self.lines.strike_shaft(self.shaft)
        self.lines.strike_mains(survey.rpm)

    def _cost(self, fault: str) -> np.ndarray:
        """Return the dB that each comb loses as this fault's, for the speed that it implies. Out of reach is infinite.

        The shaft's lines may be another machine's, so a comb can overrule them as far as they are uncertain.
        """
        order = self.orders[fault]
        slip = SLIP + 0.3 / (self.survey.spectra.turns * order)
        reachable = np.abs(self.grid / order - 1) <= self.survey.tolerance + slip
        offset = self.grid / order / self.shaft.speed - 1
        beyond = np.abs(offset) - slip - self.shaft.error
        cost = np.where(reachable, self.shaft.certainty**2 / 10 * np.clip(beyond / 0.01, 0, 1), np.inf)
        # Lightly loaded elements skid. The cage then lags, which slows every fault but the inner race's.
        lag = offset if fault == "inner" else -offset
        multiples = self.grid / self.shaft.speed
        is_harmonic = np.abs(multiples - np.rint(multiples)) < 2 * self.shaft.error * multiples
        skids = (lag > 0) & (lag < _SKID) & ~is_harmonic & (self.shaft.certainty > CERTAIN)
        return np.where(skids, np.minimum(cost, _SKID_COST), cost)

    def _scores(self, *, struck: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return every comb's amplitude in every row, and its score in its best row."""
        amplitudes = self.lines.combs(self.grid, struck=struck)
        return amplitudes, 20 * np.log10(amplitudes.max(axis=0) + 1e-6) - self.handicap

    def evidence(self) -> Evidence:
        found, scores, shown = self._explain()
        bursts = None if found else self._bursts()
        if bursts:
            scores["ball"] = max(scores["ball"], bursts.score)
        if bursts and bursts.score > 0:
            found = [bursts]
            shown = bursts
        named = [comb for comb in found if comb.faults]
        speed, speed_from = self._speed(named)
        rotation = self.survey.rotation
        # A speed channel is believed unless the lines contradict it, as they do when it is scaled wrongly.
        if rotation and rotation.measured and abs(speed - 1) < (SLIP if speed_from == "fault lines" else SLIP / 3):
            speed = 1.0
            speed_from = "speed channel"
        lines = {fault: (HARMONICS[:3] * order).tolist() for fault, order in self.orders.items()}
        sidebands = {}
        for comb in named:
            for fault in comb.faults:
                lines[fault] = (HARMONICS[:3] * comb.order / speed).tolist()
                if spacing := self._own_sidebands(comb, fault) or self._any_sidebands(comb, speed):
                    sidebands[fault] = spacing / speed
        combs = []
        for comb in found:
            if not comb.faults:
                spacing = self._any_sidebands(comb, speed)
                combs.append(
                    Comb(comb.order / speed, comb.order * self.survey.rpm / 60, comb.score, spacing and spacing / speed)
                )
        notes = self._notes(named, combs, speed_from)
        if shown is bursts:
            notes.append("The ball strikes in short bursts, which show in the autocorrelation and make no lines.")
        inconclusive = False
        if not found:
            note, inconclusive = self._set_aside(scores)
            notes += [note or self._irregular()]
        # Beside a strong comb the threshold is higher. What still passes it without a name was turned down.
        raised = max(found[0].score - MASKED, 0) if found else 0
        for fault in scores.keys() - {fault for comb in named for fault in comb.faults}:
            scores[fault] = scores[fault] - raised if scores[fault] < raised else -_TIE

        spectra = self.survey.spectra
        bins = self.lines.bins(HARMONICS * shown.order)
        depth = np.sqrt(self.lines.height[shown.row, bins] * self.lines.floor[shown.row, bins]).mean()
        return Evidence(
            self.survey.rpm * speed,
            scores=scores,
            lines=lines,
            order=np.arange(2, self.lines.height.shape[1]) / spectra.turns / speed,
            spectrum=10 * np.log10(np.maximum(self.lines.height[shown.row, 2:], 1e-3)),
            threshold=float(10 * np.log10(self.lines.needed[shown.row, bins].mean())),
            band=spectra.bands[shown.row % len(spectra.bands)],
            note=" ".join(filter(None, notes)) or None,
            speed_from=speed_from,
            rpm_range=rotation and (rotation.rpm_range[0] * speed, rotation.rpm_range[1] * speed),
            sidebands=sidebands,
            combs=tuple(combs),
            ambiguous=bool(named) and len(named[0].faults) > 1,
            inconclusive=inconclusive,
            strength=float(depth * spectra.rms[list(self.axes)].max()),
        )

    def _explain(self) -> tuple[list[_Found], dict[str, float], _Found]:
        """Return the combs that count, each fault's score, and the comb whose band is to be shown."""
        found: list[_Found] = []
        scores: dict[str, float] = {}
        in_a_row = False  # of lines near every shaft harmonic, where only an inner race can be told
        while True:
            amplitudes, heights = self._scores()
            named = {fault for comb in found for fault in comb.faults}
            for fault in self.orders:
                if fault not in named:
                    scores[fault] = float(np.max(heights - self.costs[fault], initial=_LOWEST_SCORE))
            index = self._fundamental(amplitudes, int(np.argmax(heights + self.preference)))
            row = int(amplitudes[:, index].argmax())
            comb = self._named(_Found(self.lines.exact_order(row, self.grid[index]), row, float(heights[index])), index)
            in_a_row = in_a_row or self._is_unresolved(comb)
            if in_a_row and comb.score > 0 and "inner" not in comb.faults:
                self.lines.strike_comb(self.grid[index])
                continue
            counts = comb.score > (0 if comb.faults else _UNSTATED) and self._is_distinct(amplitudes[row], index)
            if found:
                counts = counts and self._is_separate(comb, first=found[0]) and not named & set(comb.faults)
            if not counts or len(found) == _MOST_COMBS:
                return found, scores, next((c for c in found if c.faults), found[0] if found else comb)
            found.append(comb)
            scores |= {fault: comb.score - 0.001 * rank for rank, fault in enumerate(comb.faults)}
            self.lines.strike_family(comb.order, shaft=self.shaft.speed)

    def _bursts(self) -> _Found | None:
        """Look for a ball's bursts in the three widest bands. Their peak is broad, so the speed must be known."""
        is_known = self.shaft.certainty > CERTAIN or self.survey.tolerance <= SLIP
        if "ball" not in self.orders or not is_known:
            return None
        rows = np.flatnonzero(np.arange(len(self.lines.height)) % len(self.survey.spectra.bands) < 3)
        order = self.orders["ball"] * self.shaft.speed
        echo = find_echo(self.lines.height[rows], self.lines.floor[rows], order=order, turns=self.lines.turns)
        nearest = min(self.orders, key=lambda fault: abs(self.orders[fault] * self.shaft.speed / echo.order - 1))
        if nearest != "ball" or echo.height <= 0:
            return None
        return _Found(
            order, int(rows[echo.row]), float(20 * np.log10(echo.height)) - self.thresholds.echo_db, ("ball",)
        )

    def _fundamental(self, amplitudes: np.ndarray, index: int) -> int:
        """Where a comb is only every k-th line of a denser one, as of a belt's knock or a rub, return the denser."""
        row = int(amplitudes[:, index].argmax())
        order = self.lines.exact_order(row, self.grid[index])
        spacings = order / np.arange(int(order / self.grid[0]), 1, -1)
        places = np.rint((spacings - self.grid[0]) / (self.grid[1] - self.grid[0])).astype(int)
        own, *between = self.lines.sideband_heights(row, order, np.append(0, spacings)).min(axis=0)
        denser = (np.array(between) > _EVEN * own) & (amplitudes[row, places] > _EVEN * amplitudes[row, index])
        denser &= np.isfinite(self.handicap[places])
        return int(places[denser][0]) if denser.any() else index

    def _named(self, comb: _Found, index: int) -> _Found:
        """Give a comb the faults that it fits. Where its place allows several, their sidebands decide."""
        costs = {
            fault: float(cost[index]) for fault, cost in self.costs.items() if cost[index] < min(comb.score, MASKED)
        }
        if not costs and "ball" in self.orders and 2 * comb.order < self.grid[-1]:
            # A ball that strikes one race harder than the other has lines at its spin, half the stated order.
            twice = np.abs(self.grid - 2 * comb.order).argmin()
            spinning = _Found(2 * comb.order, comb.row, comb.score, ("ball",))
            if self.costs["ball"][twice] == 0 and self._own_sidebands(spinning, "ball"):
                return spinning
        if not costs:
            return comb
        fits = {f: _STATED * (self._own_sidebands(comb, f) is not None) - cost for f, cost in costs.items()}
        if "outer" in fits and max(fits.values()) <= 0:  # it alone needs none
            fits["outer"] += _STATED
        best = [fault for fault, fit in fits.items() if fit > max(fits.values()) - _TIE]
        best.sort(key=lambda fault: abs(comb.order / self.orders[fault] / self.shaft.speed - 1))
        return _Found(comb.order, comb.row, comb.score - costs[best[0]], tuple(best))

    def _own_sidebands(self, comb: _Found, fault: str) -> float | None:
        """An inner race's defect passes through the load once a turn, and a ball once in each turn of the cage."""
        spacing = {"inner": 1.0, "ball": self.orders.get("cage")}.get(fault)
        if spacing is None:
            return None
        spacing *= comb.order / self.orders[fault]
        room = 2 * SLIP * spacing + 0.3 / self.lines.turns
        return self.lines.sidebands(comb.row, comb.order, low=spacing - room, high=spacing + room)

    def _any_sidebands(self, comb: _Found, speed: float) -> float | None:
        room = self.survey.tolerance + SLIP
        at_the_shaft = self.lines.sidebands(comb.row, comb.order, low=speed - room, high=speed + room)
        return at_the_shaft or self.lines.sidebands(comb.row, comb.order, low=0.3, high=0.5)

    def _is_unresolved(self, comb: _Found) -> bool:
        """Whether a comb named for an outer race or a ball lies in an even row of lines near every shaft harmonic.

        Only an inner race, which may strike just once a turn, or the shaft itself makes such a row.
        """
        if not comb.faults or "inner" in comb.faults:
            return False
        stated = self.orders[comb.faults[0]]
        is_near = stated > _SLOW and abs(stated - round(stated)) * self.lines.turns < _RESOLVED
        return is_near and self._beside(comb, comb.order / stated).max() > _EVEN

    def _is_distinct(self, amplitudes: np.ndarray, index: int) -> bool:
        order = self.grid[index]
        distance = np.abs(self.grid - order)
        rivals = (distance > SLIP * order + 2 / self.lines.turns) & (distance < min(_NEARBY, 0.6 * order))
        return bool(amplitudes[index] > 10 ** (_DISTINCT / 20) * amplitudes[rivals].max(initial=0))

    def _is_separate(self, comb: _Found, *, first: _Found) -> bool:
        """Whether a later comb is more than a part of the first one's lattice of sidebands, or its cage's swell."""
        if comb.score < first.score - MASKED or comb.order < _SLOW:
            return False
        if abs(comb.order / first.order - 1) < 2 * SLIP:
            return False
        return bool(self._beside(comb, self.shaft.speed).min() < 0.5)

    def _beside(self, comb: _Found, spacing: float) -> np.ndarray:
        """Return the height of a comb's lower and upper sidebands against its own."""
        heights = self.lines.sideband_heights(comb.row, comb.order, np.array([0, spacing]))
        return heights[:, 1] / (heights[:, 0] + 1e-9)

    def _speed(self, named: list[_Found]) -> tuple[float, str]:
        """Return the best guess at the speed, as a share of the survey's, and where it is from."""
        if named and self.shaft.certainty < CERTAIN:
            implied = named[0].order / self.orders[named[0].faults[0]]
            agrees = abs(implied / self.shaft.speed - 1) < SLIP + self.shaft.error
            if not (self.survey.shaft and agrees):
                return float(np.clip(implied, 1 - self.survey.tolerance, 1 + self.survey.tolerance)), "fault lines"
        elif self.shaft.certainty < CERTAIN / 2:
            return 1.0, "stated"
        if abs(self.shaft.speed - 1) < WANDER:  # no better than the stated speed
            return 1.0, "shaft lines"
        tolerance = self.survey.tolerance
        return float(np.clip(self.shaft.speed, 1 - tolerance, 1 + tolerance)), "shaft lines"

    def _notes(self, named: list[_Found], combs: list[Comb], speed_from: str) -> list[str | None]:
        notes: list[str | None] = []
        if named and len(named[0].faults) > 1:
            notes.append(f"The lines fit {' and '.join(named[0].faults)} equally. The exact speed may tell them apart.")
        if named and speed_from == "fault lines" and self.survey.tolerance:
            notes.append("No clear shaft line confirms the speed.")
        if named and speed_from == "shaft lines":
            offset = named[0].order / self.orders[named[0].faults[0]] / self.shaft.speed - 1
            if abs(offset) > SLIP + self.shaft.error:
                notes.append(
                    f"The lines are {offset:+.1%} off their place: the bearing skids, or its geometry differs."
                )
        if named and named[0].score < FAINT:
            notes.append("The signs are faint: an early fault, or a sound race shaken by damage elsewhere.")
        if combs:
            advice = "Check the speed and the bearing." if self.orders else "Give --orders or --geometry to name it."
            notes.append(f"Impacts repeat at {' and '.join(map(str, combs))}. {'' if named else advice}".strip())
        return notes

    def _set_aside(self, scores: Mapping[str, float]) -> tuple[str | None, bool]:
        """Describe the lines that were not counted, and say whether a fault may hide among them."""
        if max(scores.values(), default=0) > 0:
            return "Slow knocks or surges of level fill the spectrum with lines, and may hide a fault's.", True
        amplitudes, heights = self._scores(struck=False)
        hidden = [f for f, cost in self.costs.items() if np.max(heights - cost) > max(scores[f] + 2, 0)]
        index = int(np.argmax(heights + self.preference))
        if heights[index] < 0 or not self._is_distinct(amplitudes[amplitudes[:, index].argmax()], index):
            return None, False
        if hidden:
            return f"The {' and '.join(hidden)} lines coincide with shaft or mains harmonics.", True
        if heights[index] < FAINT:
            return None, False
        note = "Impacts keep time with the shaft or the mains, as from looseness, rubbing, vanes or a drive."
        return note, not self.orders

    def _irregular(self) -> str | None:
        """Notice impacts that keep no rhythm: they raise the whole floor of the envelope spectrum."""
        spectra = self.survey.spectra
        width = spectra.bands[0][1] * 60 / self.survey.rpm * spectra.turns  # bins
        floor = spectra.floor[list(self.axes), 0, round(3 * spectra.turns) : round(8 * spectra.turns)].mean(axis=1)
        if 10 * np.log10(floor.max() * width) < _IMPULSIVE:
            return None
        return "Strong impacts keep no steady rhythm, as from a damaged ball, dirt, rattling or a changing speed."
