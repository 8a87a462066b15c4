"""The kernel distance that the discrepancy methods share."""

import torch
from torch import Tensor

_TINY = 1e-12


def gaussian_kernel(features: Tensor) -> Tensor:
    """Five Gaussians, whose bandwidths are 1/4 to 4 times the mean squared distance between different rows."""
    centred = features - features.mean(dim=0)
    norms = centred.square().sum(dim=1)
    distances = (norms[:, None] + norms - 2 * centred @ centred.T).clamp(min=0)
    bandwidth = (distances.detach().sum() / (len(features) * (len(features) - 1))).clamp(min=_TINY)
    scales = bandwidth * 2.0 ** torch.arange(-2, 3, device=features.device)
    return torch.exp(-distances / scales[:, None, None]).sum(dim=0)


def discrepancy(features: Tensor, source: Tensor, target: Tensor, present: Tensor | None = None) -> Tensor:
    """The squared distance between weighted kernel means, averaged over the columns that are `present`.

    `source` and `target` hold one column of weights for each class; each column is normalised here.
    """
    weights = torch.cat([source / source.sum(dim=0).clamp(min=_TINY), -target / target.sum(dim=0).clamp(min=_TINY)])
    distances = (weights * (gaussian_kernel(features) @ weights)).sum(dim=0)
    return distances.mean() if present is None else (distances * present).sum() / present.sum().clamp(min=1)
