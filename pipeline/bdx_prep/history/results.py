"""What `trend` returns."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .alarm import Course
from .series import Series
from .snapshots import Reading

if TYPE_CHECKING:
    import polars as pl

LEARNING_STATE = "learning"
NORMAL = "normal"
ALARM = "alarm"

FAULT_WORDS = {"inner": "an inner-race", "outer": "an outer-race", "ball": "a ball or roller", "cage": "a cage"}


@dataclass(frozen=True)
class Alarm:
    """One alarm of one channel. Times are ISO 8601, and None where the snapshots have no dates."""

    onset_file: str
    onset_time: str | None
    alarm_file: str
    alarm_time: str | None
    cleared_file: str | None


@dataclass(frozen=True)
class ChannelTrend:
    """How one channel stands. docs/trend.md describes each field."""

    channel: str
    state: str  # "learning", "normal" or "alarm"
    alarm_file: str | None  # of the first alarm
    alarm_time: str | None
    onset_file: str | None
    onset_time: str | None
    fault: str | None  # only at a source
    source: str | None  # the channel that a standing alarm comes from, which may be this one
    impact_hz: float | None
    latest: str  # "running", "stopped", "dead sensor" or "bad signal"
    latest_file: str
    severity: float | None
    rms_rise_db: float | None
    growth: str | None  # "rising", "falling" or "no clear trend"
    growth_db_per_day: float | None
    growth_db_per_snapshot: float | None
    snapshots: dict[str, int]  # how many were running, stopped and so on
    alarms: tuple[Alarm, ...]
    notes: tuple[str, ...]

    @property
    def is_source(self) -> bool:
        return self.source == self.channel


@dataclass(frozen=True, eq=False)
class Trend:
    """The history of one machine: `channels` has the findings, and `table()` the indicators behind them."""

    folder: Path
    verdict: str  # the findings in a sentence or two
    channels: tuple[ChannelTrend, ...]
    notices: tuple[str, ...]  # about the folder's files
    series: Series
    operation: np.ndarray  # (snapshots, channels): "running", "stopped", "dead sensor" or "bad signal"
    courses: tuple[Course, ...]
    reading: Reading
    memory: Path  # the folder of the remembered indicators

    @property
    def alarm(self) -> bool:
        """Whether an alarm stands in any channel."""
        return any(channel.state == ALARM for channel in self.channels)

    def summary(self) -> list[dict[str, Any]]:
        """Return the channels' findings, ready for JSON."""
        return [asdict(channel) for channel in self.channels]

    def table(self) -> "pl.DataFrame":
        """Return the indicators, one row for each snapshot and channel."""
        from .table import indicator_table

        return indicator_table(self.series, self.operation, self.courses)
