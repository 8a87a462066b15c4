"""From what was observed of a recording's windows to its diagnosis. NumPy only. See docs/diagnosis.md.

A fault needs only to show. `normal` has to be earned: every window usable, nearly all of them familiar and in
agreement, no lines in the envelope, and a run that does not doubt itself.
"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..evaluation import passages
from ..evaluation.doubts import Kind
from ..evaluation.familiarity import novelty
from ..evaluation.passages import Passages
from .knowledge import Knowledge
from .result import Diagnosis

if TYPE_CHECKING:
    from bdx_prep.dsp.quality import Quality
    from bdx_prep.evidence import Evidence

MOST_DISSENT = 0.2  # share of scattered windows that may speak against `normal`
LEAST_AGREEMENT = 0.5  # for a fault that shows in no one stretch
RECURRENCES = 3  # separate bursts that are no longer knocks
BURST = 4.0  # dB above the quiet windows; a window that is misjudged by chance is no louder than they are
SURGE = 10.0  # dB above the quiet windows of the same recording, or above the run's sound bearings


@dataclass(frozen=True, eq=False)
class Observation:
    """One recording, as the signal check, the network and the envelope saw it. Arrays have a row for each window."""

    seconds: np.ndarray  # (windows, 2): each one's start and stop
    usable: np.ndarray  # clear of the signal check's dead stretches
    probabilities: np.ndarray
    features: np.ndarray
    spectra: np.ndarray  # see `data.spectra`
    levels: np.ndarray  # (windows, channels), in dB
    signatures: np.ndarray  # the spectra again or the flattened images: see `passages.uses_images`
    quality: "Quality"
    unseen: str | None  # what resampling, or a long window, hid from the network
    evidence: "Evidence | None"


def decide(known: Knowledge, seen: Observation, blank: Diagnosis) -> Diagnosis:
    """Fill in a diagnosis that so far only describes its recording. At least one window must be usable."""
    novelties = novelty(known.calibration, seen.features, seen.spectra)
    likeness = _Likeness.of(known.passages, seen)
    trusted = seen.usable & (novelties <= 1) & ~likeness.unknown
    votes = seen.probabilities.argmax(axis=1)
    closest = int(seen.probabilities[seen.usable].mean(axis=0, dtype=np.float64).argmax())
    distance = float(np.median(novelties[seen.usable]))
    result = replace(
        blank,
        familiar=False,
        closest=known.classes[closest],
        agreement=float(np.mean(votes == closest)),
        novelty=distance,
        probabilities=seen.probabilities,
        novelties=np.where(seen.usable & ~likeness.unknown, novelties, np.float32(np.inf)),
        evidence=seen.evidence,
    )
    if (likeness.close or distance <= 1) and likeness.unknown[seen.usable].mean() >= 0.5:
        reason = "It is like a part of the unlabelled target that matches no labelled class: perhaps a new fault."
        return replace(result, unknown=True, reason=_join(reason, seen.quality.doubt))
    if trusted[seen.usable].mean() < 0.5:
        measure = f"novelty {distance:.3g}, limit 1" if distance > 1 else f"{1 - trusted.mean():.0%} of its windows"
        reason = f"Unlike the training data ({measure})."
        return replace(result, reason=_join(reason, seen.quality.doubt, seen.unseen))

    chosen, showing = _choose(known, seen, closest, trusted)
    claim = known.faults[chosen]
    verdict = seen.evidence.verdict(claim) if seen.evidence and claim else None
    result = replace(result, familiar=True, verdict=verdict)
    name = known.classes[chosen]
    objections = []
    if seen.evidence and verdict == "contradicts":
        objections.append(
            f"The network says {name}, but the envelope shows {' and '.join(seen.evidence.faults)} lines."
        )
    if not likeness.labelled and verdict != "supports" and known.has_doubt(Kind.FAILED):
        objections.append(f"The run's transfer has probably failed, so its answer, {name}, does not count.")
    elif claim == "normal" or (claim is None and not known.sound.any()):  # an untyped class may be the sound one
        objections += _objections_to_sound(known, seen, chosen, trusted, likeness)
    elif showing is None and np.mean(votes[trusted] == chosen) < LEAST_AGREEMENT and verdict != "supports":
        objections.append(f"Its windows disagree: only {result.agreement:.0%} choose {name}.")
    if seen.quality.featureless and not likeness.labelled and verdict != "supports":
        objections.append("It is featureless noise, as from a sensor that is not connected.")
    if objections:
        return replace(result, reason=_join(*objections, seen.quality.doubt, seen.quality.note))

    counted = trusted if showing is None else showing
    stretch = None if showing is None else _span(seen, showing)
    where = stretch and f"It shows from {stretch[0]:.3g} to {stretch[1]:.3g} s."
    return replace(
        result,
        label=name,
        confidence=float(seen.probabilities[counted, chosen].mean(dtype=np.float64)),
        stretch=stretch,
        reason=_join(where, seen.quality.doubt, seen.quality.note),
    )


@dataclass(frozen=True, eq=False)
class _Likeness:
    """What a recording's passages are most like, among those that the run keeps."""

    unknown: np.ndarray  # marks the windows
    close: bool = False  # most are close to one of them
    labelled: bool = False  # most are very close to a labelled one
    unsure: bool = False  # many are most like an unsure one

    @classmethod
    def of(cls, kept: Passages | None, seen: Observation) -> "_Likeness":
        unknown = np.zeros(len(seen.usable), bool)
        if kept is None:
            return cls(unknown)
        usable = np.flatnonzero(seen.usable)
        parts = np.array_split(usable, max(len(usable) // passages.WINDOWS, 1))
        apart = kept.distances_to(np.stack([seen.signatures[part].mean(axis=0) for part in parts]))
        nearest = apart.argmin(axis=1)
        distance = apart.min(axis=1)
        for part, passage in zip(parts, nearest, strict=True):
            unknown[part] = kept.unknown[passage]
        return cls(
            unknown,
            close=bool(np.median(distance) <= passages.FAR),
            labelled=bool(np.mean(kept.labelled[nearest] & (distance <= passages.APART)) >= 0.5),
            unsure=bool(kept.unsure[nearest].mean() >= 0.5),
        )


def _choose(known: Knowledge, seen: Observation, closest: int, trusted: np.ndarray) -> tuple[int, np.ndarray | None]:
    """Return the class to claim and, where it is a fault in only part of the recording, the windows that show it."""
    votes = seen.probabilities.argmax(axis=1)
    chosen = closest
    if known.sound[closest]:
        faulty = _sustained(trusted & ~known.sound[votes], known)
        if not faulty.any():
            return closest, None
        chosen = int(np.bincount(votes[faulty]).argmax())
    showing = _sustained(trusted & (votes == chosen), known)
    if not showing.any() or (chosen != closest and _distance(known, seen, showing, [chosen]) > passages.FAR):
        return closest, None
    elsewhere = _sustained(~trusted | known.sound[votes], known)
    outside = np.ones(len(showing), bool)
    outside[showing.argmax() : len(showing) - showing[::-1].argmax()] = False
    partial = chosen != closest or (elsewhere & outside).any()
    return chosen, showing if partial else None


def _objections_to_sound(
    known: Knowledge, seen: Observation, chosen: int, trusted: np.ndarray, likeness: _Likeness
) -> list[str]:
    """List what keeps a recording from being called sound."""
    votes = seen.probabilities.argmax(axis=1)
    agreeing = known.sound[votes] if known.sound[chosen] else votes == chosen
    quiet = np.quantile(seen.levels[seen.usable], 0.25, axis=0)
    surging = (seen.levels > quiet + SURGE).any(axis=1)
    kinds = {
        "are unlike the labelled data": ~trusted,
        "choose another class": trusted & ~agreeing,
        "are far louder than the rest": trusted & agreeing & known.sound[chosen] & surging,
    }
    dissent = seen.usable & np.any(list(kinds.values()), axis=0)
    sustained = _sustained(dissent, known)
    bursting = dissent & (seen.levels > quiet + BURST).any(axis=1)
    recurs = np.count_nonzero(np.diff(bursting.astype(int), prepend=0) == 1) >= RECURRENCES
    found = []
    if sustained.any() or recurs or dissent.mean() > MOST_DISSENT:
        start, stop = _span(seen, sustained if sustained.any() else dissent)
        kind = max(kinds, key=lambda kind: (kinds[kind] & dissent).sum())
        found.append(f"{dissent.mean():.0%} of its windows {kind}, from {start:.3g} to {stop:.3g} s.")
    if seen.unseen:
        found.append(seen.unseen)
    if seen.quality.toneless and not seen.quality.featureless and known.passages is None:
        found.append("It is noise with no tone of a turning machine. Check the sensor.")
    if seen.evidence and seen.evidence.combs and known.sound[chosen]:
        found.append(f"Its envelope shows impacts at order {seen.evidence.combs[0].order:.3f}, which fits no fault.")
    excess = _excess_level(known, seen) if known.sound[chosen] else None
    if excess:
        found.append(f"It is {excess:.0f} dB louder than the run's sound bearings, and unlike them. Check the unit.")
    if known.has_doubt(Kind.INACCURATE):
        found.append("The run is often wrong on its own validation windows.")
    if likeness.unsure:
        found.append("It is like a part of the unlabelled target whose class the run could not settle.")
    if not likeness.labelled and known.has_doubt(Kind.NEAR_BOUNDARY):
        found.append("The run doubts its own transfer.")
    if found or seen.quality.doubt:
        found.insert(0, f"Not surely {known.classes[chosen]}.")
    return found


def _excess_level(known: Knowledge, seen: Observation) -> float | None:
    """Return the dB over the loudest sound passage, where that is much and no mere change of unit explains it."""
    kept = known.passages
    if kept is None:
        return None
    sound = known.sound[kept.label] & ~kept.unknown
    if not sound.any():
        return None
    excess = float(np.median(seen.levels[seen.usable].mean(axis=1)) - kept.level[sound].max())
    distance = _distance(known, seen, seen.usable, kept.label[sound])
    return excess if excess > SURGE and distance > passages.APART else None


def _distance(known: Knowledge, seen: Observation, marks: np.ndarray, classes: ArrayLike) -> float:
    """Return the spacings from the marked windows to the nearest passage of those classes; 0 in a run with none."""
    kept = known.passages
    if kept is None:
        return 0.0
    apart = kept.distances_to(seen.signatures[marks].mean(axis=0, keepdims=True))[0]
    return float(apart.min(where=np.isin(kept.label, classes) & ~kept.unknown, initial=np.inf))


def _sustained(marks: np.ndarray, known: Knowledge) -> np.ndarray:
    """Keep the runs of marked windows that are too long for one or two knocks."""
    least = math.ceil(known.input.window / known.input.hop) + 3
    kept = np.zeros(len(marks), bool)
    for start, stop in np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2):
        kept[start:stop] = stop - start >= least
    return kept


def _span(seen: Observation, marks: np.ndarray) -> tuple[float, float]:
    marked = seen.seconds[marks]
    return float(marked[0, 0]), float(marked[-1, 1])


def _join(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None
