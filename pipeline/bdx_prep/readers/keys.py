"""Key columns: those that say which recording, or which channel, a row of a table belongs to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..support.columns import WHERE, Columns
from ..support.errors import BdxError
from ..support.names import brief
from . import channels
from .contents import NO_VALUES, SHORTEST_PART, Column, Contents
from .metadata import split_unit, squeeze

_ID = r"(?:id|no|nr|num|number|name|index|type|code)?"
_LABEL = r"label|class|fault|failure|defect|category|health|diagnosis"
_RUN = r"run|trial|test|record|recording|segment|snapshot|measurement|experiment|file|series|session|burst|batch|window"
# A column with one of these names parts recordings wherever its value changes.
_NAMES = {
    "label": rf"(?:{_LABEL}|bearing|true)?(?:{_LABEL})(?:s|state|status|mode)?{_ID}|target|anomaly"
    r"|标签|类别|故障(?:类型)?",
    "run": rf"(?:{_RUN}|sequence|capture|acquisition){_ID}|id|sampleid"
    r"|(?:fault|defect)(?:size|diameter|severity)",
    "channel": rf"(?:axis|channel|chan|ch|sensor|device|node|direction|variable|field|tag|point){_ID}|通道",
    "bearing": rf"bearing{_ID}",
}
# These may as well be logged beside one unbroken recording, so the values have to bear them out.
_HINTS = {
    "label": r"y|state|status|type",
    "condition": r"(?:operating|working|motor)?(?:condition|load|speed|hp|torque|regime)(?:id|hp|hz|nm|kw)?|工况",
    "rpm": r"(?:shaft|motor)?(?:speed)?rpm|转速",
}
_NEVER = re.compile(r"temp.*|year|month|day|date|hours?|min(?:ute)?s?|sec(?:ond)?s?|[hms]|trig.*|tach.*")
_STATE = re.compile(r"normal|healthy|good|baseline|(?:inner|outer|ball|roller|cage)(?:race|ring)?(?:fault)?\d*")
_FEWEST_ROWS = 32  # of a recording; a column that changes faster does not part recordings
_MOST_AXES = 64


@dataclass(frozen=True, eq=False)
class Key:
    column: Column
    kind: str  # a field of `Columns`
    values: np.ndarray  # one for each row
    restarts: bool = False  # the values only number the runs, and the column is still a clock or a counter

    def text(self, row: int) -> str:
        value = self.values[row].item()
        return value.strip() if isinstance(value, str) else "" if value == -np.inf else f"{value:.15g}"


def changes(values: np.ndarray) -> np.ndarray:
    """Return the rows whose value is not that of the row before."""
    return np.flatnonzero(values[1:] != values[:-1]) + 1


def restarts(values: np.ndarray) -> np.ndarray:
    """Return the rows where a clock or a counter begins again, if that parts it into whole recordings."""
    rows = np.flatnonzero(values[1:] < values[:-1]) + 1
    if not len(rows) or np.diff(np.r_[0, rows, len(values)]).min() < SHORTEST_PART:
        return rows[:0]
    span = values[rows[0] - 1] - values[0]
    return rows if (np.abs(values[rows] - values[0]) <= span / 100).all() else rows[:0]


def _kind(name: str, patterns: dict[str, str]) -> str | None:
    word = squeeze(split_unit(name)[0].rpartition(".")[2].rpartition("/")[2])
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, word)), None)


def kind_of(name: str) -> str | None:
    """Say what a column of this name would tell of its rows, if anything."""
    return _kind(name, _NAMES) or _kind(name, _HINTS)


def called(name: str, columns: Sequence[Column]) -> list[Column]:
    """Return the columns that the user means by a name or a position."""
    wanted = str(name).strip().casefold()
    found = [c for c in columns if wanted in map(str.casefold, (c.name, *c.aliases))]
    if not found and wanted.isdecimal():
        found = list(columns[int(wanted) : int(wanted) + 1])
    if not found:
        raise BdxError(f"it has no column {name!r}, only {brief([c.name for c in columns], 12)}. Correct it {WHERE}.")
    return found


def stated_kinds(stated: Columns, columns: Sequence[Column]) -> list[tuple[Column, str]]:
    """Pair each column that the user names with what it holds."""
    names = [(name, kind) for kind, name in stated.stated().items() if kind not in ("ignore", "samples")]
    names += [(name, "ignore") for name in stated.ignore]
    return [(column, kind) for name, kind in names for column in called(name, columns)]


def _comparable(values: np.ndarray) -> np.ndarray:
    """Return values that equal themselves, as NaN does not. A value written only atop its block fills the block."""
    if values.dtype.kind in "OU":
        values = values.astype(str, copy=False)
        filled = values != ""
    else:
        filled = ~np.isnan(values)
        values = np.where(filled, values, -np.inf)
    only_atop = len(values) > _FEWEST_ROWS and filled[0] and not (filled[1:] & filled[:-1]).any()
    return values[np.maximum.accumulate(np.arange(len(values)) * filled)] if only_atop else values


def _load(contents: Contents, columns: Sequence[Column]) -> dict[Column, np.ndarray]:
    columns = list(dict.fromkeys(columns))
    return dict(zip(columns, contents.load(columns), strict=True)) if columns else {}


def _suspect(column: Column, table: Sequence[Column]) -> bool:
    """Whether a column's name and first values leave it worth reading as a key."""
    if column.role is not None:
        stalls = (
            column.role == "time" and column.preview is not None and len(np.unique(column.preview[:_FEWEST_ROWS])) == 1
        )
        return column.role == "text" or stalls
    at_edge = column is table[0] or column is table[-1]
    if column.preview is None and not (kind_of(column.name) if column.named else at_edge):
        return False
    head = (column.data() if column.preview is None else column.preview)[: 4 * _MOST_AXES]
    if len(head) < _FEWEST_ROWS:
        return False
    if (head[:_FEWEST_ROWS] == head[0]).all():
        return not _NEVER.fullmatch(squeeze(split_unit(column.name)[0])) if column.named else at_edge
    if not column.named or (head % 1).any():
        return False
    kind = _kind(column.name, _NAMES)
    return kind is not None and (_cycles(head) or (kind == "label" and len(np.unique(head)) < _FEWEST_ROWS))


