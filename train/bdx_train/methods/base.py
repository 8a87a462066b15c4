"""The contract of an objective, and the kernel that the discrepancy methods share."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Outputs:
    """One joint pass, in float32: the source's rows, then the target's. Only the source has labels."""

    features: Tensor
    logits: Tensor
    labels: Tensor

    @property
    def sources(self) -> int:
        return len(self.labels)

    def one_hot(self, labels: Tensor) -> Tensor:
        return (labels[:, None] == torch.arange(self.logits.shape[1], device=labels.device)).to(self.features.dtype)

    def pseudo_labels(self) -> Tensor:
        return self.one_hot(self.logits[self.sources :].argmax(dim=1))


class Method(nn.Module):
    """Cross-entropy on the labelled windows. A subclass adds named terms; the loop minimises their sum.

    Nothing here may read a value back from the device or branch on one: a step is captured in a CUDA graph.
    """

    trusts_predictions = False  # whether it takes hard pseudo-labels, which are useless at first

    def __init__(self, *, width: int, classes: int) -> None:
        super().__init__()

    def forward(self, outputs: Outputs, ramp: Tensor) -> dict[str, Tensor]:
        logits = outputs.logits[: outputs.sources]
        entropy = functional.cross_entropy(logits, outputs.labels)
        return {"cross_entropy": entropy, **self.adaptation(outputs, ramp)}

    def adaptation(self, outputs: Outputs, ramp: Tensor) -> dict[str, Tensor]:
        return {}


def gaussian_kernel(features: Tensor) -> Tensor:
    """Five Gaussians, whose bandwidths are 1/4 to 4 times the mean squared distance between different rows."""
    centred = features - features.mean(dim=0)
    norms = centred.square().sum(dim=1)
    distances = (norms[:, None] + norms - 2 * centred @ centred.T).clamp(min=0)
    bandwidth = (distances.detach().sum() / (len(features) * (len(features) - 1))).clamp(min=1e-12)
    scales = bandwidth * 2.0 ** torch.arange(-2, 3, device=features.device)
    return torch.exp(-distances / scales[:, None, None]).sum(dim=0)


def discrepancy(features: Tensor, source: Tensor, target: Tensor, present: Tensor | None = None) -> Tensor:
    """The squared distance between weighted kernel means, averaged over the columns that are `present`.

    `source` and `target` hold one column of weights for each class; each column is normalised here.
    """
    weights = torch.cat([source / source.sum(dim=0).clamp(min=1e-12), -target / target.sum(dim=0).clamp(min=1e-12)])
    distances = (weights * (gaussian_kernel(features) @ weights)).sum(dim=0)
    return distances.mean() if present is None else (distances * present).sum() / present.sum().clamp(min=1)
