"""Delimited text, under any extension. `dialect`, `layout` and `header` study its head; `rows` parses the rest."""

import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from ..support.errors import BdxError
from ..support.text_layout import TextLayout
from .channels import is_constant
from .contents import HEAD_ROWS, Column, Contents, Facts, check_width, in_memory
from .decoding import as_text
from .dialect import SEPARATORS, STAMP, Dialect, find_decimal, kind, split
from .layout import Layout, find_layout
from .metadata import facts, split_unit
from .rows import Parser, without_surplus

HEAD_BYTES = 1 << 17  # the table must begin this early, or this soon after the lines that the user skips
BLOCK_BYTES = 1 << 22
_FOOTER_LINES = 200
_PLAIN_START = re.compile(
    rb"(?:[A-Za-z][ -~\t]*\r?\n)?"  # a header
    rb"(?P<row>(?=[^\n]*\.)[-+.\deE]+(?:(?P<separator>[,;\t])[-+.\deE]+(?:(?P=separator)[-+.\deE]+){0,62})?)\r?\n"
)
_DECIMAL_POINT = re.compile(rb"\.(?:\d\d?\D|\d{4})|\b0\.")  # which cannot stand between thousands


def _how(encoding: str, layout: Layout) -> str:
    separator = layout.dialect.separator
    words = [
        f"text in {encoding.upper().replace('_', '-').removesuffix('-SIG')}",
        f"separated by {SEPARATORS.get(separator, repr(separator))}" if len(layout.kinds) > 1 else "one column",
        "decimal comma" if layout.dialect.decimal == "," else "decimal point",
        "with a header" if any(layout.names) else "no header",
        f"samples from line {len(layout.above) + 1}",
    ]
    return ", ".join(words)


def _quoted(first: int, lines: Sequence[str], what: str) -> list[str]:
    """Describe lines that were set aside, the first of which has the number `first`."""
    return [f"line {at:,}, {what}: {line.strip()[:80]!r}" for at, line in enumerate(lines, first) if line.strip()]


