"""From a folder's files to one series of snapshots: which belong to it, and in what order."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from functools import cached_property
from statistics import median_low

import numpy as np

from ..support.errors import BdxError
from .indicators import INDICATORS, unmeasured
from .snapshots import Snapshot
from .times import Times, elapsed_by_clock, read_times

OTHER_KIND = "of another kind"
UNREADABLE = "unreadable"
UNFINISHED = "unfinished"
UNDATED = "undated"

_BLIND = 3  # newest files that cannot be used; one or two may still be being written
_MOST_SERIES = 64
_DIGITS = re.compile(r"\d+")
_PERIOD = re.compile(r"((day|week|month|year|shift|part|batch)?[\d_ .-]*/)*", re.IGNORECASE)


@dataclass(frozen=True)
class SetAside:
    """A file that is not part of the series."""

    file: str
    why: str  # OTHER_KIND, UNREADABLE, UNFINISHED or UNDATED
    detail: str


@dataclass(frozen=True, eq=False)
class Series:
    """Snapshots of one kind, oldest first."""

    snapshots: list[Snapshot] = field(default_factory=list)
    times: list[datetime] | None = None
    elapsed: np.ndarray | None = None  # seconds since the first snapshot
    channels: tuple[str, ...] = ()
    rate: float = 0.0  # Hz
    indicators: np.ndarray = field(default_factory=lambda: unmeasured((0, 0)))  # (snapshots, channels)
    set_aside: list[SetAside] = field(default_factory=list)
    blind: str | None = None  # why the newest files cannot be used, if several cannot

    @cached_property
    def files(self) -> list[str]:
        """The snapshots' names: their files, and the part where a file holds several."""
        return [snapshot.name for snapshot in self.snapshots]

    def own_place(self, place: int, channel: int) -> int:
        """Return where one of the series' channels stands among those of a snapshot."""
        own = self.snapshots[place].channels
        return own.index(self.channels[channel]) if self.channels[channel] in own else channel

    def when(self, place: int) -> str:
        """Name a snapshot for a sentence: by its time, else by its file."""
        return f"{self.times[place]:%Y-%m-%d %H:%M}" if self.times else self.files[place]


def arrange(snapshots: Sequence[Snapshot]) -> Series:
    """Pick the series out of a folder's files, which come in natural order."""
    readable = [snapshot for snapshot in snapshots if not snapshot.problem]
    if not readable:
        return _nothing_readable(snapshots)
    usual = _usual(readable)
    family = _family(usual.file)
    members = []
    set_aside = []
    for snapshot in snapshots:
        if not snapshot.problem and _is_like(snapshot, usual):
            members.append(snapshot)
        elif snapshot.problem and _family(snapshot.file) == family:
            set_aside.append(SetAside(snapshot.file, UNREADABLE, snapshot.problem))
        else:
            set_aside.append(SetAside(snapshot.file, OTHER_KIND, snapshot.problem or _describe(snapshot, usual)))

    times = read_times([member.file for member in members], [member.time for member in members])
    _refuse_several_series(members, times)
    dated = sorted((time, place) for place, time in enumerate(times) if time)
    if dated:
        undated = (member for member, time in zip(members, times, strict=True) if not time)
        set_aside += [SetAside(member.file, UNDATED, f"{member.file}: it has no date.") for member in undated]
        members = [members[place] for _, place in dated]
    if _is_unfinished(members):
        last = members.pop()
        set_aside.append(SetAside(last.file, UNFINISHED, f"{last.file}: it is shorter than those before it."))

    kept_times = [time for time, _ in dated[: len(members)]]
    if kept_times:
        elapsed: list[float] | None = [(time - kept_times[0]).total_seconds() for time in kept_times]
    else:
        elapsed = elapsed_by_clock([member.time for member in members])
    return Series(
        snapshots=members,
        times=kept_times or None,
        elapsed=None if elapsed is None else np.array(elapsed),
        channels=usual.channels,
        rate=usual.rate,
        indicators=_stack(members, usual.channels),
        set_aside=set_aside,
        blind=_blind(snapshots, set_aside, family),
    )


def _nothing_readable(snapshots: Sequence[Snapshot]) -> Series:
    """Return an empty series where the logger may be at its first file, and refuse the folder otherwise."""
    set_aside = [SetAside(snapshot.file, UNREADABLE, snapshot.problem or "") for snapshot in snapshots]
    needs_option = any("--" in aside.detail for aside in set_aside)
    if len(set_aside) > 1 or needs_option:
        family = Counter(_family(aside.file) for aside in set_aside).most_common(1)[0][0]
        first = next(aside for aside in set_aside if _family(aside.file) == family)
        raise BdxError(f"None of the {len(set_aside)} files can be used. {first.detail}")
    return Series(set_aside=set_aside)


