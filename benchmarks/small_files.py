"""Builds from real folders of small text files, beside polars and batched PyWavelets on every core.

The folders lie beside CWRU's, under the names in `DATA`. One that is absent is left out.
"""

import json
import shutil
import sys
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from harness import HERE, Row, call, one_thread_each, process, removal

PEER = "polars and batched PyWavelets"


@dataclass(frozen=True)
class Data:
    name: str
    pattern: str  # below the parent of CWRU's folder
    separator: str
    column: int
    rate: int
    published: int  # files
    sample: int  # files in a small benchmark


DATA = (
    Data("FEMTO", "femto/Bearing1_1/acc_*.csv", ",", 4, 25_600, published=2803, sample=200),
    Data("IMS", "ims2/2004.02.1[2-8].*", "\t", 0, 20_000, published=984, sample=100),  # on the 19th the rig stops
    Data("ADI", "adi/*.csv", ";", 3, 20_000, published=130, sample=35),
)


def gather(data: Data, originals: list[Path], folder: Path, files: int) -> Path:
    """Copy so many files into `folder`, and return a catalogue that calls them small.

    Where there are too few, each further round drops one more last line, so that no file is a duplicate.
    """
    folder.mkdir()
    copies = ((original, dropped) for dropped in count() for original in originals)
    for number, (original, dropped) in enumerate(islice(copies, files)):
        lines = original.read_bytes().splitlines(keepends=True)
        (folder / f"normal_0_{number}.txt").write_bytes(b"".join(lines[: len(lines) - dropped]))
    entry = {"raw": folder.name, "files": "{label}_{condition}_*.txt", "channel": data.column, "rate": data.rate}
    catalogue = folder.with_suffix(".yaml")
    catalogue.write_text(json.dumps({"small": entry}))
    return catalogue


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    found = []
    folder = scratch / "files"
    out = scratch / "out"
    for data in DATA:
        originals = sorted(raw.parent.glob(data.pattern))
        if not originals:
            print(f"{data.name} is left out: there is no {raw.parent / data.pattern}", file=sys.stderr)
            continue
        files = data.published if large else data.sample
        catalogue = gather(data, originals, folder, files)
        work = f"bdx_prep.build('small', config={str(catalogue)!r}, out={str(out)!r})"
        loaded, loaded_peak = call("import bdx_prep", work, before=removal(out), repeats=2)
        whole, peak = process("bdx-prep", "small", "--config", catalogue, "--out", out, clear=out, repeats=2)
        with one_thread_each:
            script = HERE / "build_peer.py"
            peer, _ = process("python", script, folder, out, data.separator, data.column, clear=out, repeats=1)
        found.append(Row(f"{data.name}, {files:,} files, command", PEER, whole, peer, peak))
        found.append(Row(f"{data.name}, {files:,} files, function", PEER, loaded, peer, loaded_peak))
        shutil.rmtree(out)
        shutil.rmtree(folder)
    return found
