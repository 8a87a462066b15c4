"""Group distributionally robust optimisation: weight moves to the conditions that the network does worst on.

Sagawa et al., "Distributionally Robust Neural Networks for Group Shifts", ICLR 2020. This is their online algorithm,
with all groups in each batch.
"""

import torch
from torch import Tensor

from .base import Step
from .risks import ByCondition


class GroupDro(ByCondition):
    log_weights: Tensor

    def build(self) -> None:
        super().build()
        self.register_buffer("log_weights", torch.zeros(self.conditions))

    def losses(self, step: Step) -> dict[str, Tensor]:
        risks = self.risks(step)
        self.log_weights.add_(self.options.step_size * risks.detach())
        return {"cross_entropy": self.log_weights.softmax(dim=0) @ risks}
