"""MATLAB files up to v7. scipy decodes each variable when it is needed; v7.3 files are HDF5."""

import io
import math
import mmap
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from scipy.io import loadmat, whosmat

from ..errors import BdxError
from .contents import CUT_SHORT, Contents, check_nesting, check_size
from .tree import Lazy, columns_of

_MATRIX, _COMPRESSED = 14, 15  # data element types
_OPAQUE = 17  # the array class of tables, timetables and strings
_COMPLEX = 0x800
_NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


class _File:
    """A v5 file is a header and then one length-prefixed element a variable, so a cut shows without reading them."""

    def __init__(self, path: Path) -> None:
        with path.open("rb", buffering=0) as file:
            self.data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        self.header = bytes(self.data[:128])
        if len(self.header) < 128:
            raise BdxError(CUT_SHORT)
        self.tag = struct.Struct("<II" if self.header.endswith(b"IM") else ">II")

    def element(self, offset: int, limit: int) -> memoryview:
        """Return the first `limit` bytes of the variable at `offset`, decompressed."""
        kind, size = self.tag.unpack_from(self.data, offset)
        if kind != _COMPRESSED:
            return self.data[offset : offset + min(8 + size, limit)]
        # One byte more than the variable holds makes zlib reach, and so verify, its checksum.
        packed = self.data[offset + 8 : offset + 8 + min(size, 2 * limit + 1024)]
        return memoryview(zlib.decompressobj().decompress(packed, limit + 1))

    def variables(self) -> Iterator[tuple[int, int, memoryview]]:
        """Yield each variable's offset, decompressed size and first bytes."""
        offset, end, total, count = 128, len(self.data), 0, 0
        while offset < end:
            if offset + 8 > end or (after := offset + 8 + self.tag.unpack_from(self.data, offset)[1]) > end:
                raise BdxError(CUT_SHORT)
            start = self.element(offset, 512)
            size = 8 + self.tag.unpack_from(start)[1]
            check_size(total := total + size)
            check_nesting(0, count := count + 1)
            yield offset, size, start
            offset = after

    def check_depth(self, element: memoryview) -> None:
        """Measure nesting before scipy does, because its compiled reader recurses without a limit."""
        ends: list[int] = []
        at = items = 0
        while at + 8 <= len(element):
            kind, size = self.tag.unpack_from(element, at)
            at += 8
            if kind == _MATRIX:
                ends = [*(end for end in ends if end >= at), at + size]
                check_nesting(len(ends), items := items + 1)
            elif kind >> 16 == 0:  # otherwise the value sits inside the tag
                at += size + -size % 8

    def load(self, offset: int, size: int, name: str) -> Any:
        element = self.element(offset, size)
        self.check_depth(element)
        return loadmat(io.BytesIO(self.header + element[:size]))[name]


def read(path: Path) -> Contents:
    file, variables, objects = _File(path), dict[str, object](), False
    for offset, size, start in file.variables():
        flags = file.tag.unpack_from(start, 16)[0]
        objects |= flags & 0xFF == _OPAQUE
        if flags & 0xFF == _OPAQUE or flags & _COMPLEX:
            continue
        name, shape, kind = whosmat(io.BytesIO(file.header + start[:size]))[0]
        if name.startswith("__") or kind not in (*_NUMERIC, "struct", "cell", "char"):
            continue
        if math.prod(shape) > size:
            raise BdxError(f"variable {name!r} is damaged. Download or copy the file again.")
        load = partial(file.load, offset, size, name)
        variables[name] = Lazy(shape, load) if kind in _NUMERIC and math.prod(shape) > 1 else load()
    columns = columns_of(variables)
    if objects and not columns:
        raise BdxError("it holds a table or another object that only MATLAB can open. Save it with table2array.")
    return Contents("MATLAB v5", columns)
