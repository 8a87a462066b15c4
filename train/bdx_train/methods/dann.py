"""Domain-adversarial training: one discriminator of the domain, behind gradient reversal.

Ganin et al., "Domain-Adversarial Training of Neural Networks", JMLR 2016. Unlike there, the discriminator reads
features that are standardised over the batch.
"""

from torch import Tensor

from .adversary import discriminator, domain_losses, opposed_features
from .base import Method, Step

HIDDEN = (256, 256)


class Dann(Method):
    def build(self) -> None:
        self.discriminator = discriminator(self.width, HIDDEN)

    def penalties(self, step: Step) -> dict[str, Tensor]:
        scores = self.discriminator(opposed_features(step))
        return {"domain": self.options.weight * domain_losses(scores, step).mean()}
