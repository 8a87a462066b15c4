"""Accuracy on CWRU with bearings never trained on (docs/shaft-images.md), and an unbalanced target (methods.md)."""

import argparse
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np

import bdx_prep
import bdx_train
from bdx_prep.support.tables import markdown
from bdx_train.evaluation.scores import auroc

MISSING = "B014"
DENSE_HOP = 100  # so that a tenth of the windows still leaves each fault a few


def unseen_bearings(raw: Path, out: Path, seeds: int) -> None:
    store = bdx_prep.build("cwru", raw=raw, transform="orders", hop=4096, out=out / "cwru-orders.zarr")
    rows = []
    for seed in range(seeds):
        options = {"store": store.path, "cond": store.conditions, "protocol": "bearing", "seed": seed, "report": False}
        runs = [
            bdx_train.train("fit", fold=k, out=out / f"fold{k}-{seed}", overwrite=True, **options) for k in range(3)
        ]
        areas = auroc([row for run in runs for row in run.metrics.recordings], runs[0].classes)
        rows.append([seed, *(f"{area:.3f}" for area in (*areas.values(), fmean(areas.values())))])
    print(markdown(["Seed", *areas, "macro"], rows))


def reduced(store: bdx_prep.Store, name: str, out: Path, keep) -> str:
    """Build a store from the first `keep(row)` samples of each recording."""
    (out / name).mkdir(exist_ok=True)
    for number, row in enumerate(store.recordings):
        windows = store.signals(np.flatnonzero(store.recording == number))
        if count := keep(row):
            np.save(out / name / f"{row.label}_{row.condition}.npy", windows[:, : store.hop].ravel()[:count])
    (out / f"{name}.yaml").write_text(
        f'{name}: {{raw: {name}, files: "{{label}}_{{condition}}.npy", rate: {store.rate}}}'
    )
    return bdx_prep.build(name, config=out / f"{name}.yaml", hop=DENSE_HOP, out=out / f"{name}.zarr").path


def unbalanced(store: bdx_prep.Store, out: Path, seeds: int, workers: int | None) -> None:
    normal = {row.condition: row.samples for row in store.recordings if row.label == "normal"}

    def mostly_normal(row) -> int:
        each = round(normal[row.condition] / DENSE_HOP / 9 / (len(store.classes) - 1))
        return row.samples if row.label == "normal" else store.window + (each - 1) * DENSE_HOP

    targets = {
        f"{MISSING} missing": reduced(store, "missing", out, lambda row: (row.label != MISSING) * 25_000),
        "90% normal": reduced(store, "normal", out, mostly_normal),
    }
    options = {
        "store": store.path,
        "pairs": list(permutations(store.conditions, 2)),
        "seeds": seeds,
        "out": out / "runs",
    }
    options |= {"preset": "compact", "protocol": "paper", "workers": workers}
    rows = []
    for name, target in targets.items():
        for method, forced in (("source-only", False), ("lmmd", False), ("lmmd", True)):
            runs = bdx_train.sweep([method], tgt_store=target, always_adapt=forced, **options).outcomes.values()
            scores = [[100 * run.metrics[key] for run in runs] for key in ("accuracy", "macro_f1")]
            rows.append(
                [
                    name,
                    method + forced * " --always-adapt",
                    *(f"{fmean(values):.2f} ({min(values):.1f})" for values in scores),
                ]
            )
    print(markdown(["Target", "Method", "Accuracy, mean (worst)", "Macro F1, mean (worst)"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["bearings", "unbalanced"])
    parser.add_argument("input", type=Path, help="bearings: the folder of CWRU files; unbalanced: their CWT store")
    parser.add_argument("--out", type=Path, default=Path("runs/hard-cases"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.case == "bearings":
        unseen_bearings(arguments.input, arguments.out, arguments.seeds)
    else:
        unbalanced(bdx_prep.open_store(arguments.input), arguments.out, arguments.seeds, arguments.workers)
