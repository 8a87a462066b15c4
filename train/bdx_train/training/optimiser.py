"""SGD with momentum and AdamW from `torch.optim`, set up so that a step can be recorded in a CUDA graph."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

MOMENTUM = 0.9
WARM_UP = 0.1
# The name in a checkpoint -> the name in torch.
_MOMENTS = {"sgd": {"momentum": "momentum_buffer"}, "adamw": {"mean": "exp_avg", "square": "exp_avg_sq"}}


def schedule(kind: str, progress: np.ndarray) -> np.ndarray:
    """Return the share of the learning rate at each `progress` in [0, 1)."""
    if kind == "sgd":
        return (1 + 10 * progress) ** -0.75
    return np.minimum(0.1 + progress / WARM_UP, 1) * (0.5 + 0.5 * np.cos(np.pi * progress))


class Optimiser:
    """`groups` pairs parameters with their share of the learning rate. `state` is all that a checkpoint needs.

    A graph replays addresses and not values. So each learning rate is a tensor that is changed in place, which torch's
    fused kernels read on the device, and all state exists before the first step.
    """

    def __init__(self, groups: Sequence[tuple[list[nn.Parameter], float]], *, kind: str, weight_decay: float) -> None:
        weights = [weight for group, _ in groups for weight in group]
        device = weights[0].device
        described = [
            {"params": group, "share": share, "lr": torch.zeros((), device=device)} for group, share in groups if group
        ]
        self._torch: torch.optim.Optimizer
        if kind == "sgd":
            self._torch = torch.optim.SGD(described, momentum=MOMENTUM, weight_decay=weight_decay, fused=True)
        else:
            capturable = device.type == "cuda"
            self._torch = torch.optim.AdamW(described, weight_decay=weight_decay, fused=True, capturable=capturable)
        self.state = {"step": torch.zeros(len(weights), device=device)}
        for number, weight in enumerate(weights):
            self._torch.state[weight]["step"] = self.state["step"][number]
            for ours, theirs in _MOMENTS[kind].items():
                moment = torch.zeros_like(weight)
                self._torch.state[weight][theirs] = moment
                self.state[f"{ours}.{number}"] = moment

    def step(self, learning_rate: Tensor) -> None:
        """Apply the gradients and clear them."""
        for group in self._torch.param_groups:
            group["lr"].copy_(learning_rate * group["share"])
        with warnings.catch_warnings():  # some steps always come before the recording
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            self._torch.step()
        self._torch.zero_grad()
