"""Our own recipe: find the target's states, match them to the source's, and fit a small network to both.

docs/adapt.md describes and measures it. The modules are its stages: `pieces` and `views`, then `states`, `matching` and
`steps`, and last `discriminant`.
"""

from typing import Any

import numpy as np
import torch

from ...data.images import Augmentation, read_images
from ...data.task import Task
from ...evaluation.doubts import Doubt, Kind
from ...settings import TrainSettings
from ..base import Method, Outcome
from .discriminant import fit_discriminant
from .steps import State, name_states

LOW_FORECAST = 0.8
_CHECKED = 48  # windows of each target state, behind the forecast


class Adapt(Method):
    def fit(self, model: Any, task: Task, settings: TrainSettings) -> Outcome:
        source, target = task.training
        known, found = name_states(source, target, span=self.options.span)
        fit_discriminant(
            model, known + found, augmentation=Augmentation(settings.noise, spread=True), seed=settings.seed
        )
        expected = sum(state.share * state.chance * _recognised(model, state, settings) for state in found)
        forecast = round(float(expected), 4)
        doubts = [Doubt.of(Kind.LOW_FORECAST, forecast)] if forecast < LOW_FORECAST else []
        return Outcome(adapted=True, doubts=doubts, forecast=forecast, knows_its_chances=True)


@torch.no_grad()
def _recognised(model: Any, state: State, settings: TrainSettings) -> float:
    """Return the share of a state's windows that the network gives the state's class, under the test's noise."""
    images = read_images(state.windows.sample(_CHECKED), Augmentation(settings.snr), seed=(settings.seed,))
    logits = model(torch.from_numpy(images).to(model.projection.weight.device))
    return float(np.mean(logits.argmax(dim=1).cpu().numpy() == state.label))
