"""The transforms beside other libraries, on one core."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import Row, best

import bdx_prep

NAMES = {"pywt": 'batched pywt.cwt(method="fft")', "ptwt": "ptwt", "ssqueezepy": "ssqueezepy", "fcwt": "fCWT"}


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    from pyts.image import GramianAngularField
    from scipy.signal import ShortTimeFFT, get_window

    windows = np.random.default_rng(0).normal(size=(256, 1024)).astype(np.float32)
    peers: dict[str, float] = {}
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1", "SSQ_PARALLEL": "0"}
    for python in filter(None, (os.environ.get("FCWT_PYTHON"), sys.executable)):
        peers |= json.loads(subprocess.check_output([python, Path(__file__).with_name("cwt_peers.py")], env=one_thread))

    def each(transform) -> float:
        return best(lambda: transform(windows), repeats=10) / len(windows)

    cwt, stft = each(bdx_prep.cwt), ShortTimeFFT(get_window("hann", 128), hop=4, fs=1)
    pyts = GramianAngularField(224, method="difference")
    return [
        *(Row("CWT, one window", NAMES[name], cwt, seconds) for name, seconds in peers.items()),
        Row("STFT, one window", "scipy ShortTimeFFT", each(bdx_prep.stft), each(lambda x: np.abs(stft.stft(x)))),
        Row("GADF, one window", "pyts", each(bdx_prep.gadf), each(pyts.fit_transform)),
    ]
