"""A table of accuracies: what to run for each cell, and the mean and spread that came of it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from bdx_prep.support.outputs import check_output, write_outputs
from bdx_prep.support.tables import csv_text, markdown

from ..run import Run
from .jobs import Job, Outcome, run_jobs

_KIND = "table of runs"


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
    warnings: dict[str, list[str]]  # a row's name -> what its runs warn of

    @property
    def notes(self) -> list[str]:
        return [f"{row}, {warning}" for row, warnings in self.warnings.items() for warning in warnings]

    @property
    def failures(self) -> list[str]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, str)]


def run_plans(plans: Sequence[Plan], out: str | Path, *, workers: int | None, scheduler: str | None) -> list[Table]:
    """Run what the plans need, and save each table under `out` as Markdown and CSV."""
    jobs = [cell.job for plan in plans for cell in plan.cells]
    overwrite = any(job.settings.overwrite for job in jobs)
    for plan in plans:
        for suffix in ("csv", "md"):
            check_output(Path(out, f"{plan.name}.{suffix}"), kind=_KIND, overwrite=overwrite)
    outcomes = run_jobs(jobs, out, workers=workers, scheduler=scheduler)
    tables = [_tabulate(plan, outcomes) for plan in plans]
    for table in tables:
        notes = "\n" + markdown(["Warnings"], ([note] for note in table.notes)) if table.notes else ""
        warned_rows = ([*row, " ".join(table.warnings.get(row[0], []))] for row in table.rows)
        contents = {
            Path(out, f"{table.name}.csv"): csv_text([*table.header, "warnings"], warned_rows),
            Path(out, f"{table.name}.md"): f"{table.title}\n\n{markdown(table.header, table.rows)}{notes}",
        }
        write_outputs(contents, kind=_KIND, overwrite=overwrite)
    return tables


def _tabulate(plan: Plan, outcomes: Mapping[Job, Outcome]) -> Table:
    columns = list(dict.fromkeys(cell.column for cell in plan.cells))
    rows = []
    warnings = {}
    for name in dict.fromkeys(cell.row for cell in plan.cells):
        cells = [cell for cell in plan.cells if cell.row == name]
        groups = [*([cell for cell in cells if cell.column == column] for column in columns), cells]
        shown_name = name + _not_adapted(_runs(cells, outcomes))
        warnings[shown_name] = _warnings(cells, outcomes)
        rows.append([shown_name, *(_summary(group, outcomes) for group in groups)])
        if len(published := plan.published.get(name, ())) in (1, len(columns) + 1):
            rows.append([f"{name}, published", *[""] * (len(columns) + 1 - len(published)), *map(str, published)])
    runs = _runs(plan.cells, outcomes)
    facts = [
        f"{key} {', '.join(sorted({str(getattr(run.config.settings, key)) for run in runs})) or 'unknown'}"
        for key in ("protocol", "preset", "backbone")
    ]
    seeds = len({cell.job.settings.seed for cell in plan.cells})
    over = f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"
    title = f"{plan.title} Accuracy (%) at the last step, {over}; {'; '.join(facts)}."
    own_outcomes = {cell.job: outcomes[cell.job] for cell in plan.cells}
    return Table(plan.name, title, ["", *columns, "mean"], rows, own_outcomes, warnings)


def _runs(cells: Iterable[Cell], outcomes: Mapping[Job, Outcome]) -> list[Run]:
    found = (outcomes[cell.job] for cell in cells)
    return [outcome for outcome in found if not isinstance(outcome, str)]


def _warnings(cells: Iterable[Cell], outcomes: Mapping[Job, Outcome]) -> list[str]:
    """Return each warning of a row's runs once, after the columns that it concerns."""
    columns = defaultdict(list)
    for cell in cells:
        for run in _runs([cell], outcomes):
            for warning in run.metrics.warnings:
                columns[warning].append(cell.column)
    return [f"{', '.join(dict.fromkeys(names))}: {warning}" for warning, names in columns.items()]


def _not_adapted(runs: Sequence[Run]) -> str:
    """Return what a row's name must add where runs trained on the source alone."""
    count = sum(run.fell_back for run in runs)
    if not count:
        return ""
    return " (not adapted)" if count == len(runs) else f" (not adapted in {count} of {len(runs)} runs)"


def _summary(cells: Iterable[Cell], outcomes: Mapping[Job, Outcome]) -> str:
    by_seed = defaultdict(list)
    for cell in cells:
        if isinstance(run := outcomes[cell.job], str):
            return "failed"
        settings = cell.job.settings
        accuracy = run.metrics_at(cell.snr, store=settings.tgt_store or settings.store, device=settings.device).accuracy
        if accuracy is None:
            return "unlabelled"
        by_seed[settings.seed].append(100 * accuracy)
    means = [fmean(values) for values in by_seed.values()]
    return "" if not means else f"{fmean(means):.2f}" + (f" ± {stdev(means):.2f}" if len(means) > 1 else "")
