"""What the envelope spectrum of a recording shows."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

FAINT = 3.0  # dB; sound races reach scores below this
MASKED = 6.0  # dB; the sidebands of a fault reach other faults' orders this far below it


@dataclass(frozen=True)
class Comb:
    """Evenly spaced lines that fit no stated fault, the shaft or the mains."""

    order: float  # of the first line, in shaft orders
    hz: float
    score: float  # dB above the threshold
    sidebands: float | None  # their spacing in shaft orders: 1 for an inner race, about 0.4 for a ball

    def __str__(self) -> str:
        sidebands = f"sidebands {self.sidebands:.2f} apart" if self.sidebands else "no sidebands"
        return f"order {self.order:.3f} ({self.hz:.1f} Hz, {self.score:.0f} dB, {sidebands})"


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the envelope spectrum of one recording shows. A recording that cannot be judged has only a `note`."""

    rpm: float  # the speed found; the mean, where it changed
    scores: dict[str, float] = field(default_factory=dict)  # dB above the threshold, by fault
    lines: dict[str, list[float]] = field(default_factory=dict)  # each fault's first three harmonics, in orders
    order: np.ndarray = field(default_factory=lambda: np.empty(0))  # the axis of `spectrum`, in shaft orders
    spectrum: np.ndarray = field(default_factory=lambda: np.empty(0))  # dB above the running median
    threshold: float | None = None  # the height in `spectrum` that the lines of a comb must have on average
    band: tuple[float, float] | None = None  # Hz; `spectrum` is of the band that gave the best score
    note: str | None = None
    stated_rpm: float | None = None
    speed_from: str = "stated"  # or "shaft lines", "fault lines", "speed channel"
    rpm_range: tuple[float, float] | None = None  # where the speed changed
    sidebands: dict[str, float] = field(default_factory=dict)  # the spacing of those found, in shaft orders, by fault
    combs: tuple[Comb, ...] = ()
    ambiguous: bool = False  # one comb fits the first two faults equally
    inconclusive: bool = False  # there are lines at a fault's order, but the shaft or the mains may have made them
    channel: str | None = None  # the sensor that the other fields describe
    channels: dict[str, float] = field(default_factory=dict)  # each sensor's score for what was found
    strength: float = 0.0  # the clearest comb's depth times the signal's RMS, to compare sensors of one sensitivity

    @property
    def faults(self) -> list[str]:
        """Every fault whose lines are present, clearest first."""
        least = max(0, max(self.scores.values(), default=0) - MASKED)
        return sorted((f for f, score in self.scores.items() if score > least), key=lambda f: -self.scores[f])

    @property
    def fault(self) -> str | None:
        """The clearest fault, or None when no fault's lines show."""
        return next(iter(self.faults), None)

    @property
    def finding(self) -> str:
        """The answer in a word or three: the faults, "unexplained", "cannot tell" or "none"."""
        if self.faults:
            return (" or " if self.ambiguous else " and ").join(self.faults)
        if self.combs:
            return "unexplained"
        return "cannot tell" if self.inconclusive or self.threshold is None else "none"

    def verdict(self, claimed_fault: str | None) -> str:
        """Say whether the spectrum "supports" a claim, "contradicts" it or "shows nothing".

        Lines contradict "normal", but their absence does not support it: many real faults show none. Cage lines
        do not contradict "ball", because a damaged ball passes through the load once in each turn of the cage.
        """
        cage_of_a_ball = claimed_fault == "ball" and self.faults == ["cage"]
        if claimed_fault is None or not self.faults or cage_of_a_ball:
            return "shows nothing"
        return "supports" if claimed_fault in self.faults else "contradicts"

    def summary(self) -> dict[str, Any]:
        """Return everything but the spectrum, ready for JSON."""
        return {
            "fault": self.fault,
            "faults": self.faults,
            "finding": self.finding,
            "rpm": round(self.rpm, 2),
            "stated_rpm": self.stated_rpm,
            "speed_from": self.speed_from,
            "rpm_range": self.rpm_range and [round(rpm, 1) for rpm in self.rpm_range],
            "scores": {fault: round(score, 2) for fault, score in self.scores.items()},
            "lines": {fault: [round(line, 4) for line in lines] for fault, lines in self.lines.items()},
            "sidebands": {fault: round(spacing, 3) for fault, spacing in self.sidebands.items()},
            "combs": [{key: value and round(value, 3) for key, value in asdict(c).items()} for c in self.combs],
            "band": self.band and [round(edge, 1) for edge in self.band],
            "channel": self.channel,
            "channels": {name: round(score, 2) for name, score in self.channels.items()},
            "note": self.note,
        }
