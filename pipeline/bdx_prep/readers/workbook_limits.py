"""What a zipped workbook would grow to, measured before it is opened. A small file can stand for a huge sheet."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from ..support.errors import BdxError
from .contents import check_nesting, check_size

MAX_WORKBOOK_BYTES = 2**30  # unpacked; a sheet is held in memory cell by cell
MAX_CELLS = 50_000_000
MAX_REPEATED_TEXT = 2**26  # characters, in cells that repeat a long text
_LONG = 256  # characters
_BLOCK = 2**22

_CELL_COLUMN = re.compile(rb"""\sr=["']([A-Za-z]{1,3})\d""")
_CELL_ROW = re.compile(rb"""\sr=["'][A-Za-z]{0,3}(\d{1,9})["']""")


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as member:
        while block := member.read(_BLOCK):
            yield block + member.readline(64)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _check_span(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is held as a full rectangle, so one stray cell far from the rest is enough."""
    rows = columns = 1
    for number, block in enumerate(_blocks(archive, name)):
        corner = None if number else re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', block[:4096])
        letters = {*_CELL_COLUMN.findall(block), *([corner[1]] if corner else [])}
        columns = max([columns, *map(_column_number, letters)])
        rows = max([rows, *map(int, set(_CELL_ROW.findall(block))), int(corner[2]) if corner else 0])
        if rows * columns > MAX_CELLS:
            raise BdxError(f"a sheet spans more than {MAX_CELLS:,} cells. Clear stray cells, or save it as CSV.")


def _shared_lengths(archive: zipfile.ZipFile, name: str) -> list[int]:
    lengths = [0]

    def close(tag: str) -> None:
        if tag.rpartition(":")[2] == "si":
            lengths.append(0)

    def add(text: str) -> None:
        lengths[-1] += len(text)

    parser = expat.ParserCreate()
    parser.EndElementHandler = close
    parser.CharacterDataHandler = add
    with archive.open(name) as member:
        parser.ParseFile(member)
    return lengths


def _check_shared_text(archive: zipfile.ZipFile, sheets: list[str], lengths: list[int]) -> None:
    """Each cell gets its own copy of a text that the file stores once."""
    total = -sum(lengths)
    for name in sheets:
        for block in _blocks(archive, name):
            used = map(int, re.findall(rb"""\st=["']s["'][^<]*<(?:\w+:)?v[^>]*>\s*(\d{1,9})""", block))
            total += sum(lengths[at] for at in used if at < len(lengths) and lengths[at] > _LONG)
            if total > MAX_REPEATED_TEXT:
                raise BdxError(
                    f"its cells repeat long texts, more than {MAX_REPEATED_TEXT:,} characters in all. "
                    "Clear those cells, or save the samples as CSV."
                )


def check_workbook(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
            raise BdxError("it is a ZIP archive, not a recording. Unpack it first.")
        check_nesting(0, len(names))
        check_size(sum(member.file_size for member in archive.infolist()), MAX_WORKBOOK_BYTES)
        shared = [name for name in names if name.lower().endswith("sharedstrings.xml")]
        sheets = [name for name in names if name.lower().endswith(".xml") and name not in shared]
        for name in sheets:
            _check_span(archive, name)
        for name in shared:
            lengths = _shared_lengths(archive, name)
            if max(lengths) > _LONG:
                _check_shared_text(archive, sheets, lengths)
