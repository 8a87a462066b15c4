"""What the adversarial methods share: a discriminator of the domain, and the gradient reversal in front of it."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import Step


def discriminator(inputs: int, hidden: Sequence[int]) -> nn.Module:
    """(n, inputs) -> (n,), the logit of being from the target. `hidden` holds the widths of its inner layers."""
    layers = nn.Sequential()
    for before, after in pairwise((inputs, *hidden)):
        layers.extend([nn.Linear(before, after), nn.ReLU()])
    return layers.extend([nn.Linear(hidden[-1], 1), nn.Flatten(0)])


def reverse_gradient(values: Tensor, strength: Tensor) -> Tensor:
    """Return `values`, with their gradient multiplied by `-strength`."""
    return values.detach() - strength * (values - values.detach())


def opposed_features(step: Step) -> Tensor:
    """The features as a discriminator gets them, with their gradient reversed at the ramp's strength."""
    # Standardised, or the network fools the discriminator by inflating its features.
    standardised = functional.batch_norm(step.features, None, None, training=True)
    return reverse_gradient(standardised, step.ramp)


def domain_losses(scores: Tensor, step: Step) -> Tensor:
    """The binary cross-entropy of each of a discriminator's scores, (..., n)."""
    truth = is_target(step).to(scores).expand_as(scores)
    return functional.binary_cross_entropy_with_logits(scores, truth, reduction="none")


def is_target(step: Step) -> Tensor:
    return torch.arange(len(step.features), device=step.features.device) >= step.sources
