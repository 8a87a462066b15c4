"""Where the table in a text file begins and ends. Every line is a row, a line set aside, or an error."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ..errors import BdxError
from ..text_layout import TextLayout, option
from .contents import HEAD_ROWS, Facts
from .dialect import COMMENTS, STAMP, Dialect, find_decimal, find_separator, kind, split
from .header import find_header, is_unit, preamble_facts
from .metadata import facts

Cells = Sequence[str]
Affixes = dict[int, tuple[str, str]]  # by column: the text before and after the number in each of its cells

_RUN = 8  # this many rows on end are the table, and not numbers in a preamble
_GLANCES = (40, 200)  # lines that may be enough to study
_ZEROS, _DIGITS = bytes.maketrans(b"123456789", b"0" * 9), re.compile(rb"[-+]?0+(?:[eE][-+]?0+)?")
_DRESSED = re.compile(r"([(\[]?(?:[^\W\d][\w ]{0,30}[:=])?) *[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? *(\D*2?)")
_DECIMALS = re.compile(r"[.,]\d*")
_NO_READING = re.compile(r"\W*(?:over(?:load|flow|range)?|underrange|ov(?:er|f|l|ld)|err(?:or)?|invalid|clipped)\W*")
_SUMMARY = re.compile(
    r"\W*(?:(?:sub|grand )?total|sum|mean|av[eg]|min|max|rms|st\.?d|count|end|gesamt|mittel|合计|平均)"
)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    above: list[str]  # the lines before the first row
    rows: list[str]  # the first rows
    kinds: list[str]  # of each column: "number", "clock", "text" or "missing"
    names: list[str]  # "" where a column has none
    units: list[str | None]
    affixes: Affixes = field(default_factory=dict)
    stated: Facts = field(default_factory=Facts)
    surplus: int = 0  # cells that the first row has beyond the table's width
    cut: bool = False  # the last line of `above` is the end of a row whose beginning is lost

    def cells(self, line: str) -> list[str]:
        return _undress(split(line, self.dialect.separator), self.affixes)

    def is_row(self, line: str) -> bool:
        cells = self.cells(line)
        return _is_row(cells, self.kinds) and not _may_be_comment(cells)

    def check_footer(self, lines: Sequence[str]) -> None:
        """Refuse lines below the table if the first may be a damaged row."""
        table = [self.cells(line) for line in lines[:3]]
        if _is_damaged_row(table, self.kinds, [self.cells(row) for row in self.rows[-200:]]):
            raise BdxError(
                f"the line {lines[0][:60]!r} at its end has text where a number belongs. "
                "Correct or remove it; if it is a note, put a blank line above it."
            )


def _kinds(rows: Sequence[Cells]) -> list[str]:
    """Return what each column mostly holds, without the empty columns that trailing separators make."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    width = max(width, min(map(len, rows[:_RUN]), default=0))  # the last columns may end early
    kinds = []
    for column in list(zip_longest(*rows, fillvalue=""))[:width]:
        counts = Counter(filter("missing".__ne__, map(kind, column)))
        counts += Counter(number=counts["number"])  # a column in which many numbers are misspelt is still not text
        kinds.append(counts.most_common(1)[0][0] if counts else "missing")
    return kinds


def _find_affixes(rows: Sequence[Cells]) -> Affixes:
    """Find the columns whose numbers all carry one name ("X:0.29"), unit ("0.5 s") or bracket."""
    affixes = {}
    for at, column in enumerate(zip_longest(*rows, fillvalue="")):
        matches = filter(None, (_DRESSED.fullmatch(cell) for cell in column if kind(cell) == "text"))
        for (before, after), count in Counter((match[1], match[2]) for match in matches).most_common(1):
            if count > max(0.9 * len(column), 4) and is_unit(after) and not (before == "(" and after == ")"):
                affixes[at] = before, after
    return affixes


