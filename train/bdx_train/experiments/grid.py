"""The general sweep: methods × a grid of options × condition pairs × seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from bdx_prep import BdxError

from ..methods.registry import METHODS
from ..settings import (
    FOREIGN,
    INCIDENTAL,
    SETTINGS,
    Conditions,
    Place,
    Regime,
    TrainSettings,
    default_store,
    documenting_settings,
    names,
    refuse_unknown,
)
from .jobs import Job
from .pairs import Pair, all_pairs, checked_pairs, held_out_pairs
from .tables import Cell, Plan, Table, run_plans

_SET_BY_SWEEP = ("src", "tgt", "cond", "seed")
_STORES = ("store", "tgt_store")


@documenting_settings
def sweep(
    methods: str | Sequence[str] = ("source-only", "lmmd"),
    *,
    pairs: Sequence[tuple[Conditions, Conditions]] = (),
    hold_out: Conditions = None,
    seeds: int = 3,
    grid: Mapping[str, Iterable[Any]] | None = None,
    baseline: str | None = None,
    intervals: bool = False,
    out: str | Path = "runs/sweep",
    workers: int | None = None,
    scheduler: str | None = None,
    store: Place = None,
    tgt_store: Place = None,
    samples: int | None = None,
    from_: Place = None,
    scratch: bool = False,
    protocol: str = "blocked",
    fold: int = 0,
    match: str = "name",
    preset: str = "auto",
    backbone: str | None = None,
    weights: Place = None,
    image_size: int | None = None,
    kernels: str | Sequence[int] = "11,21",
    steps: int | None = None,
    pretrain_steps: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    always_adapt: bool = False,
    noise: float | None = None,
    snr: float | None = None,
    buffer_mb: int = 2048,
    device: str = "auto",
    precision: str = "auto",
    compile: bool = False,
    checkpoint_seconds: float = 60.0,
    report: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> Table:
    """Train each method on each pair of conditions with several seeds, and return the table of accuracies.

    Finished runs under `out` are kept, so a repeat picks up where the sweep stopped.

    Args:
        methods: The names of built-in or registered methods.
        pairs: (source, target) conditions; either may be a list. Default: every ordered pair. A supervised method runs
            on each target.
        hold_out: In place of `pairs`: targets, or "each". Every other labelled condition is then the source.
        seeds: How many, from 0 on.
        grid: Settings or methods' own options, each with the values to try, as in {"weight": [0.1, 1]}. A method gets
            a row for each combination of those that it has.
        baseline: The row to test the others against. Default: source-only, where a table has it.
        intervals: Print ± as half the 95% interval over seeds, and not as their standard deviation.
        out: The folder of runs and tables.
        workers: Runs at a time. Default: one a GPU, or one a core.
        scheduler: Run on the workers of this dask.distributed scheduler.
        overwrite: Replace a table even if it was edited. Finished runs stay.
        **options: Methods' own options, such as `weight`. Each goes to the methods that have it.
    """
    base = replace(TrainSettings.among(locals()), out=None)
    check_counts(seeds=seeds, workers=workers)
    methods = names(methods) if isinstance(methods, str) else list(dict.fromkeys(methods))
    if not methods:
        raise BdxError("A sweep needs at least one method.")
    axes = _checked_grid(methods, grid or {}, options)
    base = replace(base, store=base.store or default_store(METHODS[methods[0]].regime))
    if pairs and hold_out is not None:
        raise BdxError("Give --pairs or --hold-out, not both.")
    chosen = checked_pairs(pairs, base) if hold_out is None else held_out_pairs(hold_out, base)
    cells = []
    for method in methods:
        own = {name: value for name, value in options.items() if name in METHODS[method].option_names}
        for varied in _combinations(method, axes):
            row = ", ".join([method, *(f"{name} {value}" for name, value in varied.items())])
            changes = own | varied
            its_pairs = chosen or all_pairs(replace(base, **{name: varied[name] for name in _STORES if name in varied}))
            cells += transfer_cells(row, method, base, its_pairs, seeds, **changes)
    plan = Plan("sweep", "Source→target.", cells)
    return run_plans([plan], out, workers=workers, scheduler=scheduler, baseline=baseline, intervals=intervals)[0]


def check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise BdxError(f"--{name} must be a whole number from 1 up, not {count!r}.")


def _checked_grid(methods: Sequence[str], grid: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return each axis's values. Refuse an option or an axis that would change no run."""
    entries = [METHODS.choose(method) for method in methods]
    known = dict.fromkeys(name for entry in entries for name in entry.option_names)
    refuse_unknown([*options, *(name for name in grid if name not in SETTINGS)], known, taker="This sweep")
    axes = {}
    for name, values in grid.items():
        if name in (*_SET_BY_SWEEP, *INCIDENTAL) or all(name in FOREIGN[entry.regime] for entry in entries):
            raise BdxError(f"The grid cannot vary {name!r}: the sweep sets it, or it changes none of these runs.")
        axes[name] = list(dict.fromkeys(values)) if isinstance(values, Iterable) and not isinstance(values, str) else []
        if not axes[name]:
            raise BdxError(f"The grid needs a list of values for {name!r}, not {values!r}.")
    return axes


def _combinations(method: str, axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    entry = METHODS[method]
    taken = {*SETTINGS, *entry.option_names} - set(FOREIGN[entry.regime])
    own = {name: values for name, values in axes.items() if name in taken}
    return [dict(zip(own, values, strict=True)) for values in product(*own.values())]


def job(method: str, base: TrainSettings, pair: Pair, seed: int, **changes: Any) -> Job:
    """Return the job for one pair. `changes` are settings or the method's own options."""
    source, target = pair
    options = {name: changes.pop(name) for name in list(changes) if name not in SETTINGS}
    settings = replace(replace(base, src=source, tgt=target, cond=target, seed=seed), **changes)
    regime = METHODS.choose(method).regime
    if regime is Regime.SUPERVISED and settings.tgt_store:  # it trains on the target, which is in that store
        settings = replace(settings, store=settings.tgt_store)
    return Job(method, settings.without(FOREIGN[regime]), tuple(options.items()))


def transfer_cells(
    row: str, method: str, base: TrainSettings, pairs: Sequence[Pair], seeds: int, **changes: Any
) -> list[Cell]:
    return [
        Cell(row, "→".join(pair), job(method, base, pair, seed, **changes)) for seed in range(seeds) for pair in pairs
    ]
