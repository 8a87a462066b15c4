"""Variance risk extrapolation: the network should do equally well on every condition.

Krueger et al., "Out-of-Distribution Generalization via Risk Extrapolation (REx)", ICML 2021. Unlike there, the risks
are averaged and not summed, and the penalty comes in along the ramp.
"""

from torch import Tensor

from .base import Step
from .risks import ByCondition


class VRex(ByCondition):
    def losses(self, step: Step) -> dict[str, Tensor]:
        risks = self.risks(step)
        return {"cross_entropy": risks.mean(), "variance": self.options.weight * step.ramp * risks.var(correction=0)}
