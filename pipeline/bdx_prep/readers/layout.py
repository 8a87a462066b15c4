"""Where the table in a text file begins, and what the lines above it say."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from ..errors import BdxError
from .contents import HEAD_ROWS, Facts
from .dialect import COMMENTS, Dialect, find_decimal, find_separator, kind, split
from .metadata import SECONDS, facts, split_unit, squeeze

_NO_TABLE = "no table of numbers was found near its start. Save one sample to a row and one channel to a column."
_RUN = 8  # this many rows on end are the table, and not numbers in a preamble
_GLANCES = (40, 200)  # lines that may be enough to study
_ZEROS, _DIGITS = bytes.maketrans(b"123456789", b"0" * 9), re.compile(rb"[-+]?0+(?:[eE][-+]?0+)?")
_UNITS = {*SECONDS, "", "g", "mg", "v", "mv", "volt", "volts", "ms2", "mms", "mms2", "ins", "mm", "μm", "um", "n", "nm"}
_UNITS |= {"pa", "rpm", "hz", "c", "degc", "a", "counts", "mss"}
_PAIR = re.compile(
    r'([^\W\d][^:=\uff1a,;\t|"]{0,60}?)\s*([:=\uff1a,;\t|"][\s:=,;|"]*|\s)'  # a name, and what ends it
    r"(\d[\d.,\' ]*(?:[eE][-+]?\d+)?)(?= ?([^\W\d][\w/]*+(?![:=]))?)"
)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    above: list[str]  # the lines before the first row
    rows: list[str]  # the first rows
    kinds: list[str]  # of each column: "number", "clock", "text" or "missing"
    names: list[str]  # "" where a column has none
    units: list[str | None]

    def is_row(self, line: str) -> bool:
        return _is_row(split(line, self.dialect.separator), self.kinds)


def _kinds(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return what each column mostly holds, without the empty columns that trailing separators make."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    width = max(width, min(map(len, rows[:_RUN]), default=0))  # the last columns may end early
    kinds = []
    for column in list(zip_longest(*rows, fillvalue=""))[:width]:
        counts = Counter(filter("missing".__ne__, map(kind, column)))
        counts += Counter(number=counts["number"])  # a column in which many numbers are misspelt is still not text
        kinds.append(counts.most_common(1)[0][0] if counts else "missing")
    return kinds


def _is_row(cells: Sequence[str], kinds: Sequence[str]) -> bool:
    """Whether cells belong to the table. One bad value does not make a row part of the preamble or the footer."""
    found = [kind(cell) for cell in cells]
    pairs = [(got, usual) for got, usual in zip(found, kinds, strict=False) if usual in ("number", "clock")]
    if not any(got == usual for got, usual in pairs) or (cells[0].startswith(COMMENTS) and found[0] == "text"):
        return False
    if kinds[0] == "missing" and found[0] == "text":  # LabVIEW: "Samples, 10, 10" above ", 0.1, 0.2"
        return False
    return pairs[0][0] == pairs[0][1] or all(got in (usual, "missing") for got, usual in pairs)


def _first_row(table: Sequence[Sequence[str]], kinds: Sequence[str]) -> int | None:
    filled = [at for at, cells in enumerate(table) if any(cells)]
    needed = min(2, sum(usual != "missing" for usual in kinds))
    start = None
    for n, at in enumerate(filled):
        cells = table[at]
        if _is_row(cells, kinds):
            if start is None and len(cells) >= needed:
                start = n
            if start is not None and n - start >= _RUN:
                break
        elif start is not None and not cells[0].startswith(COMMENTS):
            # Numbers above a header are settings. In one column, only whole numbers can be told from samples.
            header = sum(kind(cell) == "text" for cell in cells) >= max(2, len(cells) - 1)
            whole = all(cell.isdecimal() for row in filled[start:n] for cell in table[row])
            if (header or whole) and len(filled) - n > n - start:
                start = None
    if start is None:
        return None
    while start and all(kind(cell) == "missing" and "-" not in cell for cell in table[filled[start - 1]]):
        start -= 1
    # pandas names unnamed columns 0, 1, 2..., after an empty name for the index, and never writes a float as "0".
    first, rest = table[filled[start]], [table[at] for at in filled[start + 1 : start + HEAD_ROWS]]
    indexed = bool(rest) and first[0] == "" != rest[0][0]
    counted = list(first[indexed:]) == [str(n) for n in range(len(first) - indexed)]
    if counted and (indexed or not any(cell.lstrip("+-").isdecimal() for cells in rest for cell in cells)):
        start += 1
    return filled[min(start, len(filled) - 1)]


def _titles(line: str, separator: str, kinds: Sequence[str]) -> list[str] | None:
    """Return one title a column, or None if the line is not a header of this table."""
    line = line.lstrip("#%/ ") if line.startswith(COMMENTS) else line
    cells = split(line, separator)
    used = [at for at, usual in enumerate(kinds) if usual != "missing"]
    if separator == " " and len(cells) != len(kinds):  # a title may have spaces in it
        options = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line), re.split(r"\s{2,}|\t|, ?", line.strip())
        cells = next((option for option in options if len(option) == len(kinds)), cells)
    filled = [cell for cell in cells if cell]
    if len(filled) == len(used) and len(cells) != len(kinds):  # columns lined up with several tabs
        return [filled[used.index(at)] if at in used else "" for at in range(len(kinds))]
    if len(cells) == len(kinds) - 1 and len(used) == len(kinds) and (len(cells) > 1 or kinds[0] == "text"):
        return ["", *cells]  # no title for the row names, or one for a date and a time
    fits = len(cells) > used[-1] and len(filled) <= len(kinds) + (separator != " ")
    titled = sum(bool(cell) for cell in cells[1 : len(kinds)]) or len(used) == 1
    setting = len(filled) == 2 and kind(filled[0]) == "text" and kind(filled[1]) == "number"
    return [*cells, *[""] * len(kinds)][: len(kinds)] if fits and titled and not setting else None


def _are_units(cells: Sequence[str]) -> bool:
    known = [squeeze(cell).replace("²", "2") in _UNITS or not split_unit(cell)[0] for cell in cells if cell]
    return sum(known) > len(known) / 2 or squeeze(cells[0]) in SECONDS


def _header(above: Sequence[str], separator: str, kinds: Sequence[str]) -> tuple[list[str], list[str | None]]:
    """Return the names and units of the columns."""
    lines = [line for line in above if re.search(r"\w", line)]
    stack: list[list[str]] = []  # the lines that fit the table, from the bottom up
    for line in reversed(lines[-3:]):
        if _states_something(line, separator) or (cells := _titles(line, separator, kinds)) is None:
            break
        stack.append(cells)
    titles, units = stack[0] if stack else [""] * len(kinds), list[str | None]([None] * len(kinds))
    for lower, upper in pairwise(stack):
        if _are_units(lower):
            titles, units = upper, [cell.strip("[]()") or None for cell in lower]
            break
    for cells in (split(line, separator) for line in lines):
        if cells[0] == "Y_Unit_Label":  # LabVIEW
            units = [None, *(cell or None for cell in cells[1:]), *units][: len(kinds)]
    names = [" ".join(title.split()) for title in titles]
    return names, [unit or split_unit(name)[1] for name, unit in zip(names, units, strict=True)]


def _states_something(line: str, separator: str) -> bool:
    return line.startswith("sep=") or preamble_facts([line], Dialect(separator)) != Facts()


def _settings(line: str, dialect: Dialect) -> Iterator[tuple[str, str]]:
    """Yield the (name, value) pairs of a line such as "Sample rate: 25,600 Hz; Range: 50 g"."""
    if moment := re.match(r'\W*([^\W\d][\w ]{0,20}?)["\s]*[:=,;\t][\s",;]*(\d+[-/.]\w+[-/.]\d[^,;\t"]*)', line):
        yield moment[1], moment[2]
    for name, between, number, unit in _PAIR.findall(line):
        unit = "" if number.rstrip().endswith(",") else unit
        number = number.strip(" ,.")
        if "," in between and '"' not in between:
            number = number.partition(",")[0]
        thousands = r"[1-9]\d{0,2}(?:[,' ]\d{3})+" if dialect.decimal == "." else r"[1-9]\d{0,2}(?:[.' ]\d{3})+"
        if (whole := re.match(rf"{thousands}(?!\d)", number)) and not unit.lower().startswith("k"):
            number = re.sub(r"\D", "", whole[0]) + number[whole.end() :]
        value = f"{number.split()[0].replace(',', '.')} {unit}"
        words = name.split()
        # The name may end a sentence: "Pump 3 sampled at 12 kHz".
        for start in range(max(len(words) - 4, 0), len(words)):
            if facts([pair := (" ".join(words[start:]), value)]) != Facts():
                yield pair
                break


def preamble_facts(above: Sequence[str], dialect: Dialect) -> Facts:
    return facts(dict.fromkeys(pair for line in above for pair in _settings(line[:300], dialect)))


def _shapes(lines: Sequence[str]) -> set[bytes]:
    """Return the distinct lines, with every run of digits made one "0", and without signs or exponents."""
    zeroed = set("\n".join(lines).encode(errors="replace").translate(_ZEROS).split(b"\n"))
    return set(_DIGITS.sub(b"0", b"\n".join(zeroed)).split(b"\n"))


def find_layout(lines: Sequence[str]) -> Layout:
    """Find the table in the first lines of a file.

    Studying a line costs a hundred times as much as parsing it, so lines that only repeat earlier shapes are spared.
    """
    lines = lines if lines[-1] else lines[:-1]
    for cut in _GLANCES:
        seen = _shapes(lines[cut // 2 : cut])
        # Whether "0,0" is one number or two depends on the digits.
        if len(lines) > cut and b"0,0" not in map(bytes.strip, seen) and seen == _shapes(lines[cut:]):
            with suppress(BdxError):
                layout, half = _study(lines[:cut]), lines[cut // 2 : cut]
                widths = {len(split(line, layout.dialect.separator)) for line in half}
                if layout.rows[-len(half) :] == half and len(widths) == 1:
                    return replace(layout, rows=[*layout.rows, *lines[cut : len(layout.above) + HEAD_ROWS]])
    return _study(lines)


def _study(lines: Sequence[str]) -> Layout:
    separator = find_separator(lines)
    table = [split(line, separator) for line in lines]
    numeric = [cells for cells in table[-400:] if "number" in map(kind, cells[:64])]
    guess = _kinds(numeric[len(numeric) // 2 :])
    start = _first_row(table, guess) if "number" in guess else None
    if start is None:
        raise BdxError(_NO_TABLE)
    rows = [at for at in range(start, min(start + HEAD_ROWS, len(lines))) if _is_row(table[at], guess)]
    kinds = _kinds([table[at] for at in rows])
    numbers = [
        [table[row][at] for row in rows if len(table[row]) > at and kind(table[row][at]) == "number"]
        for at, usual in enumerate(kinds)
        if usual == "number"
    ]
    if not numbers:
        raise BdxError(_NO_TABLE)
    if separator == "," and start and 2 < 2 * len(table[start - 1]) == len(kinds) == len(numbers):
        header = all(kind(cell) == "text" for cell in table[start - 1])
        if header and all(cell.isdecimal() for column in numbers[1::2] for cell in column):
            raise BdxError("its commas seem to be both separators and decimal marks. Export it with semicolons.")
    names, units = _header(lines[:start], separator, kinds)
    while kinds[-1] == "missing" and not names[len(kinds) - 1]:
        kinds.pop()
    dialect = find_decimal(separator, numbers)
    return Layout(dialect, list(lines[:start]), [lines[at] for at in rows], kinds, names, units)
