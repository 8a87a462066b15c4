"""Read every file of a run-to-failure test with bdx, and with a bare call to polars that is told the layout.

    python benchmarks/read_folder.py FEMTO_FOLDER IMS_FOLDER

bdx works out the layout and returns one channel, with the rate where the file has a clock. Times are CPU time a file,
over all threads, the best of five passes that take turns.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl
from harness import Row, table

from bdx_prep import read


def cpu_seconds(reader: Callable[[Path], object], files: list[Path]) -> float:
    start = time.process_time()
    for file in files:
        reader(file)
    return (time.process_time() - start) / len(files)


def compare(name: str, files: list[Path], *, separator: str, width: int, channel: int) -> Row:
    schema = {str(at): pl.Float64 for at in range(width)}
    ours = partial(read, channel=channel)
    peer = partial(pl.read_csv, has_header=False, separator=separator, schema=schema)
    passes = [(cpu_seconds(ours, files), cpu_seconds(peer, files)) for _ in range(5)]
    seconds, peer_seconds = map(min, zip(*passes, strict=True))
    return Row(f"{name}, {len(files)} files", "polars.read_csv", seconds, peer_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("femto", type=Path, help="one bearing's acc_*.csv files, with commas")
    parser.add_argument("ims", type=Path, help="the files of test 2")
    options = parser.parse_args()
    rows = [
        compare("FEMTO", sorted(options.femto.glob("acc_*.csv")), separator=",", width=6, channel=4),
        compare("IMS", sorted(options.ims.glob("2004.*")), separator="\t", width=4, channel=0),
    ]
    print(table(rows))


if __name__ == "__main__":
    main()
