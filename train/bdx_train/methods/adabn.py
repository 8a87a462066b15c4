"""Adaptive batch normalisation: train on the source alone, then normalise with the target's statistics.

Li et al., "Revisiting Batch Normalization for Practical Domain Adaptation", ICLR Workshops 2017.
"""

import math

import torch
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim.swa_utils import update_bn

from bdx_prep import BdxError

from ..data.images import read_images
from ..data.task import Task
from ..models.network import Network
from ..settings import TrainSettings
from .base import Method

MOST_WINDOWS = 4096
BATCH = 128


class AdaBn(Method):
    target_in_batches = False

    def fit(self, model: Network, task: Task, settings: TrainSettings) -> None:
        if not any(isinstance(layer, _BatchNorm) and layer.track_running_stats for layer in model.modules()):
            raise BdxError(
                f"This method needs batch normalisation, which {settings.backbone} does not have. "
                "Add --backbone compact."
            )

    def finish(self, model: Network, task: Task) -> None:
        target = task.training[1].sample(MOST_WINDOWS)
        count = math.ceil(len(target) / BATCH)
        # Each batch spans the whole target. Neighbours are of one state, and would hide the variance between states.
        batches = (torch.from_numpy(read_images(target[first::count])) for first in range(count))
        update_bn(batches, model, device=next(model.parameters()).device)