def _undress(cells: list[str], affixes: Affixes) -> list[str]:
    for at, (before, after) in affixes.items():
        if at < len(cells) and (bare := cells[at].removeprefix(before).removesuffix(after).strip()):
            cells[at] = bare if kind(bare) != "text" else cells[at]
    return cells


def _is_row(cells: Cells, kinds: Sequence[str]) -> bool:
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


def _may_be_comment(cells: Cells) -> bool:
    """Whether a line such as "#DATA" or "#####", at the edge of a single column, need not be an error cell."""
    return len(cells) == 1 and cells[0].startswith("#") and not re.search(r"[!?/]|^#NV$", cells[0])


def _decimals(cell: str) -> int:
    """Return the length of a number's fraction, with its mark."""
    fraction = _DECIMALS.search(cell)
    return len(fraction[0]) if fraction else 0


def _resembles(cells: Cells, rows: Sequence[Cells]) -> bool:
    """Whether each number among the cells is written as its column writes them."""
    for cell, column in zip(cells, zip_longest(*rows, fillvalue=""), strict=False):
        lengths = {_decimals(other) for other in column if kind(other) == "number"}
        free = len(lengths) > 1 and (_decimals(cell) or cell == "0")
        if kind(cell) == "number" and lengths and not free and _decimals(cell) not in lengths:
            return False
    return True


def _is_damaged_row(lines: Sequence[Cells], kinds: Sequence[str], rows: Sequence[Cells]) -> bool:
    """Whether the first of some lines, which lead away from the table, may be a row rather than a title or a note."""
    cells = lines[0]
    values = [cell for cell, usual in zip(cells, kinds, strict=False) if usual in ("number", "clock")]
    words = [cell for cell in values if kind(cell) == "text"]
    if not words or cells[0].startswith(COMMENTS) or len(cells) < len(kinds):
        return False
    repeated = len(lines) == 3 and lines[0] == lines[1] == lines[2]
    if repeated or all(_NO_READING.fullmatch(word.lower()) for word in words):
        return True
    numbers = [cell for cell in values if kind(cell) == "number"]
    numbered = numbers in ([str(n + first) for n in range(len(numbers))] for first in (0, 1))  # "time, 1, 2, 3"
    setting = _SUMMARY.match(words[0].lower()) or facts([(words[0], number) for number in numbers]) != Facts()
    fills_a_row = len(words) == 1 and len(numbers) == len(values) - 1 > 0 and not any(cells[len(kinds) :])
    return fills_a_row and not (numbered or setting) and _resembles(cells, rows)


def _first_row(table: Sequence[Cells], kinds: Sequence[str], rows: Sequence[Cells]) -> int | None:
    """Return the line that the table begins on. `rows` are some of its later rows."""
    filled = [at for at, cells in enumerate(table) if any(cells)]
    needed = min(2, sum(usual != "missing" for usual in kinds))
    start = None
    for n, at in enumerate(filled):
        cells = table[at]
        if _is_row(cells, kinds):
            follows_title = n > 0 and not table[filled[n - 1]][0].startswith(COMMENTS)
            if start is None and len(cells) >= needed and (follows_title or not _may_be_comment(cells)):
                start = n
            if start is not None and n - start >= _RUN:
                break
        elif start is not None and not cells[0].startswith(COMMENTS) and len(filled) - n > n - start:
            # Numbers are settings if a header follows them, or if they are not written like the samples.
            titles = {cell for cell in cells if kind(cell) == "text"}
            header = len(titles) >= max(2, len(cells) - 1) and cells not in table[:at]
            if header or not any(_resembles(table[row], rows) for row in filled[start:n]):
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


def _is_cut(first: Cells, rows: Sequence[Cells]) -> bool:
    """Whether a capture began inside this line: it lacks cells, or begins with the decimals of a number."""
    if len(first) < min(map(len, rows[:_RUN])):
        return True
    column = [cells[0] for cells in rows if kind(cells[0]) == "number"]
    if not first[0].isdecimal() or not column or not all(map(_decimals, column)):
        return False
    return int(first[0][:18]) > 1 + max(int(re.sub(r"\D", "", _DECIMALS.split(cell)[0]) or 0) for cell in column)


