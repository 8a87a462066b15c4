"""Excel and OpenDocument workbooks. A sheet is laid out like delimited text, so the text reader finds its table."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from python_calamine import CalamineWorkbook

from ..errors import BdxError
from ..text_layout import TextLayout
from .contents import NO_VALUES, Contents, check_nesting, check_size, in_memory
from .text import read_stream
from .tree import SHORT

MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory cell by cell
MAX_CELLS = 50_000_000


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
            raise BdxError("it is a ZIP archive, not a recording. Unpack it first.")
        check_nesting(0, len(archive.namelist()))
        check_size(sum(member.file_size for member in archive.infolist()), MAX_WORKBOOK_BYTES)
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
            if corner and int(corner[2]) * sum((c - 64) * 26**n for n, c in enumerate(corner[1][::-1])) > MAX_CELLS:
                raise BdxError(f"a sheet spans more than {MAX_CELLS:,} cells. Clear stray cells, or save it as CSV.")


def _as_text(rows: list[list[object]]) -> bytes:
    text = io.StringIO()
    # Excel keeps whole numbers as floats. Line breaks in a title would split its row.
    csv.writer(text, delimiter="\t", lineterminator="\t\n").writerows(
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
    return text.getvalue().encode("utf-8-sig")


def read(path: Path, layout: TextLayout | None = None) -> Contents:
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            _check_archive(path)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
    sheets = {}
    for title in book.sheet_names:
        rows: list = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
        # Numbers may have been pasted as text. A sheet of notes has few either way.
        count = sum(any(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", str(c)) for c in row) for row in rows[:5000])
        sheets[title] = rows, count
    most = max(count for _, count in sheets.values())
    tables = {title: rows for title, (rows, count) in sheets.items() if count >= max(min(most, SHORT), 1)}
    columns, warnings = [], []
    for title, rows in tables.items():
        table = read_stream(partial(io.BytesIO, _as_text(rows)), layout)
        numeric = [column for column in table.columns if column.role not in NO_VALUES]
        values = dict(zip(numeric, table.load(numeric), strict=True))
        warnings += table.warnings
        for column in table.columns:
            name, aliases = column.name, (column.name, *column.aliases, f"{title}/{column.name}")
            data = in_memory(values[column]) if column in values else column.data
            name = f"{title}/{name}" if len(tables) > 1 else name
            columns.append(replace(column, name=name, aliases=aliases, data=data, rows=len(rows)))
    return Contents(f"workbook, from {', '.join(map(repr, tables)) or 'no sheet'}", columns, warnings=warnings)
