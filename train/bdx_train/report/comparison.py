"""Several runs side by side. Runs are pooled only where nothing but the seed differs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from typing import Any
from urllib.parse import quote

from bdx_prep.plots.page import percent, render_page
from bdx_prep.support.errors import BdxError
from bdx_prep.support.outputs import write_outputs
from bdx_prep.support.tables import csv_text
from bdx_prep.support.terminal import log

from ..runs import RunFolder, folder_name, is_remote
from ..runs.layout import PAGE
from ..training.settings import INCIDENTAL

SCORES = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}
_APART = (*INCIDENTAL, "seed", "store", "tgt_store", "src", "tgt", "cond", "protocol", "preset")


@dataclass
class Table:
    """The runs on one pair of stores under one protocol and preset: tasks by rows, methods by columns."""

    data: str
    protocol: str
    preset: str
    cells: dict[tuple[str, str], dict[int, RunFolder]] = field(default_factory=dict)  # (task, method) -> runs by seed

    @property
    def title(self) -> str:
        return f"{self.data}: protocol {self.protocol}, preset {self.preset}"

    @property
    def tasks(self) -> list[str]:
        return sorted({task for task, _ in self.cells}, key=lambda task: (len(task), task))

    @property
    def methods(self) -> list[str]:
        return sorted({method for _, method in self.cells}, key=lambda method: (len(method), method))

    def score(self, task: str, method: str, name: str) -> tuple[float | None, float | None]:
        """Return the mean over the seeds and their sample standard deviation, each None where undefined."""
        values = [run.metrics[name] for run in self.cells.get((task, method), {}).values()]
        if not values or None in values:
            return None, None
        return fmean(values), stdev(values) if len(values) > 1 else None

    def mean(self, method: str, name: str) -> float | None:
        """Return the mean over the table's scored tasks. A method that lacks one has no comparable mean."""
        scored = [task for task in self.tasks if any(self.score(task, m, name)[0] is not None for m in self.methods)]
        means = [mean for task in scored if (mean := self.score(task, method, name)[0]) is not None]
        return fmean(means) if means and len(means) == len(scored) else None

    def warnings(self, task: str, method: str) -> list[str]:
        """Return what the runs of one cell warn of, each sentence once."""
        runs = self.cells.get((task, method), {}).values()
        return list(dict.fromkeys(warning for run in runs for warning in run.metrics.warnings))

    @property
    def notes(self) -> list[str]:
        """The warnings behind the marked cells."""
        return [f"{method}, {task}: {text}" for task, method in self.cells for text in self.warnings(task, method)]

    def grid(self, name: str) -> list[list[str]]:
        """Return the rows as text: the task, then "mean ± deviation (seeds)" for each method.

        A figure is marked where a run behind it has a warning.
        """

        def mark(tasks: Iterable[str], method: str) -> str:
            return " !" if any(self.warnings(task, method) for task in tasks) else ""

        def cell(task: str, method: str) -> str:
            if (task, method) not in self.cells:
                return ""
            mean, spread = self.score(task, method, name)
            plus = "" if spread is None else f" ± {100 * spread:.1f}"
            return f"{percent(mean)}{plus} ({len(self.cells[task, method])}){mark([task], method)}"

        rows = [[task, *(cell(task, method) for method in self.methods)] for task in self.tasks]
        means = ["mean", *(percent(self.mean(method, name)) + mark(self.tasks, method) for method in self.methods)]
        return [*rows, means] if len(rows) > 1 else rows

    def records(self) -> list[dict[str, Any]]:
        """Return one row for each task and method, with scores as fractions."""
        return [
            {"data": self.data, "protocol": self.protocol, "preset": self.preset, "method": method, "task": task}
            | {"seeds": len(self.cells[task, method])}
            | {
                f"{name}_{part}": value
                for name in SCORES
                for part, value in zip(("mean", "sd"), self.score(task, method, name), strict=True)
            }
            | {"warnings": " ".join(self.warnings(task, method))}
            for method in self.methods
            for task in self.tasks
            if (task, method) in self.cells
        ]


