"""The contract of a method: what it is shown at each step, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.task import Task
from ..evaluation.doubts import Doubt
from ..models.network import Network
from ..settings import TrainSettings


@dataclass(frozen=True)
class Step:
    """One batch through the network. The rows are the source's windows, then the target's, which have no labels.

    Attributes:
        model: The network, in training mode.
        inputs: The images as the network takes them, (n, y, x) or (n, channels, y, x).
        features: float32 (n, width).
        logits: float32 (n, classes).
        labels: The class of each source window, (sources,).
        conditions: The condition of each source window, from 0 to the method's `conditions` - 1, (sources,).
        progress: The share of the steps that is done, a scalar.
        ramp: 2 / (1 + exp(-10 progress)) - 1, the usual weight of an adaptation loss, a scalar.
    """

    model: Network
    inputs: Tensor
    features: Tensor
    logits: Tensor
    labels: Tensor
    conditions: Tensor
    progress: Tensor
    ramp: Tensor

    @property
    def sources(self) -> int:
        """The number of source windows."""
        return len(self.labels)

    @property
    def source_features(self) -> Tensor:
        return self.features[: self.sources]

    @property
    def target_features(self) -> Tensor:
        return self.features[self.sources :]

    @property
    def source_logits(self) -> Tensor:
        return self.logits[: self.sources]

    @property
    def target_logits(self) -> Tensor:
        return self.logits[self.sources :]

    def one_hot(self, labels: Tensor) -> Tensor:
        classes = torch.arange(self.logits.shape[1], device=labels.device)
        return (labels[:, None] == classes).to(self.features.dtype)

    def pseudo_labels(self) -> Tensor:
        """The target's predicted classes, one-hot."""
        return self.one_hot(self.target_logits.argmax(dim=1))


@dataclass(frozen=True)
class Outcome:
    """What fitting has to say, beside the weights that it left in the model.

    Attributes:
        adapted: Whether the target's unlabelled windows shaped the model.
        history: The columns of log.csv, with one value a step. The first is "step". By default there is no row.
        doubts: The run's first warnings.
        forecast: The accuracy to expect on the target, from 0 to 1, judged without its labels.
        knows_its_chances: Whether the model's probabilities say how likely a target window's class is to be right.
            They then decide which parts of the target are unknown, in place of the checks made after other methods.
    """

    adapted: bool
    history: Mapping[str, np.ndarray] = field(default_factory=lambda: {"step": np.empty(0, int)})
    doubts: Sequence[Doubt] = ()
    forecast: float | None = None
    knows_its_chances: bool = False


class Method(nn.Module):
    """A training objective. As it stands, it is the cross-entropy of the labelled windows.

    Override `penalties` to add terms, `losses` to replace them all, or `fit` to do without gradient descent. Layers
    made in `build` are trained with the model and kept in checkpoints, but are no part of the finished run.

    Args:
        options: An instance of the dataclass given to `register_method`.
        width: The number of features.
        classes: The number of classes.
        conditions: The number of conditions among the labelled windows.
    """

    trusts_predictions = False  # whether it builds on the target's predictions, which are useless at first
    target_in_batches = True  # False keeps the target out of the steps, and so out of their batch statistics
    even_conditions = False  # whether each batch must hold as many source windows of each condition

    def __init__(self, options: Any, *, width: int, classes: int, conditions: int) -> None:
        super().__init__()
        self.options = options
        self.width = width
        self.classes = classes
        self.conditions = conditions
        self.build()

    def build(self) -> None:
        """Make the method's own layers and buffers, such as a discriminator."""

    def losses(self, step: Step) -> dict[str, Tensor]:
        """Return scalar terms by name, the same names at every step. Their sum is minimised, and each is logged."""
        return {"cross_entropy": functional.cross_entropy(step.source_logits, step.labels), **self.penalties(step)}

    def penalties(self, step: Step) -> dict[str, Tensor]:
        """Return the terms to add to the cross-entropy."""
        return {}

    def finish(self, model: Network, task: Task) -> None:
        """Change the model after the last step, before it is calibrated and scored."""

    def fit(self, model: Network, task: Task, settings: TrainSettings) -> Outcome | None:
        """Fit the model in place, in any way. None, as here, asks for gradient descent on `losses`.

        `task.training` holds the labelled windows, then any unlabelled target. No label of `task.test` is shown.
        """
        return None
