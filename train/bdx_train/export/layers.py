"""The image transforms as torch modules, so that they can be exported with the network.

Each takes its constants from `bdx_prep.transforms` and rounds as that does, so the images agree to one grey level.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bdx_prep.transforms import filterbank, gadf

_STEPS = 32  # the filter bank counts grey levels in 32nds until it has interpolated
_TINY = 1e-30


class _Means(nn.Module):
    """Average the last axis from each of `starts` to its stop."""

    picks: torch.Tensor
    weights: torch.Tensor

    def __init__(self, starts: np.ndarray, stops: np.ndarray) -> None:
        super().__init__()
        widths = (stops - starts)[:, None]
        steps = np.arange(widths.max())
        self.register_buffer("picks", torch.tensor(starts[:, None] + np.minimum(steps, widths - 1)))
        self.register_buffer("weights", torch.tensor((steps < widths) / widths))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        picked = values.index_select(-1, self.picks.flatten()).unflatten(-1, self.picks.shape)
        return (picked * self.weights.to(values.dtype)).sum(dim=-1)


def centre(windows: torch.Tensor) -> torch.Tensor:
    """Subtract each window's mean and bring its peak to 1, in float64, which leaves a flat window exactly zero."""
    centred = windows.double() - windows.double().mean(dim=1, keepdim=True)
    return centred / centred.abs().amax(dim=1, keepdim=True).clamp(min=_TINY)


class FilterBank(nn.Module):
    """(n, length) -> uint8 (n, 256, 256), as `filterbank.images`."""

    filters: torch.Tensor

    def __init__(self, design: filterbank.Design, length: int, *, scale: str) -> None:
        super().__init__()
        responses = design(length)[:, None, ::-1]  # torch correlates
        self.register_buffer("filters", torch.tensor(np.concatenate([responses.real, responses.imag])).float())
        self.reach, self.floor = responses.shape[2] // 2, filterbank.FLOORS[scale]
        self.pool = _Means(*filterbank.pools(length).T)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        padded = functional.pad(centre(windows).float()[:, None], (self.reach - 2, self.reach))  # sample 2 comes first
        squares = functional.conv1d(padded, self.filters, stride=4).square()
        magnitudes = self.pool((squares[:, : filterbank.ROWS] + squares[:, filterbank.ROWS :]).sqrt())
        share = magnitudes / magnitudes.amax(dim=(1, 2), keepdim=True).clamp(min=_TINY)
        if self.floor:
            share = (1 - 20 / self.floor * share.clamp(min=_TINY).log10()).clamp(min=0)
        levels = (share * (255 * _STEPS) + 0.5).floor()[:, None]
        tall = functional.interpolate(levels, size=(4 * filterbank.ROWS, filterbank.COLUMNS), mode="bilinear")
        return (tall[:, 0] / _STEPS + 0.5).to(torch.uint8)


class Gadf(nn.Module):
    """(n, length) -> uint8 (n, 224, 224), as `gadf.gadf`."""

    def __init__(self, length: int) -> None:
        super().__init__()
        edges = gadf.segments(length)
        self.means = _Means(edges[:-1], edges[1:])

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        means = self.means(centre(windows))
        raised = means - means.amin(dim=1, keepdim=True)
        values = 2 * raised / raised.amax(dim=1, keepdim=True).clamp(min=_TINY) - 1
        cos, sin = values.float(), (1 - values * values).clamp(min=0).sqrt().float()
        field = 127.5 * sin[:, :, None] * cos[:, None] - 127.5 * cos[:, :, None] * sin[:, None]
        return (field + 128).to(torch.uint8)
