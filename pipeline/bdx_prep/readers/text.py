"""Comma-separated text."""

from pathlib import Path

import numpy as np

from .contents import Column, Contents, in_memory


def read(path: Path) -> Contents:
    with path.open() as file:
        first = file.readline().strip().split(",")
    named = any(cell[:1].isalpha() for cell in first)
    table = np.loadtxt(path, delimiter=",", skiprows=int(named), ndmin=2)
    names = first if named else map(str, range(len(first)))
    return Contents("text", [Column(n, in_memory(table[:, i]), named=named) for i, n in enumerate(names)])
