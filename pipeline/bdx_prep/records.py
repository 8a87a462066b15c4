"""What a store knows of each recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from .bearings import Bearing
from .support.columns import Columns
from .support.schema import NUMBER
from .support.text_layout import TextLayout

# What `Recording.from_json` relies on. See `first_flaw`.
SCHEMA = {
    "file": str,
    "sha256": str,
    "label": str | None,
    "condition": str,
    "channel": str,
    "original_rate": NUMBER,
    "rate": NUMBER,
    "samples": int,
    "windows": int,
    "rpm": NUMBER | None,
    "orders": dict | None,
    "lines": [NUMBER],
}
_PLAIN = (
    *("file", "sha256", "label", "condition", "rate", "rpm", "bearing", "fault", "severity"),
    *("original_rate", "unit", "time", "samples", "windows"),
)
_RARE = ("file_sha256", "samples_sha256", "remark")  # in the JSON only where they are set


@dataclass(frozen=True, kw_only=True)
class Recording:
    """The facts of one recording: one or several channels that were sampled together. It holds no samples."""

    file: str  # relative to the raw folder; "all.csv[fault=inner]" where the file holds several recordings
    sha256: str  # of the file; each of several recordings in one file has its own, and the file's is `file_sha256`
    label: str | None  # None: unlabelled
    condition: str
    channels: tuple[str, ...]  # as the file names them
    original_rate: float  # Hz, in the file
    rate: float  # Hz, in the store
    samples: int  # of each channel, at `rate`
    windows: int = 0
    unit: str | None = None  # None where it is unknown, or the channels differ in it
    time: str | None = None  # when it began, as the file writes it
    rpm: float | None = None
    orders: Bearing | None = None
    lines: tuple[float, ...] = ()  # see `Transform.lines`
    bearing: str | None = None  # the name of the physical bearing
    fault: str | None = None  # "normal", "inner", "outer", "ball" or "cage"
    severity: str | None = None
    remark: str | None = None  # what the signal check doubted or mended
    samples_sha256: str | None = None  # of its float32 samples as read, and so the same in any format that keeps them
    # How the file was read:
    asked_channels: tuple[str | int, ...] = ()  # names, globs or columns; none where the file left no choice
    layout: TextLayout | None = None
    columns: Columns | None = None
    file_sha256: str | None = None

    @property
    def channel(self) -> str:
        """The first channel, which is mostly the only one."""
        return self.channels[0]

    @property
    def asked_channel(self) -> str | int | None:
        return self.asked_channels[0] if self.asked_channels else None

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    def to_json(self) -> dict[str, Any]:
        """Return the row of a store's `recordings` attribute."""
        row = {key: getattr(self, key) for key in (*_PLAIN, "channel", "asked_channel")}
        row["orders"] = dict(self.orders) if self.orders else None
        row["lines"] = list(self.lines)
        row |= {key: getattr(self, key) for key in _RARE if getattr(self, key)}
        if len(self.channels) > 1:
            row["channels"] = list(self.channels)
            row["asked_channels"] = list(self.asked_channels)
        if self.layout:
            row["layout"] = self.layout.stated()
        if self.columns:
            row["columns"] = self.columns.stated()
        return row

    @classmethod
    def from_json(cls, row: Mapping[str, Any]) -> Self:
        """The reverse of `to_json`, for a row that fits `SCHEMA`."""
        asked = [] if row.get("asked_channel") is None else [row["asked_channel"]]
        return cls(
            **{key: row[key] for key in (*_PLAIN, *_RARE) if key in row},
            channels=tuple(row.get("channels", [row["channel"]])),
            asked_channels=tuple(row.get("asked_channels", asked)),
            orders=Bearing(row["orders"]) if row["orders"] else None,
            lines=tuple(row["lines"]),
            layout=TextLayout(**row["layout"]) if row.get("layout") else None,
            columns=Columns(**row["columns"]) if row.get("columns") else None,
        )


@dataclass(frozen=True)
class Skipped:
    """A file or a recording that cannot be used, and why."""

    file: str
    sha256: str
    problem: str
