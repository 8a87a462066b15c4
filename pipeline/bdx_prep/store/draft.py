"""A store under construction.

All work happens in `<store>.partial`, which a killed build leaves for the next one to resume. The store's own folder
is touched only once the new store is whole.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ..support.errors import BdxError
from ..support.outputs import flush
from ..support.terminal import log
from . import layout
from .attributes import Attributes
from .lock import exclusive, lock_path
from .shards import DamagedShardError, Sharded

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_MARK = "made-by-bdx"  # an empty file that tells our work folder from a user's
_PUBLISHING = "publishing"  # present while a remote store is being replaced
_OLD = "old"  # a local store on its way out


@dataclass(frozen=True)
class Draft:
    """Paths only, so that it can travel to workers."""

    fs: "AbstractFileSystem"
    target: str
    scratch: str  # for the builder's own files
    root: str  # the new store

    def arrays(self, attributes: Attributes) -> dict[str, Sharded]:
        return layout.sharded(self.fs, self.root, attributes)

    def has_shards(self) -> bool:
        return bool(_names(self.fs, f"{self.root}/image"))

    def begin(self, plan: str) -> None:
        """Make room for shards. An earlier build's stay only if it had the same `plan`, and so the same windows."""
        note = f"{self.scratch}/plan-{plan}"
        if not self.fs.exists(note):
            for name in _names(self.fs, self.scratch):
                if name.startswith("plan-"):
                    self.fs.rm_file(f"{self.scratch}/{name}")
            _remove(self.fs, self.root)
            self.fs.touch(note)
        for name in layout.SHARDED:
            self.fs.makedirs(f"{self.root}/{name}", exist_ok=True)

    def check_space(self, size: int) -> None:
        """Refuse a store of `size` bytes that cannot fit on a local disk."""
        if layout.is_local(self.fs):
            needed = size - self.fs.du(self.root)
            free = shutil.disk_usage(self.scratch).free
            if needed > free:
                raise BdxError(
                    f"{self.target} needs {needed / 1e9:.2f} GB and its disk has {free / 1e9:.2f} GB free. "
                    "Free some space, choose another --out, or keep fewer windows with --hop or --max-windows."
                )

    def discard(self) -> None:
        _clear(self.fs, f"{self.target}.partial", keep=())

    def publish(self, attributes: Attributes, checksum: np.ndarray, confirm: Callable[[], None]) -> None:
        """Finish the new store and put it in the old one's place."""
        fs = self.fs
        partial = f"{self.target}.partial"
        if not all(array.sizes_hold() for array in self.arrays(attributes).values()):
            raise BdxError(f"Shards are missing from {self.root}. Every worker must see the same storage as this host.")
        layout.write_metadata(fs, self.root, attributes, checksum)
        if layout.is_local(fs):
            _flush_tree(self.root)
        confirm()
        check_replaceable(fs, self.target)
        if layout.is_local(fs):
            with suppress(FileNotFoundError):
                os.rename(self.target, f"{partial}/{_OLD}")
            os.rename(self.root, self.target)
            flush(os.path.dirname(self.target))
            layout.seal(self.target)
        else:  # no rename here: withdraw the old store, copy on the server, and mark the copy as whole last
            fs.touch(f"{partial}/{_PUBLISHING}")
            _withdraw(fs, self.target)
            names = [path.removeprefix(f"{self.root}/") for path in fs.find(self.root)]
            for batch in ([name for name in names if name != layout.ROOT], [layout.ROOT]):
                fs.copy([f"{self.root}/{name}" for name in batch], [f"{self.target}/{name}" for name in batch])
        self.discard()


def check_replaceable(fs: "AbstractFileSystem", target: str) -> None:
    """Refuse a target that holds anything but a store of ours."""
    if fs.isfile(target):
        raise BdxError(f"{target} is a file that bdx did not make. Choose another --out.")
    if os.path.ismount(target) or target == os.getcwd() if layout.is_local(fs) else "/" not in target:
        raise BdxError(f"A store cannot take the place of {target} itself. Name one inside it: {target}/NAME.zarr.")
    names = _names(fs, target)
    if layout.holds_store(fs, target) or fs.exists(f"{target}.partial/{_PUBLISHING}"):
        names -= {layout.ROOT, *layout.MEMBERS, ".DS_Store"}
    if names:
        listed = ", ".join(sorted(names)[:3])
        raise BdxError(f"{target} holds files that bdx did not make ({listed}). Move them, or choose another --out.")


