"""Which column is vibration, and which is its clock."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from numbers import Integral
from weakref import WeakKeyDictionary

import numpy as np

from ..support.columns import WHERE
from ..support.errors import BdxError
from ..support.text_layout import option
from .contents import NO_VALUES, SHORTEST_PART, Column, Contents
from .metadata import SECONDS, split_unit, squeeze
from .rates import middle, unwrap

_TIME = re.compile(
    r"(?:elapsed|rel|relative|abs|absolute|sample|unix|epoch|date)?"
    r"(?:timestamps?|times?|elapsed|epoch|zeit|temps|tiempo|tempo|时间|xvalue|ts|t|)"
    rf"(?:stamp|vector|vec|axis|out)?(?:in)?({'|'.join(SECONDS)}|)\d?"
)
_INDEX = re.compile(r"(?:sample|row)?(?:index|idx|id|no|nr|number|count|counter|n|i|)|unnamed\d+|序号")
_VIBRATION = re.compile(
    r"acc|vib|beschl|schwing|振动|加速度|^(?:a|g|ch|channel)?[xyz]$|^[xyz]axis|^(?:de|fe)(?:time)?$"
)
_OTHER = re.compile(
    r"temp|^t$|温度|humid|press|load|torque|speed|rpm|tach|转速|drehzahl|current|batt|range|gain|sens|unit|rate|^fs$|^sr$"
    r"|id$|label|class|fault|state|status|flag|comment|note|run|axis$|freq|^hp$|^dt$"
)
_SPECTRUM = re.compile(r"spe[ck]trum|spectra\b|fft|psd|频谱")
_FREQUENCY = re.compile(r"f|(?:x|shaft)?(?:freq\w*|fréq\w*|frec\w*|k?hz|cpm|orders?|频率\w*)")
_LONG_UNITS = dict.fromkeys(("h", "hr", "hours"), 3600.0) | dict.fromkeys(("d", "days"), 86_400.0)
_MOST_LISTED = 64  # candidate channels; more are likely to be the samples of a row
_LIFELESS = {"constant": "never changes", "empty": "is empty", "text": "holds text, not numbers"}
_is_split_clock: WeakKeyDictionary[Column, bool] = WeakKeyDictionary()  # by a table's first column
_CHOOSE = "Choose one with `channel:` in the data set's entry or with --channel."


def _counts_up(values: np.ndarray) -> bool:
    """Whether values rise by even steps, allowing for rounding and a few jumps."""
    steps = values[1:] - values[:-1]
    steps = steps[steps != 0]
    if len(steps) < 5 or np.count_nonzero(steps > 0) < 0.98 * len(steps):
        return False
    usual = middle(steps)
    even = (steps > 0.4 * usual) & (steps < 2.5 * usual)
    return bool(np.count_nonzero(even) >= 0.8 * len(steps))


def names_time(title: str) -> bool:
    name = squeeze(split_unit(title)[0])
    return bool(name and _TIME.fullmatch(name))


def _time_name(column: Column) -> re.Match[str] | None:
    names = filter(None, map(squeeze, (column.name, *column.aliases))) if column.named else ()
    return next(filter(None, map(_TIME.fullmatch, names)), None)


def _stated_unit(column: Column) -> float | None:
    if not column.unit or "/" in column.unit:  # m/s is not ms
        return None
    return (SECONDS | _LONG_UNITS).get(squeeze(column.unit))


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
    top = np.fmax.reduce(part)
    return unwrap(hour * 3600.0 + minute * 60.0 + second + part / next((n for n in (10, 100, 1000) if top < n), 1e6))


def split_clock(columns: Sequence[Column]) -> list[Column]:
    """Return the first four columns if they are an hour, a minute, a second and its fraction, as in FEMTO's files."""
    if len(columns) < 5 or (columns[0].named and squeeze(columns[0].name) not in ("h", "hour", "hours")):
        return []
    if columns[0] not in _is_split_clock:
        _is_split_clock[columns[0]] = not any(c.role for c in columns[:4]) and _tell_time(columns[:4])
    return list(columns[:4]) if _is_split_clock[columns[0]] else []


def _tell_time(columns: Sequence[Column]) -> bool:
    heads = [column.head() for column in columns]
    if len({len(head) for head in heads}) > 1 or not len(heads[0]):
        return False
    whole = np.array(heads[:3])
    in_range = whole.min() >= 0 and whole.max() <= 60 and heads[0].max() <= 24 and (whole == np.floor(whole)).all()
    return bool(in_range) and _counts_up(clock_seconds(*heads))


def start_of_day(columns: Sequence[Column]) -> str | None:
    """Return the time of day that four clock columns begin at, such as "09:39:39"."""
    return ":".join(f"{column.head()[0]:02.0f}" for column in split_clock(columns)[:3]) or None


