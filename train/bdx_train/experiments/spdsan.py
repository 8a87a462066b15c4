"""Table 3 of "Bearing Fault Diagnosis of Split Attention Network Based on Deep Subdomain Adaptation"."""

from collections.abc import Sequence
from dataclasses import replace

from bdx_prep import BdxError, open_store

from ..settings import TrainSettings
from .grid import transfer_cells
from .pairs import Pair, all_pairs
from .tables import Plan

STORE = "data/cwru-cwt.zarr"
TRIALS = 3
EXPERIMENTS = ("paper", "blocked")
METHODS = {"Source only": "source-only", "DAN": "dan", "DAAN": "daan", "MRAN": "mran", "RDSAN": "rdsan", "LMMD": "lmmd"}
# The pairs 0→1, 0→2, ..., 3→2, then the average. LMMD on ResNeSt-50 is the paper's SPDSAN.
PUBLISHED = {
    "DAN": (95.2, 99.0, 95.6, 90.2, 96.6, 96.3, 88.0, 93.4, 98.8, 84.0, 90.3, 91.5, 93.2),
    "DAAN": (98.0, 97.0, 92.0, 89.0, 99.0, 96.0, 82.0, 93.0, 89.0, 85.0, 82.0, 97.0, 91.6),
    "MRAN": (99.0, 100, 99.0, 94.0, 100, 99.0, 100, 99.0, 100, 97.0, 99.0, 100, 98.8),
    "RDSAN": (99.5, 99.9, 99.8, 99.7, 100, 99.9, 99.7, 99.3, 100, 90.5, 99.2, 100, 98.9),
    "LMMD": (100, 100, 99.9, 99.9, 100, 99.9, 99.9, 99.4, 99.9, 99.5, 99.8, 100, 99.9),
}


def plans(name: str, base: TrainSettings, trials: int, pairs: Sequence[Pair]) -> list[Plan]:
    """`paper` reads the store beside `base.store` whose recordings were left at their own rates."""
    store = open_store(str(base.store))
    if name == "paper":
        native = f"{store.path.rstrip('/').removesuffix('.zarr')}-native.zarr"
        try:
            store = open_store(native)
        except BdxError:
            raise BdxError(
                "The paper leaves the normal files at their own rate. Build that store with: "
                f"bdx-prep {store.dataset} --transform {store.transform.name} --native-rate --out {native}"
            ) from None
    base = replace(base, store=store.path, protocol=name)
    compact = base.preset != "paper"
    pairs = pairs or all_pairs(base)
    # RDSAN differs from LMMD in its backbone alone.
    rows = {row: method for row, method in METHODS.items() if method != "rdsan" or not (compact or base.backbone)}
    cells = [cell for row, method in rows.items() for cell in transfer_cells(row, method, base, pairs, trials)]
    title = "Source→target, with " + ("each file at its own rate." if name == "paper" else "all files at one rate.")
    if compact or base.backbone:
        title += " The backbone differs from the paper's ResNeSt-50."
    return [Plan(name, title, cells, PUBLISHED if store.dataset == "cwru" else {})]