def _beside(rows: Sequence[Cells], guess: Sequence[str]) -> tuple[set[int], list[str]]:
    """Find settings that stand beside the first rows, in columns that are empty further down: these and the lines."""
    columns: set[int] = set()
    lines = []
    for cells in rows:
        for at in range(len(cells) - 1):
            if kind(cells[at]) == "text" and cells[at + 1] and set(guess[at : at + 2]) <= {"missing"}:
                columns |= {at, at + 1}
                lines.append(f"{cells[at]}: {cells[at + 1]}")
    return columns, lines


def _named_in_rows(rows: Sequence[Cells], affixes: Affixes, at: int) -> str:
    """Return the name that every row gives a column, as in "X:0.29" or "X = 0.29"."""
    before = affixes.get(at, ("", ""))[0] or " ".join(rows[-1][max(at - 2, 0) : at])
    name = re.search(r"([^\W\d]\w*) ?[:=]$", before)
    return name[1] if name and kind(rows[-1][at]) == "number" else ""


def _shapes(lines: Sequence[str]) -> set[bytes]:
    """Return the distinct lines, with every run of digits made one "0", and without signs or exponents."""
    zeroed = set("\n".join(lines).encode(errors="replace").translate(_ZEROS).split(b"\n"))
    return set(_DIGITS.sub(b"0", b"\n".join(zeroed)).split(b"\n"))


