"""Delimited text, under any extension. `dialect` and `layout` study its head; `rows` parses the rest."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes

from ..errors import BdxError
from ..text_layout import TextLayout
from .channels import is_constant
from .contents import Column, Contents, Facts, check_width, in_memory
from .dialect import SEPARATORS, find_decimal, kind, split
from .layout import Layout, find_layout, preamble_facts
from .metadata import facts, split_unit
from .rows import Parser

HEAD_BYTES = 1 << 17  # the table must begin this early
BLOCK_BYTES = 1 << 22
_FOOTER_LINES = 200
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252", "latin_1"]
_BOM = "\ufeff"


def _is_binary(text: str) -> bool:
    return len(re.findall(r"[\0-\x08]", text)) > len(text) / 100


class _Text:
    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        self.opener = opener
        with opener() as file:
            head, self.size = file.read(HEAD_BYTES), file.seek(0, io.SEEK_END)
        # The sample must not end inside a character. No byte below "0" is part of a longer one, except in UTF-16.
        whole = len(head) < HEAD_BYTES
        sample = head if whole or b"\0" in head else head.rstrip(bytes(range(48, 256))) or head
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100.0, preemptive_behaviour=False)
        match = min(matches, key=lambda m: ("\0" in str(m)[:8], m.encoding != "utf_8"), default=None)
        if match is None or _is_binary(str(match).rstrip("\0")[:8192]):
            raise BdxError(
                "it is neither text nor a format that bdx knows (MATLAB v5 or later, HDF5, NPY, NPZ, WAV, Excel, "
                "TDMS, UFF). If it is a download, fetch it again; otherwise export it as CSV."
            )
        self.encoding, text = match.encoding, str(match).removeprefix(_BOM)
        # Other files reach the parser as they are, because their digits and separators are ASCII.
        self.recode = (
            "16" in self.encoding or (match.bom and self.encoding != "utf_8") or bool(re.search(r"\r[^\n]", text))
        )
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self.layout = find_layout(lines if whole or len(lines[-1]) > HEAD_BYTES // 4 else lines[:-1])
        self.warnings: list[str] = []

    def open(self) -> IO[Any]:
        """Open the file at its first row."""
        file: IO[Any] = io.TextIOWrapper(self.opener(), self.encoding, "replace") if self.recode else self.opener()
        for _ in self.layout.above:
            file.readline()
        return file

    def as_bytes(self, text: str | bytes) -> bytes:
        return (text.encode() if isinstance(text, str) else text).removeprefix(_BOM.encode())

    def without_footer(self, block: bytes) -> bytes:
        end = len(block)
        for _ in range(_FOOTER_LINES):
            start = block.rfind(b"\n", 0, end) + 1
            line = block[start:end].decode(errors="replace").strip("\r\0\x1a")
            if not start or self.layout.is_row(line):
                break
            end = start - 1
        return block[:end].rstrip(b"\r\0\x1a")

    def blocks(self) -> Iterator[bytes]:
        """Yield whole lines. The last block is long enough to hold any footer in one piece."""
        with self.open() as file:
            pieces = (
                self.as_bytes(data + file.readline()) for data in iter(partial(file.read, BLOCK_BYTES), file.read(0))
            )
            block = next(pieces)
            for following in pieces:
                if len(following) < BLOCK_BYTES:
                    block += following
                else:
                    yield block
                    block = following
        yield self.without_footer(block)

    def load(self, wanted: Sequence[int]) -> list[np.ndarray]:
        parser = Parser(self.layout, wanted)
        values = parser.parse(self.blocks(), self.size) if wanted else []
        skipped = {"blank rows": parser.blank, "repeated header lines": parser.repeated}
        self.warnings[:] = [f"{what} between the samples were skipped ({n:,})." for what, n in skipped.items() if n]
        return values

    def how(self) -> str:
        layout, dialect = self.layout, self.layout.dialect
        words = [
            f"text in {self.encoding.upper().replace('_', '-')}",
            f"separated by {SEPARATORS[dialect.separator]}" if len(layout.kinds) > 1 else "one column",
            "decimal comma" if dialect.decimal == "," else "decimal point",
            "with a header" if any(layout.names) else "no header",
            f"samples from line {len(layout.above) + 1}",
        ]
        return ", ".join(words)


def _along_rows(text: _Text, stated: Facts) -> Contents:
    """Read a file in which each line is a channel, as a saved row vector is."""
    separator, columns = text.layout.dialect.separator, list[Column]()
    with text.open() as file:
        for line in filter(bytes.strip, map(text.as_bytes, file)):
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
    return Contents(f"text, separated by {SEPARATORS[separator]}, one channel to a line", columns)


def read_stream(opener: Callable[[], IO[bytes]], given: TextLayout | None = None) -> Contents:
    text = _Text(opener)
    layout = text.layout
    stated, width = preamble_facts(layout.above, layout.dialect), len(layout.kinds)
    if (width > 256 and len(layout.rows) <= 64) or (width > 8 and len(layout.rows) == 1 and not any(layout.names)):
        return _along_rows(text, stated)
    check_width(width)
    numeric = [at for at, usual in enumerate(layout.kinds) if usual in ("number", "clock")]
    previews = dict(zip(numeric, Parser(layout, numeric).preview(), strict=True))
    # A column that repeats one value may be a setting, such as the rate.
    settings = facts((layout.names[at], float(v[0])) for at, v in previews.items() if len(v) and is_constant(v))
    first = split(layout.rows[0], layout.dialect.separator)
    stamps = [("timestamp", cell) for cell, usual in zip(first, layout.kinds, strict=False) if usual == "clock"]
    stated = Facts(stated.rates + settings.rates, stated.rpm, facts(stamps).time or stated.time)

    def load(some: Sequence[Column]) -> list[np.ndarray]:
        return text.load([columns.index(column) for column in some])

    columns = [
        Column(
            name or str(at),
            partial(lambda at: text.load([at])[0], at),
            aliases=(split_unit(name)[0],),
            unit="s" if usual == "clock" else unit,
            facts=stated,
            named=bool(name) and not name.isdecimal(),
            role={"number": None, "clock": "time", "missing": "empty"}.get(usual, "text"),
            preview=previews.get(at, np.empty(0)),
        )
        for at, (usual, name, unit) in enumerate(zip(layout.kinds, layout.names, layout.units, strict=False))
    ]
    return Contents(text.how(), columns, load, text.warnings)


def read(path: Path, layout: TextLayout | None = None) -> Contents:
    return read_stream(lambda: path.open("rb"), layout)
