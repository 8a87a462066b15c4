"""The raw window and its spectrum as torch modules."""

import torch
from torch import nn

from .layers import centre

_TINY = 1e-30


def _standardised(windows: torch.Tensor) -> torch.Tensor:
    centred = centre(windows)
    return centred / centred.square().mean(dim=1, keepdim=True).sqrt().clamp(min=_TINY)


class Raw(nn.Module):
    """(n, length) -> float32 (n, length), as `waveform.raw`."""

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return _standardised(windows).float()


class Fft(nn.Module):
    """(n, length) -> float32 (n, length // 2), as `waveform.fft`."""

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        pairs = torch.view_as_real(torch.fft.rfft(_standardised(windows)))[:, 1:]
        return (pairs.square().sum(dim=2) / windows.shape[1]).sqrt().float()
