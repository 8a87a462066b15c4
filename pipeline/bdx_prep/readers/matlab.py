"""MATLAB files from v5 to v7. scipy decodes each variable when it is needed; v7.3 files are HDF5."""

import io
import math
import re
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from scipy.io import loadmat, whosmat

from ..support.errors import BdxError
from .contents import CUT_SHORT, MAX_ITEMS, Contents, check_nesting, check_size
from .tree import DATA_OBJECTS, Lazy, columns_of, unread_object

_MATRIX, _COMPRESSED = 14, 15  # data element types
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17  # array classes
_COMPLEX = 0x800
_NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}
_DAMAGED = "an array claims more values than it holds, so the file is damaged. Download or copy it again."
_FIRST_LOOK = 2**24  # bytes of a variable that are checked before the rest is decompressed
_MOST_PARTS = 8  # elements of one array: its flags, shape, name, values and so on


class _File:
    """A v5 file is a header and then one length-prefixed element a variable, so a cut shows without reading them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = self.bytes_at(0, 128)
        if len(self.header) < 128:
            raise BdxError(CUT_SHORT)
        self.order = "<" if self.header.endswith(b"IM") else ">"
        self.tag = struct.Struct(f"{self.order}II")
        self.items = 0  # arrays, fields and cells in the variables loaded so far
        self.objects: list[str] = []  # classes that only MATLAB can open, and that may hold the signal

    def bytes_at(self, offset: int, size: int) -> bytes:
        """Read a stretch. Nothing stays open or mapped, so Windows can delete a temporary copy."""
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def element(self, offset: int, limit: int) -> memoryview:
        """Return the first `limit` bytes of the variable at `offset`, decompressed."""
        kind, size = self.tag.unpack(self.bytes_at(offset, 8))
        if kind != _COMPRESSED:
            return memoryview(self.bytes_at(offset, min(8 + size, limit)))
        # One byte more than the variable holds makes zlib reach, and so verify, its checksum.
        packed = self.bytes_at(offset + 8, min(size, 2 * limit + 1024))
        return memoryview(zlib.decompressobj().decompress(packed, limit + 1))

    def variables(self) -> Iterator[tuple[int, int, memoryview]]:
        """Yield each variable's offset, decompressed size and first bytes."""
        offset = 128
        end = self.path.stat().st_size
        total = count = 0
        while offset < end:
            if offset + 8 > end or (after := offset + 8 + self.tag.unpack(self.bytes_at(offset, 8))[1]) > end:
                raise BdxError(CUT_SHORT)
            start = self.element(offset, 512)
            size = 8 + self.tag.unpack_from(start)[1]
            total += size
            count += 1
            check_size(total)
            check_nesting(0, count)
            yield offset, size, start
            offset = after

    def parts(self, element: memoryview, at: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Yield the type, start and size of each data element from `at` to `end`, as far as `element` reaches."""
        while at + 8 <= min(end, len(element)):
            kind, size = self.tag.unpack_from(element, at)
            if kind >> 16:  # the value sits inside the tag
                yield kind & 0xFFFF, at + 4, kind >> 16
                at += 8
                continue
            if at + 8 + size > end:
                raise BdxError(_DAMAGED)
            yield kind, at + 8, size
            at += 8 + size + -size % 8

    def note_object(self, array: memoryview) -> None:
        found = re.search(rb"MCOS.{4,12}?(%b)" % "|".join(DATA_OBJECTS).encode(), array[:256], re.DOTALL)
        self.objects += [found[1].decode()] if found else []

    def count(self, element: memoryview, start: int, size: int, depth: int, items: int) -> int:
        """Add an array's items to `items`. scipy allocates whatever a shape claims, and recurses without a limit."""
        items += 1
        check_nesting(depth, items)
        own: list[memoryview] = []
        children = 0
        for kind, at, length in self.parts(element, start, start + size):
            if kind == _MATRIX:
                children += 1
                items = self.count(element, at, length, depth + 1, items)
            else:
                own.append(element[at : at + length])
                if len(own) > _MOST_PARTS:
                    raise BdxError(_DAMAGED)
        if not size or start + size > len(element):
            return items
        if len(own) < 3:
            raise BdxError(_DAMAGED)
        array_class = struct.unpack_from(f"{self.order}I", own[0])[0] & 0xFF
        if array_class == _OPAQUE:
            self.note_object(element[start : start + size])
        if array_class in (_SPARSE, _FUNCTION, _OPAQUE):
            return items
        shape = struct.unpack_from(f"{self.order}{min(len(own[1]) // 4, 32)}I", own[1])
        claimed = math.prod(shape)
        if array_class in (_STRUCT, _OBJECT):
            name_length = struct.unpack_from(f"{self.order}I", own[-2])[0]
            fields = len(own[-1]) // max(name_length, 1)
            items += fields if not claimed else 0 if fields else claimed
            check_nesting(depth, items)
            claimed *= fields
        if array_class == _CHAR:
            claimed = math.prod(max(side, 1) for side in shape)
        if claimed > (children if array_class in (_CELL, _STRUCT, _OBJECT) else max(size, MAX_ITEMS // 100)):
            raise BdxError(_DAMAGED)
        return items

    def load(self, offset: int, size: int, name: str) -> Any:
        if size > _FIRST_LOOK:
            self.count(self.element(offset, _FIRST_LOOK), 8, size - 8, 1, self.items)
        element = self.element(offset, size)
        if len(element) < size:
            raise BdxError(_DAMAGED)
        self.items = self.count(element, 8, size - 8, 1, self.items)
        return loadmat(io.BytesIO(self.header + element[:size]))[name]


def read(path: Path) -> Contents:
    file = _File(path)
    variables: dict[str, object] = {}
    has_objects = False
    for offset, size, start in file.variables():
        flags = file.tag.unpack_from(start, 16)[0]
        if flags & 0xFF == _OPAQUE:
            has_objects = True
            file.note_object(start)
        if flags & 0xFF == _OPAQUE or flags & _COMPLEX:
            continue
        name, shape, kind = whosmat(io.BytesIO(file.header + start[:size]))[0]
        if name.startswith("__") or kind not in (*_NUMERIC, "struct", "cell", "char"):
            continue
        if math.prod(shape) > size:
            raise BdxError(_DAMAGED)
        load = partial(file.load, offset, size, name)
        variables[name] = Lazy(shape, load) if kind in _NUMERIC and math.prod(shape) > 1 else load()
    columns = columns_of(variables)
    if has_objects and not columns:
        raise BdxError("it holds a table or another object that only MATLAB can open. Save it with table2array.")
    return Contents("MATLAB v5", columns, unread=unread_object(file.objects))
