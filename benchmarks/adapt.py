"""How `adapt` fares on real recordings: whole and uneven targets, and hopeless ones. Prints docs/adapt.md's tables."""

import argparse
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from pathlib import Path
from statistics import fmean

import numpy as np
import yaml

import bdx_prep
import bdx_train
from bdx_prep.dsp import add_noise
from bdx_prep.support.tables import markdown
from bdx_train.evaluation.doubts import Kind

RIGS = {"CWRU": "cwru", "UESTC": "uestc", "HIT": "hit", "ADI, Z axis": "adi", "ADI, three axes": "adi-xyz"}
DEVELOPMENT = {
    "cwru": [(3, 0), (0, 2)],
    "uestc": [(800, 1200)],
    "hit": [(600, 1200), (900, 600)],
    "adi": [(1200, 1800), (3000, 1200), (600, 2400), (1800, 600)],
}
UNEVEN_TARGETS = 40
SHORTEST = 6144  # samples that leave a recording one test window
ADI_FAULTS = {"normal": "normal", "HIR": "inner", "HOR": "outer", "HBF": "ball"}


@dataclass(frozen=True)
class Recording:
    label: str
    condition: str
    rpm: float
    samples: np.ndarray


@dataclass(frozen=True)
class Result:
    accuracy: float  # percent, like the forecast
    forecast: float
    distrusts: bool  # it says that its forecast is low, or that its transfer has failed
    warns: bool  # of anything, such as one unknown file
    seconds: float  # of CPU


class Bench:
    def __init__(self, data: Path, out: Path, seeds: int) -> None:
        self.data = data
        self.out = out
        self.seeds = range(seeds)
        self.results: dict[str, list[Result]] = {}  # those that judge the forecast
        self.store = cache(self._store)
        self.source_only = cache(self._source_only)

    def _store(self, rig: str) -> bdx_prep.Store:
        entry = rig.removesuffix("-xyz")
        channels = [1, 2, 3] if rig != entry else None
        raw = self.data / entry.removesuffix("-all")
        return bdx_prep.build(entry, raw=raw, channels=channels, out=self.out / f"{rig}.zarr")

    def _source_only(self, rig: str, src: str, seed: int) -> bdx_train.Run:
        out = self.out / f"source-only-{rig}-{src}-{seed}"
        if (out / "metrics.json").is_file():
            return bdx_train.load_run(out)
        store = self.store(rig)
        other = next(condition for condition in store.conditions if condition != src)
        return bdx_train.train("source-only", store=store, src=src, tgt=other, seed=seed, out=out, report=False)

    def adapt(self, store: bdx_prep.Store, src: object, tgt: object, **options) -> Result:
        started = time.process_time()
        options |= {"out": self.out / "run", "overwrite": True, "report": False, "device": "cpu"}
        metrics = bdx_train.train("adapt", store=store, src=src, tgt=tgt, **options).metrics
        seconds = time.process_time() - started
        distrusts = any(doubt.kind in (Kind.LOW_FORECAST, Kind.FAILED) for doubt in metrics.doubts)
        return Result(100 * metrics.accuracy, 100 * metrics.forecast, distrusts, bool(metrics.warnings), seconds)

    def recordings(self, rig: str, condition: object = None) -> list[Recording]:
        store = self.store(rig)
        found = []
        for number, row in enumerate(store.recordings):
            if condition is None or row.condition == str(condition):
                windows = store.signals(np.flatnonzero(store.recording == number))
                samples = np.concatenate([*windows[:-1, ..., : store.hop], windows[-1]], axis=-1)
                found.append(Recording(row.label, row.condition, row.rpm, samples))
        return found

    def rebuilt(self, rig: str, name: str, recordings: Iterable[Recording]) -> bdx_prep.Store:
        """Build a store like the rig's from other recordings."""
        like = self.store(rig)
        folder = self.out / name
        folder.mkdir(exist_ok=True)
        for earlier in folder.glob("*.npy"):
            earlier.unlink()
        files = []
        for number, recording in enumerate(recordings):
            np.save(folder / f"{number}.npy", recording.samples)
            facts = {"label": recording.label, "condition": recording.condition, "rpm": recording.rpm}
            files.append({"file": f"{number}.npy", **facts})
        entry = {"rate": like.rate, "files": files}
        if like.channels > 1:
            entry["channels"] = list(range(like.channels))
        (folder / "entry.yaml").write_text(yaml.safe_dump({"changed": entry}))
        shape = {"transform": like.transform.name, "window": like.window, "hop": like.hop}
        return bdx_prep.build(
            "changed", config=folder / "entry.yaml", raw=folder, out=folder / "store.zarr", overwrite=True, **shape
        )