class _Text:
    def __init__(self, opener: Callable[[], IO[bytes]], given: TextLayout) -> None:
        self.opener = opener
        self.skip_footer = given.skip_footer or 0
        with as_text(opener()) as file:
            self.encoding = file.encoding
            skipped = [line for _, line in zip(range(given.skip_lines or 0), file, strict=False)]
            text = "".join([*skipped, file.read(HEAD_BYTES), file.readline(HEAD_BYTES)])
            # Digits and separators are ASCII, so most files can reach the parser without being decoded.
            self.raw = "0".encode(self.encoding) == b"0" and file.newlines in ("\n", "\r\n")
            ends_here = not file.read(1)
        with opener() as stream:
            self.size = stream.seek(0, io.SEEK_END)
        if len(re.findall(r"[\0-\x08]", text.rstrip("\0")[:8192])) > min(len(text), 8192) / 100:
            raise BdxError(
                "it is neither text nor a format that bdx knows. "
                "If it is a download, fetch it again; otherwise export it as CSV."
            )
        lines = text.split("\n")
        if ends_here and self.skip_footer:
            lines = text.rstrip().split("\n")[: -self.skip_footer] or [""]
        self.layout = find_layout(lines, given)
        self.footer: list[str] = []
        self.warnings: list[str] = []
        self.set_aside: list[str] = []

    def pieces(self) -> Iterator[bytes]:
        """Yield the file from its first row on, in blocks of whole lines."""
        file: IO[Any] = self.opener() if self.raw else io.TextIOWrapper(self.opener(), self.encoding, "replace")
        with file:
            for _ in self.layout.above:
                file.readline()
            while data := file.read(BLOCK_BYTES) + file.readline():
                block = data if self.raw else data.encode()
                if self.layout.dialect.stamped:
                    separator = self.layout.dialect.separator.encode()
                    block = re.sub(STAMP.encode(), rb"\1" + separator.replace(b"\\", rb"\\"), block)
                yield block

    def without_footer(self, block: bytes) -> bytes:
        end = len(block.rstrip() if self.skip_footer else block)
        footer: list[str] = []
        for _ in range(self.skip_footer or _FOOTER_LINES):
            start = block.rfind(b"\n", 0, end) + 1
            line = block[start:end].decode(self.encoding if self.raw else "utf_8", "replace").strip("\r\0\x1a")
            if not start or (not self.skip_footer and self.layout.is_row(line)):
                break
            footer.insert(0, line)
            end = start - 1
        if footer and not self.skip_footer:
            self.layout.check_end(line, footer)
        self.footer = footer
        return block[:end].rstrip(b"\r\0\x1a")

    def blocks(self) -> Iterator[bytes]:
        """Yield the rows. The last block is long enough to hold any footer in one piece."""
        pieces = self.pieces()
        block = without_surplus(next(pieces), self.layout)
        for following in pieces:
            if len(following) < BLOCK_BYTES:
                block += following
            else:
                yield block
                block = following
        yield self.without_footer(block)

    def load(self, wanted: Sequence[int]) -> list[np.ndarray]:
        values: dict[int, np.ndarray] = {}
        texts = [at for at in wanted if self.layout.kinds[at] == "text"]
        numbers = [at for at in wanted if at not in texts]
        if texts:
            values.update(zip(texts, Parser(self.layout, texts).texts(self.blocks()), strict=True))
        if numbers:
            parser = Parser(self.layout, numbers)
            values.update(zip(numbers, parser.parse(self.blocks(), self.size), strict=True))
            self.account(parser)
        return [values[at] for at in wanted]

    def account(self, parser: Parser) -> None:
        """List every line that gave no sample, and warn of those that might have."""
        layout = self.layout
        start = len(layout.above) + 1
        self.set_aside[:] = _quoted(1, layout.above, "above the table")
        self.warnings.clear()
        if layout.cut:
            self.warnings.append(f"line {start - 1:,}, {layout.above[-1][:60]!r}, is no whole row, and was skipped.")
        if layout.above[-1:] == ['""']:  # how pandas writes a lone NaN, and a spreadsheet an empty row
            self.warnings.append(f"line {start - 1:,} is an empty cell, and was skipped.")
        if layout.surplus:
            self.set_aside.append(f"line {start:,}, values to the right of the table: {layout.surplus}")
        for what, lines in parser.skipped.items():
            if lines:
                numbers = ", ".join(map(str, lines[:10])) + ", ..." * (len(lines) > 10)
                self.set_aside.append(f"{what} ({len(lines):,}), on line {numbers}")
                self.warnings.append(f"{what} between the samples were skipped ({len(lines):,}).")
        self.set_aside += _quoted(parser.line + 1, self.footer, "below the table")


def _columns(layout: Layout, previews: Mapping[int, np.ndarray], load: Callable[[int], np.ndarray]) -> list[Column]:
    """Return the table's columns, given their first values and a way to load one."""
    # A column that repeats one value may be a setting, such as the rate.
    named = [at for at in previews if layout.names[at] and layout.kinds[at] != "text" and len(previews[at])]
    settings = facts((layout.names[at], float(previews[at][0])) for at in named if is_constant(previews[at]))
    time = layout.stated.time
    if "clock" in layout.kinds:
        first = zip(layout.cells(layout.rows[0]), layout.kinds, strict=False)
        time = facts(("timestamp", cell) for cell, usual in first if usual == "clock").time or time
    stated = Facts(layout.stated.rates + settings.rates, layout.stated.rpm, time)
    return [
        Column(
            name or str(at),
            partial(load, at),
            aliases=(split_unit(name)[0],),
            unit="s" if usual == "clock" else unit,
            facts=stated,
            named=bool(name) and not name.isdecimal(),
            role={"number": None, "clock": "time", "missing": "empty"}.get(usual, "text"),
            preview=previews[at] if at in previews else np.empty(0),
        )
        for at, (usual, name, unit) in enumerate(zip(layout.kinds, layout.names, layout.units, strict=False))
    ]


