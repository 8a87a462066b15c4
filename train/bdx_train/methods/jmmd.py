"""Joint maximum mean discrepancy: the MMD under the product of a kernel on features and one on predictions.

Long et al., "Deep Transfer Learning with Joint Adaptation Networks", ICML 2017. This is the quadratic estimate, which
a batch can afford, and not the paper's linear one.
"""

import torch
from torch import Tensor

from .adversary import is_target
from .base import Method, Step
from .kernels import gaussian_kernel

BANDWIDTH = 1.68  # of the one Gaussian on the probabilities, as in UDTL's benchmark


class Jmmd(Method):
    def penalties(self, step: Step) -> dict[str, Tensor]:
        probabilities = step.logits.softmax(dim=1)
        distances = (probabilities[:, None] - probabilities).square().sum(dim=2)
        kernel = gaussian_kernel(step.features) * torch.exp(-distances / BANDWIDTH)
        weights = torch.where(is_target(step), -1 / len(step.target_features), 1 / step.sources).to(kernel)
        return {"jmmd": self.options.weight * step.ramp * (weights @ kernel @ weights)}
