"""The envelope evidence of files, folders and data sets: what `bdx-prep envelope` prints."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..bearings import check_orders, check_rpm
from ..catalog.datafile import DataFile
from ..dsp.shaft import RPM_TOLERANCE
from ..readers import Signal, find_recordings, is_speed, is_vibration, read_all, read_channels
from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.parallel import Workers, at_once
from ..support.text_layout import TextLayout
from .examine import check_tolerance, envelope_by_channel, strongest
from .result import Evidence
from .trace import Trace

Target = str | os.PathLike[str]

_CHANGING = 1.005  # the top speed over the lowest, from which a file's own speed column is followed unasked


@dataclass(frozen=True, eq=False)
class Examined:
    """One recording's evidence, or the error that kept it from being examined."""

    file: str
    evidence: Evidence | None = None
    error: str | None = None
    trace: Trace | None = None

    @property
    def finding(self) -> str:
        return self.evidence.finding if self.evidence else "error"

    def summary(self) -> dict[str, Any]:
        """Return the result without its arrays, ready for JSON."""
        if self.evidence is None:
            return {"file": self.file, "fault": None, "finding": self.finding, "error": self.error}
        return {"file": self.file, **self.evidence.summary()}


@dataclass(frozen=True)
class _Request:
    stated: dict[str, Any]  # fields of a `DataFile`; they win over the entry and the file
    rpm_tolerance: float
    speed_channel: str | int | None
    pulses_per_turn: float | None
    traces: bool


def envelope_files(
    targets: Target | Sequence[Target],
    *,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
    rpm_tolerance: float = RPM_TOLERANCE,
    rate: float | None = None,
    channel: str | int | None = None,
    speed_channel: str | int | None = None,
    pulses_per_turn: float | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
    raw: Target | None = None,
    config: Target | None = None,
    traces: bool = False,
) -> list[Examined]:
    """Run `envelope` on every recording in some files and folders, or in a data set. A bad file fails alone.

    Args:
        targets: Files and folders, or the name of one catalogue entry.
        rpm: The shaft's nominal speed. By default the entry's, then the file's.
        orders: Fault frequencies in shaft orders. By default the entry's, then the file's.
        rpm_tolerance: How far the true speed may be off, in percent.
        rate: The sampling rate in Hz, where files state none or a wrong one.
        channel: A name, or a column counted from 0. By default the entry's, else all that may be vibration.
        speed_channel: The channel of speeds in rpm or of tacho pulses.
        pulses_per_turn: Of the tacho.
        layout: How text files are laid out, where that cannot be seen.
        columns: The columns that part a table into recordings.
        raw: The folder that holds an entry's files.
        config: The catalogue, in place of ./datasets.yaml.
        traces: Also keep each recording's waveform and spectrum, for `write_envelope_report`.
    """
    if pulses_per_turn is not None and speed_channel is None:
        raise BdxError("--pulses-per-turn goes with --speed-channel.")
    stated = {
        "rpm": None if rpm is None else check_rpm(rpm),
        "orders": None if orders is None else check_orders(orders),
        "rate": rate,
        "channel": channel,
        "layout": layout,
        "columns": columns,
    }
    stated = {name: value for name, value in stated.items() if value is not None}
    request = _Request(stated, check_tolerance(rpm_tolerance), speed_channel, pulses_per_turn, traces)
    names = [os.fspath(target) for target in ([targets] if isinstance(targets, str | os.PathLike) else targets)]
    files = _files(names, raw=raw, config=config, has_orders=orders is not None)
    workers = Workers(at_once([data_file.url for data_file in files]))
    tasks = [(data_file, request) for data_file in files]
    found = workers.map(_examine_file, tasks, description="Envelope spectra", apart=True, weight=10)
    return [result for of_file in found for result in of_file]


def _files(targets: Sequence[str], *, raw: Target | None, config: Target | None, has_orders: bool) -> list[DataFile]:
    """List the files. A bare name is a catalogue entry's, unless it is a file, or a folder given with orders."""
    if len(targets) == 1 and re.fullmatch(r"\w[\w.-]*", targets[0]):
        path = Path(targets[0])
        names_a_path = path.is_dir() or (bool(path.suffix) and not path.exists())
        is_path = path.is_file() or (has_orders and names_a_path)
        if raw or not is_path:
            from ..catalog.inventory import locate
            from ..catalog.loading import load_entries

            if entry := load_entries(os.fspath(config) if config else None).get(targets[0]):
                return locate(entry, raw=os.fspath(raw) if raw else None).files
            if not path.exists():
                raise BdxError(f"{path} is no file, folder or data set. `bdx-prep list` shows the data sets.")
    if raw:
        raise BdxError("--raw goes with the name of one data set. Give files and folders without it.")
    # A file that is absent stays in the list, so that it fails alone.
    files = [file for path in map(Path, targets) for file in (find_recordings([path]) if path.is_dir() else [path])]
    if not files:
        raise BdxError(f"There are no recordings in {', '.join(targets) or 'an empty list'}. Check the folder.")
    return [DataFile(str(file), str(file), sha256="", label=None, condition="") for file in dict.fromkeys(files)]


