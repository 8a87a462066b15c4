"""Commands, short runs among them, beside a bare import."""

from pathlib import Path

from harness import Row, call, process

import bdx_prep

QUICK = {  # a command, and its exit status
    "bdx-prep --help": 0,
    "bdx-train --help": 0,
    "bdx-prep cwru --no-such-option": 2,
    "bdx-prep cwru --hop 0": 1,
    "bdx-train lmmd --src 0": 1,
}


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    numpy, torch = (
        process("python", "-c", f"import {name}", repeats=n)[0] for name, n in (("numpy", 10), ("torch", 5))
    )
    found = []
    for command, status in QUICK.items():
        seconds, peak = process(*command.split(), repeats=10, status=status)
        found.append(Row(command, "import numpy", seconds, numpy, peak))

    def beside_torch(work: str, measured: tuple[float, float]) -> None:
        found.append(Row(work, "import torch", measured[0], torch, measured[1]))

    def store(name: str, **options: object) -> str:
        return bdx_prep.build("cwru", raw=raw, out=scratch / f"{name}.zarr", **options).path

    cwt, gadf, run = store("cwt"), store("gadf", transform="gadf"), str(scratch / "run")
    compact, here = ["--preset", "compact", "--device", "cpu"], ["--out", run, "--overwrite"]
    lmmd = ["bdx-train", "lmmd", *compact, *here]
    beside_torch("A compact run with its report", process(*lmmd, "--store", cwt, "--src", 0, "--tgt", 3))
    options = {"store": cwt, "src": 0, "tgt": 3, "preset": "compact", "device": "cpu", "out": run, "overwrite": True}
    beside_torch("The same, function", call("import bdx_train", f"bdx_train.train('lmmd', **{options})"))
    beside_torch("report: the page, and figures for a paper", process("bdx-train", "report", run))
    if large:
        dense = store("dense", hop=50)
        beside_torch("A compact run, 10 × the windows", process(*lmmd, "--store", dense, "--src", 0, "--tgt", 3))

    process("bdx-train", "fit", "--store", gadf, "--cond", 0, "--steps", 1, "--out", scratch / "source", repeats=1)
    tuning = ["bdx-train", "finetune", "--store", gadf, "--from", scratch / "source", "--tgt", 3, "--device", "cpu"]
    for samples in (20, 80):
        beside_torch(f"finetune --from, {samples} samples", process(*tuning, "--samples", samples, *here, repeats=2))
    return found
