"""Which fault a sensor's combs belong to. The strongest comb is explained first, and takes its sidebands with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..dsp.shaft import CERTAIN, Shaft
from .bursts import find_echo
from .combs import Lines, Thresholds
from .result import FAINT, MASKED
from .survey import HARMONICS, SLIP, Survey

_MOST_COMBS = 3
_STATED = 3.0  # dB by which a comb at a stated order is preferred to another
_UNSTATED = 1.5  # dB that a comb elsewhere must score: it was sought at many more orders
_SIDEBANDS = 3.0  # dB by which a fault fits better with its own sidebands
_TIE = 1.5  # dB
_DISTINCT = 2.0  # dB above the combs nearby; slow knocks and surges of level fill every order alike
_EVEN = 0.75  # of a comb's lines, for others to count as just as high
_RESOLVED = 2.5  # bins between two lines
_SKID = 0.04  # how far a cage may lag
_SKID_COST = 5.0  # dB
_SLOW = 1.5  # orders
_NEARBY = 0.3  # orders; less than the cage's, which spaces the closest sidebands
_LOWEST_SCORE = -30.0


@dataclass(frozen=True)
class Found:
    order: float  # at the survey's speed
    row: int  # of `Lines`
    score: float
    faults: tuple[str, ...] = ()  # those that it fits equally
    in_bursts: bool = False


@dataclass(frozen=True)
class Explanation:
    found: list[Found]  # the combs that count, strongest first
    scores: dict[str, float]
    best: Found  # the first that has a name, else the strongest, whether it counts or not
    # Where nothing counts, what was turned down:
    crowded: bool = False  # a comb among others as high
    locked: bool = False  # a comb that keeps time with the shaft or the mains
    hidden: tuple[str, ...] = ()  # the faults at whose orders that comb lies


class Search:
    """The search for combs in the sensor that is made of some channels of a survey."""

    def __init__(self, survey: Survey, axes: Sequence[int], orders: Mapping[str, float], thresholds: Thresholds):
        self.survey = survey
        self.orders = orders
        self.thresholds = thresholds
        self.shaft = survey.shaft or Shaft(1.0, survey.tolerance, 0.0, 0.0)
        turns = survey.spectra.turns
        # In these steps the last harmonic moves by one bin.
        step = 1 / (HARMONICS[-1] * turns)
        self.grid = np.arange(max(4 / turns, 0.25), survey.spectra.height.shape[-1] / turns / 3, step)
        self.costs = {fault: self._cost(fault) for fault in orders}
        least_cost = np.min([np.full(len(self.grid), np.inf), *self.costs.values()], axis=0)
        self.preference = np.maximum(_STATED - least_cost, 0)
        # No bearing strikes once or twice a turn, and these combs would share every line of an inner race's.
        of_the_shaft = np.any([np.abs(self.grid / self.shaft.speed - k) < 0.055 for k in (1, 2)], axis=0)
        self.handicap = np.where(of_the_shaft, np.inf, thresholds.slow_db * (self.grid < _SLOW))

        sensors = len(survey.spectra.height) / len(axes)
        trials = sensors * (np.count_nonzero(np.isfinite(least_cost)) or len(self.grid))
        self.lines = Lines(survey, axes, trials=trials, thresholds=thresholds)
        if survey.shaft or survey.tolerance < SLIP / 2:
            self.lines.strike_shaft(self.shaft)
        self.lines.strike_mains(survey.rpm)

    def explain(self) -> Explanation:
        """Find the combs and score the faults. It uses the lines up, so call it once."""
        explained = self._combs()
        bursts = None if explained.found else self._bursts()
        if bursts:
            explained.scores["ball"] = max(explained.scores["ball"], bursts.score)
        if bursts and bursts.score > 0:
            explained = Explanation([bursts], explained.scores, bursts)
        if not explained.found and not explained.crowded:
            explained = self._with_set_aside(explained)
        # Beside a strong comb the threshold is higher. What still passes it without a name was turned down.
        raised = max(explained.found[0].score - MASKED, 0) if explained.found else 0
        scores = dict(explained.scores)
        for fault in scores.keys() - {fault for comb in explained.found for fault in comb.faults}:
            scores[fault] = scores[fault] - raised if scores[fault] < raised else -_TIE
        return replace(explained, scores=scores)

    def own_sidebands(self, comb: Found, fault: str) -> float | None:
        """An inner race's defect passes through the load once a turn, and a ball once in each turn of the cage."""
        spacing = {"inner": 1.0, "ball": self.orders.get("cage")}.get(fault)
        if spacing is None:
            return None
        spacing *= comb.order / self.orders[fault]
        room = 2 * SLIP * spacing + 0.3 / self.lines.turns
        return self.lines.sidebands(comb.row, comb.order, low=spacing - room, high=spacing + room)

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

    def _combs(self) -> Explanation:
        found: list[Found] = []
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
            comb = self._named(Found(self.lines.exact_order(row, self.grid[index]), row, float(heights[index])), index)
            in_a_row = in_a_row or self._is_unresolved(comb)
            if in_a_row and comb.score > 0 and "inner" not in comb.faults:
                self.lines.strike_comb(self.grid[index])
                continue
            is_high = comb.score > (0 if comb.faults else _UNSTATED)
            counts = is_high and self._is_distinct(amplitudes[row], index)
            if not found and not counts:
                return Explanation([], scores, comb, crowded=is_high or max(scores.values(), default=0) > 0)
            if found:
                is_new = not named & set(comb.faults) and self._is_separate(comb, first=found[0])
                if not (counts and is_new) or len(found) == _MOST_COMBS:
                    return Explanation(found, scores, next((comb for comb in found if comb.faults), found[0]))
            found.append(comb)
            for rank, fault in enumerate(comb.faults):
                scores[fault] = comb.score * (1 - 1e-4 * rank)  # a tie keeps its order
            self.lines.strike_family(comb.order, shaft=self.shaft.speed)

    def _bursts(self) -> Found | None:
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
        score = float(20 * np.log10(echo.height)) - self.thresholds.echo_db
        return Found(order, int(rows[echo.row]), score, ("ball",), in_bursts=True)

    def _with_set_aside(self, explained: Explanation) -> Explanation:
        """Look at the lines that went with the shaft's or the mains'."""
        amplitudes, heights = self._scores(struck=False)
        index = int(np.argmax(heights + self.preference))
        if heights[index] < 0 or not self._is_distinct(amplitudes[amplitudes[:, index].argmax()], index):
            return explained
        before = {fault: np.max(heights - cost) for fault, cost in self.costs.items()}
        hidden = tuple(fault for fault, score in before.items() if score > max(explained.scores[fault] + 2, 0))
        return replace(explained, locked=bool(heights[index] > FAINT), hidden=hidden)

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

    def _named(self, comb: Found, index: int) -> Found:
        """Give a comb the faults that it fits. Where its place allows several, their sidebands decide."""
        affordable = min(comb.score, MASKED)
        costs = {fault: float(cost[index]) for fault, cost in self.costs.items() if cost[index] < affordable}
        if not costs and "ball" in self.orders and 2 * comb.order < self.grid[-1]:
            # A ball that strikes one race harder than the other has lines at its spin, half the stated order.
            twice = np.abs(self.grid - 2 * comb.order).argmin()
            spinning = Found(2 * comb.order, comb.row, comb.score, ("ball",))
            if self.costs["ball"][twice] == 0 and self.own_sidebands(spinning, "ball"):
                return spinning
        if not costs:
            return comb
        fits = {f: _SIDEBANDS * (self.own_sidebands(comb, f) is not None) - cost for f, cost in costs.items()}
        if "outer" in fits and max(fits.values()) <= 0:  # it alone needs none
            fits["outer"] += _SIDEBANDS
        best = [fault for fault, fit in fits.items() if fit > max(fits.values()) - _TIE]
        best.sort(key=lambda fault: abs(comb.order / self.orders[fault] / self.shaft.speed - 1))
        return Found(comb.order, comb.row, comb.score - costs[best[0]], tuple(best))

    def _is_unresolved(self, comb: Found) -> bool:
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

    def _is_separate(self, comb: Found, *, first: Found) -> bool:
        """Whether a later comb is more than a part of the first one's lattice of sidebands, or its cage's swell."""
        if comb.score < first.score - MASKED or comb.order < _SLOW:
            return False
        if abs(comb.order / first.order - 1) < 2 * SLIP:
            return False
        return bool(self._beside(comb, self.shaft.speed).min() < 0.5)

    def _beside(self, comb: Found, spacing: float) -> np.ndarray:
        """Return the height of a comb's lower and upper sidebands against its own."""
        heights = self.lines.sideband_heights(comb.row, comb.order, np.array([0, spacing]))
        return heights[:, 1] / (heights[:, 0] + 1e-9)
