"""Columns from nested variables, for the formats that hold named arrays: MATLAB, HDF5, NumPy and JSON."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from .contents import SHORTEST_PART, Column, Facts, check_nesting, check_width, in_memory
from .keys import kind_of
from .metadata import facts
from .orders import stated_orders

Keys = tuple[str, ...]
SHORT = 32  # beside a longer array, one with fewer values is a list of settings
DATA_OBJECTS = ("table", "timetable", "timeseries", "tscollection", "dataset")  # MATLAB classes
_MOST_AXES = 8  # of a block of windows by samples by axes


@dataclass(frozen=True)
class Lazy:
    """An array that has not been read yet."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]
    attributes: Mapping[str, object] | None = None
    is_text: bool = False


@dataclass(frozen=True)
class Table:
    """Columns that are ready but for their place in the file."""

    columns: list[Column]


def unread_object(classes: Sequence[str]) -> str | None:
    """Say that a MATLAB file holds an object which may be the signal."""
    if not classes:
        return None
    return f"it holds a {classes[0]} object, which only MATLAB can open. Save its signal as a plain array."


class _Tree:
    def __init__(self, root: Mapping[str, object]) -> None:
        self.arrays: list[tuple[Keys, Lazy]] = []
        self.tables: list[tuple[Keys, Table]] = []
        self.scalars: dict[Keys, dict[str, object]] = defaultdict(dict)
        self.items = 0
        self.walk((), root)
        self.facts = {parent: facts(values.items()) for parent, values in self.scalars.items()}
        self.rates = tuple(rate for found in self.facts.values() for rate in found.rates)
        self.speeds = {found.rpm for found in self.facts.values() if found.rpm}

    def walk(self, path: Keys, value: object) -> None:
        self.items += 1
        check_nesting(len(path), self.items)
        if isinstance(value, np.ndarray | np.generic):
            value = self.unwrap(np.asarray(value))
        if isinstance(value, Mapping):
            for key, child in value.items():
                self.walk((*path, str(key)), child)
        elif isinstance(value, list):
            for at, child in enumerate(value):
                self.walk(path if len(value) == 1 else (*path, str(at)), child)
        elif isinstance(value, Table):
            self.tables.append((path, value))
        elif isinstance(value, Lazy):
            self.arrays.append((path, value))
            if value.attributes:
                self.walk(path, {key: item for key, item in value.attributes.items() if np.ndim(item) == 0})  # type: ignore[arg-type]
        elif isinstance(value, str | int | float):
            self.scalars[path[:-1]][path[-1]] = value

    @staticmethod
    def unwrap(array: np.ndarray) -> object:
        if array.dtype.names:
            if array.size > 1 and array.dtype.hasobject:  # a struct array, rather than a table of numbers
                return list(array.ravel())
            return {name: array[name] for name in array.dtype.names}
        if array.dtype.kind == "O":
            cells = list(array.ravel())
            are_words = all(isinstance(c, np.ndarray) and c.dtype.kind == "U" and c.size == 1 for c in cells)
            if not are_words or len(cells) < 2:
                return cells
            array = np.array([cell.item() for cell in cells])
        if array.dtype.kind == "S":
            array = np.char.decode(array, errors="replace")
        if array.dtype.kind not in "fiuU" or array.size == 0:
            return None
        if array.size == 1:
            return array.item()
        return Lazy(array.shape, in_memory(array), is_text=array.dtype.kind == "U")

    def facts_for(self, path: Keys) -> Facts:
        """Take each fact from the nearest enclosing struct that states it, else from anywhere in the file."""
        near = [self.facts[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.facts]
        rpm = next((f.rpm for f in near if f.rpm), min(self.speeds) if len(self.speeds) == 1 else None)
        if number := re.match(r"X\d+(?=_)", path[-1]):  # CWRU: X105_DE_time goes with X105RPM and no other
            rpm = facts([("rpm", self.scalars[path[:-1]].get(f"{number[0]}RPM"))]).rpm
        time = next((f.time for f in near if f.time), None)
        settings = (self.scalars.get(path[:n], {}).items() for n in range(len(path), -1, -1))
        orders = next(filter(None, (stated_orders(items, rpm) for items in settings)), ())
        return Facts(next((f.rates for f in near if f.rates), self.rates), rpm, time, orders)

    def label(self, path: Keys, *keys: str) -> str | None:
        """Return the text that the array's attributes, or else its sibling fields, hold under one of `keys`."""
        fields = (*self.scalars[path].items(), *(self.scalars[path[:-1]].items() if len(path) > 1 else ()))
        return next((v.strip() for k, v in fields if k.lower() in keys and isinstance(v, str) and v.strip()), None)


def _vector(load: Callable[[], np.ndarray], shape: list[int], at: int) -> np.ndarray:
    array = load().reshape(shape)
    return array if len(shape) == 1 else array[:, at] if shape[0] >= shape[1] else array[at]


def _block(load: Callable[[], np.ndarray], shape: list[int], rows_along: int = 0, axis: int = 0) -> np.ndarray:
    """Return a matrix with one recording to a row."""
    array = load().reshape(shape)
    if len(shape) == 3:
        return np.take(array, axis, 1 if shape[1] < shape[2] else 2)
    return array.T if rows_along else array


def _waveforms(path: Keys, array: Lazy, shape: list[int], labelled: set[int], stated: Facts) -> list[Column]:
    """Return a matrix as one recording to a row, if the file has as many labels as it has rows."""
    if len(shape) == 2:
        rows_along = next((side for side in (0, 1) if shape[side] in labelled), None)
        if rows_along is None or shape[1 - rows_along] < SHORTEST_PART:
            return []
        axes = 1
    elif len(shape) == 3 and shape[0] in labelled and min(shape[1:]) <= _MOST_AXES and max(shape[1:]) >= SHORTEST_PART:
        rows_along = 0
        axes = min(shape[1:])
    else:
        return []
    name = ".".join(path)
    load = cache(array.load)
    return [
        Column(
            name if axes == 1 else f"{name}[{axis}]",
            partial(_block, load, shape, rows_along, axis),
            shape[rows_along],
            (name, path[-1]),
            facts=stated,
            role="waveforms",
        )
        for axis in range(axes)
    ]


def _channels(tree: _Tree, path: Keys, array: Lazy, shape: list[int]) -> Iterator[Column]:
    """Yield a vector, or every column of a matrix. Time runs along a matrix's longer side."""
    name = ".".join(path)
    load = cache(array.load)
    aliases: Keys = (name, path[-1])
    if path[-1].lower() in ("data", "values"):  # a struct that describes one channel, as in Paderborn's files
        name = tree.label(path, "name", "label") or name
        aliases += tuple(key for key in path[-2:-1] if not key.isdecimal())
    aliases = tuple(alias for alias in aliases if not alias.isdecimal())
    unit = tree.label(path, "unit", "units")
    stated = tree.facts_for(path)
    width = min(shape) if len(shape) == 2 else 1
    matrix = partial(_block, load, shape) if width > 1 else None
    check_width(width)
    for at in range(width):
        data = partial(_vector, load, shape, at)
        title = name if width == 1 else f"{name}[{at}]"
        role = "text" if array.is_text else None
        yield Column(title, data, max(shape), aliases, unit, stated, width == 1, role, matrix=matrix)


def _placed(tree: _Tree, path: Keys, column: Column) -> Column:
    """Give a table's column the facts that stand around the table, and its path if the file has several."""
    around = tree.facts_for(path)
    own = column.facts
    stated = Facts(around.rates + own.rates, own.rpm or around.rpm, own.time or around.time, around.orders)
    full_name = ".".join(filter(None, (*path, column.name)))
    is_clear = column.name and sum(column.name == c.name for _, table in tree.tables for c in table.columns) == 1
    name = column.name if is_clear else full_name
    return replace(column, name=name, aliases=(*filter(None, column.aliases), full_name), facts=stated)


def columns_of(root: Mapping[str, object]) -> list[Column]:
    """List every series in nested variables. Text comes last, and only where it has a row for each sample."""
    tree = _Tree(root)
    shaped = [(path, array, [n for n in array.shape if n != 1]) for path, array in tree.arrays]
    shaped = [(path, array, shape) for path, array, shape in shaped if shape and min(shape) > 0]
    tabled = [_placed(tree, path, column) for path, table in tree.tables for column in table.columns]
    labelled = {shape[0] for path, _, shape in shaped if len(shape) == 1 and _is_label(path[-1])}
    labelled |= {column.rows or 0 for column in tabled if _is_label(column.name)}
    lengths = [max(shape) for _, array, shape in shaped if len(shape) < 3 and not array.is_text]
    lengths += [SHORT if c.role == "waveforms" else c.rows or 0 for c in tabled if c.role != "text"]
    shortest = min(SHORT, max(lengths, default=0))
    columns: list[Column] = []
    for path, array, shape in shaped:
        if array.is_text:
            columns += _channels(tree, path, array, shape) if len(shape) == 1 else []
        elif waveforms := _waveforms(path, array, shape, labelled, tree.facts_for(path) if labelled else Facts()):
            columns += waveforms
        elif len(shape) < 3 and (max(shape) >= shortest or max(shape) in labelled):
            columns += _channels(tree, path, array, shape)
        check_width(len(columns))
    columns += tabled
    kept = {c.rows for c in columns if c.role == "waveforms" or (c.role != "text" and (c.rows or 0) >= shortest)}
    return sorted((column for column in columns if column.rows in kept), key=lambda column: column.role == "text")


def _is_label(name: str) -> bool:
    return any(kind_of(word) == "label" for word in (name, re.sub(r"(?i)_?(train|test|val)\w*", "", name)))
