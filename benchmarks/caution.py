"""What predict's caution catches and what it costs, on real recordings. Prints the tables of docs/diagnosis.md."""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import bdx_prep
import bdx_train
from bdx_prep.support.tables import markdown

FAULTS = ("inner", "outer", "ball")
SPEED_PAIRS = ((1000, 1200), (800, 1000), (1200, 800))


def trained(method: str, out: Path, **options) -> bdx_train.Run:
    """Return the run in `out`, which is trained only once."""
    if (out / "metrics.json").is_file():
        return bdx_train.load_run(out)
    return bdx_train.train(method, out=out, preset="compact", report=False, **options)


def held_out(run: bdx_train.Run, raw: Path, store: bdx_prep.Store, condition: object) -> Iterator[tuple[str, str]]:
    """Yield the label and the outcome of the last 20% of each recording, which the run has not seen."""
    for row in store.recordings:
        if row.condition == str(condition):
            signal = bdx_prep.read(raw / row.file, channel=row.asked_channel, rate=row.original_rate)
            ending = replace(signal, samples=signal.samples[len(signal.samples) * 4 // 5 :])
            (diagnosis,) = run.predict(ending, rpm=row.rpm, orders=row.orders)
            yield row.label, diagnosis.outcome


def uestc_part(raw: Path, out: Path, rpm: int, labels: list[str]) -> bdx_prep.Store:
    name = "-".join([str(rpm), *labels])
    files = [f"{label[0].upper()}_{rpm}/{label[0].upper()}_{rpm}_1.mat" for label in labels]
    rows = [f"{{file: {file}, label: {label}, condition: {rpm}}}" for file, label in zip(files, labels, strict=True)]
    (out / f"{name}.yaml").write_text(f"part: {{channel: Data, rate: 20000, files: [{', '.join(rows)}]}}")
    return bdx_prep.build("part", config=out / f"{name}.yaml", raw=raw, out=out / f"{name}.zarr")


def new_faults(raw: Path, out: Path, seeds: int, method: str) -> None:
    rows = []
    for title, in_target in (("All four states", ["normal", *FAULTS]), ("No normal bearing", list(FAULTS))):
        new: Counter[str] = Counter()
        known: Counter[bool] = Counter()
        for src, tgt in SPEED_PAIRS:
            target = uestc_part(raw, out, tgt, in_target)
            for left_out in FAULTS:
                source = uestc_part(raw, out, src, ["normal", *(fault for fault in FAULTS if fault != left_out)])
                for seed in range(seeds):
                    folder = out / f"{method}-uestc-{src}-{tgt}-no-{left_out}-{len(in_target)}-{seed}"
                    run = trained(method, folder, store=source.path, tgt_store=target.path, src=src, tgt=tgt, seed=seed)
                    for label, outcome in held_out(run, raw, target, tgt):
                        if label == left_out:
                            new[outcome] += 1
                        else:
                            known[outcome == label] += 1
        rows.append([title, new.total(), new["unknown"], new["normal"], f"{known[True]} of {known.total()}"])
    print(markdown(["Target", "Cases", "New fault unknown", "New fault normal", "Known states right"], rows))


def price(data: Path, out: Path, seeds: int, method: str) -> None:
    rows = []
    for name, transform in (("cwru", "cwt"), ("hit", "angles"), ("uestc", "cwt")):
        store = bdx_prep.build(name, raw=data / name, transform=transform, out=out / f"{name}.zarr")
        counts: Counter[str] = Counter()
        for src, tgt in permutations(store.conditions, 2):
            for seed in range(seeds):
                run = trained(
                    method, out / f"{method}-{name}-{src}-{tgt}-{seed}", store=store.path, src=src, tgt=tgt, seed=seed
                )
                for label, outcome in held_out(run, data / name, store, tgt):
                    counts["right" if outcome == label else "wrong" if outcome in run.classes else "none"] += 1
        share = f"{counts['right'] / counts.total():.1%}"
        rows.append([f"{name}, {transform}", counts.total(), share, counts["none"], counts["wrong"]])
    print(markdown(["Data", "Recordings", "Right label", "No label", "Wrong label"], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["new-faults", "price"])
    parser.add_argument("data", type=Path, help="the folder that holds cwru/, hit/ and uestc/")
    parser.add_argument("--out", type=Path, default=Path("runs/caution"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--method", default="lmmd")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.case == "price":
        price(arguments.data, arguments.out, arguments.seeds, arguments.method)
    else:
        new_faults(arguments.data / "uestc", arguments.out, arguments.seeds, arguments.method)
