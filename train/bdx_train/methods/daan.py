"""Dynamic adversarial adaptation: one discriminator of the domain for all windows, and one for each class."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .adversary import domain_losses, is_target, opposed_features
from .base import Method, Step

HIDDEN = 64
MEMORY = 0.95  # of the running error rates; one batch is too few windows to measure them


def local_weight(errors: Tensor) -> Tensor:
    """w = d_g / (d_g + mean d_c), with d = 2 (1 - 2 error) in [0, 2]. The global error rate comes first."""
    distances = (2 * (1 - 2 * errors)).clamp(0, 2)
    total = distances[0] + distances[1:].mean()
    return torch.where(total > 0, distances[0] / total, 0.5)


class Daan(Method):
    errors: Tensor

    def build(self) -> None:
        count = 1 + self.classes  # independent discriminators, side by side as the groups of one convolution
        self.discriminators = nn.Sequential(
            nn.Conv1d(count * self.width, count * HIDDEN, 1, groups=count),
            nn.ReLU(),
            nn.Conv1d(count * HIDDEN, count, 1, groups=count),
        )
        self.register_buffer("errors", torch.full((count,), 0.5))

    def penalties(self, step: Step) -> dict[str, Tensor]:
        shares = functional.pad(step.logits.detach().softmax(dim=1), (1, 0), value=1.0)
        inputs = shares[:, :, None] * opposed_features(step)[:, None]
        scores = self.discriminators(inputs.flatten(1).T[None])[0]
        losses = self.options.weight * domain_losses(scores, step).mean(dim=1)
        weight = local_weight(self.errors)
        self.errors.lerp_(((scores > 0) != is_target(step)).to(scores).mean(dim=1), 1 - MEMORY)
        return {"global": (1 - weight) * losses[0], "local": weight * losses[1:].mean()}
