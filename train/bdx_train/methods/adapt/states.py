"""Group pieces that sound alike into states. A state then counts once, however much of a domain it fills."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from .pieces import Pieces
from .views import STEADY, Views, group_means, look

# Limits on the squared distance, as shares of that from a typical source class to the nearest other:
_WITHIN = 0.6  # for pieces of one recording
_ACROSS = 0.15  # for those of different recordings
_SAME = 0.35  # for two labelled states that are too alike to tell apart
_SCATTER = 2  # times the usual squared distance between neighbouring points; Ward picks the groups that differ most
_ERROR = 1.2  # times that of white noise
_MOST_WITHIN = 8


@dataclass(frozen=True)
class Yardstick:
    """What counts as a large difference on this machine, taken from the source's classes."""

    scales: dict[str, float]
    nearest: float  # the squared distance from a typical class to the nearest other
    usual: float  # the mean squared distance between classes
    errors: dict[str, float]  # each steady view's squared error, times the samples behind it

    @classmethod
    def of(cls, classes: Views, *, channels: int) -> Self:
        scales = {name: np.sqrt(classes[name].var(axis=0).sum()) + 1e-6 for name in STEADY if name in classes}
        points = _points(classes, scales)
        # White noise has views of zero, so all that shows in them is error.
        white = np.random.default_rng(0).standard_normal((4, channels, 4096))
        views = look(white, shaft=None)
        errors = {name: float(np.square(views[name]).sum()) * white[:, 0].size for name in scales}
        return cls(scales, nearest_distance(points), pdist(points, "sqeuclidean").mean() + 1e-12, errors)

    @property
    def noise(self) -> float:
        """The squared error of a point in all views together, times the samples behind it."""
        return _ERROR * sum(self.errors[name] / scale**2 for name, scale in self.scales.items())

    def group(self, pieces: Pieces, *, most: int, one_class: bool = False) -> np.ndarray:
        """Return the state of each piece: merge within each recording, then across them.

        Even one class may hold several states, such as other bearings or mountings.
        """
        points = _points(pieces.views, self.scales)
        sizes = pieces.sizes
        recordings = pieces.recordings
        parts = np.full(len(points), -1)
        for recording in np.unique(recordings):
            own = recordings == recording
            found = _merge(points[own], sizes[own], noise=self.noise, limit=_WITHIN * self.nearest, most=_MOST_WITHIN)
            parts[own] = parts.max() + 1 + found
        centres = group_means(points, parts, sizes)
        # Noise draws all the states of a target together, and the limit shrinks with them.
        contrast = 1 if one_class else min(pdist(centres, "sqeuclidean").max(initial=0) / self.usual, 1)
        limit = _ACROSS * self.nearest * contrast
        return _merge(centres, np.bincount(parts, sizes), noise=self.noise, limit=limit, most=most)[parts]

    def same(self, states: Views, sizes: np.ndarray) -> np.ndarray:
        """Mark the pairs of states that are too alike to tell apart."""
        points = _points(states, self.scales)
        chance = self.noise / sizes
        return cdist(points, points, "sqeuclidean") - chance - chance[:, None] <= _SAME * self.nearest


def nearest_distance(points: np.ndarray, labels: np.ndarray | None = None) -> float:
    """Return the median squared distance from a point to the nearest other, or to the nearest of another label."""
    distances = _apart(points)
    if labels is not None:
        distances[labels[:, None] == labels] = np.inf
    return float(np.median(distances.min(axis=1))) + 1e-12


def _points(views: Views, scales: dict[str, float]) -> np.ndarray:
    return np.hstack([views[name] / scale for name, scale in scales.items()])


def _merge(points: np.ndarray, sizes: np.ndarray, *, noise: float, limit: float, most: int) -> np.ndarray:
    """Form at most `most` groups by Ward's rule, then join the closest two while their centres lie within `limit`."""
    groups = np.arange(len(points))
    scatter = 0.0
    if len(points) > 2 * most:
        scatter = _SCATTER * nearest_distance(points)
    if len(points) > most:
        groups = fcluster(linkage(points, "ward"), most, "maxclust")
    while True:
        groups = np.unique(groups, return_inverse=True)[1]
        # How far chance alone moves each centre.
        chance = np.maximum(scatter / np.bincount(groups), noise / np.bincount(groups, sizes))
        distances = _apart(group_means(points, groups, sizes)) - chance - chance[:, None]
        first, second = np.unravel_index(distances.argmin(), distances.shape)
        if distances[first, second] > limit:
            return groups
        groups[groups == second] = first


def _apart(points: np.ndarray) -> np.ndarray:
    distances = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    return distances
