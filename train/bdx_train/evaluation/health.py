"""Signs that a run went wrong, read without any target label."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..data.splits import Domain
from ..data.task import Task
from . import passages
from .doubts import Doubt, Kind

_RARE = 0.1  # of an even share
_LEAST_SOURCE_ACCURACY = 0.9
_LEAST_RELATIVE_MARGIN = 0.7
_NAMED = 5  # files


def training_doubts(task: Task, validation: Domain, validation_logits: np.ndarray) -> list[Doubt]:
    """Say whether classes are untrained, or the labelled validation windows often wrong."""
    found = []
    untrained = np.setdiff1d(range(len(task.classes)), task.training[0].labels)
    if len(untrained):
        found.append(Doubt.of(Kind.UNTRAINED, _names(task, untrained)))
    if (validation.labels >= 0).any():
        accuracy = np.mean(validation_logits.argmax(axis=1) == validation.labels)
        if accuracy < _LEAST_SOURCE_ACCURACY:
            found.append(Doubt.of(Kind.INACCURATE, accuracy))
    return found


def transfer_doubts(
    task: Task, validation: Domain, validation_logits: np.ndarray, test_logits: np.ndarray
) -> list[Doubt]:
    """Say whether classes have collapsed on the target, or its windows lie near the classes' boundaries."""
    found: list[Doubt] = []
    if not task.transfer:
        return found
    trained = np.unique(task.training[0].labels)
    shares = np.bincount(test_logits.argmax(axis=1), minlength=len(task.classes))[trained] / len(test_logits)
    lost = trained[shares < _RARE / len(trained)]
    if len(lost):
        found.append(Doubt.of(Kind.COLLAPSED, _names(task, lost)))
    if (validation.labels >= 0).any() and _margin(test_logits) < _LEAST_RELATIVE_MARGIN * _margin(validation_logits):
        found.append(Doubt.of(Kind.NEAR_BOUNDARY))
    return found


def target_doubts(task: Task, calibration: Mapping[str, np.ndarray]) -> list[Doubt]:
    """Say which parts of the unlabelled target match no class, and whether they are so many that the run has failed."""
    kept = passages.Passages.load(calibration)
    found: list[Doubt] = []
    if kept is None:
        return found
    if kept.unknown.any():
        files = [task.test.store.recordings[number].file for number in np.unique(kept.recording[kept.unknown])]
        more = f" and {len(files) - _NAMED} more" if len(files) > _NAMED else ""
        found.append(Doubt.of(Kind.UNKNOWN_STATE, ", ".join(files[:_NAMED]) + more))
    if kept.unmatched_share > passages.FAILED:
        found.append(Doubt.of(Kind.FAILED, kept.unmatched_share))
    return found


def _margin(logits: np.ndarray) -> float:
    """The lead of the first class over the second that nine windows in ten exceed."""
    second, first = np.sort(logits, axis=1)[:, -2:].T
    return float(np.quantile(first - second, 0.1))


def _names(task: Task, numbers: Sequence[int] | np.ndarray) -> str:
    return ", ".join(task.classes[number] for number in numbers)
