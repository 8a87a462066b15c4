"""From each channel's course to what the user is told."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .alarm import LEARNING, Course, Episode
from .growth import recent, slope
from .indicators import PLAIN_COMB
from .operation import BAD, DEAD, RUNNING, STOPPED
from .results import ALARM, FAULT_WORDS, LEARNING_STATE, NORMAL, Alarm, ChannelTrend, Trend
from .series import Series

HEADER = ("channel", "state", "fault", "onset", "alarm", "recent growth", "note")

_UNCLEAR = "no clear trend"
_DAY = 86_400  # seconds


@dataclass(frozen=True, eq=False)
class Channel:
    """All that is known of one channel."""

    name: str
    indicators: np.ndarray
    operation: np.ndarray
    speeds: np.ndarray  # -1 where the snapshot was not to be judged
    course: Course


def describe(
    channel: Channel, series: Series, *, fault: str | None, early_fault: str | None, source: str | None
) -> ChannelTrend:
    """Return a channel's findings. `early_fault` is the one that its baseline shows."""
    course = channel.course
    alarms = tuple(_alarm(episode, series) for episode in course.episodes)
    first = next(iter(alarms), None)
    judged = np.flatnonzero(channel.speeds >= 0)
    is_compared = bool(len(judged)) and bool(np.isfinite(course.severity[judged[-1]]))
    state = ALARM if course.standing else NORMAL if is_compared else LEARNING_STATE

    lately = recent(course.rms_rise)
    by_snapshot = slope(lately, course.rms_rise[lately])
    by_day = None if series.elapsed is None else slope(series.elapsed[lately] / _DAY, course.rms_rise[lately])
    counts = Counter(channel.operation.tolist())
    return ChannelTrend(
        channel=channel.name,
        state=state,
        alarm_file=first.alarm_file if first else None,
        alarm_time=first.alarm_time if first else None,
        onset_file=first.onset_file if first else None,
        onset_time=first.onset_time if first else None,
        fault=fault if source == channel.name else None,
        source=source,
        impact_hz=_impact_rate(channel),
        latest=str(channel.operation[-1]),
        latest_file=series.files[-1],
        severity=_latest(course.severity),
        rms_rise_db=_latest(course.rms_rise),
        growth=_direction(*by_snapshot) if by_snapshot else None,
        growth_db_per_day=float(f"{by_day[0]:.3g}") if by_day else None,
        growth_db_per_snapshot=float(f"{by_snapshot[0]:.3g}") if by_snapshot else None,
        snapshots={status: counts[status] for status in (RUNNING, STOPPED, DEAD, BAD)},
        alarms=alarms,
        notes=tuple(_notes(channel, series, state, early_fault)),
    )


def verdict(channels: Sequence[ChannelTrend], courses: Sequence[Course], series: Series) -> str:
    """Return the findings of all channels in a few sentences."""
    if not channels:
        return "There are no snapshots yet."
    sentences = []
    for channel, course in zip(channels, courses, strict=True):
        if channel.is_source and course.standing:
            what = f"{FAULT_WORDS[channel.fault]} fault" if channel.fault else "a lasting rise in vibration"
            began = series.when(course.standing.onset)
            raised = series.when(course.standing.raised)
            sentences.append(f"Alarm: {what} began in channel {channel.channel} at {began} (raised at {raised}).")
            carriers = [other for other in channels if other.source == channel.channel and other is not channel]
            if carriers:
                sentences.append(f"It is carried to {_listing(carriers)}.")
    unwatched = [channel for channel in channels if channel.latest in (DEAD, BAD)]
    if not sentences:
        sentences.append(_no_alarm([channel for channel in channels if channel not in unwatched], series))
    if any(channel.latest == STOPPED for channel in channels):
        sentences.append("The machine is stopped in the last snapshot.")
    if unwatched:
        sentences.append(f"Check the sensor of {_listing(unwatched)}.")
    return " ".join(sentences)


def rows(trend: Trend) -> list[tuple[str, ...]]:
    """Return each channel's findings in words, under `HEADER`. The dates are those of the standing alarm."""
    found: list[tuple[str, ...]] = []
    for channel, course in zip(trend.channels, trend.courses, strict=True):
        fault = onset = raised = ""
        if channel.source is not None:
            fault = (channel.fault or "not named") if channel.is_source else f"carried from {channel.source}"
        if course.standing:
            onset = trend.series.when(course.standing.onset)
            raised = trend.series.when(course.standing.raised)
        notes = " ".join(channel.notes)
        found.append((channel.channel, channel.state, fault, onset, raised, growth_in_words(channel), notes))
    return found


