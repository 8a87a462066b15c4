"""Signs that a run went wrong, read without any target label."""

from collections.abc import Sequence

import numpy as np

from .data.splits import Domain
from .data.task import Task

_RARE = 0.1  # of an even share
_LEAST_SOURCE_ACCURACY = 0.9
_LEAST_RELATIVE_MARGIN = 0.7


def warnings(task: Task, validation: Domain, validation_logits: np.ndarray, test_logits: np.ndarray) -> list[str]:
    found, labels, trained = [], validation.labels, np.unique(task.training[0].labels)
    if len(trained) < len(task.classes):
        found.append(
            f"No training window has the classes {_names(task, np.setdiff1d(range(len(task.classes)), trained))}."
        )
    shares = np.bincount(test_logits.argmax(axis=1), minlength=len(task.classes))[trained] / len(test_logits)
    if task.transfer and len(lost := trained[shares < _RARE / len(trained)]):
        found.append(
            f"Almost no target window is predicted as {_names(task, lost)}. "
            "Unless the target really lacks that, classes have collapsed into others."
        )
    if (labels >= 0).any():
        accuracy = np.mean(validation_logits.argmax(axis=1) == labels)
        if accuracy < _LEAST_SOURCE_ACCURACY:
            found.append(f"Only {accuracy:.0%} of the labelled validation windows are right. Try more --steps.")
        if task.transfer and _margin(test_logits) < _LEAST_RELATIVE_MARGIN * _margin(validation_logits):
            found.append(
                "Many target windows lie much closer to a class boundary than the source's do: the transfer may have "
                "failed. Compare with source-only, or label a few windows and use finetune."
            )
    return found


def _margin(logits: np.ndarray) -> float:
    """The lead of the first class over the second that nine windows in ten exceed."""
    second, first = np.sort(logits, axis=1)[:, -2:].T
    return float(np.quantile(first - second, 0.1))


def _names(task: Task, numbers: Sequence[int] | np.ndarray) -> str:
    return ", ".join(task.classes[number] for number in numbers)
