"""Which windows a run trains on, validates on and is tested on. Target labels are masked here."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bdx_prep import BdxError, Preprocessor, Recording, Store

from ..settings import TrainSettings, names
from .timelines import timelines

PAPER_WINDOWS = 320  # of each class in the SA-MSDSCNN paper, and also the size of its few-shot test set


@dataclass(frozen=True)
class Domain:
    """Some windows of a store. `labels` index the run's classes, and are -1 where masked or unknown."""

    store: Store
    indices: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return replace(self, indices=self.indices[which], labels=self.labels[which])

    @property
    def conditions(self) -> np.ndarray:
        """Each window's index into the store's conditions."""
        return self.store.condition[self.indices]

    @property
    def image_shape(self) -> tuple[int, ...]:
        """Of each image that `read_images` gives."""
        return self.store.image_shape

    @property
    def image_dtype(self) -> np.dtype:
        return np.dtype(self.store.image_dtype)

    def sample(self, count: int) -> Self:
        """Return at most `count` windows, evenly spread."""
        return self[spread(len(self), count)]

    def masked(self) -> Self:
        return replace(self, labels=np.full(len(self), -1))

    def labelled(self) -> Self:
        return self[self.labels >= 0]


@dataclass(frozen=True)
class Split:
    training: Domain
    validation: Domain
    test: Domain


def spread(total: int, most: int) -> np.ndarray:
    """Return at most `most` evenly spaced places among `total`."""
    return np.linspace(0, total - 1, min(most, total)).astype(int)


def class_names(store: Store, settings: TrainSettings) -> tuple[list[str], list[str | None]]:
    """Return the classes that a model learns from this store, and each one's fault type."""
    if settings.protocol == "bearing":
        for row in store.recordings:
            if not (row.bearing and row.fault):
                raise BdxError(
                    f"The bearing protocol needs `bearing` and `fault` for every file, and {row.file} lacks one. "
                    "State them in the entry and build the store again."
                )
    faults = {class_of(row, by_fault=settings.by_fault): row.fault for row in store.recordings}
    if not settings.by_fault:
        return store.classes, [faults[name] for name in store.classes]
    check_fault_types(list(faults.values()), what=store.path)
    rows = [row for name in store.classes for row in store.recordings if row.label == name]
    classes = list(dict.fromkeys(str(class_of(row, by_fault=True)) for row in rows))
    return classes, [faults[name] for name in classes]


def class_of(row: Recording, *, by_fault: bool) -> str | None:
    """Return the name that a recording is matched by. A class with no fault type, such as imbalance, keeps its own."""
    return row.fault if by_fault and row.label and row.fault else row.label


def check_fault_types(faults: Sequence[str | None], *, what: str) -> None:
    if set(faults) <= {None, "normal"}:
        raise BdxError(
            f"--match fault needs fault types, and {what} has none. State them in the entry, as in "
            "`classes: {IR007: {fault: inner}}`, and build the store again."
        )


def select(store: Store, conditions: str | None, classes: Sequence[str], *, by_fault: bool = False) -> Domain:
    """Return every window of the named conditions, with its class matched to `classes` by name or fault type."""
    wanted = [conditions] if conditions in store.conditions else names(conditions)
    for name in wanted or [""]:
        if name not in store.conditions:
            raise BdxError(f"{store.path} has no condition {name!r}. Choose from: {', '.join(store.conditions)}.")
    indices = np.flatnonzero(np.isin(store.condition, [store.conditions.index(str(name)) for name in wanted]))
    known = {name.casefold(): number for number, name in enumerate(classes)}
    numbers = [known.get((class_of(row, by_fault=by_fault) or "").casefold(), -1) for row in store.recordings]
    return Domain(store, indices, np.array(numbers)[store.recording[indices]])


