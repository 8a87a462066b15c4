"""A very small network for angle images, in which a peak's position is all that matters.

One layer reads every band with the same weights, since the band that shows a fault best changes with the speed.
"""

import torch
from torch import nn

from bdx_prep.transforms.angles import LAGS

from .network import with_channels
from .spec import ModelSpec

_SPEED_ERROR = 0.03  # a stated speed is often the nominal one, and rolling elements slip


class AngleNet(nn.Module):
    lags: torch.Tensor
    width = 64

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.band = nn.Sequential(nn.Linear(len(LAGS), self.width), nn.ReLU())
        self.head = nn.Linear(self.width, len(spec.faults))
        self.register_buffer("lags", torch.tensor(LAGS), persistent=False)

    def features(self, images: torch.Tensor) -> torch.Tensor:
        """uint8 (n, 4, 160) -> (n, width). In training, each image is read as if its speed were a little off."""
        rows = with_channels(images).flatten(1, 2).float() - 128  # a further channel gives further bands
        if self.training:
            stretch = rows.new_empty(len(rows), 1, 1).uniform_(1 - _SPEED_ERROR, 1 + _SPEED_ERROR)
            columns = ((self.lags * stretch).round().long() - self.lags[0]).clamp(0, len(LAGS) - 1)
            rows = rows.gather(2, columns.expand_as(rows))
        return self.band(rows * (rows.square().mean(dim=2, keepdim=True) + 1).rsqrt()).mean(dim=1)

    def classify(self, features: torch.Tensor) -> torch.Tensor:
        """(n, width) -> logits (n, classes)."""
        return self.head(features)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classify(self.features(images))
