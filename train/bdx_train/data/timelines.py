"""Where each recording lies on the line that the blocked protocol cuts."""

from collections import defaultdict
from weakref import WeakKeyDictionary

import numpy as np

from bdx_prep import Store

_DOUBLINGS = 5  # a landmark is the hash of 2**5 samples on end
_LANDMARK = 2**_DOUBLINGS
_BLOCK_SAMPLES = 2**20
_MIXERS = np.random.default_rng(0).integers(2**62, size=_DOUBLINGS, dtype=np.uint64) * np.uint64(2) + np.uint64(1)

Neighbours = dict[int, list[tuple[int, int]]]  # by recording: others that share samples, and how much later they begin

_known: WeakKeyDictionary[Store, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


def timelines(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """Return where each recording begins on its line, and the length of that line, in samples.

    A recording is its own line. But snapshots that share a file, and are too short to be cut, are laid end to end in
    the file's order, class by class. Those that were cut from one signal with overlap go back where they were.
    """
    if store in _known:
        return _known[store]
    spans = np.array([(row.windows - 1) * store.hop + store.window for row in store.recordings])
    begins = np.zeros_like(spans)
    snapshots = defaultdict(list)
    for number, row in enumerate(store.recordings):
        if row.file_sha256 and spans[number] < 10 * store.window:
            snapshots[row.file_sha256, row.channel, row.label, row.condition].append(number)
    for numbers in snapshots.values():
        neighbours = _neighbours(store, numbers)
        waiting = set(numbers)
        end = 0
        for number in numbers:
            if number not in waiting:
                continue
            starts = _overlapping(number, neighbours)
            waiting -= starts.keys()
            members = list(starts)
            begins[members] = np.array(list(starts.values())) - min(starts.values()) + end
            end = (begins[members] + spans[members]).max()
        spans[numbers] = end
    _known[store] = begins, spans
    return begins, spans


def _overlapping(first: int, neighbours: Neighbours) -> dict[int, int]:
    """Return every recording that overlaps lead to from `first`, with its start relative to that one's."""
    starts = {first: 0}
    queue = [first]
    for number in queue:
        for other, later in neighbours.get(number, ()):
            if other not in starts:
                starts[other] = starts[number] + later
                queue.append(other)
    return starts


def _neighbours(store: Store, numbers: list[int]) -> Neighbours:
    """Find the recordings among `numbers` that have a landmark in common."""
    indices = np.flatnonzero(np.isin(store.recording, numbers))
    block = max(_BLOCK_SAMPLES // (store.window * store.channels), 1)
    found = []
    for start in range(0, len(indices), block):
        part = indices[start : start + block]
        first_channel = store.signals(part).reshape(len(part), -1, store.window)[:, 0]
        rows, places, hashes = _landmarks(first_channel)
        found.append((hashes, store.recording[part][rows], store.offset[part][rows] + places))
    hashes, recordings, places = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(hashes, kind="stable")
    left = order[:-1]
    right = order[1:]
    shared = (hashes[left] == hashes[right]) & (recordings[left] != recordings[right])
    links = np.stack([recordings[left], recordings[right], places[left] - places[right]], axis=1)[shared]
    neighbours: Neighbours = defaultdict(list)
    for one, other, later in np.unique(links, axis=0).tolist():
        neighbours[one].append((other, later))
        neighbours[other].append((one, -later))
    return neighbours


def _landmarks(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, place and hash of about one stretch in 16. The samples alone decide which, wherever they lie."""
    hashes = np.ascontiguousarray(windows).view(np.uint32).astype(np.uint64)
    for doubling, mixer in enumerate(_MIXERS):
        reach = 2**doubling
        hashes = (hashes[:, :-reach] * mixer + hashes[:, reach:]) * mixer
        hashes ^= hashes >> np.uint64(32)
    rows, places = np.nonzero(hashes % np.uint64(16) == 0)
    steps = np.cumsum(np.diff(windows, prepend=windows[:, :1]) != 0, axis=1)
    lively = steps[rows, places + _LANDMARK - 1] - steps[rows, places] > _LANDMARK // 2  # padding is alike everywhere
    rows = rows[lively]
    places = places[lively]
    return rows, places, hashes[rows, places]
