"""The two papers' experiments, by name."""

from collections.abc import Sequence
from itertools import permutations
from pathlib import Path
from typing import Any

from bdx_prep.support.errors import BdxError, choose

from ..run import Run
from ..training.settings import TrainSettings
from . import sa_msdscnn, spdsan
from .tables import Table, run_plans

PAPERS: dict[str, Any] = {"spdsan": spdsan, "sa-msdscnn": sa_msdscnn}


def reproduce(
    paper: str,
    experiments: Sequence[str] = (),
    *,
    trials: int | None = None,
    conditions: Sequence[Any] = (),
    pairs: Sequence[tuple[Any, Any]] = (),
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> list[Table]:
    """Run a paper's experiments (default: all), and return their tables, which are also saved under `out`.

    `conditions` keeps the pairs among those conditions, and `pairs` names the (source, target) pairs outright.
    The options are those of `train`. Finished runs are kept and shared between experiments.
    """
    module, out = choose("paper", paper, PAPERS), out or f"runs/{paper}"
    options.setdefault("report", False)
    options["store"] = options.get("store") or module.STORE
    base = TrainSettings(**options)
    chosen = [(str(source), str(target)) for source, target in pairs]
    if conditions and not chosen:
        if len(conditions) < 2:
            raise BdxError(f"These experiments need at least two conditions, not only {conditions[0]!r}.")
        chosen = list(permutations(map(str, conditions), 2))
    plans = []
    for name in experiments or module.EXPERIMENTS:
        choose("experiment", name, dict.fromkeys(module.EXPERIMENTS))
        plans += module.plans(name, base, trials or module.TRIALS, chosen)
    tables = run_plans(plans, out, workers=workers, scheduler=scheduler)
    for table in tables:
        if table.name == "few-shot" and not table.failures:
            _draw_features(table, Path(out, "few-shot-tsne.png"))
    return tables


def _draw_features(table: Table, path: Path) -> None:
    """The paper's figure 9: the first pair's features at each number of samples."""
    from ..report.figures import save_embeddings

    runs: dict[str, Run] = {}
    for job, run in table.outcomes.items():
        if isinstance(run, Run):
            runs.setdefault(f"{job.settings.samples} samples", run)
    save_embeddings(runs, path, overwrite=any(job.settings.overwrite for job in table.outcomes))
