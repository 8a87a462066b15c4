"""MRAN's neck: four representations of the last feature map."""

import torch
from torch import Tensor, nn

from .network import convolution

WIDTHS = (64, 64, 96, 64)


class Inception(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.width = sum(WIDTHS)
        self.branches = nn.ModuleList(
            [
                convolution(channels, 64, 1),
                nn.Sequential(convolution(channels, 48, 1), convolution(48, 64, 5)),
                nn.Sequential(convolution(channels, 64, 1), convolution(64, 96, 3), convolution(96, 96, 3)),
                nn.Sequential(nn.AvgPool2d(3, stride=1, padding=1), convolution(channels, 64, 1)),
            ]
        )

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([branch(maps).mean(dim=(2, 3)) for branch in self.branches], dim=1)
