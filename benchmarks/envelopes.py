"""The envelope front end beside the usual filter bank, on one core."""

from pathlib import Path

from harness import Row, call

SETUP = """
import numpy as np
rate, splits = 20_000, {splits}
snapshot = np.random.default_rng(0).normal(size=(4, {length})).astype("f4")
bins = round(1600 * snapshot.shape[1] / rate)
"""
BDX = "from bdx_prep.dsp.demodulation import envelope_spectra"
# One forward pass of filters that were designed beforehand, on all channels at once. It whitens nothing.
SCIPY = """
from scipy import fft, signal
edges = [np.clip([i / split, (i + 1) / split], 0.002, 0.998) for split in splits for i in range(split)]
filters = [signal.butter(4, band, "bandpass", output="sos").astype("f4") for band in edges]
def spectra(samples):
    envelopes = (np.abs(signal.hilbert(signal.sosfilt(sos, samples))) ** 2 for sos in filters)
    return [np.abs(fft.rfft(envelope)[:, :bins]) ** 2 for envelope in envelopes]
"""


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    found = []
    for splits in ((1, 2, 4), (1, 2, 4, 8, 16)):
        setup = SETUP.format(splits=splits, length=20_480)
        seconds, peak = call(f"{setup}\n{BDX}", "envelope_spectra(snapshot, splits=splits, bins=bins)", repeats=50)
        peer, _ = call(setup + SCIPY, "spectra(snapshot)", repeats=20)
        work = f"1 s of four channels, {sum(splits)} bands"
        found.append(Row(work, "scipy sosfilt and hilbert", seconds, peer, peak))
    return found
