"""Where a table begins and ends. Every line near its edges is a row, a line set aside, or an error."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from .contents import HEAD_ROWS, Facts
from .dialect import COMMENTS, Dialect, kind
from .header import preamble_facts
from .metadata import facts

Cells = Sequence[str]

RUN = 8  # this many rows on end are the table, and not numbers in a preamble
_DECIMALS = re.compile(r"[.,]\d*")
_NO_READING = re.compile(r"\W*(?:over(?:load|flow|range)?|underrange|ov(?:er|f|l|ld)|err(?:or)?|invalid|clipped)\W*")
_SUMMARY = re.compile(
    r"\W*(?:(?:sub|grand )?total|sum|mean|av[eg]|min|max|rms|st\.?d|count|end|gesamt|mittel|合计|平均)"
)


def is_row(cells: Cells, kinds: Sequence[str]) -> bool:
    """Whether cells belong to the table. One bad value does not make a row part of the preamble or the footer."""
    found = [kind(cell) for cell in cells]
    pairs = [(got, usual) for got, usual in zip(found, kinds, strict=False) if usual in ("number", "clock")]
    if found[0] == "text" and cells[0].startswith(COMMENTS):
        return False
    if not any(got == usual for got, usual in pairs):
        return len(cells) == len(kinds) and any(cells) and set(found) == {"missing"} and "-" not in "".join(cells)
    if found[0] == "text" and list(kinds[:2]) == ["missing", "number"]:  # "Samples, 10, 10" above ", 0.1, 0.2"
        return False
    return pairs[0][0] == pairs[0][1] or all(got in (usual, "missing") for got, usual in pairs)


def may_be_comment(cells: Cells) -> bool:
    """Whether a line such as "#DATA" or "#####", at the edge of a single column, need not be an error cell."""
    return len(cells) == 1 and cells[0].startswith("#") and not re.search(r"[!?/]|^#NV$", cells[0])


def _decimals(cell: str) -> int:
    """Return the length of a number's fraction, with its mark."""
    fraction = _DECIMALS.search(cell)
    return len(fraction[0]) if fraction else 0


def resembles(cells: Cells, rows: Sequence[Cells]) -> bool:
    """Whether each number among the cells is written as its column writes them."""
    for cell, column in zip(cells, zip_longest(*rows, fillvalue=""), strict=False):
        lengths = {_decimals(other) for other in column if kind(other) == "number"}
        free = len(lengths) > 1 and (_decimals(cell) or cell == "0")
        if kind(cell) == "number" and lengths and not free and _decimals(cell) not in lengths:
            return False
    return True


def is_damaged_row(lines: Sequence[Cells], kinds: Sequence[str], rows: Sequence[Cells]) -> bool:
    """Whether the first of some lines, which lead away from the table, may be a row rather than a title or a note."""
    cells = lines[0]
    values = [(cell, usual) for cell, usual in zip(cells, kinds, strict=False) if usual in ("number", "clock")]
    words = [cell for cell, usual in values if kind(cell) not in (usual, "missing")]
    if not words or cells[0].startswith(COMMENTS) or len(cells) < len(kinds):
        return False
    repeated = len(lines) == 3 and lines[0] == lines[1] == lines[2]
    if repeated or all(_NO_READING.fullmatch(word.lower()) for word in words):
        return True
    numbers = [cell for cell, _ in values if kind(cell) == "number"]
    spoilt = re.fullmatch(r"[^\d:=]*(\d+[.,]\d\d+)\D*", words[0]) if len(values) == 1 else None  # "about 0.35"
    if spoilt and not _SUMMARY.match(words[0].lower()):
        states_something = preamble_facts(words, Dialect("\t")) != Facts()
        return not states_something and any(_decimals(spoilt[1]) == _decimals(cell) for cells in rows for cell in cells)
    numbered = numbers in ([str(n + first) for n in range(len(numbers))] for first in (0, 1))  # "time, 1, 2, 3"
    setting = _SUMMARY.match(words[0].lower()) or facts([(words[0], number) for number in numbers]) != Facts()
    fills_a_row = len(words) == 1 and len(numbers) == len(values) - 1 > 0 and not any(cells[len(kinds) :])
    return fills_a_row and not (numbered or setting) and resembles(cells, rows)


def first_row(table: Sequence[Cells], kinds: Sequence[str], rows: Sequence[Cells]) -> int | None:
    """Return the line that the table begins on. `rows` are some of its later rows."""
    filled = [at for at, cells in enumerate(table) if any(cells)]
    needed = min(2, sum(usual != "missing" for usual in kinds))
    start = None
    for n, at in enumerate(filled):
        cells = table[at]
        if is_row(cells, kinds):
            follows_title = n > 0 and not table[filled[n - 1]][0].startswith(COMMENTS)
            if start is None and len(cells) >= needed and (follows_title or not may_be_comment(cells)):
                start = n
            if start is not None and n - start >= RUN:
                break
        elif start is not None and not cells[0].startswith(COMMENTS) and len(filled) - n > n - start:
            # Numbers are settings if a header follows them, or if they are not written like the samples.
            titles = {cell for cell in cells if kind(cell) == "text"}
            header = len(titles) >= max(2, len(cells) - 1) and cells not in table[:at]
            if header or not any(resembles(table[row], rows) for row in filled[start:n]):
                start = None
    if start is None:
        return None
    # pandas names unnamed columns 0, 1, 2..., after an empty name for the index, and never writes a float as "0".
    first = table[filled[start]]
    rest = [table[at] for at in filled[start + 1 : start + HEAD_ROWS]]
    indexed = bool(rest) and first[0] == "" != rest[0][0]
    counted = list(first[indexed:]) == [str(n) for n in range(len(first) - indexed)]
    if counted and (indexed or not any(cell.lstrip("+-").isdecimal() for cells in rest for cell in cells)):
        start += 1
    return filled[min(start, len(filled) - 1)]


def is_cut(first: Cells, rows: Sequence[Cells]) -> bool:
    """Whether a capture began inside this line: it lacks cells, or begins with the decimals of a number."""
    if len(first) < min(map(len, rows[:RUN])):
        return True
    column = [cells[0] for cells in rows if kind(cells[0]) == "number"]
    if not first[0].isdecimal() or not column or not all(map(_decimals, column)):
        return False
    return int(first[0][:18]) > 1 + max(int(re.sub(r"\D", "", _DECIMALS.split(cell)[0]) or 0) for cell in column)