def growth_in_words(channel: ChannelTrend) -> str:
    """Say how fast a channel's RMS has changed lately."""
    if channel.growth is None:
        return ""
    if channel.growth_db_per_day is None:
        words = f"{channel.growth_db_per_snapshot:+.2g} dB a snapshot"
    elif abs(channel.growth_db_per_day) > 24:
        words = f"{channel.growth_db_per_day / 24:+.1f} dB an hour"
    else:
        words = f"{channel.growth_db_per_day:+.2g} dB a day"
    return f"{words} (within scatter)" if channel.growth == _UNCLEAR else words


def _no_alarm(watched: Sequence[ChannelTrend], series: Series) -> str:
    learning = [channel for channel in watched if channel.state == LEARNING_STATE]
    if not watched:
        return "Cannot tell: no channel has a usable signal."
    if len(learning) == len(watched):
        return f"Cannot tell yet: the baseline needs {LEARNING} running snapshots at the present speed."
    sentence = f"No alarm at {series.when(-1)}, after {len(series.files)} snapshots."
    return f"{sentence} The baseline of {_listing(learning)} is still being learnt." if learning else sentence


def _listing(channels: Sequence[ChannelTrend]) -> str:
    *others, last = (channel.channel for channel in channels)
    return f"channels {', '.join(others)} and {last}" if others else f"channel {last}"


def _alarm(episode: Episode, series: Series) -> Alarm:
    return Alarm(
        onset_file=series.files[episode.onset],
        onset_time=series.times[episode.onset].isoformat() if series.times else None,
        alarm_file=series.files[episode.raised],
        alarm_time=series.times[episode.raised].isoformat() if series.times else None,
        cleared_file=None if episode.cleared is None else series.files[episode.cleared],
    )


def _latest(values: np.ndarray) -> float | None:
    values = values[np.isfinite(values)]
    return round(float(values[-1]), 2) if len(values) else None


def _direction(per_snapshot: float, is_clear: bool) -> str:
    if not is_clear:
        return _UNCLEAR
    return "rising" if per_snapshot > 0 else "falling"


def _impact_rate(channel: Channel) -> float | None:
    """Return how often the impacts come since a standing alarm's onset, if most snapshots agree on it."""
    if not channel.course.standing:
        return None
    onset = channel.course.standing.onset
    since = channel.indicators[onset:][channel.course.severity[onset:] >= 1]
    rates = since["impact_hz"][np.arange(len(since)), since["impacts"].argmax(axis=1)]
    rates = rates[since["impacts"].max(axis=1) > PLAIN_COMB]
    if len(rates) < max(3, len(since) / 4):
        return None
    middle = np.sort(rates)[len(rates) // 2]
    return round(float(middle), 1) if np.mean(np.abs(rates / middle - 1) < 0.02) > 0.5 else None


def _notes(channel: Channel, series: Series, state: str, early_fault: str | None) -> list[str]:
    course = channel.course
    judged = np.flatnonzero(channel.speeds >= 0)
    notes = []
    if channel.operation[-1] != RUNNING:
        others = np.flatnonzero(channel.operation != channel.operation[-1])
        since = series.when(others[-1] + 1 if len(others) else 0)
        notes.append(f"{channel.operation[-1].capitalize()} since {since}.")
    if not len(judged):
        return notes
    last = judged[-1]
    if np.isnan(course.severity[last]):
        seen = min(np.count_nonzero(channel.speeds == channel.speeds[last]), LEARNING)
        is_new_speed = channel.speeds[last] != channel.speeds[judged[0]]
        if state == ALARM:
            notes.append("The last snapshot is at a speed that has no baseline, and was not compared.")
        else:
            notes.append(f"{'At a new speed: ' if is_new_speed else ''}{seen} of {LEARNING} snapshots learnt.")
    elif state == NORMAL and course.severity[last] >= 1:
        notes.append("The last snapshot is over the limit. An alarm needs several in a row.")
    if state != ALARM and course.episodes:
        notes.append(f"An alarm raised at {series.when(course.episodes[-1].raised)} has cleared.")
    if early_fault:
        notes.append(
            f"The baseline shows {early_fault} lines already: the bearing may have been damaged from the start."
        )
    return notes
