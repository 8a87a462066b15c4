"""The bytes of a shard, as Zarr v3's sharding codec lays them out with one uncompressed window a chunk.

Every chunk has one size, so a run of windows is one ranged read and a shard is one sequential write. That is several
times as fast as going through zarr's codec pipeline; zarr itself writes all the metadata and reads these files.
"""

import io
import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import BinaryIO

import numpy as np
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from google_crc32c import value as crc32c

from ..support.errors import BdxError

WINDOWS = 256  # in one shard
_RUN = 32  # windows in one read
_REQUESTS = 16  # shards read at a time from a remote store, where a read is mostly waiting


class DamagedShardError(BdxError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        return f"Shard {self.args[0]} is {self.args[1]}. Build the store again with --overwrite."


@dataclass(frozen=True)
class Sharded:
    """One sharded array of `count` windows."""

    fs: AbstractFileSystem
    folder: str
    count: int
    shape: tuple[int, ...]  # of one window
    dtype: str
    _indexed: set[int] = field(default_factory=set, init=False, compare=False)  # shards whose index has been checked

    @cached_property
    def chunk_size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize + 4

    @property
    def shards(self) -> range:
        return range(-(-self.count // WINDOWS))

    def span(self, shard: int) -> range:
        return range(shard * WINDOWS, min((shard + 1) * WINDOWS, self.count))

    def path(self, shard: int) -> str:
        return f"{self.folder}/c.{shard}" + ".0" * len(self.shape)

    def size(self, shard: int) -> int:
        return len(self.span(shard)) * self.chunk_size + 16 * WINDOWS + 4

    def sizes_hold(self) -> bool:
        """A quick check that every shard is there and whole."""
        sizes = {path: info["size"] for path, info in self.fs.find(self.folder, detail=True).items()}
        return all(sizes.get(self.path(shard)) == self.size(shard) for shard in self.shards)

    def append(self, file: BinaryIO, values: np.ndarray) -> list[int]:
        """Write windows as chunks, each followed by its checksum, and return the checksums."""
        rows = _rows(np.ascontiguousarray(values, self.dtype))
        checksums = list(map(crc32c, _frozen(rows)))
        parts = _parts(rows, np.array(checksums, "<u4"))
        written = os.writev(file.fileno(), parts) if self._direct else 0  # type: ignore
        if written < len(rows) * self.chunk_size:
            file.write(b"".join(parts)[written:])  # type: ignore
            file.flush()
        return checksums

    def index(self, shard: int) -> bytes:
        """Return the end of a shard: offset and size of each chunk (all ones where there is none), and a checksum."""
        table = np.full((WINDOWS, 2), 2**64 - 1, "<u8")
        used = len(self.span(shard))
        table[:used, 0], table[:used, 1] = np.arange(used) * self.chunk_size, self.chunk_size
        return table.tobytes() + crc32c(table.tobytes()).to_bytes(4, "little")

    def read(
        self, wanted: np.ndarray, out: np.ndarray | None = None, expected: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the checked windows `wanted` and their checksums. `expected` holds the store's table of checksums."""
        shape = (len(wanted), *self.shape)
        out = np.empty(shape, self.dtype) if out is None else out
        if (out.shape, out.dtype) != (shape, self.dtype) or not out.flags.c_contiguous:
            raise ValueError(f"`out` must be a contiguous {np.dtype(self.dtype)} array of shape {shape}.")
        rows, stored = _rows(out), np.empty(len(wanted), "<u4")
        parts, frozen, found = _parts(rows, stored), _frozen(rows), np.empty_like(stored)

        def read_shard(shard: int, runs: Iterable[tuple[int, int]]) -> None:
            if shard not in self._indexed:
                self.check_index(shard)
            with self._reader(shard) as fill:
                for first, stop in runs:
                    fill(int(wanted[first]) % WINDOWS, parts[2 * first : 2 * stop])
                    found[first:stop] = list(map(crc32c, frozen[first:stop]))

        # A run stops at a jump and at every `_RUN`th window, which keeps it within one shard and within the cache.
        starts = np.flatnonzero((np.diff(wanted, prepend=-2) != 1) | (wanted % _RUN == 0))
        runs = defaultdict(list)
        for first, stop in pairwise([*starts.tolist(), len(wanted)]):
            runs[int(wanted[first]) // WINDOWS].append((first, stop))
        with ThreadPoolExecutor(_REQUESTS) as pool:
            list((map if self._direct else pool.map)(read_shard, runs, runs.values()))
        altered = (found != stored) | (expected is not None and found != expected[wanted])
        if altered.any():
            raise DamagedShardError(self.path(wanted[altered.argmax()] // WINDOWS), "altered")
        return out, found

    def check(self, shard: int, expected: np.ndarray | None = None) -> np.ndarray:
        """Read a whole shard, and return its windows' checksums."""
        self.check_index(shard)
        return self.read(np.array(self.span(shard)), None, expected)[1]

    def check_index(self, shard: int) -> None:
        index, size = self.index(shard), self.size(shard)
        if self._bytes(shard, size - len(index), size + 1, least=len(index)) != index:
            raise DamagedShardError(self.path(shard), "altered")
        self._indexed.add(shard)

    @property
    def _direct(self) -> bool:
        """Whether the system can move a run of chunks between the file and their parts in one call, with no copy."""
        return isinstance(self.fs, LocalFileSystem) and hasattr(os, "preadv")

    @contextmanager
    def _reader(self, shard: int) -> Iterator[Callable[[int, list[np.ndarray]], None]]:
        """Yield a function that reads chunks, from a place in the shard on, into a data and a checksum part each."""

        def fill(place: int, parts: list[np.ndarray]) -> None:
            start, size = place * self.chunk_size, len(parts) // 2 * self.chunk_size
            if file is None or os.preadv(file.fileno(), parts, start) < size:  # type: ignore
                source = io.BytesIO(self._bytes(shard, start, start + size, least=size))
                for part in parts:
                    source.readinto(part.data)

        try:
            with open(self.path(shard), "rb", buffering=0) if self._direct else nullcontext() as file:
                yield fill
        except FileNotFoundError:
            raise DamagedShardError(self.path(shard), "missing") from None

    def _bytes(self, shard: int, start: int, stop: int, *, least: int) -> bytes:
        path = self.path(shard)
        try:
            data = self.fs.cat_file(path, start=start, end=stop)
        except FileNotFoundError:
            raise DamagedShardError(path, "missing") from None
        except OSError:
            if self.fs.size(path) > start:
                raise
            data = b""  # object stores refuse a range that starts past the end
        if len(data) < least:
            raise DamagedShardError(path, "truncated")
        return data


def _rows(values: np.ndarray) -> np.ndarray:
    """Return a view of the bytes of each item along the first axis."""
    return values.reshape(-1).view(np.uint8).reshape(len(values), -1)


def _parts(rows: np.ndarray, checksums: np.ndarray) -> list[np.ndarray]:
    """Return views of the rows and their checksums, in the order of the file."""
    return [part for chunk in zip(rows, _rows(checksums), strict=True) for part in chunk]


def _frozen(rows: np.ndarray) -> np.ndarray:
    """Return a read-only view, the only kind that google-crc32c takes."""
    return np.broadcast_to(rows, rows.shape)
