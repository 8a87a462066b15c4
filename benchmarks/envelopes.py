"""The envelope front end on one core, and the whole command on a folder, beside the usual filter bank."""

from pathlib import Path

from harness import HERE, Row, call, one_thread_each, process
from inputs import multiply

SETUP = """
import numpy as np
rate, splits = 20_000, {splits}
snapshot = np.random.default_rng(0).normal(size=(4, {length})).astype("f4")
bins = round(1600 * snapshot.shape[1] / rate)
"""
BDX = "from bdx_prep.dsp.demodulation import envelope_spectra"
SCIPY = "from envelope_peer import design, spectra; filters = design(splits)"
PEER = "scipy sosfilt and hilbert"


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    found = []
    for splits in ((1, 2, 4), (1, 2, 4, 8, 16)):
        setup = SETUP.format(splits=splits, length=20_480)
        seconds, peak = call(f"{setup}\n{BDX}", "envelope_spectra(snapshot, splits=splits, bins=bins)", repeats=50)
        peer, _ = call(setup + SCIPY, "spectra(snapshot, filters, bins=bins)", repeats=20)
        work = f"1 s of four channels, {sum(splits)} bands"
        found.append(Row(work, PEER, seconds, peer, peak))
    found += on_folder("CWRU's 40 files", raw, raw=raw)
    if large:
        catalogue = multiply(raw, scratch / "copies", 10)
        found += on_folder("10 × CWRU", catalogue.parent, config=catalogue)
    return found


def on_folder(name: str, files: Path, **where: Path) -> list[Row]:
    ((option, value),) = where.items()
    whole, peak = process("bdx-prep", "envelope", "cwru", f"--{option}", value, repeats=2)
    loaded, loaded_peak = call(
        "import bdx_prep", f"bdx_prep.envelope_files('cwru', {option}={str(value)!r})", repeats=2
    )
    with one_thread_each:
        peer, _ = process("python", HERE / "envelope_peer.py", files, repeats=1 + (option == "raw"))
    return [Row(f"{name}, command", PEER, whole, peer, peak), Row(f"{name}, function", PEER, loaded, peer, loaded_peak)]