def pairs(bench: Bench) -> None:
    """Every pair of conditions. A development pair's reverse is the same matching, so it counts as one."""
    rows = []
    for title, rig in RIGS.items():
        store = bench.store(rig)
        developed = [{str(src), str(tgt)} for src, tgt in DEVELOPMENT[rig.removesuffix("-xyz")]]
        by_pair = {
            pair: [bench.adapt(store, *pair, seed=seed) for seed in bench.seeds]
            for pair in permutations(store.conditions, 2)
        }
        results = [result for runs in by_pair.values() for result in runs]
        bench.results.setdefault("Whole targets", []).extend(results)
        accuracies = {pair: _mean(runs) for pair, runs in by_pair.items()}
        seen = fmean(value for pair, value in accuracies.items() if set(pair) in developed)
        unseen = fmean(value for pair, value in accuracies.items() if set(pair) not in developed)
        worst = min(accuracies, key=accuracies.__getitem__)
        forecast = fmean(result.forecast for result in results)
        means = [f"{value:.2f}" for value in (_mean(results), seen, unseen)]
        seconds = fmean(result.seconds for result in results)
        lowest = f"{accuracies[worst]:.1f} ({' → '.join(worst)})"
        rows.append([title, len(by_pair), *means, lowest, f"{forecast:.1f}", f"{seconds:.1f}"])
    print(markdown(["Rig", "Pairs", "All", "Development", "Others", "Lowest", "Forecast", "CPU seconds"], rows))


def alone(bench: Bench) -> None:
    """The same pairs, without assuming that neighbouring windows share a state."""
    rows = []
    for title, rig in RIGS.items():
        store = bench.store(rig)
        results = [bench.adapt(store, *pair, span=0) for pair in permutations(store.conditions, 2)]
        rows.append([title, f"{_mean(results):.2f}", f"{min(result.accuracy for result in results):.1f}"])
    print(markdown(["Rig", "With --span 0", "Lowest"], rows))


