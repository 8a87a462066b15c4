"""NumPy's NPY and NPZ files. Pickles are never loaded."""

import math
import threading
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ..support.errors import BdxError
from .contents import CUT_SHORT, Contents, check_nesting, check_size
from .tree import columns_of

# NumPy parses headers with `ast`, which some Python 3.11 releases cannot run in two threads at once (cpython#106905).
_ONE_AT_A_TIME = threading.Lock()


def _array(file: IO[bytes], size: int) -> np.ndarray | None:
    """Read one array, or return None for a pickle. numpy allocates what a header claims, so check that first."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    with _ONE_AT_A_TIME:
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            return None
        if math.prod(shape) * dtype.itemsize > size - file.tell():
            raise BdxError(CUT_SHORT)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        single = file.read(2) != b"PK"
        file.seek(0)
        arrays = {"array": _array(file, path.stat().st_size)} if single else {}
    if not single:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            check_nesting(0, len(members))
            check_size(sum(member.file_size for member in members))
            for member in members:
                with archive.open(member) as stream:
                    arrays[member.filename.removesuffix(".npy")] = _array(stream, member.file_size)
    columns = columns_of(arrays)
    if not columns and any(array is None for array in arrays.values()):
        raise BdxError("it holds pickled Python objects, which could run code if loaded. Save a plain numeric array.")
    return Contents("NPY" if single else "NPZ", columns)
