"""Multi-representation adaptation: one class-conditional MMD for each branch of the neck, with hard pseudo-labels."""

import torch
from torch import Tensor

from ..models.inception import WIDTHS
from .base import Method, Step
from .kernels import discrepancy


class Mran(Method):
    trusts_predictions = True

    def penalties(self, step: Step) -> dict[str, Tensor]:
        source = step.one_hot(step.labels)
        target = step.pseudo_labels()
        present = source.amax(dim=0) * target.amax(dim=0)
        branches = [discrepancy(branch, source, target, present) for branch in step.features.split(list(WIDTHS), 1)]
        return {"cmmd": self.options.weight * step.ramp * torch.stack(branches).sum()}
