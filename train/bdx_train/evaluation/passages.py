"""Which parts of an unlabelled target match a labelled class, judged without the network's features. NumPy only.

Adaptation pulls every target window onto some class, so the features cannot tell. A passage is a run of consecutive
windows, and its signature is their mean spectrum or, where the images already ignore the speed, their mean image.
Distances between signatures are in spacings: the usual distance from a labelled passage to the nearest other class.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from bdx_prep.transforms import Transform

from .familiarity import distances

WINDOWS = 16  # behind a signature
FAR = 1.4  # spacings from the class, after the shift that the target's other classes share
APART = 0.45  # spacings between two different states
FARTHER = 1.35  # times as far from the class as another state of the target that claims it
LOUDER = 8.0  # dB beyond the change of level that the target's other classes share
RIVAL = 1.2  # times as far from the class as from another class
AGREED = 0.8  # the least share of a passage's windows that choose its class
LIKELY = 0.7  # the least chance of its class, by a model that knows its chances, with which a passage is named
SURE = 0.8  # and with which it may be called sound
FAILED = 0.35  # share of unknown or unsure passages at which a transfer has failed

_SHARED_LEVEL = 3.0  # dB between the quartiles of the classes' changes, if they are to count as one
_PREFIX = "passage_"


def uses_images(transform: Transform) -> bool:
    """Whether signatures are made of the flattened images, and not of the spectra."""
    return "rpm" in transform.needs


@dataclass(frozen=True, eq=False)
class Passages:
    """A run's passages. Each field has one row for each."""

    signature: np.ndarray
    level: np.ndarray  # dB
    label: np.ndarray  # the class: its label, or else the network's choice
    labelled: np.ndarray
    condition: np.ndarray
    recording: np.ndarray  # its number in its store
    unsure: np.ndarray  # unlabelled, and its windows disagree or its signature is more like another class
    unknown: np.ndarray  # unlabelled, and a match for no class

    @classmethod
    def load(cls, calibration: Mapping[str, np.ndarray]) -> Self | None:
        """Return the passages that a calibration holds. Portable runs and those of bdx 0.1 have none."""
        if f"{_PREFIX}signature" not in calibration:
            return None
        return cls(*(calibration[_PREFIX + field.name] for field in fields(cls)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {_PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def spacing(self) -> float:
        labels = self.label[self.labelled]
        between = distances(self.signature[self.labelled], self.signature[self.labelled])
        return max(float(np.median(np.where(labels[:, None] == labels, np.inf, between).min(axis=1))), 1e-6)

    @property
    def unmatched_share(self) -> float:
        """The share of unlabelled passages that are unknown or unsure."""
        unmatched = (self.unknown | self.unsure)[~self.labelled]
        return float(unmatched.mean()) if len(unmatched) else 0.0

    def distances_to(self, others: np.ndarray) -> np.ndarray:
        """Return (len(others), passages), in spacings."""
        return distances(others, self.signature) / self.spacing

    def judged(self, chances: np.ndarray) -> Self:
        """Return a copy that marks the passages whose class is in doubt, given the chance that each is right."""
        return replace(self, unknown=chances < LIKELY, unsure=self.unsure | (chances < SURE))

    def vetted(self) -> Self:
        """Return a copy that marks the unlabelled passages which do not match the class that they claim."""
        between = self.distances_to(self.signature)
        own_class = self.labelled & (self.label[:, None] == self.label)
        unknown = ~self.labelled & ~own_class.any(axis=1)
        match = np.where(own_class, between, np.inf).argmin(axis=1)
        distance = between[np.arange(len(match)), match]
        shifts = self.signature - self.signature[match]
        gains = self.level - self.level[match]
        unsure = self.unsure.copy()
        claimants = ~self.labelled & ~unknown
        for condition in np.unique(self.condition[claimants]):
            here = claimants & (self.condition == condition)
            groups = [np.flatnonzero(here & (self.label == label)) for label in np.unique(self.label[here])]
            for group in groups:
                others = [other for other in groups if other is not group]
                # No shift at all has a vote too, so that one other class cannot excuse any distance.
                shift = np.median([0 * shifts[0], *(np.median(shifts[other], axis=0) for other in others)], axis=0)
                remaining = np.linalg.norm(shifts[group] - shift, axis=1) / self.spacing
                far = np.minimum(distance[group], remaining) > FAR
                to_any_class = self.distances_to(self.signature[group] - shift)[:, self.labelled].min(axis=1)
                unsure[group] |= np.minimum(distance[group], remaining) > RIVAL * to_any_class
                odd_level = _odd_level(gains[group], [np.median(gains[other]) for other in others])
                differs = distance[group] > APART
                displaced = _displaced(between[np.ix_(group, group)], distance[group])
                unknown[group] = far | (differs & (odd_level | displaced))
        return replace(self, unknown=unknown, unsure=unsure)


def _odd_level(gains: np.ndarray, of_other_classes: list[float]) -> np.ndarray:
    """Mark the changes of level that the new condition does not explain. Classes that disagree explain any."""
    if len(of_other_classes) < 2:
        return np.zeros(len(gains), bool)
    low, shared, high = np.quantile(of_other_classes, [0.25, 0.5, 0.75])
    odd = (gains > max(shared, 0) + LOUDER) | (gains < min(shared, 0) - LOUDER)
    return odd & (high - low <= _SHARED_LEVEL)


def _displaced(between: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Of the passages that claim one class, mark those that lie apart from a state which matches it much better."""
    alike = between <= APART
    typical = np.array([np.median(distance[row]) for row in alike])
    rival = ~alike & ~(alike @ alike) & (FARTHER * typical < typical[:, None])
    return rival.any(axis=1)