def find_layout(lines: Sequence[str], given: TextLayout) -> Layout:
    """Find the table in the first lines of a file.

    Studying a line costs a hundred times as much as parsing it, so lines that only repeat earlier shapes are spared.
    """
    lines = lines if lines[-1] else lines[:-1]
    for cut in () if given.skip_lines else _GLANCES:
        seen = _shapes(lines[cut // 2 : cut])
        # Whether "0,0" is one number or two depends on the digits.
        if len(lines) > cut and b"0,0" not in map(bytes.strip, seen) and seen == _shapes(lines[cut:]):
            with suppress(BdxError):
                layout = _study(lines[:cut], given)
                half = lines[cut // 2 : cut]
                widths = {len(split(line, layout.dialect.separator)) for line in half}
                if layout.rows[-len(half) :] == half and len(widths) == 1:
                    return replace(layout, rows=[*layout.rows, *lines[cut : len(layout.above) + HEAD_ROWS]])
    return _study(lines, given)


def _no_table(lines: Sequence[str]) -> BdxError:
    last = next((line for line in reversed(lines) if line.strip()), "")
    return BdxError(
        f"no table of numbers was found near its start, only lines such as {last[:60]!r}. If it has one, "
        f"say where with {option('skip_lines')}, and how with --separator and --decimal."
    )


def _without_stamp(line: str, separator: str) -> str:
    """Make a line's stamp its first cell; on a line without numbers, that cell's name."""
    stamp = re.match(STAMP, line)
    if not stamp:
        return line
    rest = line[stamp.end() :]
    numbers = re.search(r"(?<![^\W\d])\d", rest)
    return f"{stamp[1] if numbers else 'time'}{separator}{rest}"


def _refuse_commas_in_both_roles(header: Cells, kinds: Sequence[str], numbers: Sequence[Cells]) -> None:
    twice_as_wide = 2 < 2 * len(header) == len(kinds) == len(numbers) and set(map(kind, header)) == {"text"}
    if twice_as_wide and all(cell.isdecimal() for column in numbers[1::2] for cell in column):
        raise BdxError(
            "its commas seem to be both separators and decimal marks. Export it with semicolons, "
            f"or, if they only separate, give 'point' with {option('decimal')}."
        )


def _study(lines: Sequence[str], given: TextLayout) -> Layout:
    skip = given.skip_lines or 0
    late = lines[max(skip, len(lines) // 2) :][-200:]
    stamped = sum(bool(re.match(STAMP, line)) for line in late) > len(late) / 2
    bare = [re.sub(STAMP, "", line) for line in lines[skip:]] if stamped else lines[skip:]
    separator = given.separator or find_separator(bare, given.decimal)
    if stamped:
        lines = [_without_stamp(line, separator) for line in lines]
    table = [split(line, separator) for line in lines]
    affixes = _find_affixes([cells for cells in table[skip:][-400:] if re.search(r"\d", "".join(cells))][-60:])
    table = [_undress(cells, affixes) for cells in table]
    later = [cells for cells in table[skip:][-400:] if "number" in map(kind, cells[:64])]
    later = later[len(later) // 2 :]
    guess = _kinds(later)
    if "number" not in guess:
        raise _no_table(lines)
    start = _first_row(table, guess, later) if given.skip_lines is None else skip
    if start is None:
        raise _no_table(lines)
    names, units = find_header(lines[:start], table[start], separator, guess)
    cut = given.skip_lines is None and not any(names) and start + 1 < len(table) and _is_cut(table[start], later)
    if given.skip_lines is None and start and _is_damaged_row(table[start - 1 :: -1][:3], guess, later):
        raise BdxError(
            f"line {start:,}, {lines[start - 1][:60]!r}, has text where a number belongs. Correct or remove it, "
            f"or pass over the first {start:,} lines with {option('skip_lines')}."
        )
    start += cut

    at_rows = [at for at in range(start, min(start + HEAD_ROWS, len(lines))) if _is_row(table[at], guess)]
    rows = [table[at] for at in at_rows]
    aside, settings = _beside(rows[:40], guess)
    kinds = ["missing" if at in aside else usual for at, usual in enumerate(_kinds(rows))]
    numbers = [
        [cells[at] for cells in rows if len(cells) > at and kind(cells[at]) == "number"]
        for at, usual in enumerate(kinds)
        if usual == "number"
    ]
    if not numbers:
        raise _no_table(lines)
    if separator == "," and start and not given.decimal:
        _refuse_commas_in_both_roles(table[start - 1], kinds, numbers)
    if kinds != guess:
        names, units = find_header(lines[: start - cut], rows[0], separator, kinds)
    for at in range(min(len(kinds), len(rows[-1]))):
        names[at] = _named_in_rows(rows, affixes, at) or names[at]
        units[at] = affixes.get(at, ("", ""))[1].strip(")],;") or units[at]
    while kinds[-1] == "missing" and not names[len(kinds) - 1]:
        kinds.pop()
    if given.names:
        names = _given_names(given.names, kinds)

    dialect = replace(find_decimal(separator, numbers, given.decimal), stamped=stamped)
    # One cell too many may be a decimal comma that has pushed the others along.
    extra = [cell for cell in table[start][len(kinds) :] if kind(cell) == "number"]
    surplus = len(extra) if len(extra) > 1 or _resembles(table[start], later) else 0
    if surplus and start:  # their names may stand in the header
        settings += map(": ".join, list(zip(table[start - 1], table[start], strict=False))[len(kinds) :])
    stated = preamble_facts([*lines[: start - cut], "", *settings], dialect)
    head = [lines[at] for at in at_rows]
    return Layout(dialect, list(lines[:start]), head, kinds, names, units, affixes, stated, surplus, cut)


def _given_names(names: Sequence[str], kinds: Sequence[str]) -> list[str]:
    """Return a name for each column. Empty columns may be left out of the user's list."""
    if len(names) == len(kinds):
        return list(names)
    if len(names) != len(kinds) - kinds.count("missing"):
        raise BdxError(f"it has {len(kinds)} columns, but {option('names')} gives {len(names)} names.")
    remaining = iter(names)
    return ["" if usual == "missing" else next(remaining) for usual in kinds]