def task_name(run: RunFolder) -> str:
    """Name the conditions of a run: "0 to 3", or the one that it was fitted on."""
    settings = run.config.settings
    return " to ".join(filter(None, [settings.src, settings.tgt, settings.cond]))


def data_name(run: RunFolder) -> str:
    """Name the data sets and the transform of a run."""
    names = dict.fromkeys(store.dataset for store in (run.config.store, run.config.tgt_store))
    return f"{' to '.join(names)} ({run.config.input.transform['name']})"


def _setup(run: RunFolder) -> dict[str, Any]:
    """Return what decides a result beside its table, task, method and seed."""
    setup = {name.rstrip("_"): value for name, value in vars(run.config.settings).items() if name not in _APART}
    # Each seed may start from a pre-trained run of its own, so those are told apart by their settings too.
    parent = RunFolder.peek(Path(setup["from"])) if setup["from"] and not is_remote(setup["from"]) else None
    if parent and not parent.config.settings.from_:
        alike = [parent.config.store.identity, parent.config.settings.protocol, _setup(parent)]
        setup["from"] = folder_name([parent.config.method, task_name(parent)], alike)
    return setup | {"bdx": run.config.versions["bdx"], "recipe": folder_name([], run.config.recipe)[1:]}


def _method_names(runs: Sequence[RunFolder]) -> list[str]:
    """Name each run's method, with every setting in which the runs differ."""
    setups = [(run.config.method, _setup(run)) for run in runs]
    names = dict.fromkeys(name for _, setup in setups for name in setup)
    differing = [name for name in names if len({setup.get(name) for _, setup in setups}) > 1]
    if len({(method, setup["recipe"]) for method, setup in setups}) == len({method for method, _ in setups}):
        differing = [name for name in differing if name != "recipe"]  # the method says it all
    return [
        ", ".join([run.method_name, *(f"{name}={setup[name]}" for name in differing if setup.get(name) is not None)])
        for run, (_, setup) in zip(runs, setups, strict=True)
    ]


def compare(runs: Iterable[RunFolder]) -> list[Table]:
    """Sort runs into tables. A repeat of the same settings and seed is no new evidence, and is left out."""
    groups: dict[tuple[str, ...], list[RunFolder]] = {}
    for run in {run.path.resolve(): run for run in runs}.values():
        stores = "+".join(dict.fromkeys(store.identity[:8] for store in (run.config.store, run.config.tgt_store)))
        key = data_name(run), stores, run.config.settings.protocol, run.config.settings.preset
        groups.setdefault(key, []).append(run)
    tables = []
    for (data, stores, protocol, preset), members in sorted(groups.items()):
        namesakes = len({key[1] for key in groups if key[0] == data}) > 1
        tables.append(table := Table(f"{data}, store {stores}" if namesakes else data, protocol, preset))
        for run, method in zip(members, _method_names(members), strict=True):
            seeds = table.cells.setdefault((task_name(run), method), {})
            if (first := seeds.setdefault(run.config.settings.seed, run)) is not run:
                log.warning(f"{run.path} has the settings and seed of {first.path}, and is left out.")
    return tables


def write_comparison(tables: Sequence[Table], folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Write comparison.html and comparison.csv into a folder."""
    records, folder = [record for table in tables for record in table.records()], Path(folder)
    if not records:
        raise BdxError("There are no runs to compare. Give run folders, or a sweep's folder.")

    def link(run: RunFolder) -> str | None:
        page = run.path.resolve() / PAGE
        return quote(os.fsencode(Path(os.path.relpath(page, folder.resolve())).as_posix())) if page.is_file() else None

    count = sum(record["seeds"] for record in records)
    title = f"Comparison of {count} run{'' if count == 1 else 's'}"
    page = render_page("comparison.html", package=__package__, title=title, tables=tables, scores=SCORES, link=link)
    rows = csv_text(list(records[0]), (list(record.values()) for record in records))
    contents = {folder / "comparison.html": page, folder / "comparison.csv": rows}
    return write_outputs(contents, kind="comparison", overwrite=overwrite)
