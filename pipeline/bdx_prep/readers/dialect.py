"""The separator and decimal mark of delimited text, worked out from its first lines."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product

from ..support.errors import BdxError
from ..support.text_layout import option

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
MISSING = {"", "-", "--", "?", "na", "n/a", "null", "none", "#n/a"}
ERROR_CELL = r"#(?:[^\sa-z\d.+-][^\sa-z]*|\S+[!?])"  # a spreadsheet's, in any language: #DIV/0!, #WERT!, #NV, ####
COMMENTS = ("#", "%", "//", ";")
# The time of day is all that a rate needs, and unlike the date it can be read only one way.
CLOCK = r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,:]\d+)?)"
# A terminal's own stamp before each line that it receives: "10:15:20.000 -> " or "[10:15:20.000] ".
STAMP = r"(?m)^\[?((?:[\d/.-]+[ T])?\d\d?:\d\d:\d\d(?:\.\d+)?)(?:\]:? *| *-?> *|: +)"

_NUMBER = re.compile(
    r"[-+\u2212]?(?:(?:\d+(?:[.,' \xa0\u202f]\d{3})*(?:[.,\uff0e]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)?|nan|inf(?:inity)?)",
    re.I,
)
_COMMA_NUMBER = re.compile(r"[-+]?\d+(?:,\d+)?(?:e[-+]?\d+)?|nan|-?inf", re.I)
_QUOTED = re.compile(r'"[^"]*"')


@lru_cache(maxsize=4096)
def kind(cell: str) -> str:
    """Return "missing", "number", "clock" or "text"."""
    if cell.lower() in MISSING or (cell[0] == "#" and re.fullmatch(ERROR_CELL, cell)):
        return "missing"
    if len(cell) > 64:
        return "text"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "clock" if re.search(CLOCK, cell) and len(re.findall(r"[^\W\d]", cell)) <= 10 else "text"


def split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    # The csv module refuses very long fields, which only a line without quotes is likely to have.
    quoted = '"' in line and line.count('"') % 2 == 0 and len(line) < 100_000
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if quoted else line.split(separator)
    return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str = "."
    grouped: bool = False  # the other mark stands between thousands
    stamped: bool = False  # each line begins with a STAMP, which counts as its first cell

    def plain(self) -> dict[str, str]:
        """Return the replacements that turn one of this dialect's numbers into one of Python's."""
        marks = {",": "."} if self.decimal == "," else {}
        if self.grouped:
            marks["." if self.decimal == "," else ","] = ""
        return {"\u2212": "-", "d": "e", "D": "e"} | dict.fromkeys("' \xa0\u202f", "") | marks


def _comma_is_decimal(body: Sequence[str], lines: Sequence[str]) -> bool:
    """Decide whether lines such as "0,123" hold one number or two."""
    tokens = [token for line in body for token in line.split() if "," in token]
    if all(":" in token for token in tokens):  # "12:00:00,5" is a time, unless nothing follows it
        return all(_COMMA_NUMBER.fullmatch(line.split()[-1]) for line in body if "," in line)
    tokens = [token for token in tokens if ":" not in token]
    if sum(bool(_COMMA_NUMBER.fullmatch(token)) for token in tokens) < 0.8 * len(tokens):
        return False
    if sum(len(line.split()) > 1 for line in body) > len(body) / 2:
        return True
    alone = [at for at, line in enumerate(lines) if _COMMA_NUMBER.fullmatch(line.strip()[:64])]
    pairs = [lines[at].strip()[:64].split(",") for at in alone if "," in lines[at]]
    if not pairs:
        return False
    steps = {int(b[0]) - int(a[0]) for a, b in pairwise(pairs)}
    counter = len(pairs) > 4 and min(steps) > 0
    if not counter and any(whole == "-0" or re.match(r"0\d|.*[eE]", part) for whole, part in pairs):
        return True
    if counter or alone[0]:  # the header, if there is one, says how many columns there are
        return not counter and len(split(lines[alone[0] - 1], ",")) == 1
    raise BdxError(
        f"{','.join(pairs[0])!r} could be one number with a decimal comma, or two columns. "
        f"Settle it with {option('decimal')}: 'comma' for one number, 'point' for two."
    )


def find_separator(lines: Sequence[str], decimal: str | None = None) -> str:
    """Return the separator of the numeric block, which the end of the head lies in."""
    lines = [line for line in lines if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=([\t;|,])"?\W*', lines[0])):
        return declared[1]
    # Titles and footers are mostly letters; rows are mostly digits, even with a column of labels.
    digits = [line for line in lines[-400:] if re.search(r"\d", line)]
    rows = [line for line in digits if not re.search(r"(?!nan|inf)\b[^\W\d]{3}", line[:200], re.I)]
    body = (rows if len(rows) >= min(4, len(digits) / 4) else digits)[-200:]
    body = [_QUOTED.sub("q", line[:2000]).strip() for line in body[len(body) // 4 :]]
    body = [re.sub(r"([,;])\t+", r"\1", line) for line in body]  # a tab may be only padding
    for mark in "\t;|,":
        common = sum(mark in line for line in body) > len(body) / 2
        if common and (mark != "," or decimal == "." or not (decimal or _comma_is_decimal(body, lines))):
            return mark
    # One column is read as if tabs separated it, which keeps a title such as "Drive end (g)" whole.
    return " " if sum(len(line.split()) > 1 for line in body) > len(body) / 2 else "\t"


def find_decimal(separator: str, columns: Sequence[Sequence[str]], decimal: str | None = None) -> Dialect:
    """Tell the decimal mark from a mark between thousands, given the numbers of each column."""
    cells = [cell for column in columns for cell in column]

    def groups(mark: str) -> re.Pattern[str]:
        return re.compile(rf"[-+\u2212]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[^\d{mark}]\d*)?")

    marked = {mark: [cell for cell in cells if mark in cell] for mark in ".,"}
    certain = [mark for mark in ".," if not all(map(groups(mark).fullmatch, marked[mark]))]
    if decimal and certain and decimal not in certain:
        raise BdxError(f"{marked[certain[0]][0]!r} does not fit the mark given with {option('decimal')}.")
    if decimal and len(certain) < 2:
        certain = [decimal]
    if len(certain) == 2:  # columns or rows from different sources; both marks are read as decimal
        return Dialect(separator, ",")
    if certain:
        return Dialect(separator, certain[0], grouped=bool(marked["," if certain[0] == "." else "."]))
    if any(cell.count(",") > 1 for cell in cells) or any(cell.count(".") > 1 for cell in cells):
        return Dialect(separator, "." if any(cell.count(",") > 1 for cell in cells) else ",", grouped=True)
    for column, mark in product(columns, ",."):
        with_mark = [cell for cell in column if mark in cell]
        if with_mark and any(re.fullmatch(r"[-+\u2212]?[1-9]\d{0,2}", cell) for cell in column):
            raise BdxError(
                f"the {mark!r} in {with_mark[0]!r} could be a decimal mark or stand between thousands. "
                f"Give the decimal mark with {option('decimal')}."
            )
    # A recording that begins with zeros has yet to show its decimal mark; with "," the parser accepts either.
    unseen = separator != "," and not marked["."] and any(set(column) <= {"0", "-0"} for column in columns)
    return Dialect(separator, "," if marked[","] or unseen else ".")
