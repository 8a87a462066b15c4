"""The arrays and attributes of a store."""

import json
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from ..support import outputs
from ..support.errors import BdxError
from .attributes import FORMAT_VERSION, Attributes
from .shards import WINDOWS, Sharded

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

ROOT = "zarr.json"
SHARDED = {"image": ("y", "x"), "signal": ("sample",)}  # their dimensions, after the window and any channel
COLUMNS = ("label", "condition", "recording", "offset", "checksum")
MEMBERS = (*SHARDED, *COLUMNS)
MISSING = -2  # the fill value of the columns: no window has it, so a lost chunk cannot pass for class 0

_CLOCK_TICK = 0.01  # seconds: files changed closer together than this may have the same time


class DamagedStoreError(BdxError):
    def __str__(self) -> str:
        return f"{self.args[0]}/{ROOT} is damaged ({self.args[1]}). Build the store again with --overwrite."


class NewerStoreError(BdxError):
    """The store's format is that of a later release."""


def locate(url: str | os.PathLike[str]) -> tuple["AbstractFileSystem", str]:
    """Return the file system and the path on it."""
    if "://" not in str(url):
        fs = LocalFileSystem()
        return fs, fs._strip_protocol(os.path.realpath(os.path.expanduser(url)))
    try:
        fs, path = fsspec.url_to_fs(url, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise BdxError(f"Cannot reach {url}: {error}. S3 comes with the `cluster` extra.") from error
    return fs, path.rstrip("/")


def is_local(fs: "AbstractFileSystem") -> bool:
    return isinstance(fs, LocalFileSystem)


def address(fs: "AbstractFileSystem", path: str) -> str:
    """The reverse of `locate`."""
    return path if is_local(fs) else fs.unstrip_protocol(path)


def sharded(fs: "AbstractFileSystem", path: str, attributes: Attributes) -> dict[str, Sharded]:
    count = sum(recording.windows for recording in attributes.recordings)
    image_dtype = np.dtype(attributes.image_dtype).newbyteorder("<").str
    return {
        "image": Sharded(fs, f"{path}/image", count, attributes.preprocessor.image_shape, image_dtype),
        "signal": Sharded(fs, f"{path}/signal", count, attributes.preprocessor.signal_shape, "<f4"),
    }


def read_attributes(fs: "AbstractFileSystem", path: str) -> Attributes | None:
    """Return the attributes of a finished store, or None where there is none."""
    attributes = _recorded(fs, path)
    if attributes is None:
        return None
    version = attributes.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerStoreError(f"{address(fs, path)} has store format {version}. Upgrade bdx to read it.")
    try:
        return Attributes.from_json(attributes)
    except BdxError as error:
        raise DamagedStoreError(address(fs, path), str(error)) from error


def _recorded(fs: "AbstractFileSystem", path: str) -> dict[str, Any] | None:
    """Return the same as JSON, unchecked."""
    try:
        content = fs.cat_file(f"{path}/{ROOT}")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except Exception as error:  # each backend has its own exceptions
        raise BdxError(f"Cannot reach {address(fs, path)}: {error}. Check the address and your access.") from error
    try:
        attributes = dict(json.loads(content)["attributes"])
    except (ValueError, KeyError, TypeError, RecursionError):
        attributes = {}
    if attributes.get("creator") != "bdx":
        if not all(fs.exists(f"{path}/{name}/{ROOT}") for name in MEMBERS):
            return None
        raise DamagedStoreError(address(fs, path), "it is not the JSON that bdx wrote")
    return attributes


def holds_store(fs: "AbstractFileSystem", path: str) -> bool:
    """Say whether a finished store of ours is there, damaged or not."""
    try:
        return _recorded(fs, path) is not None
    except DamagedStoreError:
        return True


def seal(path: str) -> None:
    """Mark a local store as just written. See `is_untouched`."""
    time.sleep(_CLOCK_TICK)
    outputs.seal(Path(path, ROOT), kind=_seal_kind(path))


def is_untouched(path: str) -> bool:
    """Say whether a local store is the very folder that was sealed, and no file in it has changed since."""
    root = Path(path, ROOT)
    if not outputs.is_untouched(root, kind=_seal_kind(path)):
        return False
    sealed = root.stat().st_ctime_ns
    folders = [Path(path, name) for name in MEMBERS]
    if not all(folder.is_dir() for folder in folders):
        return False
    parts = (part.stat() for folder in folders for part in (folder, *folder.iterdir()))
    return all(max(part.st_mtime_ns, part.st_ctime_ns) < sealed for part in parts)


def _seal_kind(path: str) -> str:
    return f"store {os.stat(path).st_ino}"  # a copy may have gone wrong, so it does not inherit the seal


def read_column(fs: "AbstractFileSystem", path: str, name: str) -> np.ndarray:
    with _opened(fs, path, name) as array:
        values = np.asarray(array[...])
        if (values == MISSING).any():
            raise ValueError("a chunk is missing")
    return values


def check_metadata(fs: "AbstractFileSystem", path: str, name: str, shape: tuple[int, ...]) -> None:
    """bdx reads shards without their array's metadata, but zarr and xarray need it."""
    with _opened(fs, path, name) as array:
        if array.shape != shape:
            raise ValueError(f"its shape is {array.shape}")


@contextmanager
def _opened(fs: "AbstractFileSystem", path: str, name: str) -> Iterator[Any]:
    import zarr

    location = Path(path, name) if is_local(fs) else address(fs, f"{path}/{name}")
    try:
        yield zarr.open_array(location, mode="r", zarr_format=3)
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BdxError(f"Array {path}/{name} is missing or damaged. Build the store again with --overwrite.") from error


def write_metadata(fs: "AbstractFileSystem", path: str, attributes: Attributes, checksum: np.ndarray) -> None:
    """Write all but the shards. The attributes come last, since they mark a store as whole."""
    import zarr
    from zarr.codecs import Crc32cCodec
    from zarr.storage import MemoryStore

    rows = attributes.recordings
    recording = np.repeat(np.arange(len(rows), dtype=np.int32), [row.windows for row in rows])
    classes = {None: -1} | {name: number for number, name in enumerate(attributes.classes)}
    conditions = {name: number for number, name in enumerate(attributes.conditions)}
    columns = {
        "label": np.array([classes[row.label] for row in rows], np.int32)[recording],
        "condition": np.array([conditions[row.condition] for row in rows], np.int32)[recording],
        "recording": recording,
        "offset": (np.arange(len(recording)) - np.searchsorted(recording, recording)) * attributes.preprocessor.hop,
        "checksum": checksum.astype(np.int64),
    }
    files: dict[str, Any] = {}
    leading = ("window", "channel") if attributes.preprocessor.channels > 1 else ("window",)
    group = zarr.create_group(MemoryStore(files))
    common: dict[str, Any] = {"compressors": Crc32cCodec(), "chunk_key_encoding": {"name": "default", "separator": "."}}
    for name, array in sharded(fs, path, attributes).items():
        shapes: dict[str, Any] = {"chunks": (1, *array.shape), "shards": (WINDOWS, *array.shape)}
        shapes |= {"shape": (array.count, *array.shape), "dimension_names": (*leading, *SHARDED[name])}
        group.create_array(name, dtype=array.dtype, **shapes, **common)
    for name, values in columns.items():
        shapes = {"chunks": (min(len(values), 2**20), *values.shape[1:])}
        shapes["dimension_names"] = ("window", "array")[: values.ndim]
        group.create_array(name, data=values, fill_value=MISSING, **shapes, **common)
    with warnings.catch_warnings(action="ignore"):  # zarr notes that v3 has yet to specify what xarray looks for
        zarr.consolidate_metadata(group.store).update_attributes(attributes.to_json())
    for name in COLUMNS:
        fs.makedirs(f"{path}/{name}", exist_ok=True)
    for key in sorted(files, key=lambda key: key == ROOT):
        fs.pipe_file(f"{path}/{key}", files[key].to_bytes())
