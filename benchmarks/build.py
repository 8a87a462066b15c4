"""Whole builds of CWRU, each in a fresh process, beside batched PyWavelets.

    python benchmarks/build.py RAW_FOLDER [--large]     the comparison; --large adds ten times the size (7 GB)
    python benchmarks/build.py RAW_FOLDER --growth      bdx alone at 1, 10 and 30 times the size (21 GB)

A larger data set is CWRU's 40 recordings several times over, each copy rotated so that it is no duplicate.
"""

import argparse
import json
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import Row, process, table
from scipy.io import savemat

import bdx_prep
from bdx_prep.catalog import load_entry
from bdx_prep.inventory import locate

PEER = "batched PyWavelets and np.save, every core"


def multiply(raw: Path, folder: Path, times: int) -> Path:
    """Write `times` copies of CWRU into `folder`, with a catalogue that calls them cwru, and return its path."""
    folder.mkdir()
    files = []
    for source in locate(load_entry("cwru"), raw=raw).sources:
        samples, number = bdx_prep.read(source.url, channel=source.channel).samples, int(Path(source.file).stem)
        for copy in range(times):
            name = f"{number}-{copy}.mat"
            savemat(folder / name, {f"X{number:03}_DE_time": np.roll(samples, copy)[:, None]})
            files.append({"file": name, "label": source.label, "condition": source.condition, "rate": source.rate})
    (folder / "datasets.yaml").write_text(json.dumps({"cwru": {"raw": ".", "files": files}}))
    return folder / "datasets.yaml"


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    """`raw` holds CWRU's files. Everything written into `scratch` is removed again."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        out, copies = Path(folder, "out"), Path(folder, "copies")
        clear = partial(shutil.rmtree, out, ignore_errors=True)

        def peer(files: Path) -> float:
            with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):  # it has a process on every core
                script = Path(__file__).with_name("build_peer.py")
                return process("python", script, files, out, repeats=1, before=clear)[0]

        command = "bdx-prep", "cwru", "--transform", "cwt", "--out", out
        first, peak = process(*command, "--raw", raw, before=clear)
        repeat, repeat_peak = process(*command, "--raw", raw)
        found = [
            Row("bdx-prep cwru, whole process", PEER, first, peer(raw), peak),
            Row("A repeat of a finished build", "the first build", repeat, first, repeat_peak),
        ]
        if large:
            seconds, peak = process(*command, "--config", multiply(raw, copies, 10), repeats=2, before=clear)
            found.insert(1, Row("The same at ten times the size", PEER, seconds, peer(copies), peak))
    return found


def growth(raw: Path, scratch: Path) -> None:
    for times in (1, 10, 30):
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            config, out = multiply(raw, Path(folder, "copies"), times), Path(folder, "out")
            before = os.times()
            seconds, peak = process("bdx-prep", "cwru", "--config", config, "--out", out, repeats=1)
            cpu = sum(os.times()[2:4]) - sum(before[2:4])
            windows = len(bdx_prep.open_store(out))
            print(f"{times:2}×: {windows:,} windows, {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("raw", type=Path)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--growth", action="store_true")
    options, temporary = parser.parse_args(), Path(tempfile.gettempdir())
    if options.growth:
        growth(options.raw, temporary)
    else:
        print(table(rows(options.raw, temporary, options.large)))
