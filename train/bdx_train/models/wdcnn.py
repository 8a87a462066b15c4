"""WDCNN: a wide first kernel, then four narrow ones, for raw windows and their spectra.

Zhang et al., "A New Deep Learning Model for Fault Diagnosis with Good Anti-Noise and Domain Adaptation Ability on Raw
Vibration Signals", Sensors 2017. Unlike there, the last convolution is padded too, so that any length will do.
"""

import math
from itertools import pairwise

from torch import Tensor, nn

from .network import convolution
from .series import as_series
from .spec import ModelSpec

WIDE = 64
STRIDE = 16
WIDTHS = (16, 32, 64, 64, 64)


class Wdcnn(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        sensors, height, length = spec.input_shape
        self.channels = WIDTHS[-1]
        self.places = math.ceil(length / (STRIDE * 2 ** len(WIDTHS)))
        margin = (WIDE - STRIDE) // 2
        wide = nn.Sequential(
            nn.ZeroPad2d((margin, margin + -length % STRIDE, 0, 0)),
            nn.Conv2d(sensors * height, WIDTHS[0], (1, WIDE), (1, STRIDE), bias=False),
            nn.BatchNorm2d(WIDTHS[0]),
            nn.ReLU(),
        )
        narrow = [convolution(inputs, outputs, (1, 3)) for inputs, outputs in pairwise(WIDTHS)]
        self.layers = nn.Sequential()
        for layer in (wide, *narrow):
            self.layers.extend([layer, nn.MaxPool2d((1, 2), ceil_mode=True)])

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(as_series(images))

    def neck(self) -> nn.Module:
        return Dense(self.channels * self.places)


class Dense(nn.Sequential):
    """Reads the whole map, and so knows where in a spectrum a peak lies."""

    width = 100

    def __init__(self, inputs: int) -> None:
        super().__init__(nn.Flatten(), nn.Linear(inputs, self.width, bias=False), nn.BatchNorm1d(self.width), nn.ReLU())
