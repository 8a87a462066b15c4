"""Local maximum mean discrepancy: equation 8 of the SPDSAN paper.

The paper's cross term prints a source weight where the target's belongs. The mean is over the classes that are in
both the source labels and the target's predictions.
"""

from torch import Tensor

from .base import Method, Outputs, discrepancy

WEIGHT = 0.5


class Lmmd(Method):
    def adaptation(self, outputs: Outputs, ramp: Tensor) -> dict[str, Tensor]:
        source, target = outputs.one_hot(outputs.labels), outputs.logits[outputs.sources :].detach().softmax(dim=1)
        present = source.amax(dim=0) * outputs.pseudo_labels().amax(dim=0)
        return {"lmmd": WEIGHT * ramp * discrepancy(outputs.features, source, target, present)}
