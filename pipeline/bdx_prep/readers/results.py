"""What `read` and `describe` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..support.errors import BdxError

NO_RATE = "the file does not state its sampling rate"
GIVE_RATE = "Give the rate in Hz with `rate:` in the data set's entry or with --rate."


@dataclass(frozen=True)
class Part:
    """Where a recording lies in a file that may hold several, and what the file's columns say of it."""

    name: str  # "fault=inner" or "row 3"; empty where the file holds only this one
    row: int  # its first row in the table, from 0
    fields: dict[str, str]  # its "label", "condition", "rpm" and "bearing", where a column holds them
    columns: dict[str, str]  # the names of those columns, and of a "run" or "channel" column


def part_name(file: str, part: Part | None) -> str:
    return f"{file}[{part.name}]" if part and part.name else file


@dataclass(frozen=True, eq=False)
class Signal:
    """One channel of one recording."""

    samples: np.ndarray  # 1-D; float32 where the file holds float32, else float64; NaN where a value is missing
    rate: float | None  # Hz; None where neither the file nor the caller settles it
    channel: str
    unit: str | None = None
    time: str | None = None  # when the recording began, as the file writes it
    rpm: float | None = None
    file: str = "The recording"
    why_no_rate: str = field(default=NO_RATE, repr=False)
    orders: dict[str, float] | None = None  # fault frequencies in shaft orders, where the file states them
    part: Part | None = None

    @property
    def name(self) -> str:
        """The file, and the part of it where it holds several recordings: "all.csv[fault=inner]"."""
        return part_name(self.file, self.part)

    def known_rate(self) -> float:
        """Return the rate in Hz, or raise an error that says how to give it."""
        if self.rate is None:
            raise BdxError(f"{self.file}: {self.why_no_rate}. {GIVE_RATE}")
        return self.rate


def stack_channels(signals: Sequence[Signal]) -> tuple[np.ndarray, float]:
    """Return the samples of one recording, (length,) or (channels, length), and their rate in Hz."""
    first, *others = signals
    rate = first.known_rate()
    for other in others:
        if other.known_rate() != rate or len(other.samples) != len(first.samples):
            raise BdxError(
                f"{first.file}: its channel {first.channel} has {len(first.samples):,} samples at {rate:g} Hz, and "
                f"{other.channel} {len(other.samples):,} at {other.rate:g} Hz. Name channels sampled together."
            )
    return np.stack([signal.samples for signal in signals]) if others else first.samples, rate


@dataclass(frozen=True)
class Channel:
    """One column of a file."""

    column: int  # 0-based, as `channel=` takes it
    name: str
    role: str  # "signal", "constant", "time", "clock", "index", "key", "text" or "empty"
    length: int | None  # samples; None for text and empty columns
    unit: str | None
    rate: float | None  # Hz


@dataclass(frozen=True)
class Description:
    """What a file holds. The rate, rpm and time are those of `channel`, or of the first candidate if that is None."""

    file: str
    how: str  # how the file was read, in words
    channels: tuple[Channel, ...]
    candidates: tuple[str, ...]  # the channels that could be vibration
    channel: str | None  # the one that `read` takes; None where the user must choose
    rate: float | None  # Hz
    rate_source: str  # where the rate came from, or why there is none
    rpm: float | None
    time: str | None
    warnings: tuple[str, ...]
    set_aside: tuple[str, ...] = ()  # lines that were not taken for data
    recordings: int = 1  # where there are several, the lengths and the rate are those of the first
    columns: dict[str, str] = field(default_factory=dict)  # those that part the recordings, by what they hold
    orders: dict[str, float] | None = None
