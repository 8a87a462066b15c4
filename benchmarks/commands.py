"""Whole commands beside a bare import, and a sweep beside its commands one after another."""

import shutil
from itertools import permutations
from pathlib import Path

from harness import Row, process

import bdx_prep


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    numpy, torch = (process("python", "-c", f"import {name}", repeats=5)[0] for name in ("numpy", "torch"))
    found = [
        Row(f"{command} --help", "import numpy", process(command, "--help", repeats=10)[0], numpy)
        for command in ("bdx-prep", "bdx-train")
    ]
    cwt, gadf = (bdx_prep.build("cwru", raw=raw, transform=t, out=scratch / f"{t}.zarr").path for t in ("cwt", "gadf"))
    compact = ["--store", cwt, "--preset", "compact", "--device", "cpu"]
    here = ["--out", scratch / "run", "--overwrite"]
    seconds, peak = process("bdx-train", "lmmd", "--src", 0, "--tgt", 3, *compact, *here, repeats=2)
    found.append(Row("A compact run with its report", "import torch", seconds, torch, peak))

    process("bdx-train", "fit", "--store", gadf, "--cond", 0, "--steps", 1, "--out", scratch / "source", repeats=1)
    tuning = ["--store", gadf, "--from", scratch / "source", "--tgt", 3, "--samples", 80, "--device", "cpu"]
    seconds, peak = process("bdx-train", "finetune", *tuning, *here, repeats=1)
    found.append(Row("finetune --from, 80 samples, with its report", "import torch", seconds, torch, peak))

    serial = sum(
        process("bdx-train", "lmmd", "--src", src, "--tgt", tgt, *compact, *here, "--no-report", repeats=1)[0]
        for src, tgt in permutations(range(4), 2)
    )
    sweep = ["--methods", "lmmd", "--seeds", 1, "--out", scratch / "sweep"]
    seconds = process("bdx-train", "sweep", *sweep, *compact, repeats=1)[0]
    found.append(Row("A sweep of 12 compact runs", "the 12 commands, no reports", seconds, serial))
    for store in (cwt, gadf):
        shutil.rmtree(store)
    return found