@contextmanager
def drafting(url: str, inputs: str) -> Iterator[tuple[Draft, Callable[[], None]]]:
    """Lock the store at `url`, and yield its draft, resumed if it has the same `inputs`, and the lock's check."""
    fs, target = layout.locate(url)
    partial = f"{target}.partial"
    try:
        check_replaceable(fs, target)
        with exclusive(fs, target) as confirm:
            names = _names(fs, partial)
            if names and _MARK not in names:
                raise BdxError(f"{partial} is in the way, and bdx did not make it. Move it, or choose another --out.")
            if _OLD in names and not fs.exists(target):  # killed between the two renames
                os.rename(f"{partial}/{_OLD}", target)
            if _PUBLISHING in names and not layout.holds_store(fs, target):
                _withdraw(fs, target)
            _clear(fs, partial, keep=(_MARK, inputs))
            fs.makedirs(partial, exist_ok=True)
            fs.touch(f"{partial}/{_MARK}")
            draft = Draft(fs, target, f"{partial}/{inputs}/scratch", f"{partial}/{inputs}/store")
            fs.makedirs(draft.scratch, exist_ok=True)
            try:
                yield draft, confirm
            except KeyboardInterrupt:
                log.info("The work so far is kept in %s.partial. Repeat the command to resume.", url)
                raise
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        cause = "its disk is full. Free some space" if full else f"{str(error).rstrip('.')}. Mend that"
        raise BdxError(f"Cannot write {url}: {cause} and repeat the command: it resumes.") from error


def tidy(url: str, inputs: str) -> None:
    """Remove what a build left when it was killed just after publishing. Another build's work stays."""
    fs, target = layout.locate(url)
    partial = f"{target}.partial"
    with suppress(BdxError, OSError):  # a build is running, or the place is read-only
        if fs.exists(partial) or fs.exists(lock_path(target)):
            with exclusive(fs, target):
                names = _names(fs, partial)
                if not names or {_MARK} <= names <= {_MARK, _OLD, _PUBLISHING, inputs}:
                    _clear(fs, partial, keep=())


def write_shard(arrays: dict[str, Sharded], shard: int, blocks: Iterable[dict[str, np.ndarray]]) -> np.ndarray:
    """Write one shard of each array, unless an earlier build left it whole. Return the checksums (windows, arrays).

    `blocks` yields the next few windows of every array, and is not started for a shard that is whole.
    """
    with suppress(DamagedShardError):
        return np.stack([array.check(shard) for array in arrays.values()], axis=1)
    checksums: dict[str, list[int]] = {name: [] for name in arrays}
    with ExitStack() as stack:
        files = {name: stack.enter_context(array.fs.open(array.path(shard), "wb")) for name, array in arrays.items()}
        for block in blocks:
            for name, array in arrays.items():
                checksums[name] += array.append(files[name], block[name])
        for name, array in arrays.items():
            files[name].write(array.index(shard))
            if layout.is_local(array.fs):
                _start_flush(files[name])
    return np.array(list(checksums.values()), np.uint32).T


def _start_flush(file: BinaryIO) -> None:
    """Have the disk write a shard while the next one is made, so that `_flush_tree` finds little left to wait for."""
    if hasattr(os, "posix_fadvise"):
        file.flush()
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # Linux starts writing, and does not wait


def _flush_tree(root: str) -> None:
    paths = [os.path.join(folder, name) for folder, _, files in os.walk(root) for name in (*files, "")]
    with ThreadPoolExecutor(16) as pool:  # flushes that wait together share the file system's commits
        list(pool.map(flush, paths))


def _names(fs: "AbstractFileSystem", folder: str) -> set[str]:
    try:
        return {path.rstrip("/").rpartition("/")[2] for path in fs.ls(folder, detail=False) if path != f"{folder}/"}
    except FileNotFoundError:
        return set()


def _remove(fs: "AbstractFileSystem", path: str) -> None:
    # Not fs.rm, which reads brackets and stars in a user's path as a pattern.
    if layout.is_local(fs) and os.path.isdir(path):
        shutil.rmtree(path)
    else:
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(fs.rm_file, fs.find(path)))


def _withdraw(fs: "AbstractFileSystem", target: str) -> None:
    for name in (layout.ROOT, *layout.MEMBERS):
        _remove(fs, f"{target}/{name}")


def _clear(fs: "AbstractFileSystem", partial: str, *, keep: tuple[str, ...]) -> None:
    """Empty the work folder, the mark last, so that a kill midway leaves it recognisable."""
    for name in sorted(_names(fs, partial) - set(keep), key=lambda name: name == _MARK):
        _remove(fs, f"{partial}/{name}")
    if not keep and layout.is_local(fs):
        os.rmdir(partial)