def _examine_file(data_file: DataFile, request: _Request) -> list[Examined]:
    data_file = replace(data_file, **request.stated)
    how: dict[str, Any] = {"rate": data_file.rate, "layout": data_file.layout, "columns": data_file.columns}
    named = data_file.channels if data_file.channel is None else None
    try:
        recordings = read_channels(data_file.url, channel=data_file.channel, channels=named, **how)
        speeds = [] if request.speed_channel is None else read_all(data_file.url, channel=request.speed_channel, **how)
    except (BdxError, OSError) as error:
        return [Examined(data_file.file, error=str(error))]
    speed_of = {speed.name: speed for speed in speeds}
    results = []
    for signals in recordings:
        part = replace(data_file.of_part(signals[0]), **request.stated)
        try:
            results.append(_examine(part, signals, speed_of.get(signals[0].name), request))
        except BdxError as error:
            results.append(Examined(part.file, error=str(error)))
    return results


def _examine(data_file: DataFile, signals: Sequence[Signal], speed: Signal | None, request: _Request) -> Examined:
    if speed is None and data_file.rpm is None:
        speed = _own_speed(signals)
    if data_file.channel is not None:
        vibration = [signals[0]]
    else:
        vibration = [signal for signal in signals if data_file.channels or is_vibration(signal)]
    vibration = [signal for signal in vibration if not speed or signal.channel != speed.channel]
    if not vibration:
        raise BdxError(f"{data_file.file} has no channel that is named like vibration. Give --channel.")
    rpm = data_file.rpm or vibration[0].rpm
    if not rpm and not speed:
        raise BdxError(f"{data_file.file} does not state the shaft's speed. Give --rpm, or --speed-channel.")

    whole = [signal for signal in vibration if np.isfinite(signal.samples).all()] or vibration
    together: dict[tuple[float, int], list[Signal]] = {}
    for signal in whole:
        together.setdefault((data_file.rate or signal.known_rate(), len(signal.samples)), []).append(signal)
    sensors = []
    for (rate, length), group in together.items():
        if speed and speed.rate and abs(len(speed.samples) / speed.rate * rate / length - 1) > 0.02:
            raise BdxError(f"In {data_file.file}, {speed.channel} and {group[0].channel} do not cover the same time.")
        sensors += envelope_by_channel(
            [signal.samples for signal in group],
            rate=rate,
            rpm=rpm,
            orders=data_file.orders or group[0].orders,
            rpm_tolerance=request.rpm_tolerance,
            names=[signal.channel for signal in group],
            speed=speed.samples if speed else None,
            pulses_per_turn=request.pulses_per_turn,
        )
    gaps = "It has missing values, and was left out."
    sensors += [Evidence(sensors[0].rpm, note=gaps, channel=s.channel) for s in vibration if s not in whole]
    evidence = strongest(sensors)
    return Examined(data_file.file, evidence, trace=_trace(evidence, whole, data_file.rate) if request.traces else None)


def _own_speed(signals: Sequence[Signal]) -> Signal | None:
    """Return a column that is named as the speed, where it changes or is all that states the speed."""
    for signal in filter(is_speed, signals):
        known = signal.samples[np.isfinite(signal.samples)]
        low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 0)
        if high > 0 and (high > _CHANGING * low or not signals[0].rpm):
            return signal
    return None


def _trace(evidence: Evidence, signals: Sequence[Signal], rate: float | None) -> Trace:
    """Trace the channel that the evidence is from: of a sensor's axes, the loudest."""
    axes = [signal for signal in signals if f"+{signal.channel}+" in f"+{evidence.channel}+"] or signals
    signal = max(axes, key=lambda axis: float(np.std(axis.samples)))
    return Trace.of(signal.samples, rate=rate or signal.known_rate(), channel=signal.channel, unit=signal.unit)
