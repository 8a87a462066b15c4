"""The only package that knows the Zarr layout. This module reads a store; `draft` writes one."""

import copy
import os
import shlex
from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..records import Recording
from ..support.errors import BdxError
from ..support.parallel import Workers
from ..transforms import TRANSFORMS, Preprocessor, Transform
from . import layout
from .attributes import Attributes

__all__ = ["Attributes", "Store", "default_path", "open_store"]

_BLOCK_SAMPLES = 2**19  # transformed at once, where images are made as they are read


class Store:
    """A finished store, read only. Every read is checked against the store's checksums."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = str(path)
        self._fs, self._root = layout.locate(path)
        attributes = layout.read_attributes(self._fs, self._root)
        if attributes is None:
            raise BdxError(f"There is no finished store at {path}. Build it with: {_build_command(self.path)}")
        self.attributes: Attributes = attributes
        self.url = layout.address(self._fs, self._root)
        self.dataset: str = attributes.dataset
        self.identity: str = attributes.identity
        self.classes: list[str] = attributes.classes
        self.conditions: list[str] = attributes.conditions
        self.recordings: list[Recording] = attributes.recordings
        self.preprocessor: Preprocessor = attributes.preprocessor
        self.transform: Transform = self.preprocessor.transform
        self.rate: float = self.preprocessor.rate
        self.window: int = self.preprocessor.window
        self.hop: int = self.preprocessor.hop
        self.channels: int = self.preprocessor.channels  # how many; each recording names its own
        self.image_shape: tuple[int, ...] = self.preprocessor.image_shape
        self.image_dtype: str = attributes.image_dtype
        self._arrays = layout.sharded(self._fs, self._root, attributes)

    def __len__(self) -> int:
        return self._arrays["image"].count

    def __repr__(self) -> str:
        return f"<Store {self.path}: {len(self)} {self.transform.name} images>"

    @cached_property
    def label(self) -> np.ndarray:
        """Each window's index into `classes`; -1 where it is unlabelled."""
        return layout.read_column(self._fs, self._root, "label")

    @cached_property
    def condition(self) -> np.ndarray:
        """Each window's index into `conditions`."""
        return layout.read_column(self._fs, self._root, "condition")

    @cached_property
    def recording(self) -> np.ndarray:
        """Each window's index into `recordings`."""
        return layout.read_column(self._fs, self._root, "recording")

    @cached_property
    def offset(self) -> np.ndarray:
        """Each window's first sample in its recording, at the stored rate."""
        return layout.read_column(self._fs, self._root, "offset")

    @cached_property
    def _checksum(self) -> dict[str, np.ndarray]:
        # A chunk's own checksum passes a shard from another place or another build; this table does not.
        return dict(zip(layout.SHARDED, layout.read_column(self._fs, self._root, "checksum").T, strict=True))

    def images(self, indices: ArrayLike, *, out: np.ndarray | None = None) -> np.ndarray:
        """Return (n, y, x) or (n, channels, y, x), of `image_dtype`. Consecutive indices are read together."""
        if self.transform == self.attributes.preprocessor.transform:
            return self._read("image", indices, out)
        wanted = np.asarray(indices, np.int64).ravel()
        out = np.empty((len(wanted), *self.image_shape), self.image_dtype) if out is None else out
        block = max(_BLOCK_SAMPLES // (self.channels * self.window), 1)
        for start in range(0, len(wanted), block):
            part = wanted[start : start + block]
            out[start : start + block] = self.preprocessor.images(self.signals(part), self.lines(part))
        return out

    def with_transform(self, transform: Transform) -> "Store":
        """Return the same windows with another transform's images, which are made as they are read."""
        if transform == self.transform:
            return self
        other = copy.copy(self)
        other.preprocessor = self.preprocessor.with_transform(transform)
        other.transform = transform
        other.image_shape = other.preprocessor.image_shape
        other.image_dtype = transform.dtype
        lines = [transform.lines(rate=row.rate, rpm=row.rpm, orders=row.orders) for row in self.recordings]
        other._lines = np.array(lines, np.float64)
        return other

    def signals(self, indices: ArrayLike) -> np.ndarray:
        """Return the float32 windows behind the images: (n, samples) or (n, channels, samples)."""
        return self._read("signal", indices, None)

    def lines(self, indices: ArrayLike) -> np.ndarray:
        """Return a row for each window, as `Transform.apply` takes them, for making its image again."""
        return self._lines[self.recording[np.asarray(indices, np.int64)]]

    @cached_property
    def _lines(self) -> np.ndarray:
        return np.array([recording.lines for recording in self.recordings], np.float64)

    def counts(self) -> Counter[tuple[str | None, str]]:
        """Return the number of windows of each (class, condition); the class of unlabelled windows is None."""
        counts: Counter[tuple[str | None, str]] = Counter()
        for recording in self.recordings:
            counts[recording.label, recording.condition] += recording.windows
        return counts

    def is_whole(self) -> bool:
        """Say whether nothing is missing or altered. A folder that is just as its build left it need not be read."""
        untouched = layout.is_local(self._fs) and layout.is_untouched(self._root)
        return untouched or not self.verify()

    def verify(self) -> list[str]:
        """Read everything, and return one sentence for each missing, truncated or altered part."""
        problems = [self._problem(name, None) for name in layout.MEMBERS]
        parts = [(name, shard) for name, array in self._arrays.items() for shard in array.shards]
        with Workers() as workers:
            problems += workers.map(self._problem, parts, description="Verifying")
        return list(dict.fromkeys(filter(None, problems)))

    def _problem(self, name: str, shard: int | None) -> str | None:
        try:
            if shard is not None:
                self._arrays[name].check(shard, self._checksum[name])
            elif name in self._arrays:
                layout.check_metadata(self._fs, self._root, name, (len(self), *self._arrays[name].shape))
            else:
                layout.read_column(self._fs, self._root, name)
        except BdxError as error:
            return str(error)
        return None

    def _read(self, name: str, indices: ArrayLike, out: np.ndarray | None) -> np.ndarray:
        array = self._arrays[name]
        wanted = np.asarray(indices, np.int64).ravel()
        if not len(wanted):
            return np.empty((0, *array.shape), array.dtype)
        if wanted.min() < 0 or wanted.max() >= len(self):
            raise IndexError(f"{self.path} has windows 0 to {len(self) - 1}, not {wanted.min()} to {wanted.max()}.")
        return array.read(wanted, out, self._checksum[name])[0]


def open_store(path: str | os.PathLike[str]) -> Store:
    """Open a finished store from a folder or an fsspec URL."""
    return Store(path)


def default_path(dataset: str, transform: str) -> str:
    return f"data/{dataset}-{transform}.zarr"


def _build_command(path: str) -> str:
    dataset, _, transform = os.path.basename(path.rstrip("/")).removesuffix(".zarr").rpartition("-")
    if transform not in TRANSFORMS or not dataset:
        return shlex.join(["bdx-prep", "DATASET", "--out", path])
    out = [] if path == default_path(dataset, transform) else ["--out", path]
    return shlex.join(["bdx-prep", dataset, "--transform", transform, *out])
