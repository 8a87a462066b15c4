"""Read one large CSV with bdx and with bare calls to polars and pyarrow, each in a fresh process.

    python benchmarks/read_csv.py [--gb 1] [--no-time]

The file holds a time column and a channel, or the channel alone. bdx returns the channel and the rate fitted to the
whole time column; the bare calls return their own tables, and are told the column types. Imports are not timed.
"""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl
from harness import Row, call, table

RATE = 25_600
READERS = {
    "polars": ("import polars as pl", "pl.read_csv(path, schema=dict.fromkeys(names, pl.Float64))"),
    "pyarrow": (
        "from pyarrow import csv",
        "csv.read_csv(path, convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, 'float64')))",
    ),
    "bdx": ("from bdx_prep.readers import read, text", "read(path).samples"),
}


def write(path: Path, names: list[str], size: float) -> int:
    rng, rows, block = np.random.default_rng(0), 0, 1_000_000
    with path.open("wb") as file:
        while file.tell() < size:
            frame = pl.DataFrame({"time": np.arange(rows, rows + block) / RATE, "accel": rng.normal(size=block)})
            frame.select(names).write_csv(file, include_header=not rows, float_precision=6)
            rows += block
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gb", type=float, default=1.0)
    parser.add_argument("--no-time", action="store_true", help="leave out the time column")
    options = parser.parse_args()
    names = ["accel"] if options.no_time else ["time", "accel"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        rows = write(path, names, options.gb * 1e9)
        work = f"{path.stat().st_size / 1e9:.2f} GB, {rows:,} rows of {', '.join(names)}"
        measured = {
            name: call(f"{setup}; path, names = {str(path)!r}, {names}", f"assert len({reading}) == {rows}")
            for name, (setup, reading) in READERS.items()
            if name == "bdx" or find_spec(name)
        }
    seconds, peak = measured.pop("bdx")
    print(table(Row(work, name, seconds, theirs, peak) for name, (theirs, _) in measured.items()))


if __name__ == "__main__":
    main()
