"""What a run changes in its process, and puts back."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Work on `device`, and leave the current GPU and the generators of torch, NumPy and Python as they were."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    on_device = torch.cuda.device(device) if device.type == "cuda" else nullcontext()
    accelerators = [] if device.type == "cpu" else [device]
    try:
        with on_device, torch.random.fork_rng(accelerators, device_type=device.type), torch.enable_grad():
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def seed_all(seed: int, device: torch.device) -> None:
    """Seed what a network or a method might draw from. `torch.manual_seed` would seed every other GPU, too."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)
