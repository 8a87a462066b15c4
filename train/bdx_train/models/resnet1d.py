"""ResNet-18 along one axis, from random weights, for raw windows and their spectra.

He et al., "Deep Residual Learning for Image Recognition", CVPR 2016, with each k x k kernel as one of length k.
"""

from itertools import pairwise

from torch import Tensor, nn

from .network import Pooling, convolution
from .series import as_series
from .spec import ModelSpec

WIDTHS = (64, 128, 256, 512)
BOTTLENECK = 256


class Block(nn.Module):
    """A block that widens the map also halves its length."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        widens = outputs != inputs
        stride = (1, 2 if widens else 1)
        self.residual = nn.Sequential(
            convolution(inputs, outputs, (1, 3), stride=stride),
            convolution(outputs, outputs, (1, 3), activation=nn.Identity),
        )
        self.shortcut = (
            convolution(inputs, outputs, 1, stride=stride, activation=nn.Identity) if widens else nn.Identity()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return (self.residual(maps) + self.shortcut(maps)).relu()


class ResNet18(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        sensors, height, _ = spec.input_shape
        self.channels = WIDTHS[-1]
        self.layers = nn.Sequential(
            convolution(sensors * height, WIDTHS[0], (1, 7), stride=(1, 2)),
            nn.MaxPool2d((1, 3), (1, 2), (0, 1)),
        )
        for inputs, outputs in pairwise((WIDTHS[0], *WIDTHS)):
            self.layers.extend([Block(inputs, outputs), Block(outputs, outputs)])

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(as_series(images))

    def neck(self) -> nn.Module:
        return Pooling(self.channels, bottleneck=BOTTLENECK)
