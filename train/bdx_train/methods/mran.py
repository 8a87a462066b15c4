"""Multi-representation adaptation: one class-conditional MMD for each branch of the neck, with hard pseudo-labels."""

import torch
from torch import Tensor

from ..models.inception import WIDTHS
from .base import Method, Outputs, discrepancy


class Mran(Method):
    trusts_predictions = True

    def adaptation(self, outputs: Outputs, ramp: Tensor) -> dict[str, Tensor]:
        source, target = outputs.one_hot(outputs.labels), outputs.pseudo_labels()
        present = source.amax(dim=0) * target.amax(dim=0)
        branches = [discrepancy(branch, source, target, present) for branch in outputs.features.split(list(WIDTHS), 1)]
        return {"cmmd": ramp * torch.stack(branches).sum()}