def _read_plain(opener: Callable[[], IO[bytes]]) -> Contents | None:
    """Read a small file of full rows of numbers, below a header or none; or return None. Parsing proves it is one.

    Run-to-failure tests are thousands of such files, and studying one would take longer than parsing it.
    """
    with opener() as file:
        start = file.read(2048)
        first = _PLAIN_START.match(start)
        if not first or not _DECIMAL_POINT.search(start, first.start("row")) or file.seek(0, io.SEEK_END) > BLOCK_BYTES:
            return None
        file.seek(first.start("row"))
        data = file.read()
    separator = (first["separator"] or b"\t").decode()
    cells = first["row"].decode().split(separator)
    width = len(cells)
    schema = dict.fromkeys(map(str, range(width)), pl.Float64)
    layout = Layout(Dialect(separator), [], [], ["number"] * width, [""] * width, [None] * width)
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, quote_char=None, schema=schema)
        series = frame.get_columns()
        if frame.height <= 64 or any(column.has_nulls() for column in series):
            return None
        if first.start("row"):
            layout = find_layout([line.decode() for line in start.splitlines()[:-1][:12]], TextLayout())
    except (pl.exceptions.PolarsError, BdxError):
        return None
    values = [column.to_numpy() for column in series]
    may_be_cut = cells[0].isdecimal() and values[0][0] > 0 and (values[0][1:HEAD_ROWS] % 1).any()
    as_parsed = layout.dialect == Dialect(separator) and layout.kinds == ["number"] * width
    if may_be_cut or not as_parsed or len(layout.above) != bool(first.start("row")):
        return None
    columns = _columns(layout, {at: column[:HEAD_ROWS] for at, column in enumerate(values)}, values.__getitem__)
    return Contents(_how("utf_8", layout), columns, set_aside=_quoted(1, layout.above, "above the table"))


def _along_rows(text: _Text, stated: Facts) -> Contents:
    """Read a file in which each line is a channel, as a saved row vector is."""
    separator, columns = text.layout.dialect.separator, list[Column]()
    for block in text.pieces():
        for line in filter(bytes.strip, block.splitlines()):
            if len(columns) == 64:
                raise BdxError("it has hundreds of columns and many rows. Save one channel to a column.")
            cells = line.split() if separator == " " else line.strip().split(separator.encode())
            name = (
                cells.pop(0).decode(errors="replace").strip('" ')
                if kind(cells[0].decode(errors="replace").strip('" ')) == "text"
                else ""
            )
            first = [cell.decode(errors="replace") for cell in cells[:1000]]
            dialect = replace(find_decimal(separator, [first]), separator="\t")
            parser = Parser(Layout(dialect, [], first, ["number"], [name], [None]), [0])
            values = parser.parse([b"\n".join(cell or b"nan" for cell in cells[: -1 if not cells[-1] else None])], 0)[0]
            columns.append(Column(name or str(len(columns)), in_memory(values), facts=stated, named=bool(name)))
    return Contents(f"text, separated by {SEPARATORS.get(separator, separator)}, one channel to a line", columns)


def read_stream(opener: Callable[[], IO[bytes]], given: TextLayout | None = None) -> Contents:
    plain = None if given else _read_plain(opener)
    if plain:
        return plain
    text = _Text(opener, given or TextLayout())
    layout = text.layout
    width = len(layout.kinds)
    if (width > 256 and len(layout.rows) <= 64) or (width > 8 and len(layout.rows) == 1 and not any(layout.names)):
        return _along_rows(text, layout.stated)
    check_width(width)
    numeric = [at for at, usual in enumerate(layout.kinds) if usual in ("number", "clock")]
    previews = dict(zip(numeric, Parser(layout, numeric).preview(), strict=True))
    if "text" in layout.kinds:
        rows = [split(row, layout.dialect.separator) + [""] * width for row in layout.rows]
        texts = [at for at, usual in enumerate(layout.kinds) if usual == "text"]
        previews |= {at: np.array([cells[at] for cells in rows], object) for at in texts}

    columns = _columns(layout, previews, lambda at: text.load([at])[0])

    def load(some: Sequence[Column]) -> list[np.ndarray]:
        return text.load([columns.index(column) for column in some])

    return Contents(_how(text.encoding, layout), columns, load, text.warnings, set_aside=text.set_aside)


def read(path: Path, layout: TextLayout | None = None) -> Contents:
    return read_stream(lambda: path.open("rb"), layout)
