"""A table of accuracies: what to run for each cell, and the mean and spread that came of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from bdx_prep.tables import markdown, write_csv

from .jobs import Job, Outcome, run_jobs


@dataclass(frozen=True)
class Cell:
    """One run's share of a cell. Runs of one seed are averaged first; the spread is over seeds."""

    row: str
    column: str
    job: Job
    snr: float | None = None


@dataclass(frozen=True)
class Plan:
    name: str
    title: str
    cells: Sequence[Cell]
    published: Mapping[str, Sequence[float]] = field(default_factory=dict)  # row -> each column, then the mean


@dataclass(frozen=True)
class Table:
    """Accuracies in percent, as text, and the outcome of every run behind them."""

    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    outcomes: dict[Job, Outcome]

    @property
    def failures(self) -> list[str]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, str)]


def run_plans(plans: Sequence[Plan], out: str | Path, *, workers: int | None, scheduler: str | None) -> list[Table]:
    """Run what the plans need, and save each table under `out` as Markdown and CSV."""
    outcomes = run_jobs((cell.job for plan in plans for cell in plan.cells), out, workers=workers, scheduler=scheduler)
    tables = [_tabulate(plan, outcomes) for plan in plans]
    Path(out).mkdir(parents=True, exist_ok=True)
    for table in tables:
        write_csv(Path(out, f"{table.name}.csv"), table.header, table.rows)
        Path(out, f"{table.name}.md").write_text(f"{table.title}\n\n{markdown(table.header, table.rows)}", "utf-8")
    return tables


def _tabulate(plan: Plan, outcomes: Mapping[Job, Outcome]) -> Table:
    columns = list(dict.fromkeys(cell.column for cell in plan.cells))
    rows = []
    for name in dict.fromkeys(cell.row for cell in plan.cells):
        cells = [cell for cell in plan.cells if cell.row == name]
        groups = [*([cell for cell in cells if cell.column == column] for column in columns), cells]
        rows.append([name, *(_summary(group, outcomes) for group in groups)])
        if len(published := plan.published.get(name, ())) in (1, len(columns) + 1):
            rows.append([f"{name}, published", *[""] * (len(columns) + 1 - len(published)), *map(str, published)])
    runs = [outcome for cell in plan.cells if not isinstance(outcome := outcomes[cell.job], str)]
    facts = [
        f"{key} {', '.join(sorted({str(run.config['settings'][key]) for run in runs})) or 'unknown'}"
        for key in ("protocol", "preset", "backbone")
    ]
    seeds = len({cell.job.settings.seed for cell in plan.cells})
    over = f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"
    title = f"{plan.title} Accuracy (%) at the last step, {over}; {'; '.join(facts)}."
    return Table(plan.name, title, ["", *columns, "mean"], rows, {cell.job: outcomes[cell.job] for cell in plan.cells})


def _summary(cells: Iterable[Cell], outcomes: Mapping[Job, Outcome]) -> str:
    by_seed = defaultdict(list)
    for cell in cells:
        if isinstance(run := outcomes[cell.job], str):
            return "failed"
        if (accuracy := run.accuracy(cell.snr, device=cell.job.settings.device)) is None:
            return "unlabelled"
        by_seed[cell.job.settings.seed].append(100 * accuracy)
    means = [fmean(values) for values in by_seed.values()]
    return "" if not means else f"{fmean(means):.2f}" + (f" ± {stdev(means):.2f}" if len(means) > 1 else "")
