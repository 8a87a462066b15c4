"""One file to the indicators of its snapshots. Most files hold one."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..bearings import Bearing
from ..dsp.levels import SHORTEST
from ..evidence import Evidence, envelope
from ..evidence.survey import unfit
from ..readers import Signal, is_speed, is_vibration, read_channels
from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.text_layout import TextLayout
from .indicators import measure

_RPM_IN_NAME = re.compile(r"(?<![\d.])(\d{1,6})rpm|rpm[_=-]?(\d{1,6})(?!\d)|(?<![\d.])(\d{1,6})[ _]rpm", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """How files are read and measured. With another `Reading`, every file is read again."""

    rate: float | None = None
    channel: str | int | None = None
    unit: str | None = None
    rpm: float | None = None
    orders: Bearing | None = None
    layout: TextLayout | None = None
    columns: Columns | None = None


class Snapshot(NamedTuple):  # quicker to make than a frozen dataclass, and a history has very many
    """What is remembered of one snapshot. A file that could not be read has only a `problem`."""

    file: str  # its path within the folder
    part: str = ""  # such as "row 3", where the file holds several
    problem: str | None = None
    channels: tuple[str, ...] = ()
    rate: float = 0.0  # Hz
    length: int = 0  # samples
    time: str | None = None  # as the file states it
    indicators: bytes = b""  # one INDICATORS record for each channel

    @property
    def name(self) -> str:
        return f"{self.file}[{self.part}]" if self.part else self.file


def take_snapshots(folder: Path, file: str, reading: Reading) -> list[Snapshot]:
    """Read a file, and measure each channel of each snapshot in it."""
    try:
        return [_snapshot(file, recording, reading) for recording in _read(folder / file, reading)]
    except BdxError as error:
        return [Snapshot(file, problem=str(error).replace(str(folder / file), file))]


def read_evidence(folder: Path, snapshot: Snapshot, channel: int, reading: Reading) -> Evidence | None:
    """Read a snapshot again, and return the envelope's evidence in one of its channels, if that can be had."""
    with suppress(BdxError, OSError):  # the file may have been cleared away
        for recording in _read(folder / snapshot.file, reading):
            rpm, orders = _bearing(recording, reading)
            if orders and _part(recording) == snapshot.part:
                signal = _vibration(recording, reading)[channel]
                return envelope(signal.samples, rate=signal.known_rate(), rpm=rpm, orders=orders, steady=True)
    return None


def _read(path: Path, reading: Reading) -> list[list[Signal]]:
    """Return the channels of each snapshot. Where each channel has a row of its own, those rows are one snapshot."""
    recordings: list[list[Signal]] = []
    found = read_channels(
        path, channel=reading.channel, rate=reading.rate, layout=reading.layout, columns=reading.columns
    )
    for signals in found:
        if recordings and all(signals[0].channel != earlier.channel for earlier in recordings[-1]):
            recordings[-1] += signals
        else:
            recordings.append(signals)
    return recordings


def _snapshot(file: str, recording: list[Signal], reading: Reading) -> Snapshot:
    signals = _vibration(recording, reading)
    stated_rpm = _stated_rpm(recording)
    rate = signals[0].known_rate()
    rpm, orders = _bearing(recording, reading)
    if orders and unfit(len(signals[0].samples), rate=rate, rpm=rpm, orders=orders):
        orders = {}
    indicators = measure(
        [signal.samples for signal in signals],
        rate=rate,
        units=[reading.unit or signal.unit for signal in signals],
        fault_hz=Bearing(orders).frequencies(rpm) if orders else None,
    )
    indicators["rpm"] = np.nan if stated_rpm is None else stated_rpm
    return Snapshot(
        file=file,
        part=_part(recording),
        channels=tuple(signal.channel for signal in signals),
        rate=rate,
        length=len(signals[0].samples),
        time=signals[0].time,
        indicators=indicators.tobytes(),
    )


def _part(recording: list[Signal]) -> str:
    return recording[0].part.name if recording[0].part else ""


def _vibration(recording: list[Signal], reading: Reading) -> list[Signal]:
    """Return the channels to watch: those of vibration that share the fastest rate."""
    signals = recording[:1] if reading.channel is not None else list(filter(is_vibration, recording))
    if not signals:
        raise BdxError(f"{recording[0].file}: none of its channels is named as vibration. Choose one with --channel.")
    longest = max(signals, key=lambda signal: len(signal.samples))
    rate = longest.known_rate()
    length = len(longest.samples)
    if length < SHORTEST:
        raise BdxError(f"{longest.file}: it has {length} samples, and a snapshot needs at least {SHORTEST}.")
    return [signal for signal in signals if signal.rate == rate and len(signal.samples) == length]


def _stated_rpm(recording: list[Signal]) -> float | None:
    """Return the speed that a column, the header or the file's name states."""
    for signal in filter(is_speed, recording):
        if np.isfinite(signal.samples).any():
            return float(np.nanmedian(signal.samples))
    in_name = _RPM_IN_NAME.search(Path(recording[0].file).name)
    return recording[0].rpm or (float(in_name[in_name.lastindex or 0]) if in_name else None)


def _bearing(recording: list[Signal], reading: Reading) -> tuple[float, Mapping[str, float]]:
    """Return the speed and the fault orders to examine a snapshot with. There are no orders without a speed."""
    rpm = reading.rpm or abs(_stated_rpm(recording) or 0)
    orders = reading.orders or recording[0].orders
    return rpm, orders if rpm and orders else {}
