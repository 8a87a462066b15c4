"""The `compact` network: image rows as channels, and 1-D convolutions along time.

A resonance stays in its row when load or speed changes, so nothing is gained by sliding a kernel up and down.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn

from .halving import Halving
from .network import Pooling, with_channels
from .spec import ModelSpec

ROWS = 64  # a CWT or STFT image is interpolated from this many
WIDTHS = (64, 64, 96, 128)
BOTTLENECK = 128


class Compact(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        sensors, height, _ = spec.input_shape
        self.channels = WIDTHS[-1]
        self.step = -(-height // ROWS)
        rows = sensors * len(range(self.step // 2, height, self.step))
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise((rows, *WIDTHS)):
            self.layers.append(nn.Sequential(Halving(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)))

    def forward(self, images: Tensor) -> Tensor:
        # Every second column: neighbours are nearly alike, and the step takes half the time.
        rows = with_channels(images)[:, :, self.step // 2 :: self.step, None, ::2].flatten(1, 2)
        rows = rows.to(torch.float32, copy=True).sub_(160).div_(64)
        return self.layers(rows.contiguous(memory_format=torch.channels_last))

    def neck(self) -> nn.Module:
        return Pooling(self.channels, bottleneck=BOTTLENECK, maximum=True)
