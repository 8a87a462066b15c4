"""The general sweep: methods × a grid of options × condition pairs × seeds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path
from typing import Any

from bdx_prep import BdxError, open_store

from ..methods.registry import METHODS
from ..settings import (
    FOREIGN,
    INCIDENTAL,
    SETTINGS,
    Conditions,
    Place,
    TrainSettings,
    default_store,
    documenting_settings,
    names,
    refuse_unknown,
)
from .jobs import Job
from .tables import Cell, Plan, Table, run_plans

Pair = tuple[str, str]

_SET_BY_SWEEP = ("src", "tgt", "cond", "seed")


@documenting_settings
def sweep(
    methods: str | Sequence[str] = ("source-only", "lmmd"),
    *,
    pairs: Sequence[tuple[Conditions, Conditions]] = (),
    seeds: int = 3,
    grid: Mapping[str, Iterable[Any]] | None = None,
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
        pairs: (source, target) conditions. Default: every ordered pair. A supervised method runs on each target.
        seeds: How many, from 0 on.
        grid: Settings or methods' own options, each with the values to try, as in {"weight": [0.1, 1]}. A method gets
            a row for each combination of those that it has.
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
    chosen = checked_pairs(pairs)
    cells = []
    for method in methods:
        own = {name: value for name, value in options.items() if name in METHODS[method].option_names}
        for varied in _combinations(method, axes):
            row = ", ".join([method, *(f"{name} {value}" for name, value in varied.items())])
            changes = own | varied
            its_pairs = chosen or all_pairs(job(method, base, ("", ""), 0, **changes).settings)
            cells += transfer_cells(row, method, base, its_pairs, seeds, **changes)
    return run_plans([Plan("sweep", "Source→target.", cells)], out, workers=workers, scheduler=scheduler)[0]


def check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise BdxError(f"--{name} must be a whole number from 1 up, not {count!r}.")


def checked_pairs(pairs: Iterable[Any]) -> list[Pair]:
    checked = []
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise BdxError(f"`pairs` takes (source, target) pairs, as in [(0, 3), (3, 0)], and {pair!r} is not one.")
        written = TrainSettings(src=pair[0], tgt=pair[1])
        checked.append((str(written.src), str(written.tgt)))
    return checked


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


def all_pairs(settings: TrainSettings) -> list[Pair]:
    """Return every pair of a labelled condition and another one."""
    store = open_store(str(settings.store))
    labelled = {condition for label, condition in store.counts() if label is not None}
    pairs: Iterable[Any] = permutations(store.conditions, 2)
    if settings.tgt_store:
        pairs = product(store.conditions, open_store(settings.tgt_store).conditions)
    usable = [(source, target) for source, target in pairs if source in labelled]
    if not usable:
        raise BdxError(f"A sweep needs a labelled condition and another one; {store.path} has no such pair.")
    return usable


def job(method: str, base: TrainSettings, pair: Pair, seed: int, **changes: Any) -> Job:
    """Return the job for one pair. `changes` are settings or the method's own options."""
    source, target = pair
    options = {name: changes.pop(name) for name in list(changes) if name not in SETTINGS}
    settings = replace(replace(base, src=source, tgt=target, cond=target, seed=seed), **changes)
    return Job(method, settings.without(FOREIGN[METHODS.choose(method).regime]), tuple(options.items()))


def transfer_cells(
    row: str, method: str, base: TrainSettings, pairs: Sequence[Pair], seeds: int, **changes: Any
) -> list[Cell]:
    return [
        Cell(row, "→".join(pair), job(method, base, pair, seed, **changes)) for seed in range(seeds) for pair in pairs
    ]
