"""Fit the network to named states: a linear discriminant between the states, and one prototype for each."""

import numpy as np
import torch
from scipy import linalg

from ...data.images import Augmentation, read_images
from ...data.splits import spread
from ...models.prototypes import SLOTS, SURE, Prototypes
from .steps import State

_WINDOWS = 128  # of each state
_SHRINKAGE = 0.2  # of the scatter within states, towards the same in every direction
_LEAST_SCATTER = 1e-4  # about that of rounding to grey levels


def fit_discriminant(model: Prototypes, states: list[State], *, augmentation: Augmentation, seed: int) -> None:
    """Set all the model's weights."""
    values = model.projection.in_features
    centres = np.empty((len(states), values))
    scatter = np.zeros((values, values))
    count = 0
    for number, state in enumerate(states):
        images = read_images(state.windows.sample(_WINDOWS), augmentation, seed=(seed, number))
        levels = model.levels(torch.from_numpy(images)).double().numpy()
        centres[number] = levels.mean(axis=0)
        scatter += (levels - centres[number]).T @ (levels - centres[number])
        count += len(levels)
    scatter /= count
    even = _SHRINKAGE * scatter.trace() / values + _LEAST_SCATTER
    within = (1 - _SHRINKAGE) * scatter + even * np.eye(values)

    # The directions that part the states most, scaled so that a state scatters by 1 in each.
    middle = centres.mean(axis=0)
    between = (centres - middle).T @ (centres - middle)
    used = min(len(states) - 1, model.width)
    directions = np.zeros((values, model.width))
    directions[:, :used] = linalg.eigh(between, within, subset_by_index=(values - used, values - 1))[1]
    prototypes, chances = _slots(states, (centres - middle) @ directions, classes=len(model.head.chances))
    weights = {
        "projection.weight": directions.T,
        "projection.bias": -middle @ directions,
        "head.prototypes": prototypes,
        "head.chances": chances,
    }
    model.load_state_dict({name: torch.from_numpy(value).float() for name, value in weights.items()})


def _slots(states: list[State], places: np.ndarray, *, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Deal each class's states out over its slots. A class without any lies beyond every window's reach."""
    prototypes = np.full((classes, SLOTS, places.shape[1]), 1e6)
    chances = np.zeros((classes, SLOTS))
    labels = np.array([state.label for state in states])
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        dealt = np.resize(own[spread(len(own), SLOTS)], SLOTS)
        prototypes[label] = places[dealt]
        chances[label] = [min(states[number].chance, SURE) for number in dealt]
    return prototypes, chances
