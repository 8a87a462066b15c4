"""Several runs side by side. Runs are pooled only where nothing but the seed differs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bdx_prep.plots.page import percent, render_page
from bdx_prep.support.errors import BdxError
from bdx_prep.support.outputs import write_outputs
from bdx_prep.support.tables import csv_text
from bdx_prep.support.terminal import log

from ..runs import RunFolder, folder_name, is_remote
from ..runs.layout import PAGE
from .paper import as_latex, as_markdown, summary
from .table import Entry, ResultTable, Score, check_baseline, data_name, ends

SCORES = {"accuracy": "Accuracy", "macro_f1": "Macro F1", "forecast": "Forecast accuracy, without target labels"}
_APART = ("method", "seed", "store", "tgt_store", "src", "tgt", "cond", "protocol", "preset")
_OF_DESCENT = ("backbone", "steps", "batch", "learning_rate")  # no choice for a method that takes no steps


@dataclass(frozen=True)
class Comparison(ResultTable):
    """The runs on one pair of stores under one protocol and preset, shown with tasks as rows."""

    data: str
    protocol: str
    preset: str

    @cached_property
    def methods(self) -> list[str]:
        return sorted({entry.method for entry in self.entries}, key=_shortest_first)

    @cached_property
    def tasks(self) -> list[str]:
        return sorted({entry.task for entry in self.entries}, key=_shortest_first)

    @property
    def headings(self) -> dict[str, str]:
        """The scores to show."""
        return {name: heading for name, heading in SCORES.items() if name != "forecast" or self.has(name)}

    def grid(self, name: str) -> list[list[str]]:
        """Return the rows as text: the task, then "mean ± deviation (seeds)" for each method.

        A figure is marked where a run behind it has a warning.
        """

        def mark(method: str, task: str | None = None) -> str:
            return " !" if self.doubts(method, task) else ""

        def cell(method: str, task: str) -> str:
            seeds = len(self.select(method, task))
            if not seeds:
                return ""
            score = self.score(name, method, task)
            spread = self.spread(score)
            after = "" if spread is None else f" ± {100 * spread:.1f}"
            return f"{_mean(score)}{after} ({seeds}){mark(method, task)}"

        rows = [[task, *(cell(method, task) for method in self.methods)] for task in self.tasks]
        if len(rows) > 1:
            rows.append(["mean", *(_mean(self.overall(name, method)) + mark(method) for method in self.methods)])
        return rows

    def records(self) -> list[dict[str, Any]]:
        """Return one row for each method and task, with scores as fractions."""
        records = []
        for method in self.methods:
            totals = self.totals(method)
            records += [self._record(method, task) | totals for task in self.tasks if self.select(method, task)]
        return records

    def _record(self, method: str, task: str) -> dict[str, Any]:
        record: dict[str, Any] = {"data": self.data, "protocol": self.protocol, "preset": self.preset}
        record |= {"method": method, "task": task, "seeds": len(self.select(method, task))}
        for name in SCORES:
            score = self.score(name, method, task)
            record[f"{name}_mean"] = score.mean if score else None
            record[f"{name}_sd"] = score.deviation if score else None
        record["warnings"] = " ".join(self.doubts(method, task))
        return record | ends("accuracy", self.score("accuracy", method, task))


def _shortest_first(name: str) -> tuple[int, str]:
    """So that 800 comes before 1000."""
    return len(name), name


def _mean(score: Score | None) -> str:
    return percent(score.mean if score else None)


def task_name(run: RunFolder) -> str:
    """Name the conditions of a run: "0 to 3", or the one that it was fitted on."""
    settings = run.config.settings
    return " to ".join(filter(None, [settings.src, settings.tgt, settings.cond]))


def _setup(run: RunFolder) -> dict[str, Any]:
    """Return what decides a result beside its table, task, method and seed."""
    setup = {name.rstrip("_"): value for name, value in run.config.identity.items() if name not in _APART}
    if run.config.settings.steps is None:
        setup = {name: value for name, value in setup.items() if name not in _OF_DESCENT}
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
    values = {
        name: {setup.get(name) for _, setup in setups if name in setup or name not in _OF_DESCENT} for name in names
    }
    differing = [name for name in names if len(values[name]) > 1]
    # These go with a method, so they are named only where its own runs differ in them.
    of_a_method = {"recipe", "code", *(name for run in runs for name in run.config.options)}
    methods = {method for method, _ in setups}
    differing = [
        name
        for name in differing
        if name not in of_a_method or len({(method, setup.get(name)) for method, setup in setups}) > len(methods)
    ]
    return [
        ", ".join([run.method_name, *(f"{name}={setup[name]}" for name in differing if setup.get(name) is not None)])
        for run, (_, setup) in zip(runs, setups, strict=True)
    ]


def compare(runs: Iterable[RunFolder], *, baseline: str | None = None, intervals: bool = False) -> list[Comparison]:
    """Sort runs into tables. A repeat of the same settings and seed is no new evidence, and is left out.

    `baseline` and `intervals` are those of `ResultTable`.
    """
    groups: dict[tuple[str, str, str, str], list[RunFolder]] = {}
    data_names: dict[str, str] = {}
    distinct = {run.path.resolve(): run for run in runs}.values()
    # A method without steps may make its own images of a store. It joins the table of the others on that store.
    for run in sorted(distinct, key=lambda run: run.config.settings.steps is None):
        config = run.config
        stores = "+".join(dict.fromkeys(store.identity[:8] for store in (config.store, config.tgt_store)))
        key = data_names.setdefault(stores, data_name(run)), stores, config.settings.protocol, config.settings.preset
        groups.setdefault(key, []).append(run)
    tables = []
    for (data, stores, protocol, preset), members in sorted(groups.items()):
        has_namesake = len({key[1] for key in groups if key[0] == data}) > 1
        name = f"{data}, store {stores}" if has_namesake else data
        title = f"{name}: protocol {protocol}, preset {preset}"
        entries = _entries(members)
        tables.append(Comparison(title, entries, name, protocol, preset, baseline=baseline, intervals=intervals))
    check_baseline(baseline, dict.fromkeys(method for table in tables for method in table.methods))
    return tables


def _entries(runs: Sequence[RunFolder]) -> list[Entry]:
    places: dict[tuple[str, str, int], RunFolder] = {}
    for run, method in zip(runs, _method_names(runs), strict=True):
        first = places.setdefault((method, task_name(run), run.config.settings.seed), run)
        if first is not run:
            log.warning("%s has the settings and seed of %s, and is left out.", run.path, first.path)
    return [Entry(method, task, seed, run, run.metrics) for (method, task, seed), run in sorted(places.items())]


def write_comparison(
    tables: Sequence[Comparison], folder: str | os.PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write comparison.html, .csv, .md and .tex into a folder."""
    folder = Path(folder)
    records = [record for table in tables for record in table.records()]
    if not records:
        raise BdxError("There are no runs to compare. Give run folders, or a sweep's folder.")

    def link(run: RunFolder) -> str | None:
        page = run.path.resolve() / PAGE
        return quote(os.fsencode(Path(os.path.relpath(page, folder.resolve())).as_posix())) if page.is_file() else None

    count = sum(record["seeds"] for record in records)
    title = f"Comparison of {count} run{'' if count == 1 else 's'}"
    page = render_page("comparison.html", package=__package__, title=title, tables=tables, link=link, summary=summary)
    rows = csv_text(list(records[0]), (list(record.values()) for record in records))
    texts = {"html": page, "csv": rows, "md": as_markdown(tables), "tex": as_latex(tables)}
    contents = {folder / f"comparison.{suffix}": text for suffix, text in texts.items()}
    return write_outputs(contents, kind="comparison", overwrite=overwrite)
