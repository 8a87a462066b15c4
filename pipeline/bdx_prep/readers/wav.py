"""WAV files. Integer samples become fractions of full scale, as in audio libraries."""

import io
import re
import warnings
from functools import partial
from pathlib import Path
from typing import IO, Literal

import numpy as np
from scipy.io import wavfile

from ..support.errors import BdxError
from .contents import CUT_SHORT, Column, Contents, Facts, Rate, check_nesting

# Recorders add chunks of their own. The filter is permanent because `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "Chunk .* not understood", wavfile.WavFileWarning)

_UNKNOWN_SIZE = 0x7FFF_0000  # a file written as a stream declares this much data or more
_PADDING = 4096  # bytes after the data that may be anything
_ANOTHER_CHUNK = re.compile(rb"\x00?(?:[A-Za-z_][\w ]{3}|ID3|TAG)")


def _scaled(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples
    full_scale = 2.0 ** (8 * samples.dtype.itemsize - 1)  # scipy shifts 24-bit samples up to 32 bits
    return samples / full_scale - (samples.dtype.kind == "u")


def _chunks(file: IO[bytes], order: Literal["big", "little"]) -> tuple[dict[bytes, bytes], int]:
    """Return the start of each chunk before the samples, and the samples' declared size. Stop where they begin."""
    chunks: dict[bytes, bytes] = {}
    count = 0
    while len(header := file.read(8)) == 8:
        size = int.from_bytes(header[4:], order)
        if header[:4] == b"data":
            return chunks, size
        after = file.tell() + size + size % 2
        chunks[header[:4]] = file.read(min(size, 64))
        file.seek(after)
        count += 1
        check_nesting(0, count)
    raise BdxError(CUT_SHORT)


def _mended(path: Path) -> tuple[Path | io.BytesIO, list[str]]:
    """Return the file with sizes that scipy can trust, and any warning. Only the data's own size shows a cut."""
    end = path.stat().st_size
    with path.open("rb") as file:
        header = file.read(12)
        order: Literal["big", "little"] = "big" if header[:4] == b"RIFX" else "little"
        chunks, size = _chunks(file, order)
        start = file.tell()
        if b"ds64" in chunks:
            if int.from_bytes(chunks[b"ds64"][8:16], order) > end - start:
                raise BdxError(CUT_SHORT)
            return path, []
        if end - start < size < _UNKNOWN_SIZE:
            raise BdxError(CUT_SHORT)
        file.seek(start + size)
        rest = end - start - size
        goes_on = (rest > _PADDING or (rest and not size)) and not _ANOTHER_CHUNK.match(file.read(5))
        if not goes_on and rest >= 0 and int.from_bytes(header[4:8], order) == end - 8:
            return path, []
        frame = max(int.from_bytes(chunks[b"fmt "][12:14], order), 1)
        whole = end - start if goes_on or rest < 0 else size
        whole -= whole % frame
        file.seek(0)
        data = bytearray(file.read(start + whole))
    data[4:8] = (len(data) - 8).to_bytes(4, order)
    data[start - 4 : start] = whole.to_bytes(4, order)
    unfinished = f"its header counts {size // frame:,} samples, but {whole // frame:,} follow it. All were read."
    return io.BytesIO(data), [unfinished] if goes_on else []


def read(path: Path) -> Contents:
    file, notices = _mended(path)
    hz, samples = wavfile.read(file)
    stated = Facts((Rate(float(hz), "the WAV header"),) if hz else ())
    tracks = np.atleast_2d(samples.T) if len(samples) else ()
    columns = [
        Column(str(at), partial(_scaled, track), facts=stated, named=False, role="signal")
        for at, track in enumerate(tracks)
    ]
    how = "WAV" if samples.dtype.kind == "f" else "WAV, as fractions of full scale"
    return Contents(how, columns, warnings=notices)
