"""When each snapshot was taken, from the names of the files or from what they state."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_CLOCK = (
    r"(?:[-_./T ,]{0,3}(?P<hour>\d\d|\d(?=:))[-_.:h]?(?P<minute>\d\d)(?:[-_.:m]?(?P<second>\d\d)(?:[.,]\d+|\d{3})?)?"
    r"(?:[ _]?(?P<half>[ap])m(?![a-z]))?(?P<zone>z(?![a-z])|\+\d\d:?\d\d(?!\d)|-\d\d:\d\d(?!\d))?)?"
)
_YEAR_FIRST = re.compile(
    rf"(?<!\d){_YEAR}(?P<gap>[-_./: ]?)(?P<month>\d\d)(?:(?P=gap)|/|)(?P<day>\d\d){_CLOCK}(?!\d)", re.IGNORECASE
)
_DAY_FIRST = re.compile(
    rf"(?<!\d)(?P<day>\d\d?)[-_./ ](?P<month>\d\d?|{'|'.join(_MONTHS)})[-_./ ]{_YEAR}{_CLOCK}(?!\d)", re.IGNORECASE
)
_MONTH_FIRST = re.compile(rf"(?<!\d)(?P<month>\d\d?)[-_./](?P<day>\d\d?)[-_./]{_YEAR}{_CLOCK}(?!\d)", re.IGNORECASE)
_UNIX = re.compile(r"(?<!\d)(1\d{9}|2[01]\d{8})(?:\d{3}){0,3}(?!\d)")
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d)(?:\.\d+)?")
_DAY = 86_400  # seconds
_MOST = 0.9  # share of the files that must have a time

Times = list[datetime | None]


def read_times(names: Sequence[str], stated: Sequence[str | None]) -> Times:
    """Return each snapshot's time by its name, else by the text that the file states, else None throughout.

    Of the ways to read the dates, the one that gives most snapshots a time of their own is taken, and of equal ones
    the shortest history: 01-03, 02-03 and 03-03 are three days, not three months. A time with a zone becomes UTC.
    """
    readers = [_dates(_YEAR_FIRST), _dates(_DAY_FIRST), _dates(_MONTH_FIRST), _unix_time]
    best: Times = [None] * len(names)
    best_rank = (0, timedelta(0))
    for texts in (names, [text or "" for text in stated]):
        for reader in readers:
            sample = texts[:: max(len(texts) // 20, 1)]
            if 2 * sum(reader(text) is not None for text in sample) <= len(sample):
                continue
            times = [reader(text) for text in texts]
            known = [time for time in times if time]
            if len(known) < min(_MOST * len(texts), len(texts) - 1) or not known:
                continue
            rank = (len(set(known)), min(known) - max(known))
            never_changes = rank[0] == 1 < len(texts) and texts is not names
            if rank > best_rank and not never_changes:
                best = times
                best_rank = rank
        if best_rank[0] == len(names):
            break
    return best


def elapsed_by_clock(stated: Sequence[str | None]) -> list[float] | None:
    """Return the seconds since the first snapshot, for files in order that state only their time of day.

    A step of over half a day is taken for a clock that was wrong, and counts as the usual step.
    """
    clocks = [_TIME_OF_DAY.fullmatch(text or "") for text in stated]
    seconds = [int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]) for clock in clocks if clock]
    if len(seconds) < max(len(stated), 2):
        return None
    steps = [(later - earlier) % _DAY for earlier, later in pairwise(seconds)]
    usual = sorted(steps)[len(steps) // 2]
    if not 0 < usual < _DAY / 2:
        return None
    elapsed = [0.0]
    for step, following in zip(steps, [*steps[1:], 0], strict=True):
        is_wrong = max(step, following) > _DAY / 2
        elapsed.append(elapsed[-1] + (usual if is_wrong else step))
    return elapsed


def _dates(pattern: re.Pattern[str]) -> Callable[[str], datetime | None]:
    def read(text: str) -> datetime | None:
        # In 2025-03-01/2025-03-01_0600.csv, the file's own date is the fuller one.
        times = [_date(match) for match in pattern.finditer(text)]
        return next(filter(None, reversed(times)), None)

    return read


def _date(match: re.Match[str]) -> datetime | None:
    month = match["month"]
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    try:
        number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
        day = int(match["year"]), number, int(match["day"])
        time = datetime(*day, hour, int(match["minute"] or 0), int(match["second"] or 0))
    except ValueError:
        return None
    zone = (match["zone"] or "z").replace(":", "")
    if zone in "zZ":
        return time
    return time - int(f"{zone[0]}1") * timedelta(hours=int(zone[1:3]), minutes=int(zone[3:]))


def _unix_time(text: str) -> datetime | None:
    match = _UNIX.search(text)
    return datetime.fromtimestamp(int(match[1]), UTC).replace(tzinfo=None) if match else None
