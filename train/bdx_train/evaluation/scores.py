"""Scores of a set of predictions, and the sentence that states them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data.provenance import Seen, bearings_phrase, touches
from ..data.splits import Domain, class_of
from ..settings import TrainSettings
from .doubts import Doubt, Kind
from .metrics import Metrics, RecordingScore


def score(
    test: Domain,
    probabilities: np.ndarray,
    classes: Sequence[str],
    settings: TrainSettings,
    seen: Sequence[Seen],
    *,
    faults: Sequence[str | None],
) -> Metrics:
    """Score the test windows' probabilities. `seen` are the samples whose labels shaped the model."""
    from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

    predicted = probabilities.argmax(axis=1)
    labelled = test.labels >= 0
    where = f"condition {settings.tgt or settings.cond} of {test.store.dataset}"
    if settings.snr is not None:
        where += f" with noise at {settings.snr:g} dB"
    if settings.match == "fault":
        where += ", with classes matched by fault type"
    unmatched = _unscored_classes(test, faults, by_fault=settings.by_fault)
    lack = "are of no class of the model" if unmatched else "have no labels"
    unscored = Metrics(
        accuracy=None,
        macro_f1=None,
        protocol=settings.protocol,
        snr=settings.snr,
        classes=list(classes),
        confusion=None,
        recall=[None] * len(classes),
        precision=[None] * len(classes),
        f1=[None] * len(classes),
        support=[0] * len(classes),
        predicted_share=(np.bincount(predicted, minlength=len(classes)) / len(test)).tolist(),
        windows=len(test),
        recordings=by_recording(test, probabilities) if settings.protocol == "bearing" else [],
        summary=(f"No accuracy: the {len(test):,} test windows of {where} {lack} (protocol {settings.protocol})."),
        doubts=unmatched,
    )
    if not labelled.any():
        return unscored

    truth = test.labels[labelled]
    answers = predicted[labelled]
    numbers = np.arange(len(classes))
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, answers, labels=numbers, average=None, zero_division=np.nan
    )
    f1[support == 0] = np.nan  # a class that the test lacks has no F1, even if it is predicted
    accuracy = float(accuracy_score(truth, answers))
    macro_f1 = float(np.nanmean(f1))
    return replace(
        unscored,
        accuracy=accuracy,
        macro_f1=macro_f1,
        confusion=confusion_matrix(truth, answers, labels=numbers).tolist(),
        recall=_defined(recall),
        precision=_defined(precision),
        f1=_defined(f1),
        support=support.astype(int).tolist(),
        auroc=auroc(unscored.recordings, classes),
        summary=(
            f"Accuracy {accuracy:.2%} and macro F1 {macro_f1:.2%} on {len(truth):,} windows of {where} "
            f"(protocol {settings.protocol}: {_describe(settings.protocol, test, seen)})."
        ),
    )


def _defined(scores: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else float(value) for value in scores]


def _unscored_classes(test: Domain, faults: Sequence[str | None], *, by_fault: bool) -> tuple[Doubt, ...]:
    """Name the classes that the store gives to test windows and the model lacks, and how they could be matched."""
    numbers = np.unique(test.store.recording[test.indices[test.labels < 0]])
    rows = [row for row in (test.store.recordings[number] for number in numbers) if row.label]
    if not rows:
        return ()
    names = dict.fromkeys(str(class_of(row, by_fault=by_fault)) for row in rows)
    advice = ""
    if not by_fault and any(row.fault and row.fault in faults for row in rows):
        advice = " Classes are matched by name: to match them by fault type, add --match fault."
    elif not all(faults) or not all(row.fault for row in rows):
        advice = " If only the names differ, state each class's `fault` in its entry, and use --match fault."
    return (Doubt.of(Kind.UNSCORED_CLASSES, ", ".join(names), advice),)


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
    elif any(row.windows * store.hop + store.window <= row.samples for row in store.recordings):
        held_out = "the last 20% of the stored part of each recording, whose labels were never trained on"
    else:
        held_out = "the last 20% of each recording, never trained on"
    return f"{held_out}; {bearings_phrase(seen, test)}"


def by_recording(test: Domain, probabilities: np.ndarray) -> list[RecordingScore]:
    """Return each recording's file, label and mean probabilities."""
    numbers, starts, sizes = np.unique(test.store.recording[test.indices], return_index=True, return_counts=True)
    means = np.add.reduceat(probabilities.astype(float), starts) / sizes[:, None]
    return [
        RecordingScore(test.store.recordings[number].file, int(test.labels[start]), mean.tolist())
        for number, start, mean in zip(numbers, starts, means, strict=True)
    ]


def auroc(recordings: Sequence[RecordingScore], classes: Sequence[str]) -> dict[str, float]:
    """For each fault type, the probability that a recording with it outscores one without it."""
    from sklearn.metrics import roc_auc_score

    labelled = [recording for recording in recordings if recording.label >= 0]
    areas = {}
    for number, name in enumerate(classes):
        has_fault = [recording.label == number for recording in labelled]
        if name != "normal" and len(set(has_fault)) == 2:
            areas[name] = float(roc_auc_score(has_fault, [recording.scores[number] for recording in labelled]))
    return areas
