"""The order and angle images as torch modules. They run only as ONNX, whose Fourier transform takes pairs of reals."""

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import nn
from torch.nn import functional

from bdx_prep.dsp import demodulation
from bdx_prep.dsp.whitening import BLOCK
from bdx_prep.transforms import angles, orders

from .layers import centre


def _power(pairs: torch.Tensor) -> torch.Tensor:
    return (pairs * pairs).sum(dim=-1)


def _transform(values: torch.Tensor) -> torch.Tensor:
    """Fourier transform (..., n, 1) real or (..., n, 2) complex values to (..., n, 2)."""
    rows = values.flatten(0, -3).double()
    shape = (rows.shape[0], rows.shape[1], 2)
    spectra = torch.onnx.ops.symbolic("DFT", (rows,), dtype=rows.dtype, shape=shape, version=20)
    return spectra.float().reshape(*values.shape[:-1], 2)


def _running_median(power: torch.Tensor) -> torch.Tensor:
    size = power.shape[-1]
    count = -(-size // BLOCK)
    padded = power.index_select(-1, torch.tensor(np.pad(np.arange(size), (0, count * BLOCK - size), mode="reflect")))
    medians = padded.unflatten(-1, (count, BLOCK)).topk(BLOCK // 2 + 1).values[..., -1]
    block, step = np.divmod(np.arange(size) - BLOCK // 2, BLOCK)
    left, right = (medians.index_select(-1, torch.tensor(np.clip(block + side, 0, count - 1))) for side in (0, 1))
    return left + (right - left) * torch.tensor(step / BLOCK, dtype=torch.float32)


def envelope_spectra(windows: torch.Tensor, *, splits: tuple[int, ...], bins: int) -> torch.Tensor:
    """As `demodulation.envelope_spectra`, for centred windows whose peak is 1."""
    length = windows.shape[1]
    tone = demodulation.TONE_BINS
    taper = torch.tensor(np.sin(np.arange(length) * np.pi / length))
    spectrum = _transform((windows * taper)[..., None])[:, 1 : length // 2 + 1]
    power = _power(spectrum)
    floor = _running_median(power) + demodulation.DYNAMIC_RANGE * power.mean(dim=-1, keepdim=True)
    spectrum = spectrum / floor.clamp(min=1e-20).sqrt()[..., None]
    spectra = []
    for split in splits:
        width = length // 2 // split
        bands = spectrum[:, : split * width].unflatten(1, (split, width))
        limit = 2 * width**0.5
        energy = tone * functional.avg_pool1d(_power(bands), tone, stride=1, padding=tone // 2)
        size = next_fast_len(max(width, bins) + bins, real=True)
        limited = functional.pad(bands * (limit / energy.clamp(min=limit)).sqrt()[..., None], (0, 0, 0, size - width))
        # The forward transform gives the envelope backwards in time, which has the same power spectrum.
        envelope = _power(_transform(limited)) / size
        spectra.append(_power(_transform(envelope[..., None])[..., :bins, :]) / width)
    power = torch.cat(spectra, dim=1)
    return power / _running_median(power).clamp(min=1)


class Orders(nn.Module):
    """Windows (n, length) and `lines` (n, 5) -> uint8 (n, 28, 36), as `orders.orders`."""

    def forward(self, windows: torch.Tensor, lines: torch.Tensor) -> torch.Tensor:
        length = windows.shape[1]
        bins = length // (2 * orders.SPLITS[-1])
        ratio = envelope_spectra(centre(windows), splits=orders.SPLITS, bins=bins)
        levels = (ratio[..., 2:-1].clamp(min=1).log10() * (10 * 255 / orders.RANGE_DB)).clamp(max=255).round()
        levels = functional.pad(levels, (2, 2))
        either_side = torch.maximum(levels[..., :-1], levels[..., 1:])
        columns = lines[:, 1:, None] * torch.tensor(np.outer(orders.HARMONICS, 1 + orders.SLIPS).ravel())
        below = (columns * length).long().clamp(0, bins - 1).flatten(1)[:, None].expand(-1, sum(orders.SPLITS), -1)
        by_band = either_side.gather(2, below).unflatten(2, (orders.AXES[0], -1))
        return by_band.transpose(1, 2).flatten(1, 2).to(torch.uint8)


class Angles(nn.Module):
    """Windows (n, length) and `lines` (n, 1) -> uint8 (n, 4, 160), as `angles.angles`."""

    def forward(self, windows: torch.Tensor, lines: torch.Tensor) -> torch.Tensor:
        length = windows.shape[1]
        shaft = lines[:, :, None]
        quarter = length // 8
        bins = length // 16
        reach = angles.WHITENING_BINS // 2
        spectrum = _transform((centre(windows) * torch.tensor(angles.taper(length)))[..., None])[:, 1 : length // 2 + 1]
        power = _power(spectrum)[:, None]
        local = functional.avg_pool1d(functional.pad(power, (reach, reach), mode="replicate"), 2 * reach + 1, stride=1)
        floor = local + angles.DYNAMIC_RANGE * power.mean(dim=-1, keepdim=True)
        spectrum = spectrum / floor.clamp(min=1e-20).sqrt().mT
        # Backwards in time and at another scale, neither of which shows in a row.
        envelopes = (
            _power(_transform(spectrum[:, low * quarter : high * quarter])).sqrt() for low, high in angles.BANDS
        )
        magnitudes = torch.stack([_power(_transform(e[..., None])[:, :bins]).sqrt() for e in envelopes], dim=1)
        phase = (torch.tensor(np.radians(np.arange(bins) / length)) / shaft).float()
        passed = (-((phase * angles.FINEST) ** 2) / 2).exp() * (1 - (-((phase * angles.COARSEST) ** 2) / 2).exp())
        by_sample = _transform(functional.pad(magnitudes * passed, (0, length - bins))[..., None])[..., 0]
        lags = (torch.tensor(angles.LAGS / 360) / shaft).expand(-1, len(angles.BANDS), -1)
        left, right = (by_sample.gather(2, lags.long() + step) for step in (0, 1))
        rows = left + (lags - lags.floor()).float() * (right - left)
        return (128 + 127 * rows / rows.abs().amax(dim=-1, keepdim=True).clamp(min=1e-30)).round().to(torch.uint8)
