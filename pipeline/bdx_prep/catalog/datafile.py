"""What is known about a file before it is read, and the recordings that it turns out to hold."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ..support.columns import FACTS, Columns
from ..support.errors import BdxError
from ..support.text_layout import TextLayout

if TYPE_CHECKING:
    from ..readers import Signal


@dataclass(frozen=True)
class DataFile:
    """One file of a data set, or one recording in it, found and hashed, with what the catalogue says of it."""

    file: str  # the name shown to users: relative to the raw folder, with forward slashes
    url: str  # an absolute local path or an fsspec URL
    sha256: str  # of the file; each of several recordings in one file has its own, made from that and its first row
    label: str | None  # None: unlabelled
    condition: str
    channel: str | int | None = None
    rate: float | None = None  # Hz
    rpm: float | None = None
    bearing: str | None = None  # the physical bearing
    fault: str | None = None  # "normal", "inner", "outer", "ball" or "cage"
    severity: str | None = None
    orders: dict[str, float] | None = None  # fault frequencies in shaft orders, by fault
    layout: TextLayout | None = None
    columns: Columns | None = None
    file_sha256: str | None = None  # only where the file holds several recordings
    channels: tuple[str, ...] | None = None  # two or more, in place of `channel`
    # What the catalogue says of a recording whose columns give it this label, condition, rpm or bearing.
    with_fields: Callable[[Mapping[str, str]], "DataFile"] | None = field(default=None, repr=False, compare=False)

    def stated(self) -> dict[str, Any]:
        """Return what a store's identity depends on, ready for JSON. The rarer keys are there only if they are set."""
        rare = {
            "layout": self.layout and self.layout.stated(),
            "columns": self.columns and self.columns.stated(),
            "file_sha256": self.file_sha256,
            "channels": self.channels,
        }
        usual = {key: value for key, value in vars(self).items() if key not in (*rare, "url", "with_fields")}
        return usual | {key: value for key, value in rare.items() if value}

    @property
    def asked_channels(self) -> tuple[str | int, ...]:
        return self.channels or (() if self.channel is None else (self.channel,))

    def with_channels(self, names: Sequence[str]) -> "DataFile":
        return replace(self, **channel_facts(names))

    def recordings(self) -> list[tuple["DataFile", list["Signal"]]]:
        """Read the file. Return each recording in it: all that is known of it, and its channels."""
        from ..readers import read_all, read_channels

        how: dict[str, Any] = {"rate": self.rate, "layout": self.layout, "columns": self.columns}
        if self.channels:
            recordings = read_channels(self.url, channels=self.channels, **how)
        else:
            recordings = [[signal] for signal in read_all(self.url, channel=self.channel, **how)]
        found = []
        for signals in recordings:
            first = signals[0]
            part = self.of_part(first)
            part = replace(part, rpm=part.rpm or first.rpm, orders=part.orders or first.orders)
            found.append((part, [replace(signal, rate=part.rate or signal.rate) for signal in signals]))
        return found

    def of_part(self, signal: "Signal") -> "DataFile":
        part = signal.part
        if part is None:
            return self
        data_file = self
        if self.with_fields and self.columns:
            named = [kind for kind in FACTS if getattr(self.columns, kind) and kind in part.fields]
            data_file = self.with_fields({kind: part.fields[kind] for kind in named})
        if not part.name:
            return data_file
        own_hash = recording_hash(self.sha256, signal)
        return replace(data_file, file=f"{self.file}[{part.name}]", sha256=own_hash, file_sha256=self.sha256)


def channel_facts(names: Sequence[str | None]) -> dict[str, Any]:
    """Return the `channel` and `channels` of a file. A list of one name means the same as that name."""
    return {"channel": names[0], "channels": None} if len(names) == 1 else {"channel": None, "channels": tuple(names)}


def recording_hash(file_hash: str, signal: "Signal") -> str:
    """Return the hash that stands for a recording. The channels of one recording share it."""
    if signal.part is None or not signal.part.name:
        return file_hash
    return hashlib.sha256(f"{file_hash}:{signal.part.row}".encode()).hexdigest()


def check_labels(data_file: DataFile, signals: list["Signal"]) -> None:
    """Refuse to give one class, or none, to recordings that a column of their file puts in several."""
    parts = [signal.part for signal in signals if signal.part]
    is_named = data_file.columns and data_file.columns.label
    if not is_named and len({part.fields.get("label") for part in parts}) > 1:
        name = parts[0].columns["label"]
        raise BdxError(
            f"its column {name!r} seems to hold each recording's class. Say so with `columns: {{label: {name}}}` "
            f"in the entry, or write `columns: {{run: {name}}}` if it does not."
        )
