"""The compact network's convolution, with a quicker gradient for processors that have AVX2 and no more.

There oneDNN takes two to three times as long over the weights' gradient as a matrix product of the same size.
"""

from typing import Any

import torch
from torch import Tensor, nn

_IS_AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"


class Halving(nn.Conv2d):
    """A padded 1×3 convolution of stride 2, over maps (n, channels, 1, length)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, (1, 3), stride=(1, 2), padding=(0, 1), bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        is_plain = self.training and maps.is_cpu and not torch.is_autocast_enabled("cpu")
        if _IS_AVX2 and is_plain and maps.shape[3] % 2 == 0:
            return ByProducts.apply(maps, self.weight)
        return super().forward(maps)


class ByProducts(torch.autograd.Function):
    """Output t weighs the pair of inputs 2t and 2t + 1, and the second input of the pair before.

    With the channels last, the pairs of all the images are the rows of one matrix. An image's first pair has padding
    before it, so the part that the previous image's last pair adds there is taken off again.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(maps: Tensor, weight: Tensor) -> Tensor:
        return nn.functional.conv2d(maps, weight, stride=(1, 2), padding=(0, 1))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        context.save_for_backward(*inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        maps, weight = context.saved_tensors
        count, channels, _, length = maps.shape
        pairs = maps.permute(0, 2, 3, 1).reshape(-1, 2 * channels)
        gradient = gradients[0].permute(0, 2, 3, 1).reshape(len(pairs), -1)
        firsts = slice(length // 2, None, length // 2)  # of every image but the first
        lasts = slice(length // 2 - 1, -1, length // 2)  # of every image but the last

        seconds = pairs[:, channels:]
        by_tap_before = gradient[1:].T @ seconds[:-1] - gradient[firsts].T @ seconds[lasts]
        by_taps = torch.cat([by_tap_before, gradient.T @ pairs], dim=1)
        by_weight = by_taps.view(-1, 1, 3, channels).permute(0, 3, 1, 2)
        if not context.needs_input_grad[0]:
            return None, by_weight

        tap_before, pair_taps = weight.permute(0, 2, 3, 1).flatten(1).tensor_split([channels], dim=1)
        by_pairs = gradient @ pair_taps
        by_pairs[:-1, channels:].addmm_(gradient[1:], tap_before)
        by_pairs[lasts, channels:].addmm_(gradient[firsts], tap_before, alpha=-1)
        return by_pairs.view(count, 1, length, channels).permute(0, 3, 1, 2), by_weight
