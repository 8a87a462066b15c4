"""Every method on four rigs, each with its defaults. Prints docs/comparison.md's tables. A repeat resumes."""

import argparse
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import bdx_prep
import bdx_train
from bdx_prep.support.tables import markdown
from bdx_train.experiments.tables import Table

RIGS = ("cwru", "hit", "uestc", "adi")
ADAPTING = ("source-only", "adabn", "coral", "dan", "jmmd", "lmmd", "mran", "dann", "cdan", "daan", "mcc", "adapt")
GENERALISING = ("source-only", "groupdro", "vrex")
# Of ADI's 20 pairs: small and large steps, up and down, with every speed as a source and as a target.
PAIRS = {"adi": [(1200, 1800), (1800, 3000), (3000, 1200), (600, 2400), (2400, 600)]}
# Zhao et al., IEEE Transactions on Instrumentation and Measurement 2021: CWRU, raw windows, the last epoch.
UDTL = {"source-only": 93.27, "adabn": 93.47, "dan": 97.49, "jmmd": 99.60, "coral": 95.11, "dann": 99.71, "cdan": 99.32}
UNSUITED = "This method needs"  # how a refusal of the network begins


@dataclass(frozen=True)
class Column:
    rig: str
    table: Table

    @property
    def heading(self) -> str:
        seeds = len({entry.seed for entry in self.table.entries})
        return f"{self.rig.upper()}: {len(self.table.tasks)} tasks, {seeds} seed{'s' if seeds > 1 else ''}"

    def cell(self, method: str) -> str:
        failures = [why for job, why in self.table.outcomes.items() if job.method == method and isinstance(why, str)]
        if failures:
            return "cannot run" if all(why.startswith(UNSUITED) for why in failures) else "failed"
        score = self.table.overall("accuracy", method)
        spread = f" ± {100 * score.deviation:.2f}" if score.deviation else ""
        remark = self.table.row_name(method).removeprefix(method)  # where runs fell back on the source alone
        return f"{100 * score.mean:.2f}{spread}{remark}"


def show(columns: list[Column], methods: tuple[str, ...], published: dict[str, float]) -> None:
    header = ["Method", *(column.heading for column in columns)]
    rows = [[method, *(column.cell(method) for column in columns)] for method in methods]
    rows.append(["Seconds tested", *(f"{column.table.tested.seconds:.0f}" for column in columns)])
    if published:
        header.insert(1, "CWRU: UDTL, published")
        for row in rows:
            row.insert(1, f"{published[row[0]]:.2f}" if row[0] in published else "")
    print(markdown(header, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=Path, help="a folder that holds cwru/, hit/, uestc/ and adi/; default: download")
    parser.add_argument("--out", type=Path, default=Path("runs/methods"))
    parser.add_argument("--seeds", type=int, nargs=4, default=[3] * 4, metavar=tuple(map(str.upper, RIGS)))
    parser.add_argument("--held-out-seeds", type=int, default=3, help="for the second table; 0 leaves it out")
    arguments = parser.parse_args()

    adapted = []
    held_out = []
    for rig, seeds in zip(RIGS, arguments.seeds, strict=True):
        raw = arguments.raw / rig if arguments.raw else None
        store = bdx_prep.build(rig, raw=raw, out=arguments.out / f"{rig}.zarr")
        started = sum(os.times()[:4])
        table = bdx_train.sweep(ADAPTING, store=store, pairs=PAIRS.get(rig, ()), seeds=seeds, out=arguments.out / rig)
        print(f"{rig}: {sum(os.times()[:4]) - started:.0f} s of CPU", file=sys.stderr)
        adapted.append(Column(rig, table))
        if arguments.held_out_seeds:
            out = arguments.out / f"{rig}-held-out"
            table = bdx_train.sweep(GENERALISING, store=store, hold_out="each", seeds=arguments.held_out_seeds, out=out)
            held_out.append(Column(rig, table))

    show(adapted, ADAPTING, UDTL)
    if held_out:
        show(held_out, GENERALISING, {})
    failures = [why for column in (*adapted, *held_out) for why in column.table.failures]
    sys.exit(any(not why.startswith(UNSUITED) for why in failures))


if __name__ == "__main__":
    main()
