"""SGD with momentum and AdamW, with their schedules, on torch's fused kernels.

`torch.optim` calls the same kernels but imports the compiler first, which would be a quarter of a compact run.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

MOMENTUM = 0.9
WARM_UP = 0.1


def schedule(kind: str, progress: np.ndarray) -> np.ndarray:
    """Return the share of the learning rate at each `progress` in [0, 1)."""
    if kind == "sgd":
        return (1 + 10 * progress) ** -0.75
    return np.minimum(0.1 + progress / WARM_UP, 1) * (0.5 + 0.5 * np.cos(np.pi * progress))


class Optimiser:
    """`groups` pairs parameters with their share of the learning rate. `state` is all that a checkpoint needs."""

    def __init__(self, groups: Sequence[tuple[list[nn.Parameter], float]], *, kind: str, weight_decay: float) -> None:
        self._groups, self._kind, self._decay = groups, kind, weight_decay
        weights = [weight for group, _ in groups for weight in group]
        slots = ("momentum",) if kind == "sgd" else ("mean", "square")
        self._moments = {weight: [torch.zeros_like(weight) for _ in slots] for weight in weights}
        self.state = {"step": torch.zeros((), device=weights[0].device)}
        for number, weight in enumerate(weights):
            self.state |= {f"{slot}.{number}": value for slot, value in zip(slots, self._moments[weight], strict=True)}

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        """Apply the gradients and clear them. `rate` is a tensor, so that a CUDA graph sees it change."""
        self.state["step"] += 1
        for group, share in self._groups:
            weights: list[Tensor] = [weight for weight in group if weight.grad is not None]
            if not weights:
                continue
            grads = [weight.grad for weight in weights if weight.grad is not None]
            moments = [list(slot) for slot in zip(*(self._moments[weight] for weight in weights), strict=True)]  # type: ignore
            common = {"lr": rate * share, "weight_decay": self._decay, "maximize": False}
            if self._kind == "sgd":
                fixed = {"momentum": MOMENTUM, "dampening": 0, "nesterov": False, "is_first_step": False}
                torch._fused_sgd_(weights, grads, *moments, **common, **fixed)  # type: ignore
            else:
                steps = [self.state["step"]] * len(weights)
                fixed = {"beta1": MOMENTUM, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
                torch._fused_adamw_(weights, grads, *moments, [], steps, **common, **fixed)  # type: ignore
            for weight in weights:
                weight.grad = None
