"""Delimited text with one recording to a row: its samples side by side, or all in one cell."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import IO

import polars as pl
from charset_normalizer import from_bytes

from ..errors import BdxError
from ..text_layout import TextLayout
from . import keys
from .contents import SHORTEST_PART, SHORTEST_WAVEFORM, Contents
from .frames import columns_of_table, is_waveform, sample_columns
from .metadata import facts

_MOST_CHANNELS = 64  # lines that may be channels of one recording
_HEAD_LINES = 80
_LONGEST_LINE = 2**24  # bytes
_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?")
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]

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


def _is_header(cells: list[str]) -> bool:
    """Whether a line of many cells numbers the samples, and does not hold any."""
    numbers = [int(re.findall(r"\d+", name)[-1]) for name in sample_columns(cells)]
    counts = bool(numbers) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counts and not any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells)


def _has_long_lines(head: bytes) -> bool:
    return max(map(len, head.split(b"\n"))) > 4 * SHORTEST_WAVEFORM


def _as_utf8(data: bytes) -> bytes:
    if data.isascii():
        return data
    best = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100.0).best()
    return str(best or "").removeprefix("\ufeff").encode()


def _numbers(cells: pl.DataFrame, names: list[str], first_line: int) -> pl.DataFrame:
    """Cast the columns of samples, and name the first cell that is neither a number nor missing."""
    text = pl.concat([cells[name] for name in names]).str.strip_chars().str.replace(",", ".", literal=True)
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


def read_stream(opener: Callable[[], IO[bytes]], layout: TextLayout | None = None) -> Contents | None:
    """Return the table, or None if its rows are not recordings."""
    layout = layout or TextLayout()
    with opener() as file:
        if not _has_long_lines(file.read(4096)) and layout.skip_lines is None:
            return None
        file.seek(0)
        lines = _as_utf8(file.read(2**20)).decode().splitlines()[:_HEAD_LINES]
        start = next((at for at, line in enumerate(lines) if at >= (layout.skip_lines or 0) and _is_long(line)), None)
        if start is None:
            return None
        row = lines[start + 1] if start + 1 < len(lines) and _is_long(lines[start + 1]) else lines[start]
        separator = layout.separator or _separator(row)
        if separator is None:
            return None
        first = _cells(lines[start], separator)
        is_wide = _is_wide(_cells(row, separator))
        if not is_wide and not any(map(is_waveform, first)):
            return None
        file.seek(0)
        rows = _as_utf8(file.read()).splitlines()
    above = lines[:start]
    if is_wide and _is_header(first):
        names = first
        start += 1
    else:
        names = _cells(above[-1], separator) if above else []
        names = names if len(names) == len(first) else []
    names = list(layout.names or names)
    rows = [row for row in islice(rows, start, None) if row.strip(b' \t,;|"\x1a')]
    if separator == " ":
        rows = [b" ".join(row.split()) for row in rows]
    width = max(row.count(separator.encode()) for row in rows) + 1 if is_wide else len(first)
    uses = Counter(names)
    titles = [name if name and uses[name] == 1 else f"{name or 'unnamed'} at {at}" for at, name in enumerate(names)]
    schema = dict.fromkeys([*titles, *(f"{at} " for at in range(len(titles), width))], pl.String)
    full_row = separator.encode() * (len(schema) - 1)  # polars takes the number of columns from the first row
    data = io.BytesIO(b"\n".join([full_row or b'""', *rows]))
    cells = pl.read_csv(data, has_header=False, separator=separator, schema=schema)[1:]
    cells = cells[[series.name for series in cells if series.name in titles or series.null_count() < cells.height]]
    if names and cells.width > len(names):
        raise BdxError(f"some of its rows have more values than its header has names ({len(names)}). Correct them.")
    samples = (sample_columns(titles) or _unnamed_samples(cells)) if is_wide else []
    taken = set(samples)
    beside = [_typed(series).alias(series.name.strip()) for series in cells if series.name not in taken]
    if is_wide and cells.height <= _MOST_CHANNELS and not any(map(_tells_recordings, beside)):
        return None
    table = _numbers(cells, samples, start + 1).hstack(beside) if samples else pl.DataFrame(beside)
    settings = facts((pair[1], pair[2]) for line in above if (pair := re.match(r"\W*(.+?)[:=,;\t]+(.+?)\W*$", line)))
    columns = [
        replace(column, facts=column.facts if column.facts.rates else settings)
        for column in columns_of_table(table.lazy(), samples)
    ]
    return Contents("text, one recording to a row", columns, set_aside=[f"{len(above)} lines above"] * (len(above) > 1))


def _tells_recordings(series: pl.Series) -> bool:
    """Whether a column beside a few long rows shows them to be recordings, and not the channels of one."""
    has_name = not re.fullmatch(r"\d+|unnamed.*|name", series.name.lower())
    if has_name:
        return keys.kind_of(series.name) != "channel"
    return series.n_unique() < len(series)
