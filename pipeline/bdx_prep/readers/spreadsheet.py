"""Excel and OpenDocument workbooks. A sheet is laid out like delimited text, so the text reader finds its table."""

import csv
import io
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from python_calamine import CalamineWorkbook

from ..support.text_layout import TextLayout
from . import rowwise, text
from .contents import NO_VALUES, Contents, in_memory
from .tree import SHORT
from .workbook_limits import check_workbook

_NUMBERS = re.compile(r"\[?[-+]?[\d.,][-+\d.,;e ]*\]?")  # one, or a whole waveform


def _as_text(rows: list[list[object]]) -> bytes:
    lines = io.StringIO()
    # Excel keeps whole numbers as floats. Line breaks in a title would split its row.
    csv.writer(lines, delimiter="\t", lineterminator="\t\n").writerows(
        [
            " ".join(c.split())
            if isinstance(c, str)
            else int(c)
            if isinstance(c, float) and c.is_integer() and abs(c) < 1e15
            else c
            for c in row
        ]
        for row in rows
    )
    return lines.getvalue().encode("utf-8-sig")


def read(path: Path, layout: TextLayout | None = None) -> Contents:
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            check_workbook(path)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    sheets = {}
    for title in book.sheet_names:
        rows: list = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        # Numbers may have been pasted as text. A sheet of notes has few either way.
        count = sum(any(_NUMBERS.fullmatch(str(c)) for c in row) for row in rows[:5000])
        sheets[title] = rows, count
    most = max(count for _, count in sheets.values())
    tables = {title: rows for title, (rows, count) in sheets.items() if count >= max(min(most, SHORT), 1)}
    columns = []
    warnings = []
    set_aside = []
    for title, rows in tables.items():
        opener = partial(io.BytesIO, _as_text(rows))
        table = rowwise.read_stream(opener, layout) or text.read_stream(opener, layout)
        numeric = [column for column in table.columns if column.role not in NO_VALUES]
        values = dict(zip(numeric, table.load(numeric), strict=True))
        warnings += table.warnings
        set_aside += [f"{title}: {lines}" for lines in table.set_aside]
        for column in table.columns:
            name, aliases = column.name, (column.name, *column.aliases, f"{title}/{column.name}")
            data = in_memory(values[column]) if column in values else column.data
            name = f"{title}/{name}" if len(tables) > 1 else name
            columns.append(replace(column, name=name, aliases=aliases, data=data, rows=len(rows)))
    return Contents(
        f"workbook, from {', '.join(map(repr, tables)) or 'no sheet'}", columns, warnings=warnings, set_aside=set_aside
    )
