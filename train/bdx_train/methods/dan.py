"""Deep adaptation network: the biased estimate of the MMD between the two whole domains."""

from torch import Tensor

from .base import Method, Step
from .kernels import discrepancy


class Dan(Method):
    def penalties(self, step: Step) -> dict[str, Tensor]:
        ones = step.features.new_ones(len(step.features), 1)
        distance = discrepancy(step.features, ones[: step.sources], ones[step.sources :])
        return {"mmd": self.options.weight * step.ramp * distance}
