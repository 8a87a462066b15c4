"""Which column is vibration, and which is its clock."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from numbers import Integral

import numpy as np

from ..errors import BdxError
from .contents import Column, Contents
from .metadata import SECONDS, squeeze
from .rates import unwrap

_TIME = re.compile(
    r"(?:elapsed|rel|relative|abs|absolute|sample|unix|epoch|date)?"
    r"(?:timestamps?|times?|elapsed|epoch|zeit|temps|tiempo|tempo|时间|xvalue|ts|t|)"
    rf"(?:stamp|vector|vec|axis|out)?(?:in)?({'|'.join(SECONDS)}|)\d?"
)
_INDEX = re.compile(r"(?:sample|row)?(?:index|idx|id|no|nr|number|count|counter|n|i|)|unnamed\d+|序号")
_CHOOSE = "Choose one with `channel:` in the data set's entry or with --channel."


def _counts_up(values: np.ndarray) -> bool:
    """Whether values rise by even steps, allowing for rounding and a few jumps."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    if len(steps) < 5 or np.mean(steps > 0) < 0.98:
        return False
    ratios = steps / np.median(steps)
    return bool(np.mean((ratios > 0.4) & (ratios < 2.5)) >= 0.8)


def _time_name(column: Column) -> re.Match[str] | None:
    names = filter(None, map(squeeze, (column.name, *column.aliases))) if column.named else ()
    return next(filter(None, map(_TIME.fullmatch, names)), None)


def _stated_unit(column: Column) -> float | None:
    return SECONDS.get(squeeze(column.unit)) if column.unit and "/" not in column.unit else None  # m/s is not ms


def time_unit(column: Column) -> float | None:
    """Return the seconds in one unit of a time column, from its unit, its name or the size of a Unix time."""
    if stated := _stated_unit(column):
        return stated
    if (match := _time_name(column)) and match[1]:
        return SECONDS[match[1]]
    head = column.head()
    return next((unit for unit in (1.0, 1e-3, 1e-6, 1e-9) if len(head) and 1e9 < head[0] * unit < 4e9), None)


def _may_be_time(column: Column) -> bool:
    """Whether the column could be a clock, judged without reading it."""
    if column.role == "time" or not column.named or _stated_unit(column):
        return True
    if column.unit and column.aliases[:1] == ("T",):  # a temperature
        return False
    return bool(_time_name(column) or re.search(r"^time|\stime\b", column.name, re.IGNORECASE))


def _leads(column: Column, columns: Sequence[Column]) -> bool:
    """Whether this is the first column of a table, where time stands whatever its name, and is no other axis."""
    other_axis = column.unit or re.search(r"freq|hz|angle|deg|rev|order|pos|dist|rpm|speed", column.name.lower())
    return column is columns[0] and column.preview is not None and not other_axis


