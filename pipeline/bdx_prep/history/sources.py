"""Which channel a fault comes from, and which channels only carry it."""

from collections.abc import Sequence

import numpy as np

from .alarm import LEARNING, Course

_CARRIED = 0.6  # the severity from which a channel without an alarm is said to carry another's fault
_STRONGER = 2.0  # times the source's severity: more than a neighbour can carry


def find_sources(courses: Sequence[Course], faults: Sequence[str | None]) -> dict[int, int]:
    """Map each channel that a standing alarm has reached to the channel that it comes from, which may be itself.

    The first source is the channel that was strongest when the trouble began. Another channel carries it, unless it
    shows a different fault or is far stronger when its own alarm comes.
    """
    alarms = {channel: course.standing for channel, course in enumerate(courses) if course.standing}
    if not alarms:
        return {}
    earliest = min(alarms.values(), key=lambda alarm: alarm.raised)
    beginning = slice(earliest.onset, earliest.raised + LEARNING // 2)
    first = max(alarms, key=lambda channel: _strength(courses[channel], beginning))
    sources = {first: first}
    for channel in sorted(alarms.keys() - {first}, key=lambda channel: (alarms[channel].raised, channel)):
        own_alarm = slice(alarms[channel].raised - 2, alarms[channel].raised + LEARNING // 2)
        strength = _strength(courses[channel], own_alarm)
        sources[channel] = channel
        for source in dict.fromkeys(sources.values()):
            theirs = _strength(courses[source], own_alarm)
            differs = faults[channel] and faults[source] and faults[channel] != faults[source]
            if not differs and strength <= _STRONGER * max(theirs, 1):
                sources[channel] = source
                break
    for channel, course in enumerate(courses):
        latest = np.flatnonzero(np.isfinite(course.severity))[-LEARNING // 2 :]
        if channel not in sources and _strength(course, latest) >= _CARRIED:
            sources[channel] = first
    return sources


def _strength(course: Course, stretch: slice | np.ndarray) -> float:
    severity = course.severity[stretch]
    severity = severity[np.isfinite(severity)]
    return float(np.median(severity)) if len(severity) else 0.0
