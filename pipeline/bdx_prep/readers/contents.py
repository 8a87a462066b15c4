"""What every reader returns, and the limits that every reader enforces.

A reader raises `BdxError` with the cause and the remedy; the caller puts the file's name in front.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..support.errors import BdxError

MAX_BYTES = 8 * 2**30  # on disk, and again once decompressed
MAX_DEPTH = 32  # structs, cells and groups inside one another
MAX_CHANNELS = 4096
MAX_ITEMS = 100_000  # arrays, fields and cells in one file
HEAD_ROWS = 1000  # enough values to tell a clock from vibration

SHORTEST_PART = 256  # samples: the shortest window. This many numbered columns are a row's samples, not channels
SHORTEST_WAVEFORM = 64  # numbers in one cell

NO_VALUES = ("text", "empty", "key", "waveforms")  # the roles of columns that are not one number to a row
CUT_SHORT = "the file is truncated: it ends in the middle of its data. Download or copy it again."


@dataclass(frozen=True)
class Rate:
    """One statement of a sampling rate."""

    hz: float
    source: str
    slack: float = 0.0  # relative uncertainty, from rounding
    doubt: str | None = None  # why it cannot be used unless the user confirms it
    unitless: bool = False  # from a time column that was taken to be in seconds
    notice: str | None = None  # for the user, where the rate given overrules the file's


@dataclass(frozen=True)
class Facts:
    """What a file's metadata says about a channel."""

    rates: tuple[Rate, ...] = ()
    rpm: float | None = None
    time: str | None = None
    orders: tuple[tuple[str, float], ...] = ()  # (fault, its frequency in shaft orders)


@dataclass(frozen=True, eq=False)
class Column:
    """One series in a file. Its values are read only when `data` is called."""

    name: str
    data: Callable[[], np.ndarray]
    rows: int | None = None  # a time column serves the columns that have as many rows
    aliases: tuple[str, ...] = ()
    unit: str | None = None
    facts: Facts = Facts()
    named: bool = True  # False where the name is only a position
    role: str | None = None  # where the format settles it
    preview: np.ndarray | None = None  # the first values, where they cost less than `data`
    matrix: Callable[[], np.ndarray] | None = None  # the whole matrix, where the column is cut from one

    def head(self) -> np.ndarray:
        """Return the finite ones among the first values."""
        values = (self.data() if self.preview is None else self.preview)[:HEAD_ROWS].astype(np.float64)
        return values[np.isfinite(values)]


def _one_by_one(columns: Sequence[Column]) -> list[np.ndarray]:
    return [column.data() for column in columns]


@dataclass(frozen=True)
class Contents:
    """The columns of one file."""

    how: str  # how the file was read, in words
    columns: list[Column]
    load: Callable[[Sequence[Column]], list[np.ndarray]] = _one_by_one  # text reads several columns in one pass
    warnings: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)  # lines that were not taken for data; whole after `load`
    unread: str | None = None  # what else might be the vibration, and cannot be read: no channel is taken unasked


def in_memory(values: np.ndarray) -> Callable[[], np.ndarray]:
    return lambda: values


def check_size(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise BdxError(
            f"it holds {size / 2**30:.1f} GiB, and the limit is {limit / 2**30:g} GiB. Split it into shorter files."
        )


def check_nesting(depth: int, items: int) -> None:
    if depth > MAX_DEPTH:
        raise BdxError(f"its data is nested more than {MAX_DEPTH} levels deep. Save the signal as a plain array.")
    if items > MAX_ITEMS:
        raise BdxError(f"it holds more than {MAX_ITEMS:,} arrays, fields or cells. Save the signal as a plain array.")


def check_width(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise BdxError(f"it has more than {MAX_CHANNELS} channels. Save one channel to a column, one sample to a row.")
