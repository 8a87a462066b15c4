"""MATLAB v4 files, which oscilloscopes still write: plain matrices, one after another."""

import io
from pathlib import Path

from scipy.io import loadmat

from ..support.errors import BdxError
from .contents import CUT_SHORT, Contents
from .tree import columns_of


def read(path: Path) -> Contents:
    try:
        variables = loadmat(io.BytesIO(path.read_bytes()))  # a stream in memory allocates no more than it holds
    except ValueError as error:
        if "Not enough bytes" in str(error):
            raise BdxError(CUT_SHORT) from error
        raise
    return Contents("MATLAB v4", columns_of(variables))
