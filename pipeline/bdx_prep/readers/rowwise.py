"""Delimited text with one recording to a row: its samples side by side, or all in one cell."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO

import polars as pl

from ..support.errors import BdxError
from ..support.text_layout import TextLayout
from . import keys
from .contents import SHORTEST_PART, SHORTEST_WAVEFORM, Contents
from .decoding import as_text
from .frames import columns_of_table, is_waveform, sample_columns
from .metadata import facts

_MOST_CHANNELS = 64  # lines that may be channels of one recording
_HEAD_LINES = 80
_LONGEST_LINE = 2**24  # bytes
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_LINE))


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _is_long(line: str) -> bool:
    return len(line) > 2 * SHORTEST_WAVEFORM and len(_NUMBER.findall(line, 0, 8192)) >= SHORTEST_WAVEFORM


def _is_wide(cells: list[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[: 2 * SHORTEST_PART]) >= SHORTEST_PART


def _separator(row: str) -> str | None:
    """Return the mark that leaves a waveform whole in a few cells, or else the one that spreads it over many."""
    for mark in ",;\t|":
        cells = _cells(row, mark)
        is_quoted = row.startswith('"')
        if len(cells) < SHORTEST_WAVEFORM and any(map(is_waveform, cells)) and (len(cells) > 1 or is_quoted):
            return mark
    return next((mark for mark in ";\t|, " if _is_wide(_cells(row, mark))), None)


def _numbered(names: list[str]) -> list[str]:
    """Return the cells of a line that count the samples or give their times. A row of samples has none."""
    counted = sample_columns(names)
    numbers = [int(re.findall(r"\d+", name)[-1]) for name in counted]
    has_fractions = any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in names)
    if numbers and not has_fractions and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
        return counted
    times = [name for name in names if _NUMBER.fullmatch(name)]
    rises = all(a < b for a, b in pairwise(float(time.replace(",", ".")) for time in times))
    names_a_key = any(keys.kind_of(name) in ("label", "run") for name in (names[0], names[-1]))
    return times if rises and names_a_key else []


def _lines(text: str) -> list[bytes]:
    """Return the rows in UTF-8. NumPy breaks an array that it prints over many lines, within one quoted cell."""
    return re.sub(rb'"\[[^"]*"?', lambda cell: b" ".join(cell[0].split()), text.encode()).splitlines()


def _numbers(cells: pl.DataFrame, names: list[str], first_line: int) -> pl.DataFrame:
    """Cast the columns of samples, and name the first cell that is neither a number nor missing."""
    text = pl.concat([cells[name] for name in names]).str.strip_chars(" []").str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    missing = text.fill_null("").str.to_lowercase().is_in(["", "na", "n/a", "null"]) | text.str.starts_with("#")
    if len(bad := (numbers.is_null() & ~missing).arg_true()):
        raise BdxError(
            f"row {bad[0] % cells.height + 1:,} from line {first_line} on has {text[bad[0]][:60]!r} where a number "
            "belongs. Correct or remove that row."
        )
    return pl.DataFrame([numbers.slice(at * cells.height, cells.height).alias(name) for at, name in enumerate(names)])


def _typed(series: pl.Series) -> pl.Series:
    """Return a column beside the samples as numbers, if it holds nothing else. "007" is a name."""
    series = series.str.strip_chars()
    numbers = series.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_text = numbers.null_count() > series.null_count() or series.str.contains(r"^0\d").any()
    return series if is_text else numbers


def _unnamed_samples(cells: pl.DataFrame) -> list[str]:
    """Without a header, the samples are all but the columns at either end that hold text, a count or a class."""

    def is_whole(name: str) -> bool:
        values = _typed(cells[name]).drop_nulls()
        return values.dtype == pl.String or bool((values % 1 == 0).all())

    def is_beside(name: str) -> bool:
        values = _typed(cells[name]).drop_nulls()
        if values.dtype == pl.String:
            return values.str.contains(rf"^{_NUMBER.pattern}$").sum() < len(values) / 2
        if len(values) < cells.height or not is_whole(name):
            return False
        if not are_counts:
            return cells.height > 2
        is_counter = bool((values.diff().drop_nulls() == 1).all())
        return cells.height > _MOST_CHANNELS and (is_counter or 4 * values.n_unique() < middle.n_unique())

    names = cells.columns
    middle = cells[names[len(names) // 2]]
    are_counts = all(map(is_whole, names[len(names) // 2 :][:8]))
    edge = range(8)
    start = next((at for at in edge if not is_beside(names[at])), 0)
    stop = next((len(names) - at for at in edge if not is_beside(names[-1 - at])), len(names))
    return names[start:stop]


@dataclass(frozen=True)
class _Head:
    """What the first lines show."""

    separator: str
    above: list[str]  # the lines before the first row
    names: list[str]  # empty where there is no header
    width: int  # of the first row
    is_wide: bool  # each sample has a cell to itself


def _study(lines: list[str], layout: TextLayout) -> _Head | None:
    start = next((at for at in range(layout.skip_lines or 0, len(lines)) if _is_long(lines[at])), None)
    if start is None:
        return None
    row = next(filter(_is_long, lines[start + 1 : start + 2]), lines[start])  # the first may be a header
    separator = layout.separator or _separator(row)
    if separator is None:
        return None
    first = _cells(lines[start], separator)
    is_wide = _is_wide(_cells(row, separator))
    if not is_wide and not any(map(is_waveform, first)):
        return None
    if is_wide and _numbered(first):
        start += 1
    names = _cells(lines[start - 1], separator) if start else []
    ends_in_the_samples = is_wide and 1 < len(names) < 16 and any(map(keys.kind_of, names[:-1]))  # as "id,wave" does
    names = names if len(names) == len(first) or ends_in_the_samples else []
    return _Head(separator, lines[:start], list(layout.names or names), len(first), is_wide)


def _read_cells(rows: list[bytes], head: _Head) -> pl.DataFrame:
    """Return every cell as text, under a name of its own. Rows of samples may differ in length."""
    separator = head.separator.encode()
    rows = [b" ".join(row.split()) if separator == b" " else row for row in rows if row.strip(b' \t,;|"\x1a')]
    width = max(row.count(separator) for row in rows) + 1 if head.is_wide else head.width
    uses = Counter(head.names)
    titles = [
        name if name and uses[name] == 1 else f"{name or 'unnamed'} at {at}" for at, name in enumerate(head.names)
    ]
    schema = dict.fromkeys([*titles, *(f"{at} " for at in range(len(titles), width))], pl.String)
    full_row = separator * (len(schema) - 1) or b'""'  # polars takes the number of columns from the first row
    cells = pl.read_csv(b"\n".join([full_row, *rows]), has_header=False, separator=head.separator, schema=schema)[1:]
    return cells[[series.name for series in cells if series.name in uses or series.null_count() < cells.height]]


def _sample_names(cells: pl.DataFrame, head: _Head) -> list[str]:
    if not head.is_wide:
        return []
    if 0 < len(head.names) < SHORTEST_PART:
        return cells.columns[len(head.names) - 1 :]
    if head.names and cells.width > len(head.names):
        raise BdxError(
            f"some of its rows have more values than its header has names ({len(head.names)}). Correct them."
        )
    return (_numbered(cells.columns) if head.names else []) or _unnamed_samples(cells)


def _tells_recordings(series: pl.Series) -> bool:
    """Whether a column beside a few long rows shows them to be recordings, and not the channels of one."""
    has_name = not re.fullmatch(r"\d+|unnamed.*|name", series.name.lower())
    if has_name:
        return keys.kind_of(series.name) != "channel"
    are_times = series.dtype == pl.String and series.str.contains(r"\d:\d\d").all()
    return bool(are_times) or series.n_unique() < len(series)


def read_stream(opener: Callable[[], IO[bytes]], layout: TextLayout | None = None) -> Contents | None:
    """Return the table, or None if its rows are not recordings."""
    with as_text(opener()) as file:
        head = _study([line.decode() for line in _lines(file.read(2**20))[:_HEAD_LINES]], layout or TextLayout())
        if head is None:
            return None
        file.seek(0)
        rows = _lines(file.read().rstrip("\n"))
    footer = rows[len(rows) - ((layout and layout.skip_footer) or 0) :]
    cells = _read_cells(rows[len(head.above) : len(rows) - len(footer)], head)
    samples = _sample_names(cells, head)
    taken = set(samples)
    beside = [_typed(series).alias(series.name.strip()) for series in cells if series.name not in taken]
    if head.is_wide and cells.height <= _MOST_CHANNELS and not any(map(_tells_recordings, beside)):
        return None
    table = _numbers(cells, samples, len(head.above) + 1).hstack(beside) if samples else pl.DataFrame(beside)
    preamble = head.above[:-1] if head.names else head.above
    pairs = filter(None, (re.match(r"\W*(.+?)[:=,;\t]+(.+?)\W*$", line[:300]) for line in preamble))
    stated = facts((pair[1], pair[2]) for pair in pairs)
    columns = [replace(column, facts=stated) for column in columns_of_table(table.lazy(), samples)]
    set_aside = [f"line {number}: {line[:80]}" for number, line in enumerate(preamble, 1) if line.strip()]
    set_aside += [f"below the table: {line.decode()[:80]}" for line in footer]
    return Contents("text, one recording to a row", columns, set_aside=set_aside)
