"""Scores of a set of predictions, and the sentence that states them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data.provenance import Seen, bearings_phrase, touches
from ..data.splits import Domain
from ..training.settings import TrainSettings


def score(
    test: Domain, probabilities: np.ndarray, classes: Sequence[str], settings: TrainSettings, seen: Sequence[Seen]
) -> dict[str, Any]:
    """Return the content of metrics.json. Macro F1 is the mean over the classes that the test windows hold."""
    count, predicted, known = len(classes), probabilities.argmax(axis=1), test.labels >= 0
    confusion = np.bincount(test.labels[known] * count + predicted[known], minlength=count**2).reshape(count, count)
    right, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    f1 = _ratios(2 * right, np.where(support > 0, support + claimed, 0))
    metrics: dict[str, Any] = {
        "accuracy": float(right.sum() / known.sum()) if known.any() else None,
        "macro_f1": float(np.mean([value for value in f1 if value is not None])) if known.any() else None,
        "protocol": settings.protocol,
        "snr": settings.snr,
        "classes": list(classes),
        "confusion": confusion.tolist() if known.any() else None,
        "recall": _ratios(right, support),
        "precision": _ratios(right, claimed),
        "f1": f1,
        "support": support.tolist(),
        "predicted_share": (np.bincount(predicted, minlength=count) / len(test)).tolist(),
        "windows": len(test),
        "warnings": [],
    }
    if settings.protocol == "bearing":
        metrics["recordings"] = by_recording(test, probabilities)
        metrics["auroc"] = auroc(metrics["recordings"], classes)
    store = test.store
    if strangers := [store.classes[label] for label in np.unique(store.label[test.indices[~known]]) if label >= 0]:
        metrics["warnings"].append(f"The model lacks the classes {', '.join(strangers)}; their windows are not scored.")
    where = f"condition {settings.tgt or settings.cond} of {store.dataset}"
    where += f" with noise at {settings.snr:g} dB" if settings.snr is not None else ""
    metrics["summary"] = (
        f"Accuracy {metrics['accuracy']:.2%} and macro F1 {metrics['macro_f1']:.2%} on {known.sum():,} windows of "
        f"{where} (protocol {settings.protocol}: {_describe(settings.protocol, test, seen)})."
        if known.any()
        else f"No accuracy: the {len(test):,} test windows of {where} have no labels (protocol {settings.protocol})."
    )
    return metrics


def _describe(protocol: str, test: Domain, seen: Sequence[Seen]) -> str:
    """Say what a protocol's figure means for these windows and a model that has `seen` those labels."""
    if protocol == "bearing":
        return "bearings whose labels were never trained on"
    if protocol == "paper" and touches(seen, test):
        return "the paper's split, which is optimistic: training saw these windows or their neighbours"
    if protocol == "paper":
        return "the paper's split, which is optimistic where a method adapts to these same windows without labels"
    store = test.store
    if protocol == "recording":
        held_out = "about 20% of the files, never trained on"
    elif any(row["windows"] * store.hop + store.window <= row["samples"] for row in store.recordings):
        held_out = "the last 20% of the stored part of each recording, whose labels were never trained on"
    else:
        held_out = "the last 20% of each recording, never trained on"
    return f"{held_out}; {bearings_phrase(seen, test)}"


def by_recording(test: Domain, probabilities: np.ndarray) -> list[dict[str, Any]]:
    """Return each recording's file, label and mean probabilities."""
    numbers, starts, sizes = np.unique(test.store.recording[test.indices], return_index=True, return_counts=True)
    means = np.add.reduceat(probabilities.astype(float), starts) / sizes[:, None]
    return [
        {"file": test.store.recordings[number]["file"], "label": int(test.labels[start]), "scores": mean.tolist()}
        for number, start, mean in zip(numbers, starts, means, strict=True)
    ]


def auroc(recordings: Sequence[dict[str, Any]], classes: Sequence[str]) -> dict[str, float]:
    """For each fault type, the chance that a recording with it outscores one without it."""
    labels, scores = np.array([row["label"] for row in recordings]), np.array([row["scores"] for row in recordings])
    areas = {}
    for number, name in enumerate(classes):
        margins = scores[labels == number, number][:, None] - scores[(labels != number) & (labels >= 0), number]
        if margins.size and name != "normal":
            areas[name] = float(0.5 + 0.5 * np.sign(margins).mean())
    return areas


def _ratios(above: np.ndarray, below: np.ndarray) -> list[float | None]:
    return [float(a / b) if b else None for a, b in zip(above, below, strict=True)]
