"""A table of accuracies: what to run for each cell, and the mean and spread that came of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bdx_prep.support.outputs import check_output, write_outputs
from bdx_prep.support.tables import csv_text, markdown

from ..report.table import Entry, ResultTable, Score, finished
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
    def header(self) -> list[str]:
        return ["", *self.tasks, "mean"]

    @property
    def rows(self) -> list[list[str]]:
        """Accuracies in percent, as text. A method's forecasts and published figures follow its own row."""
        rows = []
        for method in self.methods:
            rows.append([self._row_name(method), *self._figures("accuracy", method, absent="unlabelled")])
            if self.has("forecast", method):
                rows.append([f"{method}, forecast", *self._figures("forecast", method, absent="")])
            published = self.published.get(method, ())
            if len(published) in (1, len(self.tasks) + 1):
                blanks = [""] * (len(self.tasks) + 1 - len(published))
                rows.append([f"{method}, published", *blanks, *map(str, published)])
        return rows

    @property
    def warnings(self) -> dict[str, list[str]]:
        """By a row's name, each warning of its runs once, after the tasks that it concerns."""
        return {self._row_name(method): self._warnings(method) for method in self.methods}

    @property
    def notes(self) -> list[str]:
        return [f"{row}, {warning}" for row, warnings in self.warnings.items() for warning in warnings]

    @property
    def failures(self) -> list[str]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, str)]

    def _figures(self, name: str, method: str, *, absent: str) -> list[str]:
        def text(score: Score | None, entries: Sequence[Entry]) -> str:
            if any(entry.run is None for entry in entries):
                return "failed"
            if score is None:
                return absent if entries else ""
            spread = "" if score.deviation is None else f" ± {100 * score.deviation:.2f}"
            return f"{100 * score.mean:.2f}{spread}"

        by_task = [text(self.score(name, method, task), self.select(method, task)) for task in self.tasks]
        return [*by_task, text(self.overall(name, method), self.select(method))]

    def _row_name(self, method: str) -> str:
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

    def _warnings(self, method: str) -> list[str]:
        tasks = defaultdict(list)
        for task in self.tasks:
            for warning in self.doubts(method, task):
                tasks[warning].append(task)
        return [f"{', '.join(names)}: {warning}" for warning, names in tasks.items()]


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
        warnings = table.warnings
        warned_rows = ([*row, " ".join(warnings.get(row[0], []))] for row in table.rows)
        contents = {
            Path(out, f"{table.name}.csv"): csv_text([*table.header, "warnings"], warned_rows),
            Path(out, f"{table.name}.md"): f"{table.title}\n\n{markdown(table.header, table.rows)}{notes}",
        }
        write_outputs(contents, kind=_KIND, overwrite=overwrite)
    return tables


def _tabulate(plan: Plan, outcomes: Mapping[Job, Outcome]) -> Table:
    entries = [_entry(cell, outcomes[cell.job]) for cell in plan.cells]
    runs = finished(entries)
    facts = [
        f"{key} {', '.join(sorted({str(getattr(run.config.settings, key)) for run in runs})) or 'unknown'}"
        for key in ("protocol", "preset", "backbone")
    ]
    seeds = len({cell.job.settings.seed for cell in plan.cells})
    over = f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"
    title = f"{plan.title} Accuracy (%) at the last step, {over}; {'; '.join(facts)}."
    own_outcomes = {cell.job: outcomes[cell.job] for cell in plan.cells}
    return Table(title, entries, plan.name, own_outcomes, plan.published)


def _entry(cell: Cell, outcome: Outcome) -> Entry:
    settings = cell.job.settings
    if isinstance(outcome, str):
        return Entry(cell.row, cell.column, settings.seed)
    metrics = outcome.metrics_at(cell.snr, store=settings.tgt_store or settings.store, device=settings.device)
    return Entry(cell.row, cell.column, settings.seed, outcome, metrics)
