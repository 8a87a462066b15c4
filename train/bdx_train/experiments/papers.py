"""The two papers' experiments, by name."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

from bdx_prep.support.errors import BdxError, choose

from ..run import Run
from ..settings import Conditions, Place, TrainSettings, documenting_settings, names
from . import sa_msdscnn, spdsan
from .grid import check_counts
from .pairs import checked_pairs
from .tables import Table, run_plans

PAPERS: dict[str, Any] = {"spdsan": spdsan, "sa-msdscnn": sa_msdscnn}


@documenting_settings
def reproduce(
    paper: str,
    experiments: str | Sequence[str] = (),
    *,
    trials: int | None = None,
    conditions: Conditions = (),
    pairs: Sequence[tuple[Conditions, Conditions]] = (),
    baseline: str | None = None,
    intervals: bool = False,
    out: str | Path | None = None,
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
) -> list[Table]:
    """Run a paper's experiments (default: all), and return their tables, which are also saved under `out`.

    Finished runs are kept and shared between experiments.

    Args:
        paper: "spdsan" or "sa-msdscnn".
        experiments: Their names, as `bdx-train reproduce --help` lists them.
        trials: How many seeds. Default: 3 for spdsan, 10 for sa-msdscnn.
        conditions: Keep the pairs among these. Default: all for spdsan, the first three for sa-msdscnn.
        pairs: The (source, target) conditions outright.
        baseline: The row to test the others against. Default: source-only, where a table has it.
        intervals: Print ± as half the 95% interval over seeds, and not as their standard deviation.
        out: The folder of runs and tables. Default: runs/PAPER.
        workers: Runs at a time. Default: one a GPU, or one a core.
        scheduler: Run on the workers of this dask.distributed scheduler.
        store: A folder or URL. Default: data/cwru-cwt.zarr for spdsan, data/uestc-gadf.zarr for sa-msdscnn.
        overwrite: Replace a table even if it was edited. Finished runs stay.
    """
    base = TrainSettings.among(locals())
    module = choose("paper", paper, PAPERS)
    check_counts(trials=trials, workers=workers)
    base = replace(base, store=base.store or module.STORE, out=None)
    out = out or f"runs/{paper}"
    chosen = checked_pairs(pairs, base)
    among = names(TrainSettings.among({"cond": conditions}).cond)
    if among and not chosen:
        if len(among) < 2:
            raise BdxError(f"These experiments need at least two conditions, not only {among[0]!r}.")
        chosen = list(permutations(among, 2))
    wanted = names(experiments) if isinstance(experiments, str) else experiments
    plans = []
    for name in wanted or module.EXPERIMENTS:
        choose("experiment", name, dict.fromkeys(module.EXPERIMENTS))
        plans += module.plans(name, base, trials or module.TRIALS, chosen)
    tables = run_plans(plans, out, workers=workers, scheduler=scheduler, baseline=baseline, intervals=intervals)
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
