"""The general sweep: methods × condition pairs × seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from bdx_prep import BdxError, open_store
from bdx_prep.support.errors import choose

from ..training.settings import ADAPTATION, SUPERVISED, TrainSettings, default_store, foreign_settings
from .jobs import Job
from .tables import Cell, Plan, Table, run_plans

Pair = tuple[str, str]


def sweep(
    methods: Sequence[str] = ("source-only", "lmmd"),
    *,
    pairs: Sequence[tuple[Any, Any]] = (),
    seeds: int = 3,
    out: str | Path = "runs/sweep",
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Table:
    """Train each method on each (source, target) pair with the seeds 0 to `seeds` - 1, and return the table.

    Without `pairs`, every ordered pair of the store's conditions is run; `fit` runs on each target. The options are
    those of `train`. Finished runs under `out` are kept, so a repeat picks up where the sweep stopped.
    """
    if not methods or seeds < 1:
        raise BdxError("A sweep needs at least one method and one seed.")
    options.setdefault("report", False)
    base = TrainSettings(**options)
    base = replace(base, store=base.store or default_store(methods[0]))
    chosen = [(str(source), str(target)) for source, target in pairs] or all_pairs(base)
    cells = [cell for method in methods for cell in transfer_cells(method, method, base, chosen, seeds)]
    return run_plans([Plan("sweep", "Source→target.", cells)], out, workers=workers, scheduler=scheduler)[0]


def all_pairs(settings: TrainSettings) -> list[Pair]:
    """Return every pair of a labelled condition and another one."""
    store = open_store(str(settings.store))
    labelled = {condition for label, condition in store.counts() if label is not None}
    pairs = list(permutations(store.conditions, 2))
    if settings.tgt_store:
        pairs = [(a, b) for a in store.conditions for b in open_store(settings.tgt_store).conditions]
    if not (pairs := [pair for pair in pairs if pair[0] in labelled]):
        raise BdxError(f"A sweep needs a labelled condition and another one; {store.path} has no such pair.")
    return pairs


def job(method: str, base: TrainSettings, pair: Pair, seed: int, **changes: Any) -> Job:
    """Return the job for one pair, without the settings that mean nothing to its method."""
    choose("method", method, dict.fromkeys((*ADAPTATION, *SUPERVISED)))
    values: dict[str, Any] = {"src": pair[0], "tgt": pair[1], "cond": pair[1], "seed": seed} | changes
    values |= {name: getattr(TrainSettings, name) for name in foreign_settings(method)}
    return Job(method, replace(base, **values))


def transfer_cells(row: str, method: str, base: TrainSettings, pairs: Sequence[Pair], seeds: int) -> list[Cell]:
    return [Cell(row, "→".join(pair), job(method, base, pair, seed)) for seed in range(seeds) for pair in pairs]