def gains(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    scaled = [replace(item, samples=item.samples * 10 ** rng.uniform(-2, 2)) for item in bench.recordings("adi")]
    stores = bench.store("adi"), bench.rebuilt("adi", "gains", scaled)
    changes = []
    for pair in permutations(stores[0].conditions, 2):
        before, after = (bench.adapt(store, *pair) for store in stores)
        changes.append([abs(after.accuracy - before.accuracy), abs(after.forecast - before.forecast)])
    largest = [f"{points:.2f}" for points in np.max(changes, axis=0)]
    print(markdown(["A gain of 0.01 to 100 on each ADI file", "Accuracy", "Forecast"], [["Largest change", *largest]]))


def steps(bench: Bench) -> None:
    rows = []
    for title in ("ADI, Z axis", "ADI, three axes"):
        store = bench.store(RIGS[title])
        others = {src: [tgt for tgt in store.conditions if tgt != src] for src in store.conditions}
        rows.append([title, f"{_mean([bench.adapt(store, src, tgt) for src, tgt in others.items()]):.2f}"])
    print(markdown(["Rig", "From each speed to the other four at once"], rows))


def thirteen(bench: Bench) -> None:
    """All of ADI's states, seven of them with a sound bearing. The target's files come in a random order."""
    rng = np.random.default_rng(0)
    rows = []
    for title, rig in {"Z axis": "adi-all", "Three axes": "adi-all-xyz"}.items():
        store = bench.store(rig)
        recordings = bench.recordings(rig)
        target = bench.rebuilt(rig, "thirteen", [recordings[number] for number in rng.permutation(len(recordings))])
        results = [bench.adapt(store, *pair, tgt_store=target) for pair in permutations(store.conditions, 2)]
        bench.results.setdefault("ADI's 13 states", []).extend(results)
        lowest = min(result.accuracy for result in results)
        forecast = fmean(result.forecast for result in results)
        rows.append([title, f"{_mean(results):.2f}", f"{lowest:.1f}", f"{forecast:.1f}"])
    print(markdown(["ADI's 13 states, 20 pairs", "Accuracy", "Lowest", "Forecast"], rows))


def uneven(bench: Bench) -> None:
    rng = np.random.default_rng(0)
    by_rig: dict[str, list[tuple[float, float]]] = {"cwru": [], "uestc": []}
    healthy = []
    for number in range(UNEVEN_TARGETS):
        rig = list(by_rig)[number % 2]
        src, tgt = map(str, rng.choice(bench.store(rig).conditions, 2, replace=False))
        target = bench.rebuilt(rig, "uneven", _uneven_target(bench.recordings(rig, tgt), rng))
        healthy.append(target.counts()["normal", tgt] / len(target))
        results = [bench.adapt(bench.store(rig), src, tgt, tgt_store=target, seed=seed) for seed in bench.seeds]
        bench.results.setdefault("Uneven targets", []).extend(results)
        controls = [bench.source_only(rig, src, seed).evaluate(store=target, cond=tgt) for seed in bench.seeds]
        by_rig[rig].append((100 * fmean(control.accuracy for control in controls), _mean(results)))
    rows = []
    for name, scores in (*by_rig.items(), ("both", by_rig["cwru"] + by_rig["uestc"])):
        control, adapted = np.transpose(scores)
        closed = (adapted.mean() - control.mean()) / (100 - control.mean())
        means = [f"{control.mean():.2f}", f"{adapted.mean():.2f}", f"{adapted.min():.1f}", f"{closed:.0%}"]
        rows.append([name, len(scores), *means, int(np.sum(adapted < control - 3))])
    print(markdown(["Rig", "Targets", "source-only", "adapt", "Lowest", "Errors closed", "Over 3 points under"], rows))
    print(f"Healthy share: up to {max(healthy):.0%}, and over half in {np.sum(np.array(healthy) > 0.5)} targets.")


def _uneven_target(recordings: list[Recording], rng: np.random.Generator) -> list[Recording]:
    """Keep the starts of two or more recordings. Three targets in four have a healthy part, of up to 90%."""
    (normal,) = (item for item in recordings if item.label == "normal")
    faults = [item for item in recordings if item is not normal]
    healthy = min(rng.uniform(0.1, 1.1), 0.9) if rng.random() < 0.75 else 0
    count = rng.integers(1 if healthy else 2, len(faults) + 1)
    chosen = [faults[number] for number in rng.permutation(len(faults))[:count]]
    shares = list((1 - healthy) * rng.dirichlet(np.ones(count)))
    if healthy:
        chosen.append(normal)
        shares.append(healthy)
    total = min(len(item.samples) / share for item, share in zip(chosen, shares, strict=True))
    lengths = [max(round(total * share), SHORTEST) for share in shares]
    return [replace(item, samples=item.samples[:length]) for item, length in zip(chosen, lengths, strict=True)]


def hopeless(bench: Bench) -> None:
    """Tasks that are meant to fail, on pairs that steered no choice."""
    rng = np.random.default_rng(0)
    found: dict[str, list[Result]] = {}

    def drowned(snr: float) -> Callable[[Recording], Recording]:
        return lambda item: replace(item, samples=add_noise(item.samples[None], snr=snr, rng=rng)[0])

    changes = {
        "Target under noise, -5 dB": drowned(-5),
        "Target under noise, -20 dB": drowned(-20),
        "Target played backwards at twice the pitch": lambda item: replace(item, samples=item.samples[::-2]),
        "Target's rpm stated 1.5 times too high": lambda item: replace(item, rpm=1.5 * item.rpm),
    }
    for rig, src, tgt in (("cwru", 1, 3), ("uestc", 1000, 800), ("hit", 1200, 900), ("adi", 2400, 1200)):
        store = bench.store(rig)
        for title, change in changes.items():
            target = bench.rebuilt(rig, "hopeless", map(change, bench.recordings(rig, tgt)))
            found.setdefault(title, []).append(bench.adapt(store, src, tgt, tgt_store=target))
        found.setdefault("Noise on the test only, -10 dB", []).append(bench.adapt(store, src, tgt, snr=-10))
        parts = [
            replace(item, samples=part)
            for item in bench.recordings(rig, src)
            for part in np.array_split(item.samples, 2)
        ]
        labels = rng.permutation([item.label for item in parts]).tolist()
        mislabelled = [replace(item, label=label) for item, label in zip(parts, labels, strict=True)]
        source = bench.rebuilt(rig, "hopeless", mislabelled)
        found.setdefault("Source labels shuffled", []).append(bench.adapt(source, src, tgt, tgt_store=store))

    four = [replace(item, label=ADI_FAULTS[item.label]) for item in bench.recordings("adi") if item.label in ADI_FAULTS]
    adi = bench.rebuilt("adi", "hopeless", four)
    uestc = bench.store("uestc")
    for adi_speed, uestc_speed in ((600, 800), (1200, 1200), (2400, 1000)):
        found.setdefault("Another rig: ADI and UESTC", []).extend(
            [
                bench.adapt(adi, adi_speed, uestc_speed, tgt_store=uestc),
                bench.adapt(uestc, uestc_speed, adi_speed, tgt_store=adi),
            ]
        )
    rows = []
    for title, results in found.items():
        bench.results.setdefault("Meant to fail", []).extend(results)
        forecast = fmean(result.forecast for result in results)
        warning = sum(result.distrusts for result in results)
        rows.append([title, len(results), f"{_mean(results):.0f}", f"{forecast:.0f}", warning])
    print(markdown(["Task", "Runs", "Accuracy", "Forecast", "Say so"], rows))


def warnings(bench: Bench) -> None:
    everything = [result for results in bench.results.values() for result in results]
    rows = []
    for title, results in (*bench.results.items(), ("All", everything)):
        poor = [result.distrusts for result in results if result.accuracy < 70]
        good = [result.distrusts for result in results if result.accuracy > 95]
        warning = [result.warns for result in results if result.accuracy > 95]
        counts = [f"{sum(marks)} of {len(marks)}" for marks in (poor, good, warning)]
        error = fmean(abs(result.forecast - result.accuracy) for result in results)
        rows.append([title, len(results), *counts, f"{error:.1f}"])
    header = [
        "Runs",
        "Count",
        "Under 70%: say so",
        "Over 95%: say so",
        "Over 95%: any warning",
        "Forecast's mean error",
    ]
    print(markdown(header, rows))


def _mean(results: list[Result]) -> float:
    return fmean(result.accuracy for result in results)


CASES = {case.__name__: case for case in (pairs, alone, gains, steps, thirteen, uneven, hopeless)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cwru/, uestc/, hit/ and adi/")
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    parser.add_argument("--out", type=Path, default=Path("runs/adapt"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    chosen = Bench(arguments.data, arguments.out, arguments.seeds)
    for name in arguments.cases:
        CASES[name](chosen)
        print(flush=True)
    if chosen.results:
        warnings(chosen)
