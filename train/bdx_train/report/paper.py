"""A table of results as a paper prints it, in Markdown and LaTeX: the accuracies, the test, and recall by class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bdx_prep.support.tables import markdown, markdown_text

from . import latex
from .table import Difference, ResultTable, Score


@dataclass(frozen=True)
class Sheet:
    """One printed table."""

    caption: str
    header: list[str]
    rows: list[list[str]]


def accuracies(table: ResultTable) -> Sheet:
    return Sheet(table.caption, table.header, table.rows)


def summary(table: ResultTable) -> Sheet | None:
    """Return each method's mean with its interval, and its test against the baseline. None if there is neither."""
    means = {method: table.overall("accuracy", method) for method in table.methods}
    if not table.differences and not any(mean and mean.interval for mean in means.values()):
        return None
    caption = (
        "Mean accuracy (%), with its 95% t interval over seeds. That interval covers the randomness of training alone, "
        "and no other recordings."
    )
    header = ["", "mean", "95% interval"]
    if table.differences:
        caption += f" {_test_sentence(table)}"
        header += ["gain (95% interval)", f"{table.unit}s", "p"]
    rows = []
    for method, mean in means.items():
        row = [table.row_name(method), *_mean_cells(mean)]
        if table.differences:
            blank = ["baseline" if method == table.control else "", "", ""]
            row += _test_cells(table.differences[method]) if method in table.differences else blank
        rows.append(row)
    return Sheet(caption, header, rows)


def recalls(table: ResultTable) -> Sheet | None:
    by_method = {method: table.recall(method) for method in table.methods}
    classes = list(dict.fromkeys(name for recall in by_method.values() for name in recall))
    rows = [
        [table.row_name(method), *(f"{100 * recall[name]:.2f}" if name in recall else "" for name in classes)]
        for method, recall in by_method.items()
    ]
    caption = "Recall (%) by class: the mean over a method's finished runs that tested the class."
    return Sheet(caption, ["", *classes], rows) if classes else None


def as_markdown(tables: Sequence[ResultTable]) -> str:
    parts = []
    for table in tables:
        for sheet in _sheets(table):
            parts += [f"{markdown_text(sheet.caption)}\n", markdown(sheet.header, sheet.rows)]
        if table.notes:
            parts.append(markdown(["Warnings"], ([note] for note in table.notes)))
    return "\n".join(parts)


def as_latex(tables: Sequence[ResultTable]) -> str:
    floats = [latex.table(sheet.caption, sheet.header, sheet.rows) for table in tables for sheet in _sheets(table)]
    return latex.document(floats, (f"Warning: {note}" for table in tables for note in table.notes))


def _sheets(table: ResultTable) -> list[Sheet]:
    """Each states the protocol, since a paper may print any one of them alone."""
    further = [sheet for sheet in (summary(table), recalls(table)) if sheet]
    return [accuracies(table), *(replace(sheet, caption=f"{sheet.caption} {table.evidence}") for sheet in further)]


def _test_sentence(table: ResultTable) -> str:
    count = len(table.differences)
    corrected = f", Holm-corrected for {count} comparisons; the gain's interval is not corrected" if count > 1 else ""
    unit = (
        "The unit is the task, with its seeds averaged. Tasks that share recordings are not wholly independent, so p "
        "is optimistic."
        if table.unit == "task"
        else "With one task the unit is the seed, so p says nothing of other conditions."
    )
    return f"Gain over {table.control} in points; p is from a two-sided paired t-test{corrected}. {unit}"


def _mean_cells(mean: Score | None) -> list[str]:
    if mean is None:
        return ["n/a", ""]
    return [f"{100 * mean.mean:.2f}", " to ".join(f"{100 * end:.2f}" for end in mean.interval or ())]


def _test_cells(difference: Difference) -> list[str]:
    gain = f"{100 * difference.mean:+z.2f}"
    if difference.interval is None or difference.p is None:
        return [gain, str(difference.count), "cannot tell"]
    low, high = difference.interval
    p = "< 0.001" if difference.p < 0.001 else f"{difference.p:.3f}"
    return [f"{gain} ({100 * low:+z.2f} to {100 * high:+z.2f})", str(difference.count), p]