def clock_seconds(hour: np.ndarray, minute: np.ndarray, second: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Join four clock columns. The last counts tenths, hundredths, milliseconds or microseconds."""
    top = np.nanmax(part)
    return unwrap(hour * 3600.0 + minute * 60.0 + second + part / next((n for n in (10, 100, 1000) if top < n), 1e6))


def split_clock(columns: Sequence[Column]) -> list[Column]:
    """Return the first four columns if they are an hour, a minute, a second and its fraction, as in FEMTO's files."""
    if len(columns) < 5 or (columns[0].named and squeeze(columns[0].name) not in ("h", "hour", "hours")):
        return []
    heads = [column.head() for column in columns[:4]]
    if len({len(head) for head in heads}) > 1 or not len(heads[0]):
        return []
    in_range = all(((h >= 0) & (h <= top) & (h % 1 == 0)).all() for h, top in zip(heads, (24, 60, 60), strict=False))
    return list(columns[:4]) if in_range and _counts_up(clock_seconds(*heads)) else []


def role(column: Column, columns: Sequence[Column]) -> str:
    """Say what a column is, from its name and its first values."""
    if column.role:
        return column.role
    if column in (clock := split_clock(columns)):
        return "clock"
    head = column.head()
    steps = np.diff(head)
    rises = len(steps) > 0 and np.mean(steps >= 0) >= 0.9  # a name alone is not enough: "T" may be a temperature
    if column.named and rises and _may_be_time(column):
        return "index" if np.median(steps) == 1 and not (head % 1).any() and not time_unit(column) else "time"
    if column.named and rises and steps.any() and _INDEX.fullmatch(squeeze(column.name)):
        return "index"
    if not clock and _counts_up(head):
        timed = not column.named or _leads(column, columns)
        return "time" if timed and ((head % 1).any() or time_unit(column)) else "index"
    return "signal" if steps.any() else "constant"


def clock_for(column: Column, columns: Sequence[Column]) -> list[Column]:
    """Return the time column nearest to the left of `column`, else to its right; or four clock columns; or none."""
    if clock := split_clock(columns):
        return clock
    at = columns.index(column)
    nearest = (c for c in (*reversed(columns[:at]), *columns[at + 1 :]) if c.rows == column.rows)
    stalled: list[Column] = []
    for other in nearest:
        if (_may_be_time(other) or _leads(other, columns)) and role(other, columns) == "time":
            if _counts_up(other.head()):
                return [other]
            stalled = stalled or [other]
    return stalled


def candidates(contents: Contents) -> list[Column]:
    """Return the columns that could be vibration."""
    roles = {column: role(column, contents.columns) for column in contents.columns}
    both = [column for column in roles if roles[column] in ("signal", "constant")]
    flat = [column for column in both if roles[column] == "constant"]
    if len(both) == 1 or not flat:
        return both
    # A channel may begin with silence, so only the whole column shows that it is a constant.
    constant = {c for c, values in zip(flat, contents.load(flat), strict=True) if is_constant(values)}
    return [column for column in both if column not in constant] or both


def is_constant(values: np.ndarray) -> bool:
    return not len(values) or not np.fmax.reduce(values) > np.fmin.reduce(values)


def _listing(some: Iterable[Column], columns: Sequence[Column]) -> str:
    positions = {column: at for at, column in enumerate(columns)}
    names = [f"{c.name!r} (column {positions[c]})" if c.named else f"column {positions[c]}" for c in some]
    return ", ".join(names[:24]) + (f" and {len(names) - 24} more" if len(names) > 24 else "")


def _matching(wanted: str, columns: Sequence[Column]) -> list[Column]:
    """Return the best matches: by exact name, else by name, alias or glob in any letter case."""
    folded = wanted.strip().casefold()
    return (
        [c for c in columns if c.named and c.name == wanted]
        or [c for c in columns if c.name.casefold() == folded]
        or [c for c in columns if folded in map(str.casefold, c.aliases)]
        or [c for c in columns if any(fnmatchcase(name.casefold(), folded) for name in (c.name, *c.aliases))]
    )


def choose(contents: Contents, channel: str | int | None, stem: str) -> Column:
    """Return the column that `channel` names, or the only candidate. `stem` is the file's name without extension."""
    columns = contents.columns
    if channel is None:
        found = candidates(contents)
        if not found:
            raise BdxError(
                f"it holds no vibration, only time, index or text columns: {_listing(columns, columns)}. "
                "Export it again with the measured channel."
            )
    else:
        found = [] if isinstance(channel, Integral) else _matching(str(channel), columns)
        by_name = bool(found)
        if not found and re.fullmatch(r"[0-9]{1,9}", str(channel).strip()):
            found = columns[int(channel) : int(channel) + 1]
        if not found:
            raise BdxError(f"it has no channel {channel!r}. It holds {_listing(columns, columns)}. {_CHOOSE}")
        # CWRU's 99.mat holds X098_DE_time before its own X099_DE_time.
        own = [c for c in found if stem.isdecimal() and re.match(rf"X0*{int(stem)}_", c.name)]
        found = own or found
        # A name that was asked for is trusted unless it names a clock; a position is easily off by one.
        trusted = [c for c in found if by_name and not (c.role or _may_be_time(c) or _INDEX.fullmatch(squeeze(c.name)))]
        usable = [c for c in found if c in trusted or role(c, columns) in ("signal", "constant")]
        if not usable:
            others = _listing(candidates(contents), columns) or "none"
            raise BdxError(
                f"{_listing(found[:1], columns)} holds {role(found[0], columns)} values, not vibration. "
                f"The channels are: {others}. {_CHOOSE}"
            )
        found = usable
    if len(found) > 1:
        raise BdxError(f"it has {len(found)} candidate channels: {_listing(found, columns)}. {_CHOOSE}")
    return found[0]
