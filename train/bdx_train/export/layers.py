"""The image transforms as torch modules, so that they can be exported with the network.

Each takes its constants from `bdx_prep.transforms` and rounds as that does, so the images agree to one grey level.
"""

from itertools import groupby

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bdx_prep.transforms import filterbank, gadf, spectrum

_STEPS = 32  # the filter bank counts grey levels in 32nds until it has interpolated
_TINY = 1e-30
_HOP = 4  # samples between the filter bank's outputs
_AT_ONCE = 4  # neighbouring outputs in one step of its convolution
_NEGLIGIBLE = 1e-7  # of a filter's peak, and so below what float32 resolves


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
        if self.picks.shape == (values.shape[-1], 1):  # each is the mean of itself
            return values
        picked = values.index_select(-1, self.picks.flatten()).unflatten(-1, self.picks.shape)
        return (picked * self.weights.to(values.dtype)).sum(dim=-1)


def centre(windows: torch.Tensor) -> torch.Tensor:
    """Subtract each window's mean and bring its peak to 1, in float64, which leaves a flat window exactly zero."""
    centred = windows.double() - windows.double().mean(dim=1, keepdim=True)
    return centred / centred.abs().amax(dim=1, keepdim=True).clamp(min=_TINY)


class _Filters(nn.Module):
    """(n, 1, length) -> (n, filters, length / 4): the magnitudes of some complex filters at samples 2, 6, 10, ...

    onnxruntime copies the samples under the filters for every step, which takes longer than the multiplying. So each
    filter is there several times, each one a hop later, and the steps are that much fewer.
    """

    taps: torch.Tensor

    def __init__(self, responses: np.ndarray, reach: int) -> None:
        super().__init__()
        middle = responses.shape[1] // 2
        kept = responses[:, None, middle - reach : middle + reach + 1][..., ::-1]  # torch correlates
        last = _HOP * (_AT_ONCE - 1)
        delayed = [np.pad(kept, ((0, 0), (0, 0), (delay, last - delay))) for delay in range(0, last + 1, _HOP)]
        taps = np.concatenate(delayed, axis=1).reshape(len(kept) * _AT_ONCE, 1, -1)
        self.register_buffer("taps", torch.tensor(np.concatenate([taps.real, taps.imag])).float())
        self.padding = (reach - 2, reach + last)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        filtered = functional.conv1d(functional.pad(windows, self.padding), self.taps, stride=_HOP * _AT_ONCE)
        real, imaginary = filtered.square().chunk(2, dim=1)
        in_time = (real + imaginary).sqrt().unflatten(1, (-1, _AT_ONCE)).mT.flatten(2)
        return in_time[..., : len(range(2, windows.shape[-1], _HOP))]


def _reach(response: np.ndarray) -> int:
    """Return the lag beyond which a filter is negligible, rounded up to a power of two."""
    middle = len(response) // 2
    felt = np.flatnonzero(np.abs(response) > _NEGLIGIBLE * np.abs(response).max())
    return min(2 ** int(np.abs(felt - middle).max()).bit_length(), middle)


class FilterBank(nn.Module):
    """(n, length) -> uint8 (n, 256, 256), as `filterbank.images`."""

    stretch: torch.Tensor

    def __init__(self, design: filterbank.Design, length: int, *, scale: str) -> None:
        super().__init__()
        # Most wavelets are far shorter than the longest, so rows of like reach share a convolution of that size.
        groups = groupby(design(length), _reach)
        self.groups = nn.ModuleList(_Filters(np.stack(list(rows)), reach) for reach, rows in groups)
        self.floor = filterbank.FLOORS[scale]
        self.pool = _Means(*filterbank.pools(length).T)
        # Interpolation between the rows as a matrix, which onnxruntime applies faster than it resizes.
        stretch = functional.interpolate(torch.eye(filterbank.ROWS)[None], scale_factor=4, mode="linear")
        self.register_buffer("stretch", stretch[0].T / _STEPS)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        centred = centre(windows).float()[:, None]
        magnitudes = self.pool(torch.cat([filters(centred) for filters in self.groups], dim=1))
        share = magnitudes / magnitudes.amax(dim=(1, 2), keepdim=True).clamp(min=_TINY)
        if self.floor:
            share = (1 - 20 / self.floor * share.clamp(min=_TINY).log10()).clamp(min=0)
        levels = (share * (255 * _STEPS) + 0.5).floor()
        return (self.stretch @ levels + 0.5).to(torch.uint8)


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
        cos = values.float()
        sin = (1 - values * values).clamp(min=0).sqrt().float()
        field = 127.5 * sin[:, :, None] * cos[:, None] - 127.5 * cos[:, :, None] * sin[:, None]
        return (field + 128).to(torch.uint8)


class Spectrum(nn.Module):
    """(n, length) -> uint8 (n, 1, 116), as `spectrum.spectrum`."""

    filters: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        responses = spectrum.frame_spectra(np.eye(spectrum.FRAME))[:, 0].T  # it is linear, so impulses tell all
        self.register_buffer("filters", torch.tensor(np.concatenate([responses.real, responses.imag])[:, None]).float())

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        parts = functional.conv1d(centre(windows).float()[:, None], self.filters, stride=spectrum.FRAME // 2)
        squares = parts.square().mean(dim=2)
        power = squares[:, : spectrum.BANDS] + squares[:, spectrum.BANDS :]
        floored = power + spectrum.DYNAMIC_RANGE * power.mean(dim=1, keepdim=True)
        levels = 10 * floored.clamp(min=spectrum.SILENCE).log10()
        steps = spectrum.STEPS_PER_DECIBEL * (levels - levels.mean(dim=1, keepdim=True))
        return (128 + steps).round().clamp(0, 255).to(torch.uint8)[:, None]
