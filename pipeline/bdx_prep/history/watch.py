"""Watch a folder of snapshots: when the machine began to fail, and where. See docs/trend.md."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from ..bearings import Bearing, check_rpm
from ..dsp.levels import UNITS, known_unit
from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.names import natural
from ..support.text_layout import TextLayout
from .alarm import follow
from .findings import Channel, describe, verdict
from .memory import Memory, list_files
from .naming import agreed, in_baseline, since_alarm
from .operation import RUNNING, operation, speeds
from .results import ChannelTrend, Trend
from .series import Series, arrange
from .snapshots import Reading
from .sources import find_sources


def trend(
    folder: str | Path,
    *,
    rate: float | None = None,
    channel: str | int | None = None,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
    unit: str | None = None,
    files: str | None = None,
    exclude: Sequence[str | Path] = (),
    baseline_from: str | datetime | None = None,
    remember: bool = False,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> Trend:
    """Follow a machine through a folder of snapshots, and raise an alarm when its vibration changes for good.

    The indicators of each file are kept in bdx's cache, so a repeat reads only new and changed files.

    Args:
        folder: The snapshots, at any depth.
        rate: The sampling rate in Hz, where the files state none.
        channel: One channel's name, or its column counted from 0. By default all are watched.
        rpm: The shaft's speed, where the files state none. With `orders` it names the fault, and changes no alarm.
        orders: The bearing's fault frequencies in shaft orders, as a `Bearing` or a plain mapping.
        unit: The unit of the samples, such as "g", where the files state none. It gives the velocity RMS.
        files: A pattern such as "pump_*.csv" that a file's name or its path within the folder must match.
        exclude: Files to pass over, such as an earlier table of indicators.
        baseline_from: A file's name or a time, as after a repair. Earlier snapshots are listed and not judged.
        remember: Keep in the history the snapshots whose files have since been removed.
        layout: The layout of text files, where bdx cannot find it.
        columns: The columns that part a file's snapshots, where it holds several and bdx cannot find them.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise BdxError(f"{folder} is not a folder. Give the folder that holds the snapshots.")
    if unit is not None and not known_unit(unit):
        raise BdxError(f"Unknown unit {unit!r}. Choose from: {', '.join(UNITS)}.")
    reading = Reading(
        rate=None if rate is None else float(rate),
        channel=channel,
        unit=known_unit(unit),
        rpm=None if rpm is None else check_rpm(rpm),
        orders=None if orders is None else Bearing(orders),
        layout=layout,
        columns=columns,
    )
    memory = Memory.of(folder, reading)
    present = list_files(folder, exclude=exclude)
    stamps = {file: stamp for file, stamp in present.items() if _matches(file, files)}
    snapshots = memory.recall(stamps)
    gone = [file for file in snapshots.keys() - present if _matches(file, files) and not snapshots[file][0].problem]
    names = sorted([*stamps, *gone], key=natural) if remember and gone else stamps
    series = arrange([snapshot for file in names for snapshot in snapshots[file]])

    notices = _set_aside_notices(series)
    if present and not stamps:
        notices.append(f"None of the {len(present)} files matches --files {files}.")
    if gone and not remember:
        notices.append(
            f"{len(gone)} files that were read before have gone, and the baseline is learnt without them. "
            "If old files are cleared away, add --remember."
        )
    channels = follow_channels(series, start=_start(series, baseline_from))
    findings = _findings(channels, series, memory)
    if reading.orders and series.files and np.isnan(series.indicators["scores"]).all():
        notices.append(_why_no_scores(series, reading))
    courses = tuple(channel.course for channel in channels)
    return Trend(
        folder=folder,
        verdict=verdict(findings, courses, series),
        channels=findings,
        notices=tuple(notices),
        series=series,
        operation=np.array([channel.operation for channel in channels], str).T,
        courses=courses,
        reading=reading,
        memory=memory.kept_in,
    )


def follow_channels(series: Series, *, start: int = 0) -> list[Channel]:
    """Judge every channel of a series, with baselines that begin at the snapshot `start`."""
    if not series.indicators.size:
        return []
    stretches = [stretch for stretch in np.split(series.indicators, [start]) if len(stretch)]
    statuses = np.concatenate([operation(stretch) for stretch in stretches])
    running = statuses == RUNNING
    groups = np.full(len(running), -1)
    if start < len(running):
        groups[start:] = speeds(series.indicators[start:], running[start:])
    channels = []
    for at, name in enumerate(series.channels):
        indicators = series.indicators[:, at]
        own_speeds = np.where(running[:, at], groups, -1)
        channels.append(Channel(name, indicators, statuses[:, at], own_speeds, follow(indicators, own_speeds)))
    return channels


def _findings(channels: Sequence[Channel], series: Series, memory: Memory) -> tuple[ChannelTrend, ...]:
    def name(at: int, places: list[int]) -> str | None:
        return agreed(memory.faults([(series.snapshots[place], series.own_place(place, at)) for place in places]))

    faults = []
    early_faults = []
    for at, channel in enumerate(channels):
        eligible = (channel.speeds >= 0) & np.isfinite(channel.indicators["scores"]).any(axis=1)
        if memory.reading.rpm and eligible.any():  # --rpm can be right for only one of the speeds
            eligible &= channel.speeds == np.bincount(channel.speeds[eligible]).argmax()
        faults.append(name(at, since_alarm(channel.course, eligible)))
        early_faults.append(name(at, in_baseline(channel.indicators, eligible)))
    found = find_sources([channel.course for channel in channels], faults)
    sources = {at: channels[source].name for at, source in found.items()}
    return tuple(
        describe(channel, series, fault=faults[at], early_fault=early_faults[at], source=sources.get(at))
        for at, channel in enumerate(channels)
    )


def _matches(file: str, pattern: str | None) -> bool:
    return pattern is None or fnmatch(file, pattern) or fnmatch(file.rpartition("/")[2], pattern)


def _start(series: Series, baseline_from: str | datetime | None) -> int:
    """Return the place of the first snapshot that is judged."""
    if baseline_from is None or not series.files:
        return 0
    wanted = Path(str(baseline_from)).as_posix()
    for place, file in enumerate(series.files):
        if f"/{wanted}".endswith(f"/{file}") or file.endswith(f"/{wanted}"):
            return place
    try:
        moment = datetime.fromisoformat(str(baseline_from))
    except ValueError:
        moment = None
    if not moment or not series.times:
        forms = "a file's name or a time such as 2025-03-01T14:00" if series.times else "a file's name"
        raise BdxError(f"--baseline-from {baseline_from} names no snapshot. Give {forms}, as in {series.files[-1]}.")
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return sum(time < moment for time in series.times)


def _set_aside_notices(series: Series) -> list[str]:
    notices = []
    for why, count in Counter(aside.why for aside in series.set_aside).items():
        example = next(aside.detail for aside in series.set_aside if aside.why == why)
        notices.append(f"Set aside {count} {'file' if count == 1 else 'files'} ({why}). {example}")
    return notices


def _why_no_scores(series: Series, reading: Reading) -> str:
    if reading.rpm is None and np.isnan(series.indicators["rpm"]).all():
        return "No fault can be named without the shaft's speed. Give --rpm."
    return "No fault can be named: the snapshots are too short, or sampled too slowly, for an envelope spectrum."