def check_match(store: Store, expected: Preprocessor, *, what: str, rate: bool = True) -> None:
    """Refuse a store whose images mean something else than those of `what`."""
    if store.channels != expected.channels:
        raise BdxError(
            f"{store.path} has {store.channels} channel(s) in each recording, but {what} has {expected.channels}. "
            "Build a matching store with --channels."
        )
    transform = expected.transform
    same_windows = (store.rate, store.window) == (expected.rate, expected.window)
    if store.transform.at_version(transform.version) == transform and (same_windows or not rate):
        return
    transform.require()  # otherwise no store built today could match
    words = ["bdx-prep", store.dataset, "--transform", transform.name]
    words += ["--plugin", transform.origin] if transform.origin else []
    words += ["--scale", "linear"] if transform.parameters.get("scale") == "linear" else []
    words += ["--window", str(expected.window)]
    words += ["--resample", f"{expected.rate:.10g}"] if rate and store.rate != expected.rate else []
    raise BdxError(
        f"{store.path} holds {store.transform.name} images of {store.window} samples at {store.rate:g} Hz, "
        f"but {what} has {transform.name} images of {expected.window} samples at {expected.rate:g} Hz. "
        f"Build a matching store with: {shlex.join([*words, '--out', f'data/{store.dataset}-matched.zarr'])}"
    )


def blocked(domain: Domain) -> Split:
    """Cut each recording 70 / 10 / 20 by time, and drop the windows that cross a cut."""
    store = domain.store
    begins, spans = timelines(store)
    recording = store.recording[domain.indices]
    start = begins[recording] + store.offset[domain.indices]
    stop = start + store.window
    first = spans[recording] * 7 // 10
    second = spans[recording] * 8 // 10
    return Split(domain[stop <= first], domain[(start >= first) & (stop <= second)], domain[start >= second])


def by_file(domain: Domain) -> Split:
    """Deal whole files about 70 / 10 / 20 by their hash, so that a file has one role in every store and task."""
    tenths = np.array([int(row.sha256, 16) % 10 for row in domain.store.recordings])
    tenth = tenths[domain.store.recording[domain.indices]]
    return Split(domain[tenth < 7], domain[tenth == 7], domain[tenth > 7])


def random_thirds(domain: Domain, seed: int) -> Split:
    """The SA-MSDSCNN paper's split: 320 windows of each class, 7:2:1 at random. Neighbours overlap across it."""
    drawn = _draw(domain, PAPER_WINDOWS, np.random.default_rng(seed))
    parts = [np.split(places, [len(places) * 7 // 10, len(places) * 9 // 10]) for places in drawn]
    return Split(*(domain[np.sort(np.concatenate(part))] for part in zip(*parts, strict=True)))


def fixed_test(domain: Domain) -> Split:
    """The same paper's few-shot split: 320 test windows, the same for every seed, and the rest to draw from."""
    drawn = _draw(domain, PAPER_WINDOWS, np.random.default_rng(0))
    parts = [np.split(places, [min(PAPER_WINDOWS // len(drawn), len(places) // 2)]) for places in drawn]
    test, rest = (domain[np.sort(np.concatenate(part))] for part in zip(*parts, strict=True))
    return Split(rest, domain[:0], test)


def held_out(domain: Domain, fold: int) -> np.ndarray:
    """Mark the windows of the `fold`-th bearing of each fault type. A type's only bearing is always held out."""
    rows = domain.store.recordings
    bearings: dict[str | None, list[str | None]] = defaultdict(list)
    for row in rows:
        if row.bearing not in bearings[row.fault]:
            bearings[row.fault].append(row.bearing)
    folds = max(map(len, bearings.values()))
    if fold >= folds:
        raise BdxError(f"{domain.store.path} has folds 0 to {folds - 1}, not {fold}.")
    chosen = {listed[fold % len(listed)] for listed in bearings.values()}
    return np.array([row.bearing in chosen for row in rows])[domain.store.recording[domain.indices]]


def few(domain: Domain, count: int, seed: int) -> Domain:
    """Draw `count` labelled windows, spread evenly over the classes."""
    drawn = _draw(domain, count, np.random.default_rng(seed))
    most = len(domain.labelled())
    if not len(drawn) <= count <= most:
        raise BdxError(f"--samples must be from {len(drawn)} (one of each class) to {most}, not {count}.")
    ranks = np.concatenate([np.arange(len(places)) for places in drawn])
    return domain[np.sort(np.concatenate(drawn)[np.argsort(ranks, kind="stable")[:count]])]


def _draw(domain: Domain, most: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the places of at most `most` random windows of each class."""
    present = np.unique(domain.labelled().labels)
    if not present.size:
        raise BdxError(f"The chosen windows of {domain.store.path} have no labels, or are too few to split.")
    return [rng.permutation(np.flatnonzero(domain.labels == label))[:most] for label in present]
