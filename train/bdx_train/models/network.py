"""The one contract of all networks: images as stored -> features -> logits."""

from typing import Any

import torch
from torch import Tensor, nn


class Network(nn.Module):
    """`encoder` gives a feature map (n, channels, h, w), and `neck` pools it to (n, width)."""

    def __init__(self, encoder: nn.Module, neck: Any, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.neck = neck
        self.width: int = neck.width
        self.head = nn.Linear(self.width, classes)

    def features(self, images: Tensor) -> Tensor:
        return self.neck(self.encoder(images))

    def classify(self, features: Tensor) -> Tensor:
        return self.head(features)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.features(images))


class Pooling(nn.Module):
    """The global average, with the global maximum beside it if asked, then a linear bottleneck if asked."""

    def __init__(self, channels: int, *, bottleneck: int | None = None, maximum: bool = False) -> None:
        super().__init__()
        pooled = channels * (2 if maximum else 1)
        self.maximum = maximum
        self.width = bottleneck or pooled
        self.bottleneck = nn.Linear(pooled, bottleneck) if bottleneck else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        mean = maps.mean(dim=(2, 3))
        return self.bottleneck(torch.cat([mean, maps.amax(dim=(2, 3))], dim=1) if self.maximum else mean)


def with_channels(images: Tensor) -> Tensor:
    """Return (n, channels, y, x). The images of a store with one channel lack that axis."""
    return images[:, None] if images.ndim == 3 else images


def convolution(inputs: int, outputs: int, kernel: Any, *, stride: Any = 1, activation: Any = nn.ReLU) -> nn.Module:
    """A padded convolution, batch normalisation and an activation."""
    padding: Any = kernel // 2 if isinstance(kernel, int) else tuple(side // 2 for side in kernel)
    layer = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), activation())
