"""The baseline of one channel, and the alarms against it. Nothing here looks at a later snapshot. See docs/trend.md."""

from dataclasses import dataclass, field, replace

import numpy as np

from .indicators import BANDS, IMPACT_BANDS

LEARNING = 20  # snapshots at one speed before any is judged
LEVEL_LIMIT = 6.0  # dB: twice the amplitude, which a change of load seldom gives
EVEN_LEVEL_LIMIT = 8.0  # dB where all bands rise alike: damage changes a spectrum's shape, and load mostly scales it
IMPACT_LIMIT = 5.0  # dB by which a comb in the envelope spectrum must have grown
IMPACT_BAND_LIMIT = 1.0  # dB by which the band that holds it must have risen
DEVIATIONS = 4.0  # of the baseline's own scatter, where that gives a higher limit

_LONGEST_BASELINE = 500  # snapshots
_AT_ONCE = 1000  # snapshots compared in one step
_SAME_SHAPE = 3.0  # dB between the bands that rose most and least
_ABOVE_SEEN = 3.0  # dB; a level that the baseline often reached is no alarm
_RAISED = 0.4  # of the limit: from here on, a snapshot counts towards the onset
_CALM = 0.5  # of the limit: below this, a snapshot counts towards clearing an alarm


@dataclass(frozen=True)
class Episode:
    """One alarm, as places in the history."""

    onset: int
    raised: int
    cleared: int | None = None


@dataclass(frozen=True, eq=False)
class Course:
    """How one channel fared. The arrays have one value a snapshot, NaN where it was not compared with a baseline."""

    severity: np.ndarray  # 0 at the baseline, 1 at the limit
    rms_rise: np.ndarray  # dB
    episodes: list[Episode] = field(default_factory=list)

    @property
    def standing(self) -> Episode | None:
        """The alarm that has not cleared, if any."""
        return next((episode for episode in self.episodes if episode.cleared is None), None)

    @property
    def in_alarm(self) -> np.ndarray:
        """Whether an alarm stood at each snapshot."""
        marks = np.zeros(len(self.severity), bool)
        for episode in self.episodes:
            marks[episode.raised : episode.cleared] = True
        return marks


