"""CSV and Markdown tables in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .outputs import write_output

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a CSV table in which text stays text."""
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (header, *rows):
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def write_csv(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    kind: str = "table",
    overwrite: bool = False,
) -> None:
    """Write a CSV file that the user asked for. See `write_output`."""
    write_output(path, csv_text(header, rows), kind=kind, overwrite=overwrite)


def read_csv(path: str | Path) -> list[dict[str, str]]:
    """Read back what `write_csv` wrote, one dictionary a row."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(file))
    return [dict(zip(header, row, strict=True)) for row in rows]


def markdown_text(text: str) -> str:
    """Return text on one line, with its markup escaped."""
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table with markup in its cells escaped."""

    def line(cells: Sequence[object]) -> str:
        return f"| {' | '.join(markdown_text(str(cell)) for cell in cells)} |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))
