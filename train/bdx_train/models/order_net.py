"""A very small network for order images, made to carry over to bearings it has never seen.

One small detector judges the lines of every fault, in every band and at every slip. It can learn what a comb of lines
looks like, but not which band one bearing rings in, nor that a fault is whatever shows no lines.
"""

import torch
from torch import nn

from bdx_prep.bearings import FAULTS
from bdx_prep.support.errors import BdxError
from bdx_prep.transforms.orders import AXES, RANGE_DB

from .network import with_channels
from .spec import ModelSpec

_PER_FAULT = 8
_NOISE_DB = 6.0  # most pixels of noise lie below this
_CLEAR_DB = 22.0  # a line is plain by now; more height only tells how loud one bearing is
_UNIT_DB = 3.0
_NORMAL_MARGIN = 2.0


class _Rising(nn.Linear):
    """A layer with no negative weight, so that a higher line never counts against its fault."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return nn.functional.linear(values, self.weight.abs(), self.bias)


class OrderNet(nn.Module):
    """`spec.faults` holds the fault type of each class, in class order: normal, inner, outer, ball or cage."""

    kinds: torch.Tensor
    siblings: torch.Tensor

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        faults = spec.faults
        known = (*FAULTS, "normal")
        unknown = [fault for fault in faults if fault not in known]
        if unknown:
            raise BdxError(f"Order images need each class's fault type ({', '.join(known)}), not {unknown[0]!r}.")
        self.width = len(FAULTS) * _PER_FAULT
        self.detector = _Rising(AXES[2], _PER_FAULT)
        self.score = _Rising(_PER_FAULT, 1, bias=False)
        self.margin = nn.Parameter(torch.tensor(_NORMAL_MARGIN))
        self.severity = nn.Linear(self.width, len(faults))
        kinds = torch.tensor([known.index(fault) for fault in faults])
        self.register_buffer("kinds", kinds, persistent=False)
        self.register_buffer("siblings", (kinds[:, None] == kinds).float().log(), persistent=False)

    def features(self, images: torch.Tensor) -> torch.Tensor:
        """Return (n, width): for each fault, the detector's best response over channels, bands and slips."""
        heights = (images.float() * (RANGE_DB / 255)).clamp(_NOISE_DB, _CLEAR_DB).sub(_NOISE_DB) / _UNIT_DB
        channels = with_channels(images).shape[1]
        combs = heights.reshape(-1, channels, *AXES).transpose(4, 5)
        return self.detector(combs).amax(dim=(1, 3, 4)).relu().flatten(1)

    def classify(self, features: torch.Tensor) -> torch.Tensor:
        """(n, width) -> logits (n, classes)."""
        scores = self.score(features.reshape(-1, len(FAULTS), _PER_FAULT))[..., 0]
        # "Normal" means that no fault stands out from the rest, which needs no normal window to learn.
        scores = torch.cat([scores, scores.mean(dim=1, keepdim=True) + self.margin], dim=1)
        # Classes of one fault type share out its probability, and have no say in it.
        severity = self.severity(features.detach())
        return scores[:, self.kinds] + severity - (severity[:, None] + self.siblings).logsumexp(dim=2)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.classify(self.features(images))
