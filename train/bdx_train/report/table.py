"""The table of results behind `sweep`, `reproduce` and `report`: methods by tasks, pooled over seeds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, stdev

from bdx_prep import BdxError

from ..evaluation.metrics import Metrics
from ..runs import RunFolder
from .significance import holm, margin, paired_p
from .tested import Tested, protocol_sentence, tested_by

CONTROL = "source-only"  # the baseline of a table that has it, unless another is chosen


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
    margin: float | None = None  # half the width of the mean's 95% t interval

    @classmethod
    def of(cls, by_seed: Sequence[float]) -> "Score":
        if len(by_seed) < 2:
            return cls(fmean(by_seed), None)
        return cls(fmean(by_seed), stdev(by_seed), margin(stdev(by_seed), len(by_seed)))

    @property
    def interval(self) -> tuple[float, float] | None:
        """The mean's 95% interval, cut off at 0 and 1."""
        if self.margin is None:
            return None
        return max(self.mean - self.margin, 0.0), min(self.mean + self.margin, 1.0)


@dataclass(frozen=True)
class Difference:
    """A method's accuracy less the baseline's. Differences that are all alike, or only one, give no test."""

    mean: float
    count: int  # of paired units: see `ResultTable.unit`
    interval: tuple[float, float] | None  # 95%, for this comparison alone
    p: float | None  # two-sided; in a table, corrected for the number of its comparisons

    @classmethod
    def of(cls, differences: Sequence[float]) -> "Difference":
        mean = fmean(differences)
        p = paired_p(differences)
        if p is None:
            return cls(mean, len(differences), None, None)
        reach = margin(stdev(differences), len(differences))
        return cls(mean, len(differences), (mean - reach, mean + reach), p)


