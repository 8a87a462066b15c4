"""WAV files. Integer samples become fractions of full scale, as in audio libraries."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from ..errors import BdxError
from .contents import CUT_SHORT, Column, Contents, Facts, Rate

# Recorders add chunks of their own. The filter is permanent because `catch_warnings` is not safe among threads.
warnings.filterwarnings("ignore", "Chunk .* not understood", wavfile.WavFileWarning)


def _scaled(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return samples
    full_scale = 2.0 ** (8 * samples.dtype.itemsize - 1)  # scipy shifts 24-bit samples up to 32 bits
    return samples / full_scale - (samples.dtype.kind == "u")


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        magic = file.read(4)
        declared = int.from_bytes(file.read(4), "big" if magic == b"RIFX" else "little")
    # A file written as a stream declares the largest size. Some writers count the first 8 bytes too.
    if path.stat().st_size < declared < 0x7FFF_0000:
        raise BdxError(CUT_SHORT)
    hz, samples = wavfile.read(path)
    stated = Facts((Rate(float(hz), "the WAV header"),) if hz else ())
    tracks = np.atleast_2d(samples.T) if len(samples) else ()
    columns = [
        Column(str(at), partial(_scaled, track), facts=stated, named=False, role="signal")
        for at, track in enumerate(tracks)
    ]
    return Contents("WAV" if samples.dtype.kind == "f" else "WAV, as fractions of full scale", columns)
