"""The table of results behind `sweep`, `reproduce` and `report`: methods by tasks, pooled over seeds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

from ..evaluation.metrics import Metrics
from ..runs import RunFolder


@dataclass(frozen=True)
class Entry:
    """One run's place in a table. A run that failed has neither a folder nor metrics."""

    method: str
    task: str
    seed: int
    run: RunFolder | None = None
    metrics: Metrics | None = None  # the run's own, or those under noise


@dataclass(frozen=True)
class Score:
    """A fraction, over seeds."""

    mean: float
    deviation: float | None  # the sample standard deviation; one seed has none

    @classmethod
    def of(cls, by_seed: Sequence[float]) -> "Score":
        return cls(fmean(by_seed), stdev(by_seed) if len(by_seed) > 1 else None)


@dataclass(frozen=True)
class ResultTable:
    """Methods and tasks keep the order of the entries. A score is named as in `Metrics`, such as "accuracy"."""

    title: str
    entries: Sequence[Entry]

    @cached_property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(entry.method for entry in self.entries))

    @cached_property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(entry.task for entry in self.entries))

    def select(self, method: str, task: str | None = None) -> list[Entry]:
        """Return a method's entries for one task, or for all."""
        tasks = self.tasks if task is None else [task]
        return [entry for name in tasks for entry in self._cells.get((method, name), [])]

    def score(self, name: str, method: str, task: str) -> Score | None:
        """Return a cell's score, or None unless each of its runs has one."""
        by_seed = self._by_seed(name, method, task)
        return Score.of(list(by_seed.values())) if by_seed else None

    def overall(self, name: str, method: str) -> Score | None:
        """Return the mean over the table's scored tasks. A method that lacks one has no comparable mean."""
        scored = [task for task in self.tasks if any(self._by_seed(name, other, task) for other in self.methods)]
        cells = [self._by_seed(name, method, task) for task in scored]
        if not cells or not all(cells):
            return None
        seeds = cells[0].keys()
        if all(cell.keys() == seeds for cell in cells):
            return Score.of([fmean(cell[seed] for cell in cells) for seed in seeds])
        return Score(fmean(fmean(cell.values()) for cell in cells), None)

    def has(self, name: str, method: str | None = None) -> bool:
        """Say whether any cell, or any of one method's, has a score."""
        methods = self.methods if method is None else [method]
        return any(self._by_seed(name, each, task) for each in methods for task in self.tasks)

    def doubts(self, method: str, task: str | None = None) -> list[str]:
        """Return what a method's runs warn of, each sentence once."""
        runs = finished(self.select(method, task))
        return list(dict.fromkeys(warning for run in runs for warning in run.metrics.warnings))

    @cached_property
    def _cells(self) -> dict[tuple[str, str], list[Entry]]:
        cells = defaultdict(list)
        for entry in self.entries:
            cells[entry.method, entry.task].append(entry)
        return cells

    def _by_seed(self, name: str, method: str, task: str) -> dict[int, float]:
        """Average a cell's runs of each seed. Return nothing unless each run has the score."""
        values = defaultdict(list)
        for entry in self.select(method, task):
            value = None if entry.metrics is None else getattr(entry.metrics, name)
            if value is None:
                return {}
            values[entry.seed].append(value)
        return {seed: fmean(of_seed) for seed, of_seed in values.items()}


def finished(entries: Iterable[Entry]) -> list[RunFolder]:
    return [entry.run for entry in entries if entry.run]
