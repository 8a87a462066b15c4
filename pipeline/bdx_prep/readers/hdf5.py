"""MATLAB v7.3 and other HDF5 files. An array is read when it is needed."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import BdxError
from .contents import CUT_SHORT, Contents, check_nesting, check_size
from .tree import Lazy, columns_of


def _load(path: Path, address: str) -> np.ndarray:
    with h5py.File(path, "r", locking=False) as file:
        return file[address][()].T  # MATLAB writes its dimensions in reverse


def _plain(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class _Walk:
    def __init__(self, path: Path) -> None:
        self.path, self.items, self.size = path, 0, 0

    def __call__(self, node: h5py.Group | h5py.Dataset, depth: int) -> object:
        self.items += 1
        check_nesting(depth, self.items)
        attributes = {key: _plain(value) for key, value in node.attrs.items()}
        matlab_class = attributes.get("MATLAB_class")
        attributes = {key: value for key, value in attributes.items() if not key.startswith(("MATLAB_", "H5PATH"))}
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
        if node.dtype.kind in "fiu" and node.size > 1:
            return Lazy(node.shape[::-1], partial(_load, self.path, node.name), attributes)
        return _plain(node[()]) if node.size == 1 else None


def read(path: Path) -> Contents:
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        if "truncated" in str(error):
            raise BdxError(CUT_SHORT) from error
        raise
    with file:
        root: Any = _Walk(path)(file, 0)
        return Contents("MATLAB v7.3" if file.userblock_size else "HDF5", columns_of(root))