@dataclass(frozen=True)
class ResultTable:
    """Methods and tasks keep the order of the entries. A score is named as in `Metrics`, such as "accuracy".

    Attributes:
        title: What was run.
        entries: One for each run in each cell.
        baseline: The method to test the others against. Default: source-only, if the table has it.
        intervals: Print ± as half the 95% interval, and not as the standard deviation.
    """

    title: str
    entries: Sequence[Entry]
    baseline: str | None = field(default=None, kw_only=True)
    intervals: bool = field(default=False, kw_only=True)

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
        cells = [self._by_seed(name, method, task) for task in self._scored(name)]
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

    def recall(self, method: str) -> dict[str, float]:
        """Return each tested class's recall, averaged over a method's runs."""
        by_class = defaultdict(list)
        for metrics in (entry.metrics for entry in self.select(method) if entry.metrics is not None):
            for name, share in zip(metrics.classes, metrics.recall, strict=True):
                if share is not None:
                    by_class[name].append(share)
        return {name: fmean(shares) for name, shares in by_class.items()}

    @cached_property
    def control(self) -> str | None:
        """The baseline, as this table names it."""
        return _row_named(self.baseline or CONTROL, self.methods)

    @cached_property
    def unit(self) -> str:
        """What the test pairs: "task", since seeds repeat one task's data, or "seed" if only one task has scores."""
        return "task" if len(self._scored("accuracy")) > 1 else "seed"

    @cached_property
    def differences(self) -> dict[str, Difference]:
        """Each method's paired test against the baseline, on the tasks that both have scores for."""
        control = self.control
        if control is None:
            return {}
        paired = {method: self._paired(method, control) for method in self.methods if method != control}
        tests = {method: Difference.of(differences) for method, differences in paired.items() if differences}
        corrected = holm([test.p for test in tests.values()])
        return {method: replace(test, p=p) for (method, test), p in zip(tests.items(), corrected, strict=True)}

    @cached_property
    def tested(self) -> Tested | None:
        """The independent signal behind the whole table."""
        return tested_by(finished(self.entries))

    @property
    def evidence(self) -> str:
        """The protocol and the tested seconds, in words."""
        return protocol_sentence(finished(self.entries), self.tested)

    @property
    def spread_name(self) -> str:
        return "half the 95% t interval" if self.intervals else "standard deviation"

    def spread(self, score: Score | None) -> float | None:
        """Return what follows a mean's ±."""
        if score is None:
            return None
        return score.margin if self.intervals else score.deviation

    @property
    def caption(self) -> str:
        """All that a reader needs beside `header` and `rows`."""
        counts = sorted({len({entry.seed for entry in cell}) for cell in self._cells.values()})
        seeds = " or ".join(map(str, counts))
        over = "one seed" if counts == [1] else f"mean ± {self.spread_name} over {seeds} seeds"
        return f"{self.title.removesuffix('.')}. Accuracy (%) at the last step, {over}. {self.evidence}".strip()

    @property
    def header(self) -> list[str]:
        return ["", *self.tasks, "mean"]

    @property
    def rows(self) -> list[list[str]]:
        """Accuracies in percent, as text, with methods as rows."""
        return [row for method in self.methods for row in self.rows_of(method)]

    def rows_of(self, method: str) -> list[list[str]]:
        """Return a method's own row, and then that of any forecasts."""
        rows = [[self.row_name(method), *self._figures("accuracy", method, absent="unlabelled")]]
        if self.has("forecast", method):
            rows.append([f"{method}, forecast", *self._figures("forecast", method, absent="")])
        return rows

    def row_name(self, method: str) -> str:
        return method

    @property
    def warnings(self) -> dict[str, list[str]]:
        """By a row's name, each warning of its runs once, after the tasks that it concerns."""
        return {self.row_name(method): self._warnings(method) for method in self.methods}

    @property
    def notes(self) -> list[str]:
        return [f"{row}, {warning}" for row, warnings in self.warnings.items() for warning in warnings]

    def totals(self, method: str) -> dict[str, str | float | None]:
        """Return a method's figures over the whole table, as fractions under the names of their CSV columns."""
        mean = self.overall("accuracy", method)
        test = self.differences.get(method)
        return {
            **ends("mean_accuracy", mean),
            "baseline": self.control,
            "gain": test.mean if test else None,
            **ends("gain", test),
            "p_holm": test.p if test else None,
            "unit": self.unit if test else None,
            "units": test.count if test else None,
            "tested_seconds": round(self.tested.seconds, 6) if self.tested else None,
        }

    def _figures(self, name: str, method: str, *, absent: str) -> list[str]:
        def text(score: Score | None, entries: Sequence[Entry], absent: str) -> str:
            if any(entry.run is None for entry in entries):
                return "failed"
            if score is None:
                return absent if entries else ""
            spread = self.spread(score)
            return f"{100 * score.mean:.2f}" + ("" if spread is None else f" ± {100 * spread:.2f}")

        by_task = [text(self.score(name, method, task), self.select(method, task), absent) for task in self.tasks]
        no_mean = "" if self.has(name, method) else absent  # it has scores, and lacks a task
        return [*by_task, text(self.overall(name, method), self.select(method), no_mean)]

    def _warnings(self, method: str) -> list[str]:
        tasks = defaultdict(list)
        for task in self.tasks:
            for warning in self.doubts(method, task):
                tasks[warning].append(task)
        return [f"{'; '.join(names)}: {warning}" for warning, names in tasks.items()]

    def _scored(self, name: str) -> list[str]:
        return [task for task in self.tasks if any(self._by_seed(name, method, task) for method in self.methods)]

    def _paired(self, method: str, control: str) -> list[float]:
        """Return the difference in accuracy for each unit."""
        by_runs = {}  # a supervised run stands under every pair with its target, and is evidence once
        for task in self.tasks:
            ours = self._by_seed("accuracy", method, task)
            theirs = self._by_seed("accuracy", control, task)
            if not (ours and theirs):
                continue
            if self.unit == "seed":
                return [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
            runs = finished([*self.select(method, task), *self.select(control, task)])
            by_runs[frozenset(run.path for run in runs)] = fmean(ours.values()) - fmean(theirs.values())
        return list(by_runs.values())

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


def data_name(run: RunFolder) -> str:
    """Name the data sets and the transform of a run."""
    names = dict.fromkeys(store.dataset for store in (run.config.store, run.config.tgt_store))
    return f"{' to '.join(names)} ({run.config.input.transform['name']})"


def ends(name: str, figure: Score | Difference | None) -> dict[str, float | None]:
    """Return a figure's interval as two CSV columns."""
    low, high = figure.interval if figure and figure.interval else (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def check_baseline(baseline: str | None, methods: Collection[str]) -> None:
    if baseline is not None and _row_named(str(baseline), methods) is None:
        raise BdxError(f"--baseline {baseline!r} is no method of these tables. Choose from: {'; '.join(methods)}.")


def _row_named(wanted: str, methods: Collection[str]) -> str | None:
    """Find a method also as a paper spells it, such as "Source only"."""
    by_spelling = {_plain(method): method for method in methods}
    return wanted if wanted in methods else by_spelling.get(_plain(wanted))


def _plain(name: str) -> str:
    return name.casefold().replace("-", " ").replace("=", " ")


def finished(entries: Iterable[Entry]) -> list[RunFolder]:
    return [entry.run for entry in entries if entry.run]
