"""Minimum class confusion: no target window should be torn between two classes. It aligns nothing.

Jin et al., "Minimum Class Confusion for Versatile Domain Adaptation", ECCV 2020. Unlike there, the loss is behind the
ramp, because a network that starts from random weights has no predictions worth sharpening.
"""

from torch import Tensor

from .base import Method, Step
from .certainty import certainty

_TINY = 1e-12


class Mcc(Method):
    trusts_predictions = True

    def penalties(self, step: Step) -> dict[str, Tensor]:
        probabilities = (step.target_logits / self.options.temperature).softmax(dim=1)
        # The paper scales the weights to a mean of 1, which cancels when the rows are normalised.
        confusion = (certainty(probabilities)[:, None] * probabilities).T @ probabilities
        shares = confusion / confusion.sum(dim=1, keepdim=True).clamp(min=_TINY)
        between_classes = shares.sum() - shares.diagonal().sum()
        return {"mcc": self.options.weight * step.ramp * between_classes / self.classes}
