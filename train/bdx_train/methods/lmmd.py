"""Local maximum mean discrepancy: equation 8 of the SPDSAN paper.

The paper's cross term prints a source weight where the target's belongs. The mean is over the classes that are in
both the source labels and the target's predictions.
"""

from torch import Tensor

from .base import Method, Step
from .kernels import discrepancy


class Lmmd(Method):
    def penalties(self, step: Step) -> dict[str, Tensor]:
        source = step.one_hot(step.labels)
        target = step.target_logits.detach().softmax(dim=1)
        present = source.amax(dim=0) * step.pseudo_labels().amax(dim=0)
        return {"lmmd": self.options.weight * step.ramp * discrepancy(step.features, source, target, present)}
