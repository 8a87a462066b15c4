"""What the one-dimensional networks share. Their maps are one row high, so that any neck can pool them."""

import torch
from torch import Tensor

from .network import with_channels


def as_series(images: Tensor) -> Tensor:
    """Grey levels -> about standardised floats (n, series, 1, x). Each row of each channel is a series."""
    series = with_channels(images).flatten(1, 2)[:, :, None]
    return (series.to(torch.float32) - 128) / 64
