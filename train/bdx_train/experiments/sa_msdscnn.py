"""The experiments of the SA-MSDSCNN paper, on any store with several conditions. The data is not the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations, product
from typing import Any

from bdx_prep import BdxError, open_store

from ..settings import TrainSettings
from .grid import job
from .pairs import Pair
from .tables import Cell, Plan

STORE = "data/uestc-gadf.zarr"
TRIALS = 10
EXPERIMENTS = (
    "learning-rates",
    "kernels",
    "constant",
    "few-shot",
    "scratch",
    "baselines",
    "noise",
    "transforms",
    "ablation",
)
SAMPLES = (20, 40, 60, 80)
SNRS = (10.0, 2.0)
Variants = Mapping[str, Mapping[str, Any]]  # row -> the settings that set it apart

OURS: Variants = {"SA-MSDSCNN": {}}
BASELINES: Variants = {
    **OURS,
    "VGG-16": {"backbone": "vgg16"},
    "MobileNet": {"backbone": "mobilenet"},
    "ResNet-50": {"backbone": "resnet50"},
}
# Table 2: the conditions A, B and C, then the average.
KERNELS = {
    "3,5": (96.3, 98.8, 99.1, 97.5),
    "3,7": (98.1, 98.8, 99.4, 98.2),
    "7,11": (97.2, 98.5, 99.6, 98.4),
    "11,21": (99.3, 99.4, 99.7, 99.4),
}
# Table 3: A→B, A→C, B→A, B→C, C→A, C→B, then the average. The paper misprints that of 60 samples as 93.47.
FEW_SHOT = {
    "20 samples": (85.91, 91.63, 83.33, 85.42, 75.36, 85.37, 84.50),
    "40 samples": (95.94, 97.83, 84.72, 96.93, 83.47, 94.49, 92.23),
    "60 samples": (96.46, 98.15, 87.85, 97.85, 90.16, 96.37, 94.47),
    "80 samples": (98.14, 99.12, 93.44, 98.46, 93.45, 97.29, 96.65),
}


def plans(name: str, base: TrainSettings, trials: int, pairs: Sequence[Pair]) -> list[Plan]:
    store = open_store(str(base.store))
    pairs = pairs or list(permutations(store.conditions[:3], 2))
    if not pairs:
        raise BdxError(f"These experiments need at least two conditions, not only {store.conditions[0]!r}.")
    conditions = list(dict.fromkeys(source for source, _ in pairs))
    seeds = range(trials)
    counts = [base.samples] if base.samples else SAMPLES
    # --weights and --image-size are for the baselines. As in the paper, those start from random weights.
    for_timm = {"weights": base.weights or "none", "image_size": base.image_size}
    baselines = {row: changes and {**changes, **for_timm} for row, changes in BASELINES.items()}
    base = replace(base, weights=None, image_size=None)

    def constant(variants: Variants) -> list[Cell]:
        return [
            Cell(row, cond, job("fit", base, (cond, cond), seed, steps=base.pretrain_steps, **changes))
            for seed, (row, changes), cond in product(seeds, variants.items(), conditions)
        ]

    def few_shot(variants: Variants, snr: float | None = None) -> list[Cell]:
        cells = []
        for seed, (row, changes), count, pair in product(seeds, variants.items(), counts, pairs):
            if changes.get("scratch"):
                changes = {**changes, "src": None}
            tuning = job("finetune", base, pair, seed, samples=count, **changes)
            label = f"{count} samples" if variants is OURS else f"{row}, {count} samples"
            column = "→".join(pair) if variants is OURS else f"→{pair[1]}"
            cells.append(Cell(label, column, replace(tuning, snrs=SNRS if snr else ()), snr))
        return cells

    def plan(
        title: str, cells: list[Cell], published: Mapping[str, Sequence[float]] | None = None, part: str = ""
    ) -> Plan:
        note = "The data is not the paper's; published figures are from its own rig."
        return Plan(name + part, f"{title} {note}", cells, published or {})

    match name:
        case "learning-rates":
            learning_rates = {f"{value:g}": {"learning_rate": value} for value in (1e-4, 1e-3, 3e-3)}
            return [plan("Learning rates.", constant(learning_rates))]
        case "kernels":
            return [plan("Kernel pairs.", constant({pair: {"kernels": pair} for pair in KERNELS}), KERNELS)]
        case "constant":
            return [plan("Constant conditions.", constant(baselines), {"SA-MSDSCNN": KERNELS["11,21"]})]
        case "few-shot":
            return [plan("Few-shot transfer, source→target.", few_shot(OURS), FEW_SHOT)]
        case "scratch":
            return [plan("Transfer against no pre-training.", few_shot({"Transfer": {}, "Scratch": {"scratch": True}}))]
        case "baselines":
            return [plan("Few-shot transfer against the baselines.", few_shot(baselines))]
        case "noise":
            published = {2.0: {"SA-MSDSCNN, 20 samples": (73.67,)}}
            return [
                plan(
                    f"Few-shot transfer, tested at {snr:g} dB.",
                    few_shot(baselines, snr),
                    published.get(snr),
                    f"-{snr:g}dB",
                )
                for snr in SNRS
            ]
        case "transforms":
            head, _, tail = store.path.rpartition(store.transform.name)
            stores = {kind.upper(): {"store": head + kind + tail} for kind in ("gadf", "cwt", "stft")}
            return [
                plan("Transforms, constant conditions.", constant(stores), part="-constant"),
                plan("Transforms, few-shot transfer.", few_shot(stores), part="-few-shot"),
            ]
    ablations = {**OURS, "MSDSCNN": {"backbone": "msdscnn"}, "SA-MSCNN": {"backbone": "sa-mscnn"}}
    return [plan("Ablation.", few_shot(ablations))]
