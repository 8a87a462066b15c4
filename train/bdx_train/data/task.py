"""A method and a protocol -> the windows that training may read, and those it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bdx_prep import BdxError, Store

from ..training.settings import SUPERVISED, TrainSettings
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
    classes: list[str]
    faults: list[str | None]
    training: list[Domain]  # the labelled domain, then the masked target where the method adapts
    validation: list[Domain]  # likewise; for calibration only
    test: Domain  # the only place where a target's labels show
    transfer: bool  # whether the test windows belong to a target
    labels_seen: Sequence[Seen] = ()  # of the training windows, and of the runs that this one starts from


def divide(domain: Domain, role: str, settings: TrainSettings) -> Split:
    """Split a domain whose role is "source", "target", "fit" or "finetune"."""
    if settings.protocol == "blocked":
        return blocked(domain)
    if settings.protocol == "recording":
        return by_file(domain)
    if settings.protocol == "bearing":
        unseen = held_out(domain, settings.fold)
        if role == "target":
            return blocked(domain[unseen])
        seen = blocked(domain[~unseen])
        return Split(seen.training, seen.test, domain[unseen])
    if role in SUPERVISED:
        return random_thirds(domain, settings.seed) if role == "fit" else fixed_test(domain)
    return Split(domain, domain[:0], domain)


def make_task(
    method: str, settings: TrainSettings, store: Store, target_store: Store, *, parents_saw: Sequence[Seen] = ()
) -> Task:
    """Split the stores, and refuse a test that the labels of this run or of its parents would reach."""
    home = target_store if method == "finetune" else store
    classes, faults = class_names(home, settings.protocol)
    by_fault = settings.protocol == "bearing"
    if method in SUPERVISED:
        domain = select(home, settings.cond or settings.tgt, classes, by_fault=by_fault)
        split, known = divide(domain, method, settings), domain.labelled().labels
        training, validation, test = [split.training.labelled()], [split.validation.labelled()], split.test
        refuse_leak(parents_saw, domain, unit="recording", problem=_NOT_FEW_SHOT)
        if settings.samples:
            training, validation = [few(training[0], settings.samples, settings.seed)], [split.validation.masked()]
    else:
        check_match(target_store, store.attributes, what=store.path)
        domains = [select(store, settings.src, classes, by_fault=by_fault)]
        domains.append(select(target_store, settings.tgt, classes, by_fault=by_fault))
        source, target = divide(domains[0], "source", settings), divide(domains[1], "target", settings)
        training, validation, test = [source.training.labelled()], [source.validation.labelled()], target.test
        known = domains[0].labelled().labels
        refuse_leak(seen_in(training[0]), test, unit="recording", problem=_SHARED)
        if method != "source-only":
            training.append(target.training.masked())
            validation.append(target.validation.masked())
    if not len(test) or len(training[-1]) < 2 <= len(training):
        raise BdxError(
            "There are too few files for the recording protocol: a part of the split has none. Use --protocol blocked."
            if settings.protocol == "recording"
            else f"The recordings are too short for the {settings.protocol} protocol: a part of the split has no "
            "windows. With many short files, add --protocol recording. Otherwise build the store with a smaller "
            "--window or --hop, or a larger --max-windows."
        )
    if len(present := np.unique(training[0].labels)) < 2:
        found = f"only the class {classes[present[0]]!r}" if len(present) else "no labels"
        raise BdxError(
            f"The training windows have {found}, and training needs at least two classes. "
            "To look for a fault without labels, use `bdx-prep envelope`."
        )
    if settings.protocol == "recording" and (lost := np.setdiff1d(known, present)).size:
        raise BdxError(
            f"The class {classes[lost[0]]!r} has too few files for the recording protocol: none fell to training. "
            "Use --protocol blocked."
        )
    labels_seen = [*seen_in(training[0]), *inherit(parents_saw)]
    if by_fault:
        refuse_leak(labels_seen, test, unit="bearing", problem=KNOWN_BEARING)
    return Task(classes, faults, training, validation, test, transfer=method != "fit", labels_seen=labels_seen)
