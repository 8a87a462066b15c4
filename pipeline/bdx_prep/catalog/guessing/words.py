"""Paths as a table: each path is a row of words, and the words in one place form a column."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .vocabulary import CLASS, DATE, NEGATION, PLAIN_STATES, QUANTITY, REPEAT, UNIT

EXTENSION = r"\.[^\W\d]\w*$"

_PHRASES = (
    DATE,
    rf"(?!\d\d?[ _-]rpm[ _-]?\d{{3}})\d[\d.]*[ _-](?:{UNIT})(?![a-z])",  # 900 rpm, but not the 1 of 1_rpm_900
    rf"(?:{QUANTITY})[ _-]\d+(?![^\W_]|\.\d)",  # load_2
    rf"(?:^(?:{CLASS})|{REPEAT})[ _-](?:\d\d?|0\d\d)(?![^\W_]|\.\d)",  # class_2 and run_003, but not data_1200
    rf"(?:{NEGATION}|not[ _-](?:ok|good|normal|healthy))(?![a-z])",  # no_fault
    r"(?:no|low|half|full|high)[ _-](?:load|speed)(?![a-z])",
)
# A word is one of those phrases, or ends at a separator. The point in 0.007 is none.
SEPARATED = re.compile("|".join(_PHRASES) + r"|(?:[^_\s,.()\[\]+=-]|(?<=\d)\.(?=\d))+", re.IGNORECASE)
# Where words run together, as in ib600, PumpInnerRace or Chinese, one also ends at a digit, a capital or a state.
RUN_TOGETHER = re.compile(
    rf"{DATE}|(?:{QUANTITY}|{REPEAT})[ _-]?\d+(?![\d.]|{UNIT})|\d+(?:\.\d+)?(?:[ _-]?(?:{UNIT}))?|{PLAIN_STATES}"
    rf"|[^\W\d_](?:(?!{PLAIN_STATES}|(?:{QUANTITY})\d|(?-i:(?<=[a-z])[A-Z]))[^\W\d_])*",
    re.IGNORECASE,
)


class Word(NamedTuple):
    """A word in lower case, the folder or file name that it is in (counted from 0), and its place in the path."""

    text: str
    part: int
    start: int
    end: int


Column = dict[str, Word]  # by path


@dataclass(frozen=True)
class Table:
    """The words of each path, and every distinct way of lining them up."""

    rows: dict[str, list[Word]]
    columns: list[Column]  # those counted from the start of the path and of the name come first


def tabulate(paths: Sequence[str], word: re.Pattern[str]) -> Table:
    """Split the paths into words. Depths and lengths differ, so places are counted from both ends."""
    rows = {}
    by_place: dict[tuple[int, int], Column] = defaultdict(dict)
    for path in paths:
        names = _split(path, word)
        rows[path] = [found for name in names for found in name]
        for depth, name in enumerate(names):
            for position, found in enumerate(name):
                for row_place in (depth, depth - len(names)):
                    by_place[row_place, position][path] = found
                    by_place[row_place, position - len(name)][path] = found
    places = sorted(by_place, key=lambda place: (place[1] < 0, place[0] < 0, abs(place[0]), abs(place[1])))
    distinct = {tuple(by_place[place].items()): by_place[place] for place in places}
    return Table(rows, list(distinct.values()))


def _split(path: str, word: re.Pattern[str]) -> list[list[Word]]:
    """Return the words of each folder's name, and of the file's without its extension."""
    names = []
    offset = 0
    for part, name in enumerate(re.sub(EXTENSION, "", path).split("/")):
        found = word.finditer(name)
        names.append([Word(match[0].casefold(), part, offset + match.start(), offset + match.end()) for match in found])
        offset += len(name) + 1
    return names


def texts(column: Column) -> set[str]:
    return {word.text for word in column.values()}


def widen(path: str, row: list[Word], anchor: Word, belongs: Callable[[Word], bool]) -> Word:
    """Join `anchor` with the unbroken run of its neighbours, within one name, that belong to it."""
    name = [word for word in row if word.part == anchor.part]
    first = last = name.index(anchor)
    while first > 0 and belongs(name[first - 1]):
        first -= 1
    while last + 1 < len(name) and belongs(name[last + 1]):
        last += 1
    start = name[first].start
    end = name[last].end
    return Word(path[start:end].casefold(), anchor.part, start, end)


def refines(fine: Column, coarse: Column) -> bool:
    """Tell whether a path's word in `fine` settles its word in `coarse`."""
    pairs = {(word.text, coarse[path].text) for path, word in fine.items() if path in coarse}
    return len(pairs) == len({text for text, _ in pairs})
