"""Columns from a polars table: Parquet, Feather, JSON records, and text with one recording to a row."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache, partial

import numpy as np
import polars as pl

from ..support.errors import BdxError
from .channels import is_constant
from .contents import HEAD_ROWS, SHORTEST_PART, SHORTEST_WAVEFORM, Column, check_width
from .metadata import facts, split_unit

_TIMESTAMP = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d"
_MISSING = ["", "null", "none", "na", "n/a"]
_PADDING = " \t\r\n[](){}\"',;|"


def _cell_mark(cell: str) -> str:
    return next((mark for mark in ";|\t" if mark in cell), " " if re.search(r"\d +[-+.\d]", cell) else ",")


def is_waveform(cell: str) -> bool:
    """Whether a cell of text is a long list of numbers, in brackets or not."""
    cell = cell[:8192].strip(_PADDING)
    items = [item for item in cell.split(_cell_mark(cell)) if item]
    return len(items) >= SHORTEST_WAVEFORM and sum(bool(re.search(r"\d", item)) for item in items) > 0.9 * len(items)


def _from_cells(cells: pl.Series) -> pl.Series:
    """Parse text such as "[0.1, 0.2]" or "0,1;0,2" into lists of numbers."""
    example = cells.drop_nulls()[0][:8192].strip(_PADDING)
    mark, cells = _cell_mark(example), cells.fill_null("").str.strip_chars(_PADDING)
    if mark == " ":
        cells = cells.str.replace_all(r"\s+", " ")
    if mark != ",":
        cells = cells.str.replace_all(",", ".", literal=True)
    items = cells.str.split(mark).list.eval(pl.element().str.strip_chars())
    missing = pl.element().str.to_lowercase().is_in(_MISSING)
    bad = items.list.eval(pl.element().filter(pl.element().cast(pl.Float64, strict=False).is_null() & ~missing))
    if len(rows := (bad.list.len() > 0).arg_true()):
        raise BdxError(
            f"row {rows[0] + 1:,} has {bad[rows[0]][0][:60]!r} among the samples of {cells.name!r}. "
            "Correct or remove that row."
        )
    return items.cast(pl.List(pl.Float64), strict=False)


def _waveforms(cells: pl.Series) -> np.ndarray:
    """Return an array that holds one vector for each row."""
    lists = _from_cells(cells) if cells.dtype == pl.String else cells
    rows = np.empty(len(lists), object)
    for row, values in enumerate(lists):
        rows[row] = np.empty(0) if values is None else _values(values)
    return rows


def _values(series: pl.Series) -> np.ndarray:
    """Return numbers with NaN for null, times as seconds from the first, and anything else as text."""
    if series.dtype.is_temporal() and series.dtype != pl.Date:
        per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(series.dtype, "time_unit", "ns")]
        ticks = series.to_physical()
        return (ticks - (ticks.drop_nulls().first() or 0)).to_numpy() / per_second
    if series.dtype.is_numeric():
        return (series if series.dtype == pl.Float32 else series.cast(pl.Float64)).to_numpy()
    return series.cast(pl.String).fill_null("").to_numpy().astype(str)


def _flat(table: pl.LazyFrame) -> pl.LazyFrame:
    """Spread structs and short lists, such as [x, y, z], over columns."""
    spread: list[list[pl.Expr]] = []
    for series in table.head(HEAD_ROWS).collect():
        column, name, kind = pl.nth(len(spread)), series.name, series.dtype
        filled = series.drop_nulls()
        if isinstance(kind, pl.Struct):
            spread.append([column.struct.field(field.name).alias(f"{name}.{field.name}") for field in kind.fields])
        elif isinstance(kind, pl.List | pl.Array) and len(filled) and len(filled[0]) < SHORTEST_WAVEFORM:
            items = column.arr.to_list() if isinstance(kind, pl.Array) else column
            places = range(len(filled[0]))
            spread.append([items.list.get(at, null_on_oob=True).alias(f"{name}[{at}]") for at in places])
        else:
            spread.append([column])
    return table.select(column for columns in spread for column in columns)


def _with_times(table: pl.LazyFrame, *, as_text: bool) -> pl.LazyFrame:
    """Make timestamps a clock, or else text: beside a waveform, each only says when its recording began."""
    changed = []
    for series in table.head(HEAD_ROWS).collect():
        column = pl.selectors.by_name(series.name)
        filled = series.drop_nulls()
        if as_text and series.dtype == pl.Datetime:
            changed.append(column.cast(pl.String))
        elif not as_text and series.dtype == pl.String and len(filled) and filled.str.contains(_TIMESTAMP).all():
            changed.append(column.str.to_datetime(time_unit="ns", time_zone="UTC", strict=False))
    return table.with_columns(changed)


def _from_text(cells: pl.Series) -> pl.Series:
    """Parse numbers that were saved as text."""
    cells = cells.str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False)
    missing = cells.fill_null("").str.to_lowercase().is_in(_MISSING)
    rows = (numbers.is_null() & ~missing).arg_true()
    if len(rows):
        raise BdxError(
            f"row {rows[0] + 1:,} has {cells[rows[0]][:60]!r} in {cells.name!r}, where a number belongs. "
            "Correct or remove that row."
        )
    return numbers


def sample_columns(names: list[str]) -> list[str]:
    """Return the names that only number a row's samples, as 1, 2, ... or x0, x1, ..., if there are many."""
    stems = [re.fullmatch(r"(.*?)\d+\)?\]?", name) for name in names]
    common = Counter(stem[1] for stem in stems if stem).most_common(1)
    if not common or common[0][1] < SHORTEST_PART:
        return []
    return [name for name, stem in zip(names, stems, strict=True) if stem and stem[1] == common[0][0]]


