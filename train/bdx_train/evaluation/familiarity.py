"""How far a window lies from those that a run keeps. NumPy only.

A window is familiar when it has a near neighbour among them in two views: the network's features, and the shape of the
spectrum. The second is needed because a classifier drops whatever does not tell its classes apart, which is just what
tells one machine from another. Each channel's spectrum has a threshold of its own: in one distance over all of them,
the others would hide a change in one.
"""

from collections.abc import Mapping

import numpy as np

from bdx_prep.transforms import Transform

_AT_ONCE = 1024  # windows


def is_portable(transform: Transform) -> bool:
    """Whether the images know the bearing's geometry, and so are meant for other machines, whose spectra differ."""
    return "orders" in transform.needs


def novelty(calibration: Mapping[str, np.ndarray], features: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return each window's distance from the kept ones over the threshold, in the view where that is larger."""
    views = {"features": features}
    if "spectrum_reference" in calibration:
        views["spectrum"] = spectra
    ratios = []
    for view, points in views.items():
        thresholds = calibration[f"{view}_threshold"]
        parts = np.hsplit(points, len(thresholds))
        references = np.hsplit(calibration[f"{view}_reference"], len(thresholds))
        for part, reference, threshold in zip(parts, references, thresholds, strict=True):
            blocks = np.split(part, range(_AT_ONCE, len(part), _AT_ONCE))
            nearest = [distances(block, reference).min(axis=1) for block in blocks]
            ratios.append(np.concatenate(nearest) / threshold)
    return np.max(ratios, axis=0).astype(np.float32)


def levels(windows: np.ndarray) -> np.ndarray:
    """Return (n, channels): the power of each window and channel about its mean, in decibels."""
    power = windows.var(axis=-1, dtype=np.float64).reshape(len(windows), -1)
    return (10 * np.log10(power + 1e-300)).astype(np.float32)


def distances(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances (len(points), len(reference))."""
    points = points.astype(np.float64)
    reference = reference.astype(np.float64)
    squares = np.square(points).sum(axis=1)[:, None] + np.square(reference).sum(axis=1) - 2 * points @ reference.T
    return np.sqrt(np.maximum(squares, 0))