def _cycles(values: np.ndarray) -> bool:
    """Whether the rows go through the same few values in turn, as x, y, z, x, y, z."""
    head = values[:1000]
    period = len(np.unique(head))
    if not 1 < period <= min(_MOST_AXES, len(head) / 4):
        return False
    return bool(np.mean(head[period:] == head[:-period]) > 0.9 and np.mean(head[1:] != head[:-1]) > 0.9)


def _runs_through(contents: Contents, table: Sequence[Column], cuts: np.ndarray) -> bool:
    """Whether a clock ticks on as usual at each of the rows `cuts`."""
    clock = next((column for column in table if channels.role(column, table) == "time"), None)
    if clock is None:
        return False
    steps = np.diff(contents.load([clock])[0])
    across = steps[cuts[cuts <= len(steps)] - 1]
    return bool((steps > 0).any() and ((across >= 0) & (across <= 2.5 * np.median(steps[steps > 0]))).all())


def _in_blocks(column: Column, values: np.ndarray, cuts: np.ndarray) -> bool:
    """Whether a column of no telling name looks like a label, and not like a slow measurement or a remark."""
    blocks = values[np.r_[0, cuts]]
    if np.diff(np.r_[0, cuts, len(values)]).min() < SHORTEST_PART:
        return False
    if values.dtype.kind == "U":
        return bool((blocks != "").all()) and not _NEVER.fullmatch(squeeze(column.name))
    if not np.isfinite(blocks).all():
        return False
    if not kind_of(column.name) and ((blocks % 1).any() or blocks.min() not in (0, 1)):
        return False
    far_apart = np.abs(np.diff(blocks)) >= 0.1 * np.minimum(np.abs(blocks[1:]), np.abs(blocks[:-1]))
    counted = (np.diff(blocks) == 1) & (blocks[1:] < 100)
    return len(np.unique(blocks)) == len(blocks) and bool((far_apart | counted).all())


def _names_states(values: np.ndarray) -> bool:
    return values.dtype.kind == "U" and any(_STATE.fullmatch(squeeze(str(value))) for value in np.unique(values))


def _unnamed_kind(column: Column, values: np.ndarray) -> str:
    """Say what a key holds, where its name does not settle that."""
    if _names_states(values):
        return "label"
    return _kind(column.name, _HINTS) or ("run" if column.named else "label")


