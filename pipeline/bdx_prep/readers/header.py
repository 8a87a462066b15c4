"""What the lines above a table say: the names and units of its columns, and settings such as the rate."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from .channels import names_time
from .contents import Facts
from .dialect import COMMENTS, Dialect, kind, split
from .metadata import SECONDS, facts, split_unit, squeeze

UNITS = {*SECONDS, "", "g", "mg", "v", "mv", "volt", "volts", "ms2", "mms", "mms2", "ins", "mm", "μm", "um", "n", "nm"}
UNITS |= {"pa", "rpm", "hz", "c", "degc", "a", "counts", "mss"}
_TAG = re.compile(r"legend|headers?|fields|(?:channel|column)?(?:names?|titles)|columns")  # stands before the names
_PAIR = re.compile(
    r'([^\W\d][^:=\uff1a,;\t|"]{0,60}?)\s*([:=\uff1a,;\t|"][\s:=,;|"]*|\s)'  # a name, and what ends it
    r"(\d[\d.,\' ]*(?:[eE][-+]?\d+)?)(?= ?([^\W\d][\w/]*+(?![:=]))?)"
)


def is_unit(text: str) -> bool:
    return squeeze(text) in UNITS


def _cells(line: str, separator: str) -> list[str]:
    marks = "".join(COMMENTS).replace(separator, "")
    return split(line.lstrip(f"{marks} ") if line.startswith(tuple(marks)) else line, separator)


def _titles(line: str, below: Sequence[str], separator: str, kinds: Sequence[str]) -> list[str] | None:
    """Return one title a column, or None if the line is not a header of this table. `below` is the next line."""
    cells = _cells(line, separator)
    used = [at for at, usual in enumerate(kinds) if usual != "missing"]
    width = used[-1] + 1
    if separator == " " and len(cells) != len(kinds):  # a title may have spaces in it
        bare = " ".join(line.strip().split(maxsplit=1)[1:]) if line.lstrip("#%/;").startswith(" ") else line
        bare = bare.lstrip("#%/;") if line.startswith(COMMENTS) else line
        options = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", bare), re.split(r"\s{2,}|\t|, ?", bare.strip())
        cells = next((option for option in options if len(option) == len(kinds)), cells)
    for at in range(width, len(cells)):  # settings to the right of the table, and their names
        if "number" in map(kind, [cells[at], *below[at : at + 1]]):
            cells[at] = ""
    filled = [cell for cell in cells if cell]
    if any(kind(cell) == "number" and not cell.isdecimal() for cell in filled[1:]) and not is_unit(filled[-1]):
        return None
    if len(filled) == len(used) and len(cells) != len(kinds):  # columns lined up with several tabs
        return [filled[used.index(at)] if at in used else "" for at in range(len(kinds))]
    if len(cells) == len(kinds) - 1 and len(used) == len(kinds) and (len(cells) > 1 or kinds[0] == "text"):
        return ["", *cells]  # no title for the row names, or one for a date and a time
    if len(filled) > len(kinds) and not names_time(cells[0]):  # which name has no column?
        if separator == " " and not cells[0].endswith(":"):
            return None
        if cells[0].endswith(":") or _TAG.fullmatch(squeeze(cells[0])) or names_time(cells[1]):
            cells = cells[1:]
        elif not re.match(r"comment|note|remark", filled[-1], re.IGNORECASE):
            return None
    fits = len(cells) >= width and len(filled) <= len(kinds) + 1
    titled = any(cells[1 : len(kinds)]) or len(used) == 1
    setting = len(filled) == 2 and kind(filled[0]) == "text" and kind(filled[1]) == "number"
    return [*cells, *[""] * len(kinds)][: len(kinds)] if fits and titled and not setting else None


def _distant_titles(lines: Sequence[str], separator: str, width: int) -> list[str] | None:
    """Return the names from a line further up: one that a word such as "Legend" or a time column's name begins."""
    for line in reversed(lines):
        cells = [cell for cell in _cells(line, separator) if cell]
        if len(cells) < 2 or len(set(cells)) < len(cells) or any(kind(cell) != "text" for cell in cells):
            continue
        if _TAG.fullmatch(squeeze(cells[0])) and len(cells) in (width, width + 1):
            return ["", *cells[1:]][-width:]
        if names_time(cells[0]) and len(cells) == width:
            return cells
    return None


def _are_units(cells: Sequence[str]) -> bool:
    known = [is_unit(cell) or not split_unit(cell)[0] for cell in cells if cell]
    after_index = len(known) > 1 and all(known[1:]) and len(cells[1]) > 2  # "Sequence, Volt"
    return sum(known) > len(known) / 2 or squeeze(cells[0]) in SECONDS or after_index


def find_header(
    above: Sequence[str], first: Sequence[str], separator: str, kinds: Sequence[str]
) -> tuple[list[str], list[str | None]]:
    """Return the names and units of the columns. `first` holds the cells of the first row."""
    lines = [line for line in above if re.search(r"\w", line)]
    width = max(at for at, usual in enumerate(kinds) if usual != "missing") + 1
    stack: list[list[str]] = []  # the lines that fit the table, from the bottom up
    below = first
    for line in reversed(lines[-3:]):
        if _states_something(line, separator) or (cells := _titles(line, below, separator, kinds)) is None:
            break
        stack.append(cells)
        below = split(line, separator)
    titles = stack[0] if stack else [""] * len(kinds)
    units: list[str | None] = [None] * len(kinds)
    for lower, upper in pairwise(stack):
        if _are_units(lower):
            titles = upper
            units = [cell.strip("[]()") or None for cell in lower]
            break
    if len(set(titles[1:width])) < width - 1 or not any(titles):  # such as "On/Off, ON, ON"
        distant = _distant_titles(lines, separator, width)
        titles = [*distant, *titles[width:]] if distant else titles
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
        words = name.split()
        if len(words) > 1 and squeeze(words[0]) in ("hz", "khz", "rpm"):  # the unit of the setting before
            del words[0]
        yield " ".join(words), f"{number.split()[0]} {unit}"


def preamble_facts(above: Sequence[str], dialect: Dialect) -> Facts:
    """Read settings written as a name and its value on one line, or as a line of names over a line of values."""
    lines = [line[:300] for line in above]
    pairs = [pair for line in lines for pair in _settings(line, dialect)]
    for names, values in pairwise(_cells(line, dialect.separator) for line in lines):
        stacked = len(names) == len(values) and "number" not in map(kind, names)
        own_name = len(values) == 2 and kind(values[0]) == "text"
        if stacked and not own_name:
            pairs += [(name, value) for name, value in zip(names, values, strict=True) if kind(value) == "number"]
    return facts(dict.fromkeys(pairs))
