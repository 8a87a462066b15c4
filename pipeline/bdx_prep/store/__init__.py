"""The only package that knows the Zarr layout. This module reads a store; `draft` writes one."""

import os
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.errors import BdxError
from ..support.parallel import Workers
from . import layout


class Store:
    """A finished store, read only. Every read is checked against the store's checksums."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = str(path)
        self._fs, self._root = layout.locate(path)
        attributes = layout.read_attributes(self._fs, self._root)
        if attributes is None:
            raise BdxError(f"There is no finished store at {path}. Build it with: {_build_command(self.path)}")
        if attributes["format_version"] > layout.FORMAT_VERSION:
            raise BdxError(f"{path} has store format {attributes['format_version']}. Upgrade bdx to read it.")
        self.attributes: dict[str, Any] = attributes
        self.url = layout.address(self._fs, self._root)
        self.dataset: str = attributes["dataset"]
        self.identity: str = attributes["identity"]
        self.classes: list[str] = attributes["classes"]
        self.conditions: list[str] = attributes["conditions"]
        self.transform: dict[str, Any] = attributes["transform"]
        self.recordings: list[dict[str, Any]] = attributes["recordings"]
        self.rate: float = attributes["rate"]
        self.window: int = attributes["window"]
        self.hop: int = attributes["hop"]
        self.image_shape: tuple[int, ...] = tuple(attributes["image_shape"])
        self._arrays = layout.sharded(self._fs, self._root, attributes)

    def __len__(self) -> int:
        return self._arrays["image"].count

    def __repr__(self) -> str:
        return f"<Store {self.path}: {len(self)} {self.transform['name']} images>"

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
        """Return uint8 (n, y, x). Consecutive indices are read together."""
        return self._read("image", indices, out)

    def signals(self, indices: ArrayLike) -> np.ndarray:
        """Return the float32 windows (n, samples) behind the images."""
        return self._read("signal", indices, None)

    def counts(self) -> Counter[tuple[str | None, str]]:
        """Return the number of windows of each (class, condition); the class of unlabelled windows is None."""
        counts: Counter[tuple[str | None, str]] = Counter()
        for row in self.recordings:
            counts[row["label"], row["condition"]] += row["windows"]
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
        array, wanted = self._arrays[name], np.asarray(indices, np.int64).ravel()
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
    from shlex import join

    from ..transforms import TRANSFORMS

    dataset, _, transform = os.path.basename(path.rstrip("/")).removesuffix(".zarr").rpartition("-")
    if transform not in TRANSFORMS or not dataset:
        return join(["bdx-prep", "DATASET", "--out", path])
    out = [] if path == default_path(dataset, transform) else ["--out", path]
    return join(["bdx-prep", dataset, "--transform", transform, *out])
