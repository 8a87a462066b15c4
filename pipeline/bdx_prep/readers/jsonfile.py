"""JSON and JSON Lines: arrays of numbers at any depth, and tables as pandas, loggers and databases write them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..support.errors import BdxError
from .contents import MAX_DEPTH, Contents, check_nesting, check_size
from .frames import columns_of_table
from .tree import Table, columns_of

MAX_JSON_BYTES = 2**28  # every value becomes a Python object
_NAMES = ("columns", "names", "channels", "sensors", "axes", "header", "fields")  # of a matrix's columns
_MOST_CHANNELS = 64


def _parse(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def _table(frame: pl.DataFrame) -> Table:
    return Table(columns_of_table(frame.lazy()))


def _is_indexed(value: Any) -> bool:
    """Whether this is a column as pandas writes it by default: {"0": 0.1, "1": 0.2}."""
    return isinstance(value, dict) and len(value) > 1 and all(key.isdecimal() for key in value)


def _named_rows(fields: dict[str, Any]) -> dict[str, Any]:
    """Join a list of rows to the list beside it that names their columns."""
    for key in (key for key in fields if key.lower() in _NAMES and isinstance(fields[key], list)):
        titles = [title if isinstance(title, dict) else {"name": title} for title in fields[key]]
        names = [str(title.get("name")) for title in titles]
        for other, rows in fields.items():
            is_rows = isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows)
            if is_rows and {len(row) for row in rows} == {len(set(names))}:
                table = _table(pl.DataFrame(rows, names, orient="row", infer_schema_length=None, strict=False))
                units = {str(title.get("name")): title.get("units") or title.get("unit") for title in titles}
                columns = [replace(column, unit=column.unit or units.get(column.name)) for column in table.columns]
                rest = {name: value for name, value in fields.items() if name not in (key, "index")}
                return rest | {other: Table(columns)}
    return fields


def _list(items: list[Any], depth: int) -> Any:
    kinds = set(map(type, items))
    if kinds <= {int, float, type(None)}:
        return np.array(items, float)
    if kinds == {str}:
        return _table(pl.DataFrame({"": items}))
    if kinds & {int, float} and not kinds & {dict, list}:
        stray = next(item for item in items if isinstance(item, str | bool))
        if sum(isinstance(item, int | float) for item in items) > _MOST_CHANNELS:
            raise BdxError(f"it has {stray!r:.60} in a list of numbers. Write null for a missing sample.")
    if kinds == {list} and {type(cell) for row in items for cell in row} <= {int, float, type(None)}:
        lengths = set(map(len, items))
        if len(lengths) == 1:
            return np.array(items, float)
        if len(items) > _MOST_CHANNELS > max(lengths):
            raise BdxError("its rows do not all have the same number of values. Write null for a missing sample.")
    if kinds == {dict}:
        are_channels = len(items) <= _MOST_CHANNELS and len({str(item.get("name")) for item in items}) == len(items)
        if not are_channels:
            return _table(pl.from_dicts(items, infer_schema_length=None, strict=False))
    check_nesting(depth, len(items))
    return [_arrays(item, depth + 1) for item in items]


def _arrays(value: Any, depth: int) -> Any:
    """Turn lists of numbers into arrays, and lists of records into tables."""
    check_nesting(depth, 0)
    if isinstance(value, list):
        return _list(value, depth)
    if not isinstance(value, dict):
        return value
    if _is_indexed(value) and len(value) > _MOST_CHANNELS:
        return _list(list(value.values()), depth)
    if value and all(map(_is_indexed, value.values())):
        rows = dict.fromkeys(row for column in value.values() for row in column)
        cells = {name: [column.get(row) for row in rows] for name, column in value.items()}
        return _table(pl.DataFrame(cells, strict=False))
    return {key: _arrays(child, depth + 1) for key, child in _named_rows(value).items()}


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_JSON_BYTES)
    try:
        root = _arrays(_parse(path.read_bytes()), 0)
    except RecursionError:
        check_nesting(MAX_DEPTH + 1, 0)
    return Contents("JSON", columns_of(root if isinstance(root, dict) else {"values": root}))