class Baseline:
    """The usual indicators of one channel at one speed, and how far from them a snapshot may stray."""

    def __init__(self, indicators: np.ndarray) -> None:
        self._level = np.median(indicators["level"])
        self._bands = np.median(indicators["bands"], axis=0)
        self._impacts = np.median(indicators["impacts"], axis=0)
        rises = self.rise(indicators)
        scattered = np.median(rises) + DEVIATIONS * _deviation(rises)
        self._level_limit = max(scattered, np.quantile(rises, 0.85) + _ABOVE_SEEN)
        self._impact_limits = np.maximum(IMPACT_LIMIT, DEVIATIONS * _deviation(indicators["impacts"]))

    def rms_rise(self, indicators: np.ndarray) -> np.ndarray:
        return indicators["level"] - self._level

    def rise(self, indicators: np.ndarray) -> np.ndarray:
        """Return the mean of two rises in dB: of the whole signal, and of the band that rose most.

        The whole signal alone misses a fault under strong tones, and one band alone moves too much in running-in.
        """
        return (self.rms_rise(indicators) + self._band_rises(indicators).max(axis=1)) / 2

    def _band_rises(self, indicators: np.ndarray) -> np.ndarray:
        return np.subtract(indicators["bands"], self._bands, order="F")  # NumPy is slow to reduce short rows

    def severity(self, indicators: np.ndarray) -> np.ndarray:
        """Return the greater of the level rule and the impact rule, each as a share of its limit."""
        bands = self._band_rises(indicators)
        keeps_shape = np.ptp(bands, axis=1) < _SAME_SHAPE
        level_limit = np.maximum(self._level_limit, np.where(keeps_shape, EVEN_LEVEL_LIMIT, LEVEL_LIMIT))
        bands -= np.minimum(np.median(bands, axis=1, keepdims=True), 0)  # a light load must not hide a band's rise
        louder = bands.reshape(-1, IMPACT_BANDS, BANDS // IMPACT_BANDS).max(axis=2) / IMPACT_BAND_LIMIT
        sharper = np.subtract(indicators["impacts"], self._impacts, order="F") / self._impact_limits
        return np.maximum(self.rise(indicators) / level_limit, np.minimum(louder, sharper).max(axis=1))


def persistence(compared: int) -> int:
    """Return how many snapshots in a row must pass the limit. A longer history has had more chances of an accident."""
    return 3 + (compared > 250) + (compared > 1000)


def follow(indicators: np.ndarray, speeds: np.ndarray) -> Course:
    """Judge one channel's snapshots in order. `speeds` numbers their speeds, and is -1 for those not to be judged."""
    course = Course(*np.full((2, len(indicators)), np.nan))
    trigger = _Trigger(course)
    learners = {speed: _Learner(indicators, np.flatnonzero(speeds == speed), course) for speed in set(speeds.tolist())}
    for place, speed in enumerate(speeds.tolist()):
        if speed < 0:
            continue
        learner = learners[speed]
        if learner.compare(place):
            trigger.see(place)
        if not trigger.is_raised:
            learner.learn(place)
    return course


class _Learner:
    """Keeps the baseline of one speed, and fills in the course for that speed's snapshots.

    The baseline is made of the oldest snapshots, so that a slow fault outruns it: the first quarter of those learnt,
    less the first quarter of these, which may be running-in. It is made anew whenever that has grown by half.
    """

    def __init__(self, indicators: np.ndarray, places: np.ndarray, course: Course) -> None:
        self._indicators = indicators
        self._places = places
        self._course = course
        self._learnt: list[int] = []
        self._due = LEARNING  # the count of learnt snapshots at which the baseline is made anew
        self._baseline: Baseline | None = None
        self._filled_to = -1

    def compare(self, place: int) -> bool:
        """See that the course has this snapshot's values. Return False while there is no baseline."""
        if self._baseline is None:
            return False
        if place > self._filled_to:
            start = int(self._places.searchsorted(place))
            ahead = self._places[start : start + _AT_ONCE]
            chosen = self._indicators[ahead]
            self._course.severity[ahead] = self._baseline.severity(chosen)
            self._course.rms_rise[ahead] = self._baseline.rms_rise(chosen)
            self._filled_to = int(ahead[-1])
        return True

    def learn(self, place: int) -> None:
        self._learnt.append(place)
        if len(self._learnt) != self._due:
            return
        size = max(self._due // 4, LEARNING)
        self._baseline = Baseline(self._indicators[self._learnt[size // 4 : size]])
        self._filled_to = place
        next_size = size + size // 2
        if next_size <= _LONGEST_BASELINE:
            self._due = 4 * next_size


class _Trigger:
    """Raises and clears the alarms of a course, one compared snapshot at a time."""

    def __init__(self, course: Course) -> None:
        self.is_raised = False
        self._course = course
        self._compared = 0
        self._first_raised = 0  # the count of compared snapshots at the first alarm
        self._over = 0  # snapshots in a row above the limit
        self._calm = 0  # and well below it
        self._excess = 0.0  # Page's cumulative sum; the onset is where it last left zero
        self._onset = 0

    def see(self, place: int) -> None:
        severity = self._course.severity.item(place)
        self._compared += 1
        self._over = self._over + 1 if severity >= 1 else 0
        self._calm = self._calm + 1 if severity < _CALM else 0
        if self._excess == 0:
            self._onset = place
        excess = self._excess + (1 if severity > 1 else severity) - _RAISED
        self._excess = 0 if excess < 0 else excess

        episodes = self._course.episodes
        if self._over and not self.is_raised and self._over >= persistence(self._compared):
            episodes.append(Episode(onset=self._onset, raised=place))
            self._first_raised = self._first_raised or self._compared
            self.is_raised = True
        elif self.is_raised and self._calm >= LEARNING:
            # The calm must outlast all the trouble before it, so that a fault that comes and goes does not flap.
            trouble = self._compared - self._calm - self._first_raised
            if self._calm >= trouble:
                episodes[-1] = replace(episodes[-1], cleared=place)
                self._excess = 0
                self.is_raised = False


def _deviation(values: np.ndarray) -> np.ndarray:
    """Return the standard deviation as the median absolute deviation estimates it."""
    return 1.4826 * np.median(np.abs(values - np.median(values, axis=0)), axis=0)
