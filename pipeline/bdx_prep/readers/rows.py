"""Blocks of text rows to numbers, with polars."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from ..support.errors import BdxError
from .dialect import CLOCK, COMMENTS, ERROR_CELL, MISSING, kind, split
from .header import preamble_facts
from .layout import Layout
from .rates import AGREEMENT, unwrap

_AHEAD = min(max(pl.thread_pool_size(), 2), 8)  # blocks in memory at once
_MOST_STUDIED = 1000  # distinct comments and headers in a block


def _single_spaces(block: bytes) -> bytes:
    """Leave one space between cells and none around them."""
    chars = np.frombuffer(b"\n" + block.replace(b"\t", b" ") + b"\n", np.uint8)
    chars = chars[np.append((chars[:-1] != 32) | (chars[1:] > 32), True)]
    return chars[1:-1][(chars[1:-1] != 32) | (chars[:-2] != 10)].tobytes()


def _unpadded(block: bytes, separator: str) -> bytes:
    """Remove a space that ends a cell."""
    chars = np.frombuffer(block + b"\n", np.uint8)
    following = chars[1:]
    ends_cell = (following == ord(separator)) | (following == 10) | (following == 13)
    return chars[:-1][~(ends_cell & (chars[:-1] == 32))].tobytes()


def without_surplus(block: bytes, layout: Layout) -> bytes:
    """Cut any values to the right of the table off the first row."""
    if not layout.surplus:
        return block
    first, newline, rest = block.partition(b"\n")
    separator = layout.dialect.separator
    cells = split(first.decode(errors="replace"), separator)[: len(layout.kinds)]
    quoted = (f'"{cell}"' if separator in cell else cell for cell in cells)
    return separator.join(quoted).encode() + newline + rest


def _seconds_of_day(cell: pl.Expr) -> pl.Expr:
    hour, minute, second = (cell.str.extract(CLOCK, group) for group in (1, 2, 3))
    second = second.str.replace_many([",", ":"], ["."]).cast(pl.Float64)
    return hour.cast(pl.Float64).fill_null(0) * 3600 + minute.cast(pl.Float64) * 60 + second


def _seconds_like(cell: pl.Expr, example: str) -> pl.Expr:
    """Read times by position, several times faster; the result is null where one is not laid out like `example`."""
    match = re.search(r"(?<!\d)\d\d:\d\d:\d\d(\.\d+)?(?![,:])", example)
    if not match:
        return _seconds_of_day(cell)
    cell, at = cell.str.strip_suffix(example[match.end() :]), match.start()
    hour, minute, second = cell.str.slice(at, 2), cell.str.slice(at + 3, 2), cell.str.slice(at + 6)
    hour, minute, second = (part.cast(pl.Float64, strict=False) for part in (hour, minute, second))
    return hour * 3600 + minute * 60 + second


def _missing(cell: pl.Expr) -> pl.Expr:
    return cell.str.to_lowercase().is_in(MISSING) | cell.str.contains(f"^{ERROR_CELL}$")


def _marks_by_line(block: bytes, separator: str) -> np.ndarray:
    chars = np.frombuffer(block, np.uint8)
    ends = np.append(np.flatnonzero(chars == 10), len(chars))
    return np.diff(np.searchsorted(np.flatnonzero(chars == ord(separator)), ends), prepend=0)


class Parser:
    """Reads some columns of a table, a block at a time, so that memory follows the result and not the file."""

    def __init__(self, layout: Layout, wanted: Sequence[int]) -> None:
        self.layout, self.wanted, self.separator = layout, wanted, layout.dialect.separator
        rows = [" ".join(row.split()) if self.separator == " " else row for row in layout.rows[:25]]
        self.marks = Counter(row.count(self.separator) for row in rows).most_common(1)[0][0]
        self.width = Counter(len(split(row, self.separator)) for row in rows).most_common(1)[0][0]
        self.head = "\n".join(layout.rows)
        self.padded = self.separator != " " and f" {self.separator}" in self.head  # which polars does not parse
        inches = '"' in self.head and not re.search(r'(^|[\s,;|])"', self.head)
        self.quote = None if inches else '"'
        self.line = len(layout.above)  # lines before the current block
        self.skipped: dict[str, list[int]] = {"blank rows": [], "comments": [], "repeated header lines": []}

    def _frame(self, block: bytes, types: Sequence[type[pl.DataType]], columns: Sequence[int] | None) -> pl.DataFrame:
        return pl.read_csv(
            block,
            has_header=False,
            separator=self.separator,
            quote_char=self.quote,
            decimal_comma=self.layout.dialect.decimal == "," and pl.Float64 in types,
            schema={str(at): dtype for at, dtype in enumerate(types)},
            columns=columns,
            truncate_ragged_lines=columns is None,
            encoding="utf8-lossy"
            if pl.String in (types if columns is None else [types[at] for at in columns])
            else "utf8",
        )

    def _clean(self, block: bytes) -> pl.DataFrame | None:
        """Parse a block in which every row is complete and plain, or return None."""
        if self.layout.dialect.grouped or self.layout.affixes or max(self.wanted) >= self.width:
            return None
        clocks = [at for at in self.wanted if self.layout.kinds[at] == "clock"]
        types = [pl.Float64 if at in self.wanted and at not in clocks else pl.String for at in range(self.width)]
        try:
            frame = self._frame(block, types, sorted(self.wanted))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):  # it panics on a quote alone in a cell
            return None
        for at in clocks:
            frame = frame.with_columns(_seconds_like(pl.col(str(at)), frame[str(at)][0] or ""))
        # polars does not look at the cells that it skips, so a row with one too many or too few would pass.
        marks = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(self.separator)) if self.marks else 0
        if marks != self.marks * frame.height or any(frame.null_count().row(0)):
            return None
        return frame

    def _attempt(self, block: bytes) -> tuple[bytes, pl.DataFrame | None]:
        block = _single_spaces(block) if self.separator == " " else block
        block = _unpadded(block, self.separator) if self.padded else block
        return block, self._clean(block)

    def _cell(self, at: int) -> pl.Expr:
        if at not in self.layout.affixes:
            return pl.col(str(at))
        before, after = self.layout.affixes[at]
        return pl.col(str(at)).str.strip_prefix(before).str.strip_suffix(after).str.strip_chars()

    def _number(self, at: int) -> pl.Expr:
        cell = self._cell(at)
        if self.layout.kinds[at] == "clock":
            return _seconds_of_day(cell)
        return cell.str.replace_many(self.layout.dialect.plain()).cast(pl.Float64, strict=False)

    def _cells(self, block: bytes) -> pl.DataFrame:
        """Return a block's rows as text, each with its line. Blank rows, comments and repeated headers are noted."""
        width = len(self.layout.kinds)
        full_row = self.separator.encode() * width + b"\n"  # polars takes the number of columns from the first row
        try:
            frame = self._frame(full_row + block, [pl.String] * (width + 1), None)
        except (pl.exceptions.ComputeError, pl.exceptions.PanicException) as error:
            raise BdxError(f"a quote after line {self.line:,} is not closed properly. Correct or remove it.") from error
        empty_quotes = pl.col("0").is_not_null() & (pl.col("0") == "") & (width == 1)  # how pandas writes a lone NaN
        frame = frame.select(pl.all().str.strip_chars().fill_null(""), quoted=empty_quotes)
        frame = frame.with_row_index("line", self.line).slice(1)
        self.line += frame.height
        marks = _marks_by_line(block, self.separator)
        if len(marks) - block.endswith(b"\n") != frame.height:  # line breaks inside quotes
            marks = np.full(frame.height, self.marks)
        frame = frame.with_columns(marks=marks[: frame.height])
        first = pl.col("0")
        blank = pl.all_horizontal(pl.col(str(at)) == "" for at in range(width + 1)) & ~pl.col("quoted")
        comment = pl.any_horizontal(first.str.starts_with(mark) for mark in COMMENTS)
        comment &= ~_missing(first) | (pl.col("marks") < min(self.marks, 1))
        titles = {split(line, self.separator)[0] for line in self.layout.above}
        repeated = first.is_in([title for title in titles if kind(title) == "text"])
        for lines, chosen in zip(self.skipped.values(), (blank, comment, repeated & ~comment), strict=True):
            lines += frame.filter(chosen)["line"].to_list()
        self._refuse_new_header(frame.filter(comment | repeated))
        frame = frame.filter(~(blank | comment | repeated))

        # A row that lacks a separator, above one that has it, has lost a cell, and nothing shows which.
        last_number = max(at for at, usual in enumerate(self.layout.kinds) if usual == "number")
        full = pl.col("marks") >= min(self.marks, last_number)
        short = ~full & (pl.col("line") < pl.col("line").filter(full).max())
        long = pl.col(str(width)).str.contains(r"^[-+]?[\d.,]+(?:[eE][-+]?\d+)?$")
        if self.separator == " ":  # nothing marks the place of a missing value
            short = (pl.col(str(width - 1)) == "") & (pl.col("line") < self.line)
        if (bad := frame.filter(short | long)).height:
            raise BdxError(
                f"line {bad['line'][0]:,} does not have {width} values like the rows before it. Correct or remove it."
            )
        return frame

    def _refuse_new_header(self, skipped: pl.DataFrame) -> None:
        """Refuse a line between the samples that gives the rows below it other names, or another rate or speed."""
        layout = self.layout
        columns = list(map(str, range(len(layout.kinds) + 1)))
        known = [[cell for cell in split(line, self.separator) if cell] for line in layout.above]
        distinct = skipped.unique(columns, keep="first", maintain_order=True).head(_MOST_STUDIED)
        for line, *row in distinct.select("line", *columns).iter_rows():
            cells = [cell for cell in row if cell]
            if cells in known:
                continue
            text = self.separator.join(cells)
            stated = preamble_facts([text], layout.dialect)
            rates = {rate.hz for rate in layout.stated.rates}
            other_rate = bool(rates) and any(rate.hz not in rates for rate in stated.rates)
            other_speed = stated.rpm and layout.stated.rpm and abs(stated.rpm / layout.stated.rpm - 1) > AGREEMENT
            other_names = cells[0] == layout.names[0] and len(cells) > 1 and set(map(kind, cells)) == {"text"}
            if other_rate or other_speed or other_names:
                raise BdxError(
                    f"line {line:,}, {text[:60]!r}, differs from the header at its top, so another recording begins "
                    "there. Split the file at that line."
                )

    def _untidy(self, block: bytes) -> pl.DataFrame:
        """Parse a block cell by cell: missing values stay, and anything else that is no number is an error."""
        frame = self._cells(block)
        numbers = frame.select(self._number(at).alias(str(at)) for at in self.wanted)
        for values in numbers:
            unread = frame.filter(values.is_null())
            if (bad := unread.filter(~_missing(self._cell(int(values.name))))).height:
                raise BdxError(
                    f"line {bad['line'][0]:,} has {bad[values.name][0][:60]!r} in column {values.name}, "
                    "where a number belongs. Correct or remove that line."
                )
        # Null now stands for an empty cell alone, and NaN for one that says a value is missing.
        return numbers.select(pl.when(frame[v.name] != "").then(v.fill_null(np.nan)).alias(v.name) for v in numbers)

    def texts(self, blocks: Iterable[bytes]) -> list[np.ndarray]:
        """Return the wanted columns as text, "" where a cell is empty."""
        blocks = map(_single_spaces, blocks) if self.separator == " " else blocks
        frame = pl.concat(self._cells(block).select(map(str, self.wanted)) for block in blocks)
        return [column.to_numpy() for column in frame]

    def preview(self) -> list[np.ndarray]:
        """Return the wanted columns of the first rows, with NaN for whatever is not a number."""
        _, clean = self._attempt(without_surplus(self.head.encode(errors="replace"), self.layout))
        if clean is not None:
            return [clean[str(at)].to_numpy() for at in self.wanted]
        rows = [split(row, self.separator) for row in self.layout.rows]
        frame = pl.DataFrame({str(at): [row[at] if at < len(row) else "" for row in rows] for at in self.wanted})
        return [values.to_numpy() for values in frame.select(self._number(at).alias(str(at)) for at in self.wanted)]

    def _frames(self, blocks: Iterable[bytes]) -> Iterator[tuple[int, pl.DataFrame]]:
        """Yield each block's size and rows. After the first, which is often all, a few blocks are parsed ahead."""
        with ThreadPoolExecutor(_AHEAD) as pool:
            started = (
                (len(block), pool.submit(self._attempt, block).result if number else partial(self._attempt, block))
                for number, block in enumerate(blocks)
            )
            pending = deque(islice(started, _AHEAD))
            while pending:
                pending.extend(islice(started, 1))
                size, result = pending.popleft()
                block, frame = result()
                self.line += 0 if frame is None else frame.height
                yield size, self._untidy(block) if frame is None else frame

    def parse(self, blocks: Iterable[bytes], size: int) -> list[np.ndarray]:
        """Return the wanted columns of about `size` bytes of rows.

        Empty cells are NaN, except at the end of a column, which is then shorter.
        """
        columns, lengths = [np.empty(0) for _ in self.wanted], [0] * len(self.wanted)
        rows = done = 0
        for block_size, frame in self._frames(blocks):
            done += block_size
            for n, at in enumerate(self.wanted):
                values = frame[str(at)]
                if rows + len(values) > len(columns[n]):
                    # Joining blocks would need the memory twice, whereas room that is never written costs none.
                    room = np.empty(int((rows + len(values)) * 1.25 * max(size / max(done, 1), 1)))
                    room[:rows], columns[n] = columns[n][:rows], room
                if values.null_count() < len(values):
                    lengths[n] = rows + (values.is_not_null().arg_true()[-1] + 1 if values.has_nulls() else len(values))
                chunks = [chunk.to_numpy() for chunk in values.get_chunks()] or [np.empty(0)]
                np.concatenate(chunks, out=columns[n][rows : rows + len(values)])
            rows += frame.height
        columns = [column[:length] for column, length in zip(columns, lengths, strict=True)]
        return [
            unwrap(c) if self.layout.kinds[at] == "clock" else c for at, c in zip(self.wanted, columns, strict=True)
        ]
