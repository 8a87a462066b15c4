"""What the methods for an unseen target share: they keep the source's conditions apart."""

import torch
from torch import Tensor
from torch.nn import functional

from bdx_prep import BdxError

from .base import Method, Step


class ByCondition(Method):
    even_conditions = True

    def build(self) -> None:
        if self.conditions < 2:
            raise BdxError(
                "This method compares the source's conditions, and there are labels of only one. "
                "Give several, as in --src 0,1,2, or use source-only."
            )

    def risks(self, step: Step) -> Tensor:
        """The mean cross-entropy of each condition, (conditions,)."""
        losses = functional.cross_entropy(step.source_logits, step.labels, reduction="none")
        conditions = torch.arange(self.conditions, device=losses.device)
        members = (conditions[:, None] == step.conditions).to(losses)
        return members @ losses / members.sum(dim=1)