def _matrix(table: pl.LazyFrame, names: list[str]) -> np.ndarray:
    """Return each row's samples. Empty cells at the end of a row only make it shorter."""
    frame = table.collect()[names]
    matrix = frame.to_numpy(order="c")
    lengths = matrix.shape[1] - np.isnan(matrix[:, ::-1]).argmin(axis=1)
    rows = np.empty(len(matrix), object)
    for row, length in enumerate(lengths):
        rows[row] = matrix[row, :length]
    return rows


def columns_of_table(table: pl.LazyFrame, samples: list[str] | None = None) -> list[Column]:
    """List a table's columns. `samples` are those that together hold a waveform in each row."""
    schema = table.collect_schema()
    numeric = [name for name, kind in schema.items() if kind.is_numeric()]
    samples = sample_columns(numeric) if samples is None else samples
    check_width(len(schema) - len(samples))
    rows = table.select(pl.len()).collect().item()
    if not rows:
        return []
    taken = set(samples)
    others = [at for at, name in enumerate(schema) if name not in taken]
    beside = _flat(table.select(pl.nth(others))) if others else pl.LazyFrame()
    one_to_a_row = bool(samples) or "waveforms" in map(_role, beside.head(HEAD_ROWS).collect())
    beside = _with_times(beside, as_text=one_to_a_row)
    columns = []
    settings: list[tuple[str, object]] = []

    def load(at: int, role: str | None) -> np.ndarray:
        series = beside.select(pl.nth(at)).collect().to_series()
        if role == "waveforms":
            return _waveforms(series)
        return _values(_from_text(series) if role is None and series.dtype == pl.String else series)

    for at, head in enumerate(beside.head(HEAD_ROWS).collect()):
        role = _role(head)
        head = head.cast(pl.Float64, strict=False) if role is None and head.dtype == pl.String else head
        preview = np.empty(0) if role in ("waveforms", "empty") else _values(head)
        name, unit = split_unit(head.name)
        if role is None and not one_to_a_row and is_constant(preview):
            settings.append((head.name, float(preview[0])))
        if head.dtype == pl.Datetime:
            settings.append(("timestamp", str(head[0])))
        data = cache(partial(load, at, role))
        aliases = (name, name.rpartition(".")[2])
        unit = "s" if role == "time" else unit
        columns.append(
            Column(head.name, data, rows, aliases, unit, named=not name.isdecimal(), role=role, preview=preview)
        )
    if samples:
        columns.append(Column("samples", cache(partial(_matrix, table, samples)), rows, role="waveforms"))
    stated = facts(settings)
    return [replace(column, facts=stated) for column in columns]


def _role(head: pl.Series) -> str | None:
    kind, filled = head.dtype, head.drop_nulls()
    if kind.is_numeric():
        return None
    if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric():
        return "waveforms"
    if kind.is_nested() or kind in (pl.Null, pl.Binary, pl.Object):
        return "empty"
    if kind.is_temporal() and kind != pl.Date:
        return "time"
    if kind != pl.String or not len(filled):
        return "text"
    if filled.str.contains(r"^[-+]?\d*\.\d+(?:[eE][-+]?\d+)?$").sum() > len(filled) / 2:
        return None
    return "waveforms" if is_waveform(filled[0]) else "text"