def role(column: Column, columns: Sequence[Column]) -> str:
    """Say what a column is, from its name and its first values."""
    if column.role:
        return column.role
    if column in (clock := split_clock(columns)):
        return "clock"
    head = column.head()
    steps = head[1:] - head[:-1]
    # A name alone is not enough: "T" may be a temperature.
    rises = column.named and len(steps) > 0 and np.mean(steps >= 0) >= 0.9
    if rises and _may_be_time(column):
        return "index" if np.median(steps) == 1 and not (head % 1).any() and not time_unit(column) else "time"
    if column.named and names_time(column.name) and _counts_up(head[::-1]):  # the newest row first
        return "time"
    if rises and steps.any() and _INDEX.fullmatch(squeeze(column.name)):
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


def _says_vibration(column: Column) -> bool:
    name = squeeze(split_unit(column.name)[0]) if column.named else ""
    in_unit = squeeze(column.unit or "") in ("g", "ms2", "mms")
    return bool(in_unit or _VIBRATION.search(name)) and not _OTHER.search(name.removesuffix("axis"))


def _says_other(column: Column) -> bool:
    return column.named and not _says_vibration(column) and bool(_OTHER.search(squeeze(split_unit(column.name)[0])))


def _may_be_the_vibration(column: Column, state: str, chosen: Column) -> bool:
    """Whether a column whose role is `state` ("constant", "empty" or "text") may be the channel that was meant."""
    if _says_vibration(column):
        return True
    if _says_vibration(chosen) or column.rows != chosen.rows:
        return False
    explained = column.named and (_says_other(column) or _may_be_time(column))
    if _says_other(chosen):
        return state == "constant" or (column.named and not explained)
    cells = column.preview if state == "text" and column.preview is not None else ()
    garbled = len({cell for cell in cells if re.search(r"\d[.,]\d", str(cell))}) > len(cells) / 2
    return not explained and (state == "constant" or garbled)


def _refuse_stand_in(chosen: Column, columns: Sequence[Column]) -> None:
    """Refuse the only live column where one that is dead, empty or unreadable may be the vibration."""
    for column in columns:
        state = role(column, columns)
        if column is not chosen and state in _LIFELESS and _may_be_the_vibration(column, state, chosen):
            raise BdxError(
                f"{_listing([column], columns)} {_LIFELESS[state]}, so its sensor may be dead or its export faulty. "
                f"If {_listing([chosen], columns)} is the vibration, say so with `channel:` in the entry or --channel."
            )


def _is_frequency_axis(column: Column) -> bool:
    in_hz = _FREQUENCY.fullmatch(squeeze(column.name)) or squeeze(column.unit or "") in ("hz", "khz", "cpm")
    return bool(in_hz) and len(head := column.head()) > 2 and bool((np.diff(head) > 0).all())


def _sign_of_spectrum(chosen: Column, columns: Sequence[Column], by_name: bool) -> str | None:
    """Say what shows that a column holds values against frequency, if anything does."""
    axis_may_be_frequency = not (columns[0].role or (columns[0].named and _may_be_time(columns[0])))
    if not by_name and axis_may_be_frequency and columns[0].rows == chosen.rows:
        values = chosen.head()
        amplitudes = len(values) > 64 and values.min() >= 0 and 0 < middle(values) < 0.15 * values.max()
        if amplitudes and _counts_up(columns[0].head()):
            return "its values are never negative, and mostly small"
    if not chosen.named and not columns[0].named:
        return None
    if not by_name and _SPECTRUM.search(chosen.name.lower()):
        return f"its values are called {chosen.name!r}"
    beside = [c for c in columns if c.named and c.rows == chosen.rows and c.role not in NO_VALUES]
    axis = next((c for c in beside if not c.role and _is_frequency_axis(c)), None)
    if axis is None or any(names_time(c.name) and role(c, columns) == "time" for c in beside):
        return None  # beside a clock, a rising frequency is a run-up
    return f"it has the axis {axis.name!r}"


def choose(contents: Contents, channel: str | int | None, stem: str) -> Column:
    """Return the column that `channel` names, or the only candidate. `stem` is the file's name without extension."""
    columns = contents.columns
    by_name = False
    if channel is None:
        found = candidates(contents)
        if not found:
            raise BdxError(
                f"it holds no vibration, only time, index or text columns: {_listing(columns, columns)}. "
                "Export it again with the measured channel."
            )
        if len(found) == 1:
            _refuse_stand_in(found[0], columns)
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
    if len(found) > _MOST_LISTED:
        raise BdxError(
            f"it has {len(found)} candidate channels: {_listing(found, columns)}. If each row is a recording, it needs "
            f"{SHORTEST_PART} samples or more, and a matrix must be named as samples=NAME {WHERE}. If they are "
            "channels, choose one with `channel:` or --channel."
        )
    if len(found) > 1:
        raise BdxError(f"it has {len(found)} candidate channels: {_listing(found, columns)}. {_CHOOSE}")
    if sign := _sign_of_spectrum(found[0], columns, by_name):
        raise BdxError(
            f"it seems to be a spectrum, against frequency: {sign}. Export the time waveform. If this is one, "
            f"name the columns of a text file, such as time,accel, with {option('names')}."
        )
    return found[0]
