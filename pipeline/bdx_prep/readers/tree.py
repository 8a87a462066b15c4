"""Columns from nested variables, for the formats that hold named arrays: MATLAB, HDF5 and NumPy."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from .contents import Column, Facts, check_nesting, check_width, in_memory
from .metadata import facts

Keys = tuple[str, ...]
SHORT = 32  # beside a longer array, one with fewer values is a list of settings


@dataclass(frozen=True)
class Lazy:
    """A numeric array that has not been read yet."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]
    attributes: Mapping[str, object] | None = None


class _Tree:
    def __init__(self, root: Mapping[str, object]) -> None:
        self.arrays: list[tuple[Keys, Lazy]] = []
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
            return list(array.ravel())
        if array.dtype.kind not in "fiuU" or array.size == 0:
            return None
        if array.size == 1:
            return array.item()
        return None if array.dtype.kind == "U" else Lazy(array.shape, in_memory(array))

    def facts_for(self, path: Keys) -> Facts:
        """Take each fact from the nearest enclosing struct that states it, else from anywhere in the file."""
        near = [self.facts[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.facts]
        rpm = next((f.rpm for f in near if f.rpm), min(self.speeds) if len(self.speeds) == 1 else None)
        if number := re.match(r"X\d+(?=_)", path[-1]):  # CWRU: X105_DE_time goes with X105RPM and no other
            rpm = facts([("rpm", self.scalars[path[:-1]].get(f"{number[0]}RPM"))]).rpm
        time = next((f.time for f in near if f.time), None)
        return Facts(next((f.rates for f in near if f.rates), self.rates), rpm, time)

    def label(self, path: Keys, *keys: str) -> str | None:
        """Return the text that the array's attributes, or else its sibling fields, hold under one of `keys`."""
        fields = (*self.scalars[path].items(), *(self.scalars[path[:-1]].items() if len(path) > 1 else ()))
        return next((v.strip() for k, v in fields if k.lower() in keys and isinstance(v, str) and v.strip()), None)


def _vector(load: Callable[[], np.ndarray], shape: list[int], at: int) -> np.ndarray:
    array = load().reshape(shape)
    return array if len(shape) == 1 else array[:, at] if shape[0] >= shape[1] else array[at]


def columns_of(root: Mapping[str, object]) -> list[Column]:
    """List every vector, and every column of a matrix. Time runs along a matrix's longer side."""
    tree = _Tree(root)
    shaped = [(path, array, [n for n in array.shape if n != 1]) for path, array in tree.arrays]
    shaped = [(path, array, shape) for path, array, shape in shaped if len(shape) in (1, 2) and min(shape) > 0]
    longest = max((max(shape) for _, _, shape in shaped), default=0)
    columns: list[Column] = []
    for path, array, shape in shaped:
        if max(shape) < min(SHORT, longest):
            continue
        name, load, stated = ".".join(path), cache(array.load), tree.facts_for(path)
        aliases: Keys = (name, path[-1])
        if path[-1].lower() in ("data", "values"):  # a struct that describes one channel, as in Paderborn's files
            name = tree.label(path, "name", "label") or name
            aliases += tuple(key for key in path[-2:-1] if not key.isdecimal())
        aliases = tuple(alias for alias in aliases if not alias.isdecimal())
        unit, width = tree.label(path, "unit", "units"), min(shape) if len(shape) == 2 else 1
        check_width(len(columns) + width)
        for at in range(width):
            data, title = partial(_vector, load, shape, at), name if width == 1 else f"{name}[{at}]"
            columns.append(Column(title, data, max(shape), aliases, unit, stated, named=width == 1))
    return columns
