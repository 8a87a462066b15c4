"""The arrays and attributes of a store."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fsspec
import numpy as np
from fsspec.implementations.local import LocalFileSystem

from ..errors import BdxError
from .shards import WINDOWS, Sharded

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

FORMAT_VERSION = 1
ROOT = "zarr.json"
SHARDED = {"image": ("window", "y", "x"), "signal": ("window", "sample")}
COLUMNS = ("label", "condition", "recording", "offset", "checksum")
MEMBERS = (*SHARDED, *COLUMNS)
MISSING = -2  # the fill value of the columns: no window has it, so a lost chunk cannot pass for class 0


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


def sharded(fs: "AbstractFileSystem", path: str, attributes: dict[str, Any]) -> dict[str, Sharded]:
    count = sum(row["windows"] for row in attributes["recordings"])
    return {
        "image": Sharded(fs, f"{path}/image", count, tuple(attributes["image_shape"]), "u1"),
        "signal": Sharded(fs, f"{path}/signal", count, (attributes["window"],), "<f4"),
    }


def read_attributes(fs: "AbstractFileSystem", path: str) -> dict[str, Any] | None:
    """Return the attributes of a finished store, or None where there is none."""
    try:
        attributes = json.loads(fs.cat_file(f"{path}/{ROOT}"))["attributes"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None
    except Exception as error:  # each backend has its own exceptions
        raise BdxError(f"Cannot reach {address(fs, path)}: {error}. Check the address and your access.") from error
    return attributes if attributes.get("creator") == "bdx" else None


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
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise BdxError(f"Array {path}/{name} is missing or damaged. Build the store again with --overwrite.") from error


def write_metadata(fs: "AbstractFileSystem", path: str, attributes: dict[str, Any], checksum: np.ndarray) -> None:
    """Write all but the shards. The attributes come last, since they mark a store as whole."""
    import zarr
    from zarr.codecs import Crc32cCodec
    from zarr.storage import MemoryStore

    rows = attributes["recordings"]
    recording = np.repeat(np.arange(len(rows), dtype=np.int32), [row["windows"] for row in rows])
    classes = {None: -1} | {name: number for number, name in enumerate(attributes["classes"])}
    conditions = {name: number for number, name in enumerate(attributes["conditions"])}
    columns = {
        "label": np.array([classes[row["label"]] for row in rows], np.int32)[recording],
        "condition": np.array([conditions[row["condition"]] for row in rows], np.int32)[recording],
        "recording": recording,
        "offset": (np.arange(len(recording)) - np.searchsorted(recording, recording)) * attributes["hop"],
        "checksum": checksum.astype(np.int64),
    }
    files: dict[str, Any] = {}
    stamp = {"creator": "bdx", "format_version": FORMAT_VERSION}
    group = zarr.create_group(MemoryStore(files))
    common: dict[str, Any] = {"compressors": Crc32cCodec(), "chunk_key_encoding": {"name": "default", "separator": "."}}
    for name, array in sharded(fs, path, attributes).items():
        shapes: dict[str, Any] = {"chunks": (1, *array.shape), "shards": (WINDOWS, *array.shape)}
        shapes |= {"shape": (array.count, *array.shape), "dimension_names": SHARDED[name]}
        group.create_array(name, dtype=array.dtype, **shapes, **common)
    for name, values in columns.items():
        shapes = {"chunks": (min(len(values), 2**20), *values.shape[1:])}
        shapes["dimension_names"] = ("window", "array")[: values.ndim]
        group.create_array(name, data=values, fill_value=MISSING, **shapes, **common)
    with warnings.catch_warnings(action="ignore"):  # zarr notes that v3 has yet to specify what xarray looks for
        zarr.consolidate_metadata(group.store).update_attributes(stamp | attributes)
    for name in COLUMNS:
        fs.makedirs(f"{path}/{name}", exist_ok=True)
    for key in sorted(files, key=lambda key: key == ROOT):
        fs.pipe_file(f"{path}/{key}", files[key].to_bytes())
