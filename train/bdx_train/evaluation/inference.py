"""Images through a trained network, in float32 on every device, so that a prediction repeats a run's scores."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

import numpy as np
import torch

from ..models.network import Network

if TYPE_CHECKING:
    from ..data.images import Augmentation
    from ..data.splits import Domain

_BATCH = 32  # images through the network at once
_READ = 256  # images in memory at once


def infer(model: Network, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and logits of images (n, y, x) or (n, channels, y, x)."""
    device = next(model.eval().parameters()).device
    tensor = torch.from_numpy(images if len(images) else np.zeros((1, *images.shape[1:]), images.dtype))
    # The flags belong to the whole process, so threads on the CPU leave them alone.
    exact = torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if device.type == "cuda" else nullcontext()
    with torch.inference_mode(), exact:
        features = torch.cat([model.features(batch) for batch in tensor.to(device).split(_BATCH)])
        return features[: len(images)].cpu().numpy(), model.classify(features)[: len(images)].cpu().numpy()


def observe(
    model: Network, domain: "Domain", augmentation: "Augmentation | None" = None, *, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and logits of a domain's windows, reading a few at a time."""
    from ..data.images import read_images

    starts = range(0, max(len(domain), 1), _READ)
    parts = [infer(model, read_images(domain[at : at + _READ], augmentation, seed=(seed, at))) for at in starts]
    return np.concatenate([features for features, _ in parts]), np.concatenate([logits for _, logits in parts])


def probabilities(logits: np.ndarray, temperature: float | np.ndarray) -> np.ndarray:
    return (torch.from_numpy(logits) / float(np.ravel(temperature)[0])).softmax(dim=1).numpy()
