"""Conditional adversarial adaptation: the discriminator reads the outer product of predictions and features.

Long et al., "Conditional Adversarial Domain Adaptation", NeurIPS 2018, with entropy conditioning (CDAN+E). Unlike
there, the features are standardised over the batch, and the product is never replaced by a random projection.
"""

from torch import Tensor

from .adversary import discriminator, domain_losses, opposed_features
from .base import Method, Step
from .certainty import certainty

HIDDEN = (64,)


class Cdan(Method):
    def build(self) -> None:
        self.discriminator = discriminator(self.classes * self.width, HIDDEN)

    def penalties(self, step: Step) -> dict[str, Tensor]:
        probabilities = step.logits.detach().softmax(dim=1)
        product = probabilities[:, :, None] * opposed_features(step)[:, None]
        losses = domain_losses(self.discriminator(product.flatten(1)), step)
        weights = certainty(probabilities)
        domains = (slice(step.sources), slice(step.sources, None))
        source, target = (losses[rows] @ weights[rows] / weights[rows].sum() for rows in domains)
        return {"domain": self.options.weight * (source + target) / 2}
