"""The transforms beside other libraries, on one core."""

import json
import os
import subprocess
import sys
from pathlib import Path

from harness import HERE, IS_X86, Row, avx2_only, call

NAMES = {"fcwt": "fCWT", "ssqueezepy": "ssqueezepy", "pywt": 'batched pywt.cwt(method="fft")', "ptwt": "ptwt"}
SAMPLES = 2**18  # in one batch of windows
STFT = "from scipy.signal import ShortTimeFFT, get_window; stft = ShortTimeFFT(get_window('hann', 128), hop=4, fs=1)"
GADF = "from pyts.image import GramianAngularField; field = GramianAngularField(224, method='difference')"


def each(setup: str, work: str, length: int) -> tuple[float, float]:
    count = SAMPLES // length
    windows = f"import numpy as np; windows = np.random.default_rng(0).normal(size=({count}, {length})).astype('f4')"
    seconds, peak = call(f"{setup}\n{windows}", work, repeats=20)
    return seconds / count, peak


def cwt_peers(length: int) -> dict[str, float]:
    found: dict[str, float] = {}
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1", "SSQ_PARALLEL": "0"}
    for python in filter(None, (os.environ.get("FCWT_PYTHON"), sys.executable)):
        found |= json.loads(subprocess.check_output([python, HERE / "cwt_peers.py", str(length)], env=one_thread))
    return {NAMES[name]: found[name] for name in sorted(found, key=found.__getitem__)}


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    found = []
    for length in (1024, 16_384):
        peers = {
            "cwt": dict(list(cwt_peers(length).items())[: None if length == 1024 else 1]),
            "stft": {"scipy ShortTimeFFT": each(STFT, "np.abs(stft.stft(windows))", length)[0]},
            "gadf": {"pyts": each(GADF, "field.fit_transform(windows)", length)[0]},
        }
        for name, times in peers.items():
            seconds, peak = each("import bdx_prep", f"bdx_prep.{name}(windows)", length)
            found += [Row(f"{name.upper()}, {length:,} samples", peer, seconds, times[peer], peak) for peer in times]
        if length == 1024 and IS_X86:
            with avx2_only:
                seconds, peak = each("import bdx_prep", "bdx_prep.cwt(windows)", length)
            fastest = next(iter(peers["cwt"]))
            found.append(Row(f"CWT, {length:,} samples, AVX2 only", fastest, seconds, peers["cwt"][fastest], peak))
    return found
