"""The layout of a text file, from its first lines: the dialect, the columns, and what stands around the table."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, zip_longest

from ..support.errors import BdxError
from ..support.text_layout import TextLayout, option
from .contents import HEAD_ROWS, Facts
from .dialect import STAMP, Dialect, find_decimal, find_separator, kind, split
from .edges import RUN, Cells, first_row, is_cut, is_damaged_row, is_row, may_be_comment, resembles
from .header import find_header, is_unit, preamble_facts
from .metadata import split_unit

Affixes = dict[int, tuple[str, str]]  # by column: the text before and after the number in each of its cells

_GLANCES = (40, 200)  # lines that may be enough to study
_TABLE_LINES = 100  # this many lines of one shape are a table, and no list of settings
_ZEROS, _DIGITS = bytes.maketrans(b"123456789", b"0" * 9), re.compile(rb"[-+]?0+(?:[eE][-+]?0+)?")
_DRESSED = re.compile(r"([(\[]?(?:[^\W\d][\w ]{0,30}[:=])?) *[-+]?\d[\d.,]*(?:[eE][-+]?\d+)? *(\D*2?)")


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
        return is_row(cells, self.kinds) and not may_be_comment(cells)

    def check_end(self, last: str, lines: Sequence[str]) -> None:
        """Refuse a last row that has ended without all its cells, or lines below it that may begin with a row."""
        if self.dialect.separator == " " and len(self.cells(last)) < len(self.kinds):
            raise BdxError(
                f"its last row, {last[:60]!r}, does not have {len(self.kinds)} values. Correct or remove it."
            )
        table = [self.cells(line) for line in lines[:3]]
        if is_damaged_row(table, self.kinds, [self.cells(row) for row in self.rows[-200:]]):
            raise BdxError(
                f"the line {lines[0][:60]!r} at its end has text where a number belongs. "
                f"Correct or remove it, or pass over the last lines with {option('skip_footer')}."
            )


def _kinds(rows: Sequence[Cells]) -> list[str]:
    """Return what each column mostly holds, without the empty columns that trailing separators make."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    width = max(width, min(map(len, rows[:RUN]), default=0))  # the last columns may end early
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


