"""SA-MSDSCNN (multi-scale depthwise separable convolutions with spatial attention) and its two ablations.

The paper gives no widths, strides or normalisation. Ours: two 3x3 convolutions of stride 3 take 224 pixels to 25, the
block is 48 wide, and batch normalisation follows each full convolution.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from bdx_prep import BdxError

from ..settings import names
from .network import Pooling, convolution, with_channels
from .spec import ModelSpec

STEM = 16
WIDTH = 48
OUTPUT = 96


class _DenseGradient(torch.autograd.Function):
    """The identity, which passes its gradient on with the channels last and no gaps."""

    @staticmethod
    def forward(_context: Any, maps: Tensor) -> Tensor:
        return maps.view_as(maps)

    @staticmethod
    def backward(_context: Any, *gradients: Tensor) -> Tensor:
        return gradients[0].contiguous(memory_format=torch.channels_last)


class Gelu(nn.GELU):
    """On the CPU, GELU's gradient takes over ten times as long where it arrives in another layout than the maps'."""

    def forward(self, maps: Tensor) -> Tensor:
        maps = super().forward(maps)
        return _DenseGradient.apply(maps) if maps.is_cpu and maps.requires_grad else maps


class SpatialAttention(nn.Module):
    """Equations 4 to 8. The mean and maximum are taken across channels."""

    def __init__(self) -> None:
        super().__init__()
        self.weigh = nn.Sequential(nn.Conv2d(2, 2, 7, padding=3, groups=2), nn.Conv2d(2, 1, 1), nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.weigh(torch.cat([maps.mean(1, keepdim=True), maps.max(1, keepdim=True).values], dim=1))


class Strips(nn.Module):
    """A depthwise 1xk, then kx1 convolution.

    With a kernel nearly as long as the map, the library's gradient of a 1xk convolution is very slow. So the CPU
    turns the maps and convolves down them twice. Other devices multiply by one banded matrix a channel, as does
    the CPU where the kernel is longer than the map.
    """

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.empty(2, channels, kernel).uniform_(-(kernel**-0.5), kernel**-0.5))

    def forward(self, maps: Tensor) -> Tensor:
        fits = self.taps.shape[2] <= min(maps.shape[2:])
        return self.convolved(maps) if maps.is_cpu and fits else self.banded(maps)

    def convolved(self, maps: Tensor) -> Tensor:
        _, channels, kernel = self.taps.shape
        for taps in self.taps:
            turned = maps.mT.contiguous(memory_format=torch.channels_last)
            maps = nn.functional.conv2d(turned, taps[:, None, :, None], padding=(kernel // 2, 0), groups=channels)
        return maps

    def banded(self, maps: Tensor) -> Tensor:
        count, channels, height, width = maps.shape
        across = maps.permute(1, 2, 0, 3).reshape(channels, height * count, width) @ _band(self.taps[0], width)
        down = _band(self.taps[1], height).mT @ across.reshape(channels, height, count * width)
        return (
            down.reshape(channels, height, count, width)
            .permute(2, 0, 1, 3)
            .contiguous(memory_format=torch.channels_last)
        )


def _band(taps: Tensor, size: int) -> Tensor:
    """Return (channels, size, size), whose [c, i, j] weighs input i in output j."""
    places = torch.arange(size, device=taps.device)
    kernel = taps.shape[1]
    lags = (places[:, None] - places + kernel // 2).reshape(-1)
    return (taps @ (torch.arange(kernel, device=taps.device)[:, None] == lags).to(taps.dtype)).reshape(-1, size, size)


class MultiScale(nn.Module):
    """Figure 2: one branch for each kernel size, concatenated and fused."""

    def __init__(self, kernels: Sequence[int], *, separable: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(Strips(WIDTH, kernel), convolution(WIDTH, WIDTH, 1, activation=Gelu))
            if separable
            else nn.Sequential(
                nn.Conv2d(WIDTH, WIDTH, (1, kernel), padding=(0, kernel // 2), bias=False),
                convolution(WIDTH, WIDTH, (kernel, 1), activation=Gelu),
            )
            for kernel in kernels
        )
        self.fuse = convolution(WIDTH * len(kernels), WIDTH, 1, activation=Gelu)

    def forward(self, maps: Tensor) -> Tensor:
        return self.fuse(torch.cat([branch(maps) for branch in self.branches], dim=1))


class SaMsdscnn(nn.Module):
    def __init__(self, spec: ModelSpec, *, attention: bool = True, separable: bool = True) -> None:
        super().__init__()
        attend = SpatialAttention if attention else nn.Identity
        self.channels = OUTPUT
        self.layers = nn.Sequential(
            convolution(spec.input_shape[0], STEM, 3, stride=3, activation=Gelu),
            convolution(STEM, WIDTH, 3, stride=3, activation=Gelu),
            convolution(WIDTH, WIDTH, 1, activation=Gelu),
            attend(),
            MultiScale(_kernel_sizes(spec.kernels), separable=separable),
            attend(),
            convolution(WIDTH, OUTPUT, 1, activation=Gelu),
            nn.MaxPool2d(2, ceil_mode=True),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(with_channels(images).to(torch.float32, copy=True).div_(127.5).sub_(1))

    def neck(self) -> nn.Module:
        return Pooling(self.channels)


def without_attention(spec: ModelSpec) -> SaMsdscnn:
    return SaMsdscnn(spec, attention=False)


def with_full_convolutions(spec: ModelSpec) -> SaMsdscnn:
    return SaMsdscnn(spec, separable=False)


def _kernel_sizes(listed: str) -> list[int]:
    sizes = [int(size) if size.isdecimal() else 0 for size in names(listed)]
    if not sizes or not all(size % 2 and size < 100 for size in sizes):
        raise BdxError(f"--kernels takes odd sizes under 100, such as 11,21, not {listed!r}.")
    return sizes
