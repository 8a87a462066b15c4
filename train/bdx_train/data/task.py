"""A regime and a protocol -> the windows that training may read, and those it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bdx_prep import BdxError, Store

from ..settings import Regime, TrainSettings
from .provenance import Seen, inherit, refuse_leak, seen_in
from .splits import (
    Domain,
    Split,
    blocked,
    by_file,
    check_match,
    class_names,
    few,
    fixed_test,
    held_out,
    random_thirds,
    select,
)

_SHARED = (
    "Source and target share {count} recordings, such as {file}, so the target's labels would reach training. "
    "Choose different conditions, or train on one condition with `bdx-train fit`."
)
_NOT_FEW_SHOT = (
    "The starting model sees labels of {count} of the target's recordings, such as {file}, so this would not be "
    "few-shot. Start from other recordings: every run behind --from counts."
)
KNOWN_BEARING = (
    "The bearing protocol tests unseen bearings, but the model is trained on labels of the bearings in {count} test "
    "recordings, such as {file}. Every run behind it needs --protocol bearing and the same --fold."
)


@dataclass(frozen=True)
class Task:
    """The windows of one run."""

    classes: list[str]
    faults: list[str | None]
    training: list[Domain]  # the labelled domain, then the masked target where the method adapts
    validation: list[Domain]  # likewise; for calibration only
    test: Domain  # the only place where a target's labels show
    transfer: bool  # whether the test windows belong to a target
    labels_seen: Sequence[Seen] = ()  # of the training windows, and of the runs that this one starts from


def divide(domain: Domain, regime: Regime, settings: TrainSettings) -> Split:
    """Split the domain that is tested: the target, or a supervised run's only condition."""
    if settings.protocol == "bearing" and not regime.labels_the_tested_condition:
        return blocked(domain[held_out(domain, settings.fold)])
    return _divide_labelled(domain, regime, settings)


def _divide_labelled(domain: Domain, regime: Regime, settings: TrainSettings) -> Split:
    if settings.protocol == "blocked":
        return blocked(domain)
    if settings.protocol == "recording":
        return by_file(domain)
    if settings.protocol == "bearing":
        unseen = held_out(domain, settings.fold)
        seen = blocked(domain[~unseen])
        return Split(seen.training, seen.test, domain[unseen])
    if regime is Regime.SUPERVISED:
        return random_thirds(domain, settings.seed)
    if regime is Regime.FEW_SHOT:
        return fixed_test(domain)
    return Split(domain, domain[:0], domain)


def make_task(
    regime: Regime, settings: TrainSettings, store: Store, target_store: Store, *, parents_saw: Sequence[Seen] = ()
) -> Task:
    """Split the stores, and refuse a test that the labels of this run or of its parents would reach."""
    home = target_store if regime is Regime.FEW_SHOT else store
    classes, faults = class_names(home, settings)
    by_fault = settings.by_fault
    if regime.labels_the_tested_condition:
        labelled = select(home, settings.cond or settings.tgt, classes, by_fault=by_fault)
        split = divide(labelled, regime, settings)
        training = [split.training.labelled()]
        validation = [split.validation.labelled()]
        test = split.test
        refuse_leak(parents_saw, labelled, unit="recording", problem=_NOT_FEW_SHOT)
        if settings.samples:
            training = [few(training[0], settings.samples, settings.seed)]
            validation = [split.validation.masked()]
    else:
        check_match(target_store, store.preprocessor, what=store.path)
        labelled = select(store, settings.src, classes, by_fault=by_fault)
        source = _divide_labelled(labelled, regime, settings)
        target = divide(select(target_store, settings.tgt, classes, by_fault=by_fault), regime, settings)
        training = [source.training.labelled()]
        validation = [source.validation.labelled()]
        test = target.test
        refuse_leak(seen_in(training[0]), test, unit="recording", problem=_SHARED)
        if regime is Regime.ADAPTATION:
            training.append(target.training.masked())
            validation.append(target.validation.masked())
    labels_seen = [*seen_in(training[0]), *inherit(parents_saw)]
    task = Task(classes, faults, training, validation, test, regime is not Regime.SUPERVISED, labels_seen)
    _check_enough(task, labelled, settings.protocol)
    if settings.protocol == "bearing":
        refuse_leak(labels_seen, test, unit="bearing", problem=KNOWN_BEARING)
    return task


def _check_enough(task: Task, labelled: Domain, protocol: str) -> None:
    """Refuse a split that leaves too little to train or test on. `labelled` is the domain before it was split."""
    source, *targets = task.training
    if not len(task.test) or any(len(target) < 2 for target in targets):
        raise BdxError(
            "There are too few files for the recording protocol: a part of the split has none. Use --protocol blocked."
            if protocol == "recording"
            else f"The recordings are too short for the {protocol} protocol: a part of the split has no "
            "windows. With many short files, add --protocol recording. Otherwise build the store with a smaller "
            "--window or --hop, or a larger --max-windows."
        )
    present = np.unique(source.labels)
    if len(present) < 2:
        found = f"only the class {task.classes[present[0]]!r}" if len(present) else "no labels"
        raise BdxError(
            f"The training windows have {found}, and training needs at least two classes. "
            "To look for a fault without labels, use `bdx-prep envelope`."
        )
    lost = np.setdiff1d(labelled.labelled().labels, present)
    if protocol == "recording" and lost.size:
        raise BdxError(
            f"The class {task.classes[lost[0]]!r} has too few files for the recording protocol: none fell to training. "
            "Use --protocol blocked."
        )
