"""Print each installed CWT library's seconds for one window on one core, to magnitudes only, as JSON.

    python benchmarks/cwt_peers.py LENGTH

It imports nothing of bdx, because fCWT needs NumPy 1 and so an environment of its own.
"""

import json
import sys
import timeit
from importlib.util import find_spec

import numpy as np

LENGTH = int(sys.argv[1])
WINDOWS = np.random.default_rng(0).normal(size=(2**17 // LENGTH, LENGTH)).astype(np.float32)
SCALES = 384 / np.arange(64, 0, -1)


def with_pywt():
    import pywt

    return lambda: np.abs(pywt.cwt(WINDOWS, SCALES, "cmor3-3", method="fft")[0])


def with_ptwt():
    import ptwt
    import torch

    return lambda: ptwt.cwt(torch.from_numpy(WINDOWS), SCALES, "cmor3-3")[0].abs()


def with_ssqueezepy():
    import ssqueezepy

    wavelet, scales = ssqueezepy.Wavelet(("morlet", {"dtype": "float32"})), np.geomspace(4, 256, 64)
    return lambda: np.abs(ssqueezepy.cwt(WINDOWS, wavelet, scales=scales)[0])


def with_fcwt():
    import fcwt

    morlet = fcwt.Morlet(2.0)
    scales = fcwt.Scales(morlet, fcwt.FCWT_LINFREQS, 12_000, 93.75, 6000, 64)
    engine, out = fcwt.FCWT(morlet, 1, False, True), np.zeros((64, LENGTH), np.complex64)

    def work(morlet=morlet):  # the engine does not keep its wavelet alive
        for window in WINDOWS:
            engine.cwt(window, scales, out)
            np.abs(out)

    return work


if __name__ == "__main__":
    peers = {"pywt": with_pywt, "ptwt": with_ptwt, "ssqueezepy": with_ssqueezepy, "fcwt": with_fcwt}
    times = {name: timeit.repeat(peer(), number=1, repeat=5) for name, peer in peers.items() if find_spec(name)}
    print(json.dumps({name: min(seconds) / len(WINDOWS) for name, seconds in times.items()}))
