"""How far to trust a network: a temperature for its confidence, and limits on what it has seen.

A window is familiar when it has a near neighbour among the run's training and validation windows in two views: the
network's features, and the shape of the spectrum. The second is needed because a classifier drops whatever does not
tell its classes apart, which is just what tells one machine from another.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from bdx_prep.transforms import TRANSFORMS

from .. import inference

if TYPE_CHECKING:
    from ..data.splits import Domain

QUANTILE = 0.99  # of the run's own distances
MARGIN = 1.5  # on that quantile: a later recording lies further off than the next second of the same one
BANDS = 64  # from 0 to Nyquist

_WINDOWS = (480, 320)  # observed in all: training, validation
_WINDOWS_OF_LARGE = (160, 96)
_LARGE = 5_000_000  # parameters
_PASSED = 58  # of the bands; an anti-alias filter empties the rest in any recording that is resampled
_RANGE = 1e-6  # of a band's power against the strongest; below it lie rounding errors
_TEMPERATURES = np.geomspace(1, 16, 81)


def calibrate(model: Any, training: Sequence["Domain"], validation: Sequence["Domain"]) -> dict[str, np.ndarray]:
    """Return the temperature, and each view's reference windows and threshold. Give one `Domain` per domain."""
    large = sum(parameter.numel() for parameter in model.parameters()) > _LARGE
    most_training, most_validation = _WINDOWS_OF_LARGE if large else _WINDOWS
    known = [domain.sample(most_training // len(training)) for domain in training if len(domain)]
    held_out = [domain.sample(most_validation // len(validation)) for domain in validation if len(domain)]
    groups = [*known, *held_out]
    features, logits = zip(*(inference.observe(model, group) for group in groups), strict=True)

    labels, trained = np.concatenate([group.labels for group in groups]), sum(map(len, known))
    scored = (labels >= 0) & (np.arange(len(labels)) >= trained)
    temperature = fit_temperature(np.concatenate(logits)[scored], labels[scored])
    calibration = {"temperature": np.array([temperature], np.float32)}

    views = {"features": features}
    # A transform that knows the bearing's geometry is meant for other machines, whose spectra differ.
    portable = "orders" in TRANSFORMS[known[0].store.transform["name"]].needs
    if not portable:
        views["spectrum"] = tuple(spectrum_shape(group.store.signals(group.indices)) for group in groups)
    related = _same_bearing if portable else _overlaps
    shared = np.block([[related(group, other) for other in groups] for group in groups])
    for view, parts in views.items():
        reference = np.concatenate(parts)
        nearest = np.where(shared, np.inf, _distances(reference, reference)).min(axis=1)
        nearest = nearest[np.isfinite(nearest)]
        usual = np.quantile(nearest, QUANTILE) if len(nearest) else 0
        calibration[f"{view}_reference"] = reference
        calibration[f"{view}_threshold"] = np.array([max(MARGIN * usual, 1e-6)], np.float32)
    return calibration


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the temperature with the least cross-entropy, or 1 where there are no labels.

    It is never below 1. Validation windows come from the training recordings, so their errors are a reason for doubt,
    but their success is no reason to be surer of a new recording. As in Platt scaling, n labels are each trusted only
    to (n + 1) / (n + 2), so that a few windows without an error do not vouch for certainty.
    """
    count, classes = logits.shape
    if not count or classes < 2:
        return 1.0
    targets = np.where(np.arange(classes) == labels[:, None], count + 1, 1 / (classes - 1)) / (count + 2)
    scaled = (logits - logits.max(axis=1, keepdims=True)) / _TEMPERATURES[:, None, None]
    losses = np.log(np.exp(scaled).sum(axis=2)) - (targets * scaled).sum(axis=2)
    return float(_TEMPERATURES[losses.mean(axis=1).argmin()])


def novelty(calibration: Mapping[str, np.ndarray], features: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Return each window's distance from the training data over the threshold, in the view where that is larger."""
    views = {"features": features}
    if "spectrum_reference" in calibration:
        views["spectrum"] = spectrum_shape(windows)
    ratios = [
        _distances(points, calibration[f"{view}_reference"]).min(axis=1) / calibration[f"{view}_threshold"]
        for view, points in views.items()
    ]
    return np.max(ratios, axis=0).astype(np.float32)


def spectrum_shape(windows: np.ndarray) -> np.ndarray:
    """Return (n, 58): the power in equal bands, in decibels about their mean, so that the unit has no effect."""
    centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64)
    power = np.abs(np.fft.rfft(centred * np.hanning(windows.shape[1]))[:, 1:]) ** 2
    width = power.shape[1] // BANDS
    bands = power[:, : _PASSED * width].reshape(len(power), _PASSED, width).sum(axis=2)
    levels = 10 * np.log10(bands + _RANGE * bands.max(axis=1, keepdims=True) + 1e-300)
    return (levels - levels.mean(axis=1, keepdims=True)).astype(np.float32)


def _distances(points: np.ndarray, reference: np.ndarray) -> np.ndarray:
    # In torch, so that NumPy's pool of threads does not spin against the network's.
    return torch.cdist(torch.from_numpy(points).double(), torch.from_numpy(reference).double()).numpy()


def _same_bearing(these: "Domain", those: "Domain") -> np.ndarray:
    """Mark the pairs of windows from one bearing, or from one file where the bearing is not stated."""
    rows, columns = (
        np.array([row["bearing"] or row["sha256"] for row in side.store.recordings])[side.store.recording[side.indices]]
        for side in (these, those)
    )
    return rows[:, None] == columns


def _overlaps(these: "Domain", those: "Domain") -> np.ndarray:
    """Mark the pairs of windows that share samples: they are closer than any new window could be."""
    store, rows, columns = these.store, these.indices[:, None], those.indices
    if store.identity != those.store.identity:
        return np.zeros((len(rows), len(columns)), bool)
    apart = np.abs(store.offset[rows].astype(np.int64) - store.offset[columns].astype(np.int64))
    return (store.recording[rows] == store.recording[columns]) & (apart < store.window)
