"""Signs that a run went wrong, read without any target label."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..data.splits import Domain
from ..data.task import Task
from . import doubts, passages

_RARE = 0.1  # of an even share
_LEAST_SOURCE_ACCURACY = 0.9
_LEAST_RELATIVE_MARGIN = 0.7
_NAMED = 5  # files


def warnings(task: Task, validation: Domain, validation_logits: np.ndarray, test_logits: np.ndarray) -> list[str]:
    found = []
    labels = validation.labels
    trained = np.unique(task.training[0].labels)
    if len(trained) < len(task.classes):
        found.append(doubts.UNTRAINED.format(_names(task, np.setdiff1d(range(len(task.classes)), trained))))
    shares = np.bincount(test_logits.argmax(axis=1), minlength=len(task.classes))[trained] / len(test_logits)
    lost = trained[shares < _RARE / len(trained)]
    if task.transfer and len(lost):
        found.append(doubts.COLLAPSED.format(_names(task, lost)))
    if (labels >= 0).any():
        accuracy = np.mean(validation_logits.argmax(axis=1) == labels)
        if accuracy < _LEAST_SOURCE_ACCURACY:
            found.append(doubts.INACCURATE.format(accuracy))
        if task.transfer and _margin(test_logits) < _LEAST_RELATIVE_MARGIN * _margin(validation_logits):
            found.append(doubts.NEAR_BOUNDARY)
    return found


def target_warnings(task: Task, calibration: Mapping[str, np.ndarray]) -> list[str]:
    """Say which parts of the unlabelled target match no class, and whether they are so many that the run has failed."""
    kept = passages.Passages.load(calibration)
    found: list[str] = []
    if kept is None:
        return found
    if kept.unknown.any():
        files = [task.test.store.recordings[number]["file"] for number in np.unique(kept.recording[kept.unknown])]
        more = f" and {len(files) - _NAMED} more" if len(files) > _NAMED else ""
        found.append(doubts.UNKNOWN_STATE.format(", ".join(files[:_NAMED]) + more))
    if kept.unmatched_share > passages.FAILED:
        found.append(doubts.FAILED.format(kept.unmatched_share))
    return found


def _margin(logits: np.ndarray) -> float:
    """The lead of the first class over the second that nine windows in ten exceed."""
    second, first = np.sort(logits, axis=1)[:, -2:].T
    return float(np.quantile(first - second, 0.1))


def _names(task: Task, numbers: Sequence[int] | np.ndarray) -> str:
    return ", ".join(task.classes[number] for number in numbers)
