"""Larger inputs than CWRU, made from it or simulated."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.io import savemat

import bdx_prep
from bdx_prep.catalog.inventory import locate
from bdx_prep.catalog.loading import load_entry
from bdx_prep.simulate import CONDITIONS, FAULTS, RATE, simulate_signal

SNAPSHOTS, SNAPSHOT = 3000, 4096  # files, and samples in each


def multiply(raw: Path, folder: Path, times: int) -> Path:
    """Write `times` copies of CWRU into `folder`, with a catalogue that calls them cwru, and return its path.

    Each copy is rotated, so that it is no duplicate.
    """
    folder.mkdir()
    files = []
    for data_file in locate(load_entry("cwru"), raw=raw).files:
        samples, number = (
            bdx_prep.read(data_file.url, channel=data_file.channel).samples,
            int(Path(data_file.file).stem),
        )
        for copy in range(times):
            name = f"{number}-{copy}.mat"
            savemat(folder / name, {f"X{number:03}_DE_time": np.roll(samples, copy)[:, None]})
            facts = {"label": data_file.label, "condition": data_file.condition, "rate": data_file.rate}
            files.append({"file": name, **facts, "rpm": data_file.rpm, "orders": dict(data_file.orders)})
    (folder / "datasets.yaml").write_text(json.dumps({"cwru": {"raw": ".", "files": files}}))
    return folder / "datasets.yaml"


def snapshots(folder: Path) -> Path:
    """Write many short CSV files into `folder`, with a catalogue that calls them short, and return its path."""
    folder.mkdir()
    states = list(product(FAULTS, CONDITIONS))
    for fault, rpm in states:
        signal = simulate_signal(fault, rpm=rpm, seconds=SNAPSHOTS // len(states) * SNAPSHOT / RATE)
        for number, samples in enumerate(signal.reshape(-1, SNAPSHOT)):
            frame = pl.DataFrame({"time": np.arange(SNAPSHOT) / RATE, "accel": samples})
            frame.write_csv(folder / f"{fault}_{rpm}_{number}.csv", float_precision=7)
    (folder / "datasets.yaml").write_text(json.dumps({"short": {"raw": ".", "files": "{label}_{condition}_*.csv"}}))
    return folder / "datasets.yaml"