def _family(file: str) -> str:
    """Return a file's name without its numbers: acc_00001.csv and acc_00002.csv are one family."""
    return _DIGITS.sub("0", file.rpartition("/")[2])


def _usual(readable: Sequence[Snapshot]) -> Snapshot:
    """Return a snapshot of the kind that holds most samples, with that kind's usual names and length."""
    kinds = defaultdict(list)
    for snapshot in readable:
        kinds[len(snapshot.channels), round(snapshot.rate, -1)].append(snapshot)
    kind = max(kinds.values(), key=lambda kind: sum(snapshot.length for snapshot in kind))
    samples: Counter[tuple[str, ...]] = Counter()
    for snapshot in kind:
        samples[snapshot.channels] += snapshot.length
    channels = samples.most_common(1)[0][0]
    named = [snapshot for snapshot in kind if snapshot.channels == channels]
    length = median_low(snapshot.length for snapshot in named)
    return next(snapshot for snapshot in named if snapshot.length == length)


def _is_like(snapshot: Snapshot, usual: Snapshot) -> bool:
    if abs(snapshot.rate / usual.rate - 1) > 0.01:
        return False
    if snapshot.channels == usual.channels and 0.5 < snapshot.length / usual.length < 2:
        return True
    shares_channels = not set(snapshot.channels).isdisjoint(usual.channels)
    fits = shares_channels or len(snapshot.channels) == len(usual.channels)
    return fits and _family(snapshot.file) == _family(usual.file)


def _describe(snapshot: Snapshot, usual: Snapshot) -> str:
    def shape(one: Snapshot) -> str:
        return f"{len(one.channels)} × {one.length} samples at {one.rate:g} Hz"

    return f"{snapshot.file}: it holds {shape(snapshot)}, and {usual.file} holds {shape(usual)}."


def _refuse_several_series(members: Sequence[Snapshot], times: Times) -> None:
    """Refuse files that share their times or numbers: two sensors' snapshots must not be compared with each other."""
    has_clock = any(taken and taken.time() != time() for taken in times)
    alike: defaultdict[datetime | str, set[str]] = defaultdict(set)
    for member, taken in zip(members, times, strict=True):
        if has_clock:
            alike[taken or member.file].add(member.file)
        else:
            period = _PERIOD.match(member.file)
            numbers = _DIGITS.findall(member.file.rpartition("/")[2].rsplit(".", 1)[0])
            alike[f"{taken} {period and period[0]} {numbers or member.file}"].add(member.file)
    shared = [files for files in alike.values() if 1 < len(files) <= _MOST_SERIES]
    if len(shared) > 1 and len(shared) > len(alike) / 10:
        first, second, *_ = sorted(shared[0])
        raise BdxError(
            f"{first} and {second} have the same {'time' if has_clock else 'number'}, as many files here do, so the "
            "folder seems to hold several machines or sensors. Give one's folder, or choose its files with --files."
        )


def _is_unfinished(members: Sequence[Snapshot]) -> bool:
    earlier = [member.length for member in members[-4:-1]]
    return bool(earlier) and members[-1].length < 0.99 * min(earlier)


def _stack(members: Sequence[Snapshot], channels: tuple[str, ...]) -> np.ndarray:
    """Return the indicators as (snapshots, channels). Channels match by name, or by place where no name does."""

    def ordered(member: Snapshot) -> bytes:
        if member.channels == channels or set(member.channels).isdisjoint(channels):
            return member.indicators
        own = dict(zip(member.channels, np.frombuffer(member.indicators, INDICATORS), strict=True))
        return b"".join(own.get(channel, unmeasured(())).tobytes() for channel in channels)

    return np.frombuffer(b"".join(map(ordered, members)), INDICATORS).reshape(len(members), len(channels))


def _blind(snapshots: Sequence[Snapshot], set_aside: Sequence[SetAside], family: str) -> str | None:
    details = {aside.file: aside.detail for aside in set_aside}
    newest = []
    for snapshot in reversed(snapshots):
        if _family(snapshot.file) == family:
            if snapshot.file not in details:
                break
            newest.append(details[snapshot.file])
    if len(newest) < _BLIND:
        return None
    return f"The newest {len(newest)} files cannot be used, so the machine is not being watched. {newest[-1]}"
