"""The peer of `bdx-prep envelope cwru`: squared envelope spectra by scipy's filters, with a process on every core.

    python benchmarks/envelope_peer.py RAW_FOLDER

It takes the bands that bdx takes for each file, and filters each once, in float32, with filters designed beforehand.
It whitens nothing, finds no speed and names no fault.
"""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from build_peer import on_every_core, read_cwru
from scipy import fft, signal

RATE = 12_000
SPLITS = (1, 2, 4)  # at CWRU's speed and rate, bdx finds narrower bands too narrow
TOP = 1400  # Hz


@cache
def design(splits: Sequence[int]) -> list[np.ndarray]:
    edges = [np.clip([i / split, (i + 1) / split], 0.002, 0.998) for split in splits for i in range(split)]
    return [signal.butter(4, band, "bandpass", output="sos").astype("f4") for band in edges]


def spectra(samples: np.ndarray, filters: list[np.ndarray], *, bins: int) -> list[np.ndarray]:
    envelopes = (np.abs(signal.hilbert(signal.sosfilt(sos, samples))) ** 2 for sos in filters)
    return [np.abs(fft.rfft(envelope)[..., :bins]) ** 2 for envelope in envelopes]


def highest_line(path: Path) -> int:
    samples = read_cwru(path)
    samples = samples[: fft.prev_fast_len(len(samples), real=True)]
    found = spectra(samples, design(SPLITS), bins=TOP * len(samples) // RATE)
    return int(np.max(found, axis=0)[1:].argmax()) + 1


if __name__ == "__main__":
    on_every_core(highest_line, list(Path(sys.argv[1]).rglob("*.mat")))
