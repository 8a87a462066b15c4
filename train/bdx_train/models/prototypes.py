"""A linear map of the spectrum, and the nearest prototype in it. `adapt` sets both without gradient descent."""

import math

import torch
from torch import Tensor, nn

from .spec import ModelSpec

SLOTS = 64  # prototypes of each class
SURE = 0.999  # the chance that a labelled prototype is of its class


class _Head(nn.Module):
    """Each prototype gives its class the chance that it is rightly named, and spreads the rest evenly."""

    chances: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.prototypes = nn.Parameter(0.1 * torch.randn(classes, SLOTS, width))
        self.register_buffer("chances", torch.full((classes, SLOTS), SURE))

    def forward(self, features: Tensor) -> Tensor:
        prototypes = self.prototypes.flatten(0, 1)
        nearness = features @ prototypes.T - 0.5 * prototypes.square().sum(dim=1)
        weights = nearness.softmax(dim=1).unflatten(1, self.chances.shape)
        named = (weights * self.chances).sum(dim=2)
        unnamed = (1 - named.sum(dim=1, keepdim=True)).clamp(min=1 - SURE)
        return (named + unnamed / len(self.chances)).log()


class Prototypes(nn.Module):
    width = 64

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.projection = nn.Linear(math.prod(spec.image_shape), self.width)
        self.head = _Head(len(spec.faults), self.width)

    @staticmethod
    def levels(images: Tensor) -> Tensor:
        """Return what the projection takes: uint8 (n, ...) -> float32 (n, values)."""
        return (images.flatten(1).float() - 128) / 32

    def features(self, images: Tensor) -> Tensor:
        return self.projection(self.levels(images))

    def classify(self, features: Tensor) -> Tensor:
        """(n, width) -> log probabilities (n, classes)."""
        return self.head(features)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.features(images))
