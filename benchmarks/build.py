"""Whole builds beside batched PyWavelets.

Run as a script, with the folder of the CWRU files, it times bdx alone at 1, 10 and 30 times CWRU's size (21 GB).
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from harness import HERE, IS_X86, Row, avx2_only, call, one_thread_each, process, removal
from inputs import SNAPSHOTS, multiply, snapshots

import bdx_prep

PEER = "batched PyWavelets and np.save"


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    out = scratch / "out"

    def beside_peer(size: str, dataset: str, files: Path, **where: Path) -> list[Row]:
        ((option, value),) = where.items()
        command = "bdx-prep", dataset, "--transform", "cwt", "--out", out, f"--{option}", value
        work = f"bdx_prep.build({dataset!r}, transform='cwt', out={str(out)!r}, {option}={str(value)!r})"
        loaded, loaded_peak = call("import bdx_prep", work, before=removal(out))
        whole, peak = process(*command, clear=out)
        repeat, repeat_peak = process(*command)
        copy, _ = call("", f"shutil.copytree({str(out)!r}, {f'{out}-copy'!r})", before=removal(f"{out}-copy"))
        shutil.rmtree(f"{out}-copy")
        with one_thread_each:
            peer, _ = process("python", HERE / "build_peer.py", files, out, repeats=1 + (files == raw), clear=out)
        found = [
            Row(f"{size}, command", PEER, whole, peer, peak),
            Row(f"{size}, function", PEER, loaded, peer, loaded_peak),
            Row(f"{size}, command", "copying the store", whole, copy, peak),
            Row(f"{size}, a repeat", "the first build", repeat, whole, repeat_peak),
        ]
        if files == raw and IS_X86:
            with avx2_only:
                narrow, peak = process(*command, clear=out, repeats=4)  # the first may compile
            found.append(Row(f"{size}, command, AVX2 only", PEER, narrow, peer, peak))
        shutil.rmtree(out)
        return found

    found = beside_peer("CWRU", "cwru", raw, raw=raw)
    if large:
        copies, short = multiply(raw, scratch / "copies", 10), snapshots(scratch / "short")
        found += beside_peer("10 × CWRU", "cwru", copies.parent, config=copies)
        found += beside_peer(f"{SNAPSHOTS:,} short CSV files", "short", short.parent, config=short)
    return found


def growth(raw: Path) -> None:
    for times in (1, 10, 30):
        with tempfile.TemporaryDirectory() as folder:
            config, out = multiply(raw, Path(folder, "copies"), times), Path(folder, "out")
            before = os.times()
            seconds, peak = process("bdx-prep", "cwru", "--config", config, "--out", out, repeats=1)
            cpu = sum(os.times()[2:4]) - sum(before[2:4])
            windows = len(bdx_prep.open_store(out))
            print(f"{times:2}×: {windows:,} windows, {seconds:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    growth(Path(sys.argv[1]))
