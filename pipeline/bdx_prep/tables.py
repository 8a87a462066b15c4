"""CSV and Markdown tables in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for row in (header, *rows):
            writer.writerow(f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row)


def read_csv(path: str | Path) -> list[dict[str, str]]:
    """Read back what `write_csv` wrote, one dictionary a row."""
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = ([cell.removeprefix("'") for cell in row] for row in csv.reader(file))
    return [dict(zip(header, row, strict=True)) for row in rows]


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table with markup in its cells escaped."""

    def line(cells: Sequence[object]) -> str:
        texts = (re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(texts)} |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))
