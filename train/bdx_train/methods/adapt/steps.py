"""Name the states of each target condition in turn, starting with the speed nearest to a known one."""

from dataclasses import dataclass, replace

import numpy as np

from ...data.splits import Domain
from .matching import match
from .pieces import Pieces, cut
from .states import Yardstick
from .views import Views, average, stack, take

_TRUSTED = 0.7  # the least chance with which a target state helps to name those of further speeds
_MOST_OF_CLASS = 8  # states of one class in one source condition
_MOST_STATES = 32  # of one target condition, unless the source has more
_CLASS_SAMPLES = 4_000_000  # looked at, for one class in one source condition
_TARGET_SAMPLES = 100_000_000  # likewise, for one target condition


@dataclass(frozen=True)
class State:
    """Windows of one condition that sound alike, and their class: the stated one in the source, else the closest."""

    windows: Domain
    share: float  # of its domain
    label: int
    chance: float  # that the label is right
    rpm: float | None
    views: Views
    samples: int  # behind the views


def name_states(source: Domain, target: Domain, *, span: float) -> tuple[list[State], list[State]]:
    """Return the states of the labelled source, and those of the unlabelled target."""
    known, yardstick = _source_states(source, span)
    stepping_stones: list[State] = []
    found: list[State] = []
    waiting = _by_condition(target)
    while waiting:
        reached = known + stepping_stones
        gaps = [min(_gap(state.rpm, _rpm(part)) for state in reached) for part in waiting]
        part = waiting.pop(int(np.argmin(gaps)))
        states = _target_states(part, _reference(reached, _rpm(part)), yardstick, span)
        found += [replace(state, share=state.share * len(part) / len(target)) for state in states]
        stepping_stones += [state for state in states if state.chance >= _TRUSTED and state.rpm]
    return known, found


def _source_states(source: Domain, span: float) -> tuple[list[State], Yardstick]:
    parts = [part[part.labels == label] for part in _by_condition(source) for label in np.unique(part.labels)]
    pieces = [cut(part, span=span, most_samples=_CLASS_SAMPLES) for part in parts]
    means = stack([average(own.views, np.zeros_like(own.sizes), own.sizes) for own in pieces])
    classes = np.unique([part.labels[0] for part in parts], return_inverse=True)[1]
    yardstick = Yardstick.of(average(means, classes, np.ones(len(parts))), channels=source.store.channels)
    states = []
    for part, own in zip(parts, pieces, strict=True):
        states += _gather(part, own, yardstick.group(own, most=_MOST_OF_CLASS, one_class=True))
    return _with_purity(states, yardstick), yardstick


def _with_purity(states: list[State], yardstick: Yardstick) -> list[State]:
    """Share the chance out among labelled states that sound the same: no match could choose between their classes."""
    conditions = np.array([state.windows.conditions[0] for state in states])
    labels = np.array([state.label for state in states])
    same = yardstick.same(_views(states), np.array([state.samples for state in states]))
    same &= conditions[:, None] == conditions
    return [replace(state, chance=1 / len(set(labels[twins]))) for state, twins in zip(states, same, strict=True)]


def _target_states(part: Domain, reference: list[State], yardstick: Yardstick, span: float) -> list[State]:
    pieces = cut(part, span=span, most_samples=_TARGET_SAMPLES)
    groups = yardstick.group(pieces, most=max(_MOST_STATES, len(reference)))
    states = sorted(_gather(part, pieces, groups), key=lambda state: -state.share)
    labels = np.array([state.label for state in reference])
    samples = np.array([state.samples for state in states])
    errors = {name: error / samples for name, error in yardstick.errors.items()}
    matching = match(_views(reference), labels, _views(states), errors=errors)
    return [
        replace(state, label=reference[number].label, chance=float(chance * reference[number].chance))
        for state, number, chance in zip(states, matching.matches, matching.chances, strict=True)
    ]


def _gather(part: Domain, pieces: Pieces, groups: np.ndarray) -> list[State]:
    means = average(pieces.views, groups, pieces.sizes)
    states = []
    for group in range(groups.max() + 1):
        windows = part[np.concatenate([pieces.places[piece] for piece in np.flatnonzero(groups == group)])]
        share = len(windows) / sum(map(len, pieces.places))
        views = take(means, np.array([group]))
        samples = pieces.sizes[groups == group].sum()
        states.append(State(windows, share, int(windows.labels[0]), 1.0, _rpm(part), views, samples))
    return states


def _reference(reached: list[State], rpm: float | None) -> list[State]:
    """Return each class's states at the nearest speed that has it, moved on as the other classes moved from there."""
    reference: list[State] = []
    for gap in sorted({_gap(state.rpm, rpm) for state in reached}, reverse=True):
        nearer = [state for state in reached if _gap(state.rpm, rpm) == gap]
        renewed = {state.label for state in nearer}
        shared = renewed & {state.label for state in reference}
        left = [state for state in reference if state.label not in renewed]
        for label in shared:
            # One more than the count, since part of each class's move is its own.
            before, after = _class_mean(reference, label), _class_mean(nearer, label)
            move = {name: np.nan_to_num(after[name] - before[name]) / (len(shared) + 1) for name in after}
            left = [replace(state, views={name: state.views[name] + move[name] for name in move}) for state in left]
        reference = left + nearer
    return reference


def _class_mean(states: list[State], label: int) -> Views:
    views = _views([state for state in states if state.label == label])
    return {name: rows.mean(axis=0) for name, rows in views.items()}


def _views(states: list[State]) -> Views:
    return stack([state.views for state in states])


def _by_condition(domain: Domain) -> list[Domain]:
    conditions = domain.conditions
    return [domain[conditions == condition] for condition in np.unique(conditions)]


def _rpm(part: Domain) -> float | None:
    recordings = [part.store.recordings[number] for number in np.unique(part.store.recording[part.indices])]
    stated = [recording.rpm for recording in recordings if recording.rpm]
    return float(np.median(stated)) if stated else None


def _gap(rpm: float | None, other: float | None) -> float:
    return abs(np.log(rpm / other)) if rpm and other else np.inf
