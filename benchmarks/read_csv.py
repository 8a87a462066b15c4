"""Read one large CSV with bdx and with bare calls to polars and pyarrow, each in a fresh process.

    python benchmarks/read_csv.py [--gb 1] [--repeats 3] [--no-time]

The file holds a time column and a channel, or the channel alone. bdx returns the channel and the rate fitted to the
whole time column; the bare calls return their own tables, and are told the column types. Imports are not timed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

RATE = 25_600
READERS = {
    "polars": ("import polars as pl", "pl.read_csv(path, schema=dict.fromkeys(names, pl.Float64))"),
    "pyarrow": (
        "from pyarrow import csv",
        "csv.read_csv(path, convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, 'float64')))",
    ),
    "bdx": ("from bdx_prep.readers import read, text", "read(path).samples"),
}
# VmHWM, unlike getrusage, does not inherit the parent's peak. It counts the pages of a memory-mapped file.
MEASURE = """
import json, sys, time
path, *names = sys.argv[1:]
{setup}
wall, cpu = time.perf_counter(), time.process_time()
result = {call}
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([wall, cpu, peak * 1024 / 1e9, len(result)]))
"""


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
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-time", action="store_true", help="leave out the time column")
    options = parser.parse_args()
    names = ["accel"] if options.no_time else ["time", "accel"]
    runs: dict[str, list[list[float]]] = {name: [] for name in READERS if name == "bdx" or find_spec(name)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.csv")
        rows = write(path, names, options.gb * 1e9)
        print(f"{path.stat().st_size / 1e9:.2f} GB, {rows:,} rows of {', '.join(names)}; best of {options.repeats}")
        for _ in range(options.repeats):
            for name, results in runs.items():
                code = MEASURE.format(setup=READERS[name][0], call=READERS[name][1])
                results.append(json.loads(subprocess.check_output([sys.executable, "-c", code, path, *names])))
                if results[-1][3] != rows:
                    sys.exit(f"{name} returned {results[-1][3]:,} rows")
    best = {name: np.min(results, axis=0) for name, results in runs.items()}
    fastest = np.min([figures for name, figures in best.items() if name != "bdx"], axis=0)
    print(f"{'':8}{'wall s':>8}{'ratio':>7}{'CPU s':>8}{'ratio':>7}{'peak GB':>9}")
    for name, (wall, cpu, peak, _) in best.items():
        print(f"{name:8}{wall:8.2f}{wall / fastest[0]:7.2f}{cpu:8.2f}{cpu / fastest[1]:7.2f}{peak:9.2f}")


if __name__ == "__main__":
    main()
