"""Plan the shards, and make their images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..store.attributes import Attributes
from ..store.draft import write_shard
from ..store.shards import WINDOWS, Sharded
from ..support.parallel import Workers
from ..transforms import Preprocessor
from .staging import Stage, Staged

_BLOCK = 64  # windows made and written at a time: more would leave the cache, fewer would queue for the GIL
_SPAN = 1 << 22  # samples read at a time, however long the hop
_LARGE_ARRAY = 31 * 2**20  # bytes; just under the most that glibc adapts to


@dataclass(frozen=True)
class _Piece:
    """A run of one recording's windows."""

    staged: Staged
    start: int
    stop: int


def write_shards(stage: Stage, workers: Workers, attributes: Attributes, recordings: Sequence[Staged]) -> np.ndarray:
    """Write every shard, and return the windows' checksums."""
    arrays = stage.draft.arrays(attributes)
    tasks = [(stage, arrays, shard, pieces, attributes.preprocessor) for shard, pieces in enumerate(_plan(recordings))]
    return np.concatenate(workers.map(_write, tasks, description="Transforming"))


def _plan(recordings: Sequence[Staged]) -> Iterator[list[_Piece]]:
    """Cut the run of all windows into whole shards, since two tasks writing into one shard would lose images."""
    pieces: list[_Piece] = []
    room = WINDOWS
    for staged in recordings:
        start = 0
        while start < staged.recording.windows:
            stop = min(start + room, staged.recording.windows)
            pieces.append(_Piece(staged, start, stop))
            room -= stop - start
            start = stop
            if not room:
                yield pieces
                pieces = []
                room = WINDOWS
    if pieces:
        yield pieces


def _write(
    stage: Stage, arrays: dict[str, Sharded], shard: int, pieces: Sequence[_Piece], preprocessor: Preprocessor
) -> np.ndarray:
    # Once glibc has seen a large array freed, it keeps smaller ones' memory and need not fault it in for every block.
    # Any program's arrays have that effect; unlike `keep_freed_memory`, it sets no option of the allocator.
    np.empty(_LARGE_ARRAY, np.uint8)
    hop = preprocessor.hop
    step = max(_SPAN // (hop * preprocessor.channels), 1)

    def blocks() -> Iterator[dict[str, np.ndarray]]:
        for piece in pieces:
            for first in range(piece.start, piece.stop, step):
                last = min(first + step, piece.stop) - 1
                windows = preprocessor.slice(stage.read(piece.staged, first * hop, last * hop + preprocessor.window))
                for block in np.split(windows, range(_BLOCK, len(windows), _BLOCK)):
                    yield {"image": preprocessor.images(block, piece.staged.recording.lines), "signal": block}

    return write_shard(arrays, shard, blocks())
