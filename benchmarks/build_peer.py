"""The peer of `bdx-prep cwru`: batched PyWavelets on every core, saving the same images with `np.save`.

    python benchmarks/build_peer.py RAW_FOLDER OUT_FOLDER

It works in float32 at PyWavelets' default precision, which is quicker and coarser than the store's.
"""

import os
import sys
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pywt
import soxr
from scipy.io import loadmat

SCALES = 384 / np.arange(64, 0, -1)
POSITION = np.clip((np.arange(256) + 0.5) / 4 - 0.5, 0, 63)
STRETCH = np.maximum(1 - np.abs(POSITION[:, None] - np.arange(64)), 0).astype(np.float32)  # 64 rows to 256


def images(windows: np.ndarray) -> np.ndarray:
    centred = windows - windows.mean(axis=1, keepdims=True)
    magnitudes = np.abs(pywt.cwt(centred, SCALES, "cmor3-3", method="fft")[0][:, :, 2::4]).transpose(1, 0, 2)
    share = np.maximum(magnitudes / magnitudes.max(axis=(1, 2), keepdims=True), 1e-3)
    return (STRETCH @ (85 * np.log10(share) + 255.5)).astype(np.uint8)


def load(path: Path) -> np.ndarray:
    """Return the windows of one of CWRU's files, or of a CSV file of time and acceleration."""
    if path.suffix == ".csv":
        samples = np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=1)
    else:
        number = int(path.stem.split("-")[0])
        name = f"X{number:03}_DE_time"
        samples = loadmat(path, variable_names=[name])[name].ravel().astype(np.float32)
        samples = soxr.resample(samples, 48_000, 12_000) if number <= 100 else samples
    return np.lib.stride_tricks.sliding_window_view(samples, 1024)[::500]


def convert(path: Path, out: Path) -> None:
    windows = load(path)
    np.save(out / path.stem, np.concatenate([images(windows[at : at + 64]) for at in range(0, len(windows), 64)]))


if __name__ == "__main__":
    raw, out = map(Path, sys.argv[1:])
    out.mkdir()
    files = [*raw.rglob("*.mat"), *raw.rglob("*.csv")]
    with Pool(len(os.sched_getaffinity(0))) as pool:
        pool.map(partial(convert, out=out), files, chunksize=1 + len(files) // 200)
