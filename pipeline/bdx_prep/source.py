"""What is known about a recording before its file is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """One file of a data set, found and hashed, with what the catalogue says of it."""

    file: str  # the name shown to users: relative to the raw folder, with forward slashes
    url: str  # an absolute local path or an fsspec URL
    sha256: str
    label: str | None  # None: unlabelled
    condition: str
    channel: str | int | None = None
    rate: float | None = None  # Hz
    rpm: float | None = None
    bearing: str | None = None  # the physical bearing
    fault: str | None = None  # "normal", "inner", "outer", "ball" or "cage"
    severity: str | None = None
    orders: dict[str, float] | None = None  # fault frequencies in shaft orders, by fault
