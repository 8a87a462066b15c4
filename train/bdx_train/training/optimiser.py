"""SGD with momentum and AdamW, with their schedules.

These are the functional forms in `torch.optim`. Its classes call the same ones but import the compiler first, which
would be a quarter of a compact run.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

Tensors = list[Tensor]

MOMENTUM = 0.9
WARM_UP = 0.1
_MOMENTS = {"sgd": ("momentum",), "adamw": ("mean", "square")}


def schedule(kind: str, progress: np.ndarray) -> np.ndarray:
    """Return the share of the learning rate at each `progress` in [0, 1)."""
    if kind == "sgd":
        return (1 + 10 * progress) ** -0.75
    return np.minimum(0.1 + progress / WARM_UP, 1) * (0.5 + 0.5 * np.cos(np.pi * progress))


class Optimiser:
    """`groups` pairs parameters with their share of the learning rate. `state` is all that a checkpoint needs.

    A CUDA graph replays addresses and not values. So all state exists before the first step, and the learning rate is
    a tensor, which torch's fused kernels read on the device.
    """

    def __init__(self, groups: Sequence[tuple[list[nn.Parameter], float]], *, kind: str, weight_decay: float) -> None:
        self._update: Any = {"sgd": _sgd, "adamw": _adamw}[kind]
        self._weight_decay = weight_decay
        self._weights = [weight for group, _ in groups for weight in group]
        self._shares = [share for group, share in groups for _ in group]
        self._steps = torch.zeros(len(self._weights), device=self._weights[0].device)
        self._moments = {name: [torch.zeros_like(weight) for weight in self._weights] for name in _MOMENTS[kind]}
        self.state = {"step": self._steps}
        for name, moments in self._moments.items():
            self.state |= {f"{name}.{number}": moment for number, moment in enumerate(moments)}

    @torch.no_grad()
    def step(self, learning_rate: Tensor) -> None:
        """Apply the gradients and clear them."""
        gradients = [weight.grad for weight in self._weights]
        columns: list[Any] = [self._weights, gradients, *self._moments.values(), self._steps.unbind()]
        common = {"weight_decay": self._weight_decay, "maximize": False, "fused": True}
        for share in set(self._shares):
            used = [at for at, own in enumerate(self._shares) if own == share and gradients[at] is not None]
            self._update(*([column[at] for at in used] for column in columns), lr=learning_rate * share, **common)
        for weight in self._weights:
            weight.grad = None


def _sgd(weights: Tensors, gradients: Tensors, momenta: Any, _steps: Tensors, **common: Any) -> None:
    sgd(weights, gradients, momenta, momentum=MOMENTUM, dampening=0, nesterov=False, **common)


def _adamw(
    weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, steps: Tensors, **common: Any
) -> None:
    adamw(weights, gradients, means, squares, [], steps, beta1=MOMENTUM, beta2=0.999, eps=1e-8, amsgrad=False, **common)
