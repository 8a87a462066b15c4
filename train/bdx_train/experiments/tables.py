"""A table of accuracies: what to run for each cell, and the mean and spread that came of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bdx_prep.support.outputs import check_output, write_outputs
from bdx_prep.support.tables import csv_text

from ..report.paper import as_latex, as_markdown
from ..report.table import Entry, ResultTable, check_baseline, data_name, finished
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
class Table(ResultTable):
    """What `sweep` and `reproduce` return: their results as a paper prints them, with methods as rows.

    Attributes:
        name: Of its files.
        outcomes: Each job's finished run, or why it failed.
        published: For some rows, a paper's figure for each task, and then its mean.
    """

    name: str
    outcomes: dict[Job, Outcome]
    published: Mapping[str, Sequence[float]]

    @property
    def failures(self) -> list[str]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, str)]

    def rows_of(self, method: str) -> list[list[str]]:
        """A method's published figures come last."""
        rows = super().rows_of(method)
        published = self.published.get(method, ())
        if len(published) in (1, len(self.tasks) + 1):
            blanks = [""] * (len(self.tasks) + 1 - len(published))
            rows.append([f"{method}, published", *blanks, *map(str, published)])
        return rows

    def row_name(self, method: str) -> str:
        """Say where runs trained on the source alone."""
        runs = finished(self.select(method))
        count = sum(run.fell_back for run in runs)
        if not count:
            return method
        return (
            f"{method} (not adapted)"
            if count == len(runs)
            else f"{method} (not adapted in {count} of {len(runs)} runs)"
        )


def run_plans(
    plans: Sequence[Plan],
    out: str | Path,
    *,
    workers: int | None,
    scheduler: str | None,
    baseline: str | None = None,
    intervals: bool = False,
) -> list[Table]:
    """Run what the plans need, and save each table under `out` as CSV, Markdown and LaTeX."""
    check_baseline(baseline, dict.fromkeys(cell.row for plan in plans for cell in plan.cells))
    jobs = [cell.job for plan in plans for cell in plan.cells]
    overwrite = any(job.settings.overwrite for job in jobs)
    for plan in plans:
        for suffix in ("csv", "md", "tex"):
            check_output(Path(out, f"{plan.name}.{suffix}"), kind=_KIND, overwrite=overwrite)
    outcomes = run_jobs(jobs, out, workers=workers, scheduler=scheduler)
    tables = [replace(_tabulate(plan, outcomes), baseline=baseline, intervals=intervals) for plan in plans]
    for table in tables:
        contents = {
            Path(out, f"{table.name}.csv"): _as_csv(table),
            Path(out, f"{table.name}.md"): as_markdown([table]),
            Path(out, f"{table.name}.tex"): as_latex([table]),
        }
        write_outputs(contents, kind=_KIND, overwrite=overwrite)
    return tables


def _as_csv(table: Table) -> str:
    """A method's own row also holds its warnings, its test and the table's caption."""
    rows: list[Sequence[object]] = []
    for method in table.methods:
        own, *further = table.rows_of(method)
        totals = table.totals(method)
        extras = [" ".join(table.warnings[own[0]]), *totals.values(), table.caption]
        rows += [[*own, *extras], *([*row, *[""] * len(extras)] for row in further)]
    return csv_text([*table.header, "warnings", *totals, "caption"], rows)


def _tabulate(plan: Plan, outcomes: Mapping[Job, Outcome]) -> Table:
    entries = [_entry(cell, outcomes[cell.job]) for cell in plan.cells]
    runs = finished(entries)
    facts = [
        f"{key} {', '.join(sorted({str(getattr(run.config.settings, key)) for run in runs})) or 'unknown'}"
        for key in ("protocol", "preset", "backbone")
    ]
    data = ", ".join(dict.fromkeys(map(data_name, runs))) or "unknown"
    own_outcomes = {cell.job: outcomes[cell.job] for cell in plan.cells}
    return Table(f"{plan.title} Data {data}; {'; '.join(facts)}.", entries, plan.name, own_outcomes, plan.published)


def _entry(cell: Cell, outcome: Outcome) -> Entry:
    settings = cell.job.settings
    if isinstance(outcome, str):
        return Entry(cell.row, cell.column, settings.seed)
    metrics = outcome.metrics_at(cell.snr, store=settings.tgt_store or settings.store, device=settings.device)
    return Entry(cell.row, cell.column, settings.seed, outcome, metrics)
