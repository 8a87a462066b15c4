"""The bytes of a shard, as Zarr v3's sharding codec lays them out with one uncompressed window a chunk.

Every chunk has one size, so a run of windows is one ranged read and a shard is one sequential write. That is several
times as fast as going through zarr's codec pipeline; zarr itself writes all the metadata and reads these files.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from google_crc32c import value as crc32c

from ..errors import BdxError

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

WINDOWS = 256  # in one shard


class DamagedShardError(BdxError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(path, cause)

    def __str__(self) -> str:
        return f"Shard {self.args[0]} is {self.args[1]}. Build the store again with --overwrite."


@dataclass(frozen=True)
class Sharded:
    """One sharded array of `count` windows."""

    fs: "AbstractFileSystem"
    folder: str
    count: int
    shape: tuple[int, ...]  # of one window
    dtype: str

    @cached_property
    def chunk(self) -> np.dtype[Any]:
        return np.dtype([("data", self.dtype, self.shape), ("crc", "<u4")])

    @property
    def shards(self) -> range:
        return range(-(-self.count // WINDOWS))

    def span(self, shard: int) -> range:
        return range(shard * WINDOWS, min((shard + 1) * WINDOWS, self.count))

    def path(self, shard: int) -> str:
        return f"{self.folder}/c.{shard}" + ".0" * len(self.shape)

    def size(self, shard: int) -> int:
        return len(self.span(shard)) * self.chunk.itemsize + 16 * WINDOWS + 4

    def sizes_hold(self) -> bool:
        """A quick check that every shard is there and whole."""
        sizes = {path: info["size"] for path, info in self.fs.find(self.folder, detail=True).items()}
        return all(sizes.get(self.path(shard)) == self.size(shard) for shard in self.shards)

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Return windows as chunks, each followed by its checksum."""
        chunks = np.empty(len(values), self.chunk)
        chunks["data"] = values
        chunks["crc"] = self._checksums(chunks)
        return chunks

    def index(self, shard: int) -> bytes:
        """Return the end of a shard: offset and size of each chunk (all ones where there is none), and a checksum."""
        table = np.full((WINDOWS, 2), 2**64 - 1, "<u8")
        used = len(self.span(shard))
        table[:used, 0], table[:used, 1] = np.arange(used) * self.chunk.itemsize, self.chunk.itemsize
        return table.tobytes() + crc32c(table.tobytes()).to_bytes(4, "little")

    def check_index(self, shard: int) -> None:
        index, size = self.index(shard), self.size(shard)
        end = self._bytes(shard, size - len(index), size + 1, least=len(index))
        if end != index:
            raise DamagedShardError(self.path(shard), "altered")

    def read(self, start: int, stop: int, expected: np.ndarray | None = None) -> np.ndarray:
        """Return the checked chunks `start:stop`, which lie in one shard. `expected` holds the store's checksums."""
        shard, first = divmod(start, WINDOWS)
        offset, size = first * self.chunk.itemsize, (stop - start) * self.chunk.itemsize
        chunks = np.frombuffer(self._bytes(shard, offset, offset + size, least=size), self.chunk)
        found = self._checksums(chunks)
        if found != chunks["crc"].tolist() or (expected is not None and found != expected[start:stop].tolist()):
            raise DamagedShardError(self.path(shard), "altered")
        return chunks

    def check(self, shard: int, expected: np.ndarray | None = None) -> np.ndarray:
        """Read a whole shard, and return its windows' checksums."""
        self.check_index(shard)
        span = self.span(shard)
        return self.read(span.start, span.stop, expected)["crc"].copy()

    def _checksums(self, chunks: np.ndarray) -> list[int]:
        rows = chunks.view(np.uint8).reshape(len(chunks), -1)[:, :-4]
        rows.flags.writeable = False
        return [crc32c(row) for row in rows]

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
