"""Which samples a run saw with labels, and the one check that a test does not touch them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bdx_prep import BdxError, Recording

if TYPE_CHECKING:
    from .splits import Domain

Span = Sequence[float]  # a start and a stop as shares of a recording's length, and so the same at every rate


@dataclass(frozen=True)
class Seen:
    """The stretches of one recording whose labels shaped a model."""

    sha256: str
    channel: str | int | None  # None stands for any
    spans: Sequence[Span]  # in order, and apart
    dataset: str
    bearing: str | None = None
    inherited: bool = False  # from the run that this one started from, or from one before that
    conditions: Sequence[str] | None = None  # where given, it counts only if `dataset` files it under one of these
    samples_sha256: str | None = None  # finds the same samples in a file of another format

    def covers(self, row: Recording, dataset: str) -> bool:
        """Say whether a store's recording is this one."""
        same_file = self.sha256 == row.sha256 and self.channel in (None, *row.channels, *row.asked_channels)
        same_samples = same_file or (self.samples_sha256 is not None and self.samples_sha256 == row.samples_sha256)
        same_names = self.conditions is None or (dataset == self.dataset and row.condition in self.conditions)
        return same_samples and same_names


def seen_in(domain: "Domain") -> list[Seen]:
    """Return what training on these windows would see with labels."""
    dataset = domain.store.dataset
    return [
        Seen(row.sha256, channel, _merged(starts, stops), dataset, row.bearing, samples_sha256=row.samples_sha256)
        for row, starts, stops in _recordings(domain.labelled())
        for channel in row.channels
    ]


def inherit(seen: Sequence[Seen]) -> list[Seen]:
    return [replace(item, inherited=True) for item in seen]


def refuse_leak(seen: Sequence[Seen], test: "Domain", *, unit: str, problem: str) -> None:
    """Raise if labels were seen of any `unit` of the test: a "sample", a whole "recording", or a "bearing".

    `problem` is the message, in which {count} stands for the number of such recordings and {file} for the first.
    """
    files = _touched(seen, test, unit)
    if files:
        raise BdxError(problem.replace("{count}", str(len(files))).replace("{file}", files[0]))


def touches(seen: Sequence[Seen], test: "Domain") -> bool:
    """Say whether any test window holds a sample whose label was seen."""
    return bool(_touched(seen, test, "sample"))


def bearings_phrase(seen: Sequence[Seen], test: "Domain") -> str:
    """Say what is known of the tested bearings beside those whose labels were seen."""
    rows = [row for row, _, _ in _recordings(test)]
    shared = len(_touched(seen, test, "bearing"))
    if shared:
        return "the bearings are the same" if shared == len(rows) else "some of the bearings are the same"
    same_dataset = [item for item in seen if item.dataset == test.store.dataset]
    if not same_dataset:
        return "the labels came from another data set"
    all_named = all(item.bearing for item in same_dataset) and all(row.bearing for row in rows)
    return "the bearings are other ones" if all_named else "the bearings may be the same"


def _touched(seen: Sequence[Seen], test: "Domain", unit: str) -> list[str]:
    """Return the file of each test recording that shares a `unit` with `seen`."""
    store = test.store
    by_hash: dict[str | None, list[Seen]] = defaultdict(list)
    for item in seen:
        by_hash[item.sha256].append(item)
        if item.samples_sha256:
            by_hash[item.samples_sha256].append(item)

    def matches(row: Recording) -> list[Seen]:
        alike = [*by_hash.get(row.sha256, []), *by_hash.get(row.samples_sha256, [])]
        return [item for item in alike if item.covers(row, store.dataset)]

    bearings = set()
    if unit == "bearing":  # by name within a data set, and by content across data sets
        bearings = {item.bearing for item in seen if item.dataset == store.dataset}
        bearings |= {row.bearing for row in store.recordings if matches(row)}
        bearings.discard(None)
    files = []
    for row, starts, stops in _recordings(test):
        found = [item for item in matches(row) if unit != "sample" or _overlap(item.spans, starts, stops)]
        if found or row.bearing in bearings:
            files.append(row.file)
    return files


def _recordings(domain: "Domain") -> Iterator[tuple[Recording, np.ndarray, np.ndarray]]:
    """Yield each recording's row, with the starts and the stops of its windows as shares of its length."""
    store = domain.store
    indices = np.sort(domain.indices)
    numbers, firsts = np.unique(store.recording[indices], return_index=True)
    for number, offsets in zip(numbers, np.split(store.offset[indices], firsts)[1:], strict=True):
        row = store.recordings[number]
        yield row, offsets / row.samples, (offsets + store.window) / row.samples


def _merged(starts: np.ndarray, stops: np.ndarray) -> list[list[float]]:
    gaps = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.r_[True, gaps]], stops[np.r_[gaps, True]]]).tolist()


def _overlap(spans: Sequence[Span], starts: np.ndarray, stops: np.ndarray) -> bool:
    span_starts, span_stops = np.reshape(spans, (-1, 2)).T
    begun = np.searchsorted(span_starts, stops, side="left")
    ended = np.searchsorted(span_stops, starts, side="right")
    return bool((begun > ended).any())
