"""How far a window lies from those that a run keeps. NumPy only.

A window is familiar when it has a near neighbour among them in two views: the network's features, and the shape of the
spectrum. The second is needed because a classifier drops whatever does not tell its classes apart, which is just what
tells one machine from another.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bdx_prep.transforms import TRANSFORMS

BANDS = 64  # from 0 to Nyquist

_PASSED = 58  # of the bands; an anti-alias filter empties the rest in any recording that is resampled
_RANGE = 1e-6  # of a band's power against the strongest; below it lie rounding errors
_AT_ONCE = 1024  # windows


def is_portable(transform: Mapping[str, Any]) -> bool:
    """Whether the images know the bearing's geometry, and so are meant for other machines, whose spectra differ."""
    return "orders" in TRANSFORMS[transform["name"]].needs


def novelty(calibration: Mapping[str, np.ndarray], features: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return each window's distance from the kept ones over the threshold, in the view where that is larger."""
    views = {"features": features}
    if "spectrum_reference" in calibration:
        views["spectrum"] = spectra
    ratios = []
    for view, points in views.items():
        blocks = np.split(points, range(_AT_ONCE, len(points), _AT_ONCE))
        nearest = [distances(block, calibration[f"{view}_reference"]).min(axis=1) for block in blocks]
        ratios.append(np.concatenate(nearest) / calibration[f"{view}_threshold"])
    return np.max(ratios, axis=0).astype(np.float32)


def spectrum_shape(windows: np.ndarray) -> np.ndarray:
    """Return (n, 58): the power in equal bands, in decibels about their mean, so that the unit has no effect."""
    centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    power = np.abs(np.fft.rfft(centred * np.hanning(windows.shape[1]))[:, 1:]) ** 2
    width = power.shape[1] // BANDS
    bands = power[:, : _PASSED * width].reshape(len(power), _PASSED, width).sum(axis=2)
    decibels = 10 * np.log10(bands + _RANGE * bands.max(axis=1, keepdims=True) + 1e-300)
    return (decibels - decibels.mean(axis=1, keepdims=True)).astype(np.float32)


def levels(windows: np.ndarray) -> np.ndarray:
    """Return each window's power about its mean, in decibels."""
    return (10 * np.log10(windows.var(axis=1, dtype=np.float64) + 1e-300)).astype(np.float32)


def distances(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances (len(points), len(reference))."""
    points = points.astype(np.float64)
    reference = reference.astype(np.float64)
    squares = np.square(points).sum(axis=1)[:, None] + np.square(reference).sum(axis=1) - 2 * points @ reference.T
    return np.sqrt(np.maximum(squares, 0))
