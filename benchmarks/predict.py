"""A diagnosis of 10 s of simulated 12 kHz signal in a MATLAB file, with its envelope evidence, by a compact run."""

from pathlib import Path

from harness import Row, best, process
from scipy.io import savemat

import bdx_prep
import bdx_train
from bdx_prep.simulate import RATE, simulate_rig, simulate_signal

SECONDS, RPM = 10, 1800


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    store = bdx_prep.build("demo", config=simulate_rig(scratch, seconds=4), out=scratch / "demo.zarr")
    options = {"src": 1200, "tgt": 1800, "steps": 50, "preset": "compact", "report": False}
    run, file = bdx_train.train("lmmd", store=store.path, out=scratch / "run", **options), scratch / "new.mat"
    savemat(file, {"acceleration": simulate_signal("inner", rpm=RPM, seconds=SECONDS, seed=1), "fs": float(RATE)})
    loaded = best(lambda: run.predict(file, rpm=RPM), repeats=6)
    whole, peak = process("bdx-train", "predict", run.path, file, "--rpm", RPM)
    torch, _ = process("python", "-c", "import torch")
    return [
        Row(f"Diagnose {SECONDS} s of signal, once loaded", "real time", loaded, SECONDS),
        Row(
            "bdx-train predict, whole process",
            "import torch",
            whole,
            torch,
            peak,
        ),
    ]
