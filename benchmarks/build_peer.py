"""The peer of `bdx-prep cwru`: batched PyWavelets on every core, saving the same images with `np.save`.

    python benchmarks/build_peer.py RAW_FOLDER OUT_FOLDER [SEPARATOR COLUMN]

With a separator and a column, polars reads every file in the folder.
It works in float32 at PyWavelets' default precision, which is quicker and coarser than the store's.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pywt

Reader = Callable[[Path], np.ndarray]

SCALES = 384 / np.arange(64, 0, -1)
POSITION = np.clip((np.arange(256) + 0.5) / 4 - 0.5, 0, 63)
STRETCH = np.maximum(1 - np.abs(POSITION[:, None] - np.arange(64)), 0).astype(np.float32)  # 64 rows to 256


def images(windows: np.ndarray) -> np.ndarray:
    centred = windows - windows.mean(axis=1, keepdims=True)
    magnitudes = np.abs(pywt.cwt(centred, SCALES, "cmor3-3", method="fft")[0][:, :, 2::4]).transpose(1, 0, 2)
    share = np.maximum(magnitudes / magnitudes.max(axis=(1, 2), keepdims=True), 1e-3)
    return (STRETCH @ (85 * np.log10(share) + 255.5)).astype(np.uint8)


def read_cwru(path: Path) -> np.ndarray:
    """Return the drive end's samples at 12 kHz."""
    import soxr
    from scipy.io import loadmat

    number = int(path.stem.split("-")[0])
    name = f"X{number:03}_DE_time"
    samples = loadmat(path, variable_names=[name])[name].ravel().astype(np.float32)
    return soxr.resample(samples, 48_000, 12_000) if number <= 100 else samples


def read_column(path: Path, *, separator: str, column: int) -> np.ndarray:
    """Return one column of a table with no header."""
    import polars as pl

    data = path.read_bytes()
    is_padded = b" " in data[:100]  # polars parses no number that a space follows
    frame = pl.read_csv(data, has_header=False, separator=separator, columns=[column], infer_schema=not is_padded)
    values = frame.to_series().str.strip_chars_end() if is_padded else frame.to_series()
    return values.cast(pl.Float32).to_numpy()


def read(path: Path) -> np.ndarray:
    """Return the samples of one of CWRU's files, or of a CSV file of time and acceleration."""
    if path.suffix == ".csv":
        return np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=1)
    return read_cwru(path)


def load(path: Path, reader: Reader = read) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(reader(path), 1024)[::500]


def convert(path: Path, *, out: Path, reader: Reader) -> None:
    windows = load(path, reader)
    np.save(out / path.name, np.concatenate([images(windows[at : at + 64]) for at in range(0, len(windows), 64)]))


def on_every_core(work: Callable[[Path], object], files: list[Path]) -> list[object]:
    with Pool(len(os.sched_getaffinity(0))) as pool:
        return pool.map(work, files, chunksize=1 + len(files) // 200)


if __name__ == "__main__":
    raw, out = map(Path, sys.argv[1:3])
    out.mkdir()
    if sys.argv[3:]:
        files = list(raw.iterdir())
        reader = partial(read_column, separator=sys.argv[3], column=int(sys.argv[4]))
    else:
        files = [*raw.rglob("*.mat"), *raw.rglob("*.csv")]
        reader = read
    on_every_core(partial(convert, out=out, reader=reader), files)
