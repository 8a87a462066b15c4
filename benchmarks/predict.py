"""Diagnoses by a compact run: one file, a folder, and a folder of thousands of short files; and by its export."""

from pathlib import Path

import numpy as np
from harness import Row, call, process
from inputs import SNAPSHOTS, snapshots

import bdx_prep
import bdx_train

PEER = "PyWavelets and the same network"
SETUP = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'; from predict_peer import script"


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    store = bdx_prep.build("cwru", raw=raw, out=scratch / "cwru.zarr")
    options = {"src": 0, "tgt": 3, "preset": "compact", "device": "cpu", "report": False}
    run = str(bdx_train.train("lmmd", store=store.path, out=scratch / "run", **options).path)
    inputs = {"One file of 10 s": next(raw.rglob("105.mat")), "CWRU's 40 files": raw}
    if large:
        inputs[f"{SNAPSHOTS:,} short CSV files"] = snapshots(scratch / "short").parent
    found = []
    for name, files in inputs.items():
        theirs = f"script({run!r}, {str(files)!r})"
        whole, peak = process("bdx-train", "predict", run, files, repeats=2)
        peer, _ = process("python", "-c", f"{SETUP}; {theirs}", repeats=2)
        found.append(Row(f"{name}, command", PEER, whole, peer, peak))
        loaded, peak = call(
            f"import bdx_train; run = bdx_train.load_run({run!r})", f"run.predict({str(files)!r})", repeats=2
        )
        peer, _ = call(SETUP, theirs, repeats=2)
        found.append(Row(f"{name}, function", PEER, loaded, peer, peak))

    exported = bdx_train.load_run(run).export(scratch / "model.onnx")
    torch, _ = process("python", "-c", "import torch", repeats=5)
    own_file = inputs["One file of 10 s"]
    new_file = scratch / "new.npy"  # bdx knows neither its speed nor its bearing
    np.save(new_file, bdx_prep.read(own_file, channel="*_DE_time", rate=12_000).samples)
    for name, file in {"one file of 10 s": new_file, "with its envelope evidence": own_file}.items():
        whole, peak = process("bdx-train", "predict", exported, file, "--rate", 12_000, repeats=5)
        found.append(Row(f"MODEL.onnx, {name}, command", "import torch", whole, torch, peak))
    return found
