"""MATLAB v7.3 and other HDF5 files. An array is read when it is needed."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..support.errors import BdxError
from .contents import CUT_SHORT, Contents, check_nesting, check_size
from .tree import DATA_OBJECTS, Lazy, columns_of, unread_object


def _check_filters(dataset: h5py.Dataset) -> None:
    """Make sure that the array can be decompressed. Importing hdf5plugin adds Blosc, LZ4, Zstandard and others."""
    creation = dataset.id.get_create_plist()
    for number, _, _, name in map(creation.get_filter, range(creation.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            with suppress(ModuleNotFoundError):
                import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(number):
            raise BdxError(
                f"{dataset.name} is compressed with the filter {name.decode(errors='replace')[:20] or number!r}, which "
                'is not installed. In the checkout, run: pip install ".[formats]", or save the file with gzip.'
            )


def _load(path: Path, address: str, fields: tuple[str, ...], reverse: bool) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        _check_filters(file[address])
        values = (file[address].fields(fields[0]) if fields else file[address])[()]
    for field in fields[1:]:
        values = values[field]
    if values.dtype.kind in "SO":
        values = np.char.decode(values.astype(bytes), errors="replace")
    return values.T if reverse else values


def _plain(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _attributes(node: h5py.HLObject) -> Iterator[tuple[str, Any]]:
    for key in node.attrs:
        with suppress(OSError, TypeError):  # of a type that NumPy does not have
            yield key, _plain(node.attrs[key])


class _Walk:
    def __init__(self, path: Path, *, matlab: bool) -> None:
        self.path = path
        self.matlab = matlab
        self.items = self.size = 0
        self.objects: list[str] = []  # classes that only MATLAB can open, and that may hold the signal

    def __call__(self, node: h5py.HLObject, depth: int) -> object:
        self.items += 1
        check_nesting(depth, self.items)
        if isinstance(node, h5py.Datatype):
            return None
        attributes = dict(_attributes(node))
        matlab_class = attributes.get("MATLAB_class")
        attributes = {key: value for key, value in attributes.items() if not key.startswith(("MATLAB_", "H5PATH"))}
        if matlab_class in DATA_OBJECTS:
            self.objects.append(str(matlab_class))
        if {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & set(node.attrs) or matlab_class == "logical":
            return None
        if isinstance(node, h5py.Group):
            # Links and external storage can point into other files, which the user did not ask us to read.
            names = [n for n in node if not n.startswith("#") and isinstance(node.get(n, getlink=True), h5py.HardLink)]
            fields = {name: self(node[name], depth + 1) for name in names}
            if fields and all(isinstance(v, list) and "MATLAB_class" not in node[n].attrs for n, v in fields.items()):
                # A struct array is stored field by field.
                return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]  # type: ignore[call-overload]
            return attributes | fields
        if not node.size or node.external or node.is_virtual:
            return None
        self.size += node.nbytes
        check_size(self.size)
        if h5py.check_ref_dtype(node.dtype):
            check_nesting(depth, self.items + node.size)
            return [self(node.file[reference], depth + 1) for reference in np.ravel(node[()])]
        if matlab_class == "char":
            return np.ravel(node[()]).astype("<u2").tobytes().decode("utf-16-le", "replace")
        return self.array(node, node.dtype, (), attributes)

    def array(self, node: h5py.Dataset, dtype: np.dtype, fields: tuple[str, ...], attributes: dict[str, Any]) -> object:
        """Describe a data set, or the member of a compound table that `fields` lead to."""
        if dtype.names:
            return attributes | {name: self.array(node, dtype[name], (*fields, name), {}) for name in dtype.names}
        is_text = h5py.check_string_dtype(dtype) is not None
        if dtype.base.kind not in "fiu" and not is_text:
            return None
        load = partial(_load, self.path, node.name, fields, self.matlab)  # MATLAB writes its dimensions in reverse
        shape = (*node.shape, *dtype.shape)
        if node.size == 1 and not dtype.shape:
            value = node[()]
            for field in fields:
                value = value[field]
            return _plain(np.ravel(value)[0])
        return Lazy(shape[::-1] if self.matlab else shape, load, attributes, is_text)


def read(path: Path) -> Contents:
    with path.open("rb") as stream:
        matlab = stream.read(6) == b"MATLAB"
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        if "truncated" in str(error):
            raise BdxError(CUT_SHORT) from error
        raise
    walk = _Walk(path, matlab=matlab)
    with file:
        root: Any = walk(file, 0)
    columns = columns_of(root)
    unread = unread_object(walk.objects)
    if unread and not columns:
        raise BdxError(unread)
    return Contents("MATLAB v7.3" if matlab else "HDF5", columns, unread=unread)
