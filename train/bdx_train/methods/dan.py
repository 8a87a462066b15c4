"""Deep adaptation network: the biased estimate of the MMD between the two whole domains."""

from torch import Tensor

from .base import Method, Outputs, discrepancy


class Dan(Method):
    def adaptation(self, outputs: Outputs, ramp: Tensor) -> dict[str, Tensor]:
        ones = outputs.features.new_ones(len(outputs.features), 1)
        return {"mmd": ramp * discrepancy(outputs.features, ones[: outputs.sources], ones[outputs.sources :])}