def _recognise(contents: Contents, table: Sequence[Column], column: Column, values: np.ndarray) -> str | None:
    kind = _kind(column.name, _NAMES) if column.named else None
    cuts = changes(values)
    if not len(cuts):
        return kind if kind == "label" else None
    if _cycles(values) and kind != "label":
        return "channel"
    if kind == "channel":
        is_a_signal = values.dtype.kind != "U" and len(np.unique(values)) <= len(cuts) / 2  # that began with silence
        return None if is_a_signal else kind
    if len(values) / (len(cuts) + 1) < _FEWEST_ROWS:
        is_a_signal = values.dtype.kind != "U" and len(np.unique(values)) >= _FEWEST_ROWS
        if kind != "label" or is_a_signal:
            return None
        raise BdxError(
            f"its {column.name!r} column changes every few rows, so the rows are shuffled, or are features and not "
            f"samples. If they are samples in order, give ignore={column.name} {WHERE}."
        )
    if kind:
        return kind
    if column.role != "text" and channels.role(column, table) in ("time", "clock"):
        return "run" if _stamps_snapshots(column, values, cuts) else None
    if not _in_blocks(column, values, cuts):
        return None
    blocks = values[np.r_[0, cuts]]
    names_states = _names_states(blocks)
    return _unnamed_kind(column, blocks) if names_states or not _runs_through(contents, table, cuts) else None


def _stamps_snapshots(column: Column, values: np.ndarray, cuts: np.ndarray) -> bool:
    """Whether a clock only dates snapshots of one length. A clock of whole seconds does not."""
    lengths = set(np.diff(np.r_[0, cuts, len(values)]))
    pauses = np.abs(values[cuts] - values[cuts - 1]) * (channels.time_unit(column) or 1.0)
    return len(lengths) == 1 and lengths.pop() >= SHORTEST_PART and pauses.min() > 1.5


def _by_restarts(key: Key) -> Key:
    """Number the runs of a clock or counter that begins again with each. Return any other key as it is."""
    counts = key.values.dtype.kind != "U" and len(changes(key.values)) > len(key.values) / _FEWEST_ROWS
    rows = restarts(key.values) if counts else ()
    if not len(rows):
        return key
    numbers = 1 + np.searchsorted(rows, np.arange(len(key.values)), side="right")
    return replace(key, values=numbers, restarts=True)


def of_samples(contents: Contents, table: Sequence[Column], stated: Sequence[tuple[Column, str]]) -> list[Key]:
    """Return the keys of a table that has one sample to a row. The stated ones come first."""
    named = [(column, kind) for column, kind in stated if kind != "ignore"]
    suspects = [column for column in table if column not in dict(stated) and _suspect(column, table)]
    if suspects:
        clock = channels.split_clock(table)
        suspects = [column for column in suspects if column not in clock]
    values = {c: _comparable(v) for c, v in _load(contents, [*dict(named), *suspects]).items()}
    found = [(column, _recognise(contents, table, column, values[column])) for column in suspects]
    keys = [Key(column, kind, values[column]) for column, kind in (*named, *found) if kind]
    keys = [_by_restarts(key) if key.kind == "run" else key for key in keys]
    others = [column for column in table if column.role not in NO_VALUES and all(k.column is not column for k in keys)]
    return keys if others else []


def of_waveforms(contents: Contents, table: Sequence[Column], stated: Sequence[tuple[Column, str]]) -> list[Key]:
    """Return the keys of a table that has one recording to a row. The stated ones come first."""
    beside = [column for column in table if column.role not in ("waveforms", "empty")]
    values = {column: _comparable(cells) for column, cells in _load(contents, beside).items()}
    keys = [Key(column, kind, values[column]) for column, kind in stated if kind != "ignore" and column in values]
    guesses = []
    for column in beside:
        if column in dict(stated):
            continue
        distinct = np.unique(values[column])
        repeats = 1 < len(distinct) < len(values[column])
        if kind := _kind(column.name, _NAMES):
            keys.append(Key(column, kind, values[column]))
        else:
            kind = _unnamed_kind(column, distinct)
            guesses.append(Key(column, kind if repeats or column.named else "run", values[column]))
    return keys + guesses