def _split_lines(lines: Sequence[str], given: TextLayout) -> tuple[Dialect, Sequence[str], Affixes]:
    """Find how lines are cut into cells. Return that, the lines with any stamp made a cell, and the affixes."""
    body = lines[given.skip_lines :]
    late = body[len(body) // 2 :][-200:]
    stamped = sum(bool(re.match(STAMP, line)) for line in late) > len(late) / 2
    bare = [re.sub(STAMP, "", line) for line in body] if stamped else body
    separator = given.separator or find_separator(bare, given.decimal)
    if stamped:
        lines = [_without_stamp(line, separator) for line in lines]
    with_digits = [line for line in lines[given.skip_lines :][-400:] if re.search(r"\d", line)]
    affixes = _find_affixes([split(line, separator) for line in with_digits[-60:]])
    return Dialect(separator, stamped=stamped), lines, affixes


def _find_start(
    lines: Sequence[str], table: Sequence[Cells], separator: str, kinds: Sequence[str], later: Sequence[Cells]
) -> tuple[int, bool]:
    """Return the line of the first whole row, and whether the line above it is a row that was cut."""
    start = first_row(table, kinds, later)
    if start is None:
        raise _no_table(lines)
    alike = _shapes(lines[:start][-_TABLE_LINES:])
    if start >= _TABLE_LINES and len(alike) <= 2 and all(b"0.0" in shape or b"0,0" in shape for shape in alike):
        raise BdxError(
            f"its rows change their layout at line {start + 1:,}, from {lines[start - 1][:60]!r} to "
            f"{lines[start][:60]!r}. Split the file there, or pass over the first rows with {option('skip_lines')}."
        )
    if start and is_damaged_row(table[start - 1 :: -1][:3], kinds, later):
        raise BdxError(
            f"line {start:,}, {lines[start - 1][:60]!r}, has text where a number belongs. Correct or remove it, "
            f"or pass over the first {start:,} lines with {option('skip_lines')}."
        )
    if start and set(map(kind, table[start - 1])) == {"number"} and len(table[start - 1]) < len(kinds):
        start -= resembles(table[start - 1], later)  # too short to be found as a row, but written like one
    # pandas writes a lone NaN as "", and so do some programs an empty row below a title.
    if start and lines[start - 1] == '""' and len(" ".join(lines[: start - 1]).split()) <= 1:
        return start - 1, False
    cut = start + 1 < len(table) and is_cut(table[start], later)
    if cut and not any(find_header(lines[:start], table[start], separator, kinds)[0]):
        return start + 1, True
    return start, False


def _study(lines: Sequence[str], given: TextLayout) -> Layout:
    dialect, lines, affixes = _split_lines(lines, given)
    separator = dialect.separator
    table = [_undress(split(line, separator), affixes) for line in lines]
    # Rows far from the top show what the table is like.
    later = list(islice((c for c in reversed(table[given.skip_lines :]) if "number" in map(kind, c[:64])), 400))[::-1]
    later = later[len(later) // 2 :]
    guess = _kinds(later)
    if "number" not in guess:
        raise _no_table(lines)
    stated_start = given.skip_lines is not None
    start, cut = (given.skip_lines or 0, False) if stated_start else _find_start(lines, table, separator, guess, later)
    above = lines[: start - cut]

    at_rows = [at for at in range(start, min(start + HEAD_ROWS, len(lines))) if is_row(table[at], guess)]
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
    dialect = replace(find_decimal(separator, numbers, given.decimal), stamped=dialect.stamped)

    names, units = find_header(above, rows[0], separator, kinds)
    if above and _lacks_a_name(split(above[-1], separator), names, kinds, rows):
        names = [""] * len(names)
        units = [None] * len(units)
    for at in range(min(len(kinds), len(rows[-1]))):
        names[at] = _named_in_rows(rows, affixes, at) or names[at]
        units[at] = affixes.get(at, ("", ""))[1].strip(")],;") or units[at]
    while kinds[-1] == "missing" and not names[len(kinds) - 1]:
        kinds.pop()
    if given.names:
        names = _given_names(given.names, kinds)
        units = [split_unit(name)[1] or unit for name, unit in zip(names, units, strict=False)]

    # One cell too many may be a decimal comma that has pushed the others along.
    extra = [cell for cell in table[start][len(kinds) :] if kind(cell) == "number"]
    surplus = len(extra) if len(extra) > 1 or resembles(table[start], later) else 0
    if surplus and start:  # their names may stand in the header
        settings += map(": ".join, list(zip(table[start - 1], table[start], strict=False))[len(kinds) :])
    stated = preamble_facts([*above, "", *settings], dialect)
    head = [lines[at] for at in at_rows]
    return Layout(dialect, list(lines[:start]), head, kinds, names, units, affixes, stated, surplus, cut)


def _lacks_a_name(header: Cells, names: Sequence[str], kinds: Sequence[str], rows: Sequence[Cells]) -> bool:
    """Whether a header is one name short, and nothing shows which: the first column is no count, time or text."""
    if names[0] or len(header) != len(kinds) - 1 or kinds[0] != "number" or list(header) != list(names[1:]):
        return False
    firsts = [cells[0].replace(",", ".") for cells in rows[: 2 * RUN]]
    values = [float(cell) for cell in firsts if re.fullmatch(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?", cell)]
    falls = sum(later < earlier for earlier, later in pairwise(values))
    return falls > len(values) / 10


def _given_names(names: Sequence[str], kinds: Sequence[str]) -> list[str]:
    """Return a name for each column. Empty columns may be left out of the user's list."""
    if len(names) == len(kinds):
        return list(names)
    if len(names) != len(kinds) - kinds.count("missing"):
        raise BdxError(f"it has {len(kinds)} columns, but {option('names')} gives {len(names)} names.")
    remaining = iter(names)
    return ["" if usual == "missing" else next(remaining) for usual in kinds]
