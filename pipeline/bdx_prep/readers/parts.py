"""A file's contents cut into its recordings: stacked, interleaved, or one to a row."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..support.columns import FACTS, WHERE, Columns
from ..support.errors import BdxError
from . import channels, keys
from .contents import MAX_ITEMS, NO_VALUES, Column, Contents, Facts, check_width, in_memory
from .keys import Key
from .metadata import facts
from .results import Part


@dataclass(frozen=True)
class Piece:
    """The channels of one recording."""

    contents: Contents
    part: Part | None = None  # None: nothing parts the file
    axis: str | None = None  # the column that said which channel each row is of


def split(contents: Contents, stated: Columns | None) -> list[Piece]:
    """Return a piece for each recording. Columns of different lengths are different tables."""
    stated = stated or Columns()
    if stated.samples:
        contents = _with_waveforms(contents, stated.samples)
    kinds = keys.stated_kinds(stated, contents.columns)
    tables = defaultdict(list)
    for column in contents.columns:
        tables[column.rows].append(column)
    pieces, whole = list[Piece](), list[Column]()
    for table in tables.values():
        named = [(column, kind) for column, kind in kinds if column in table]
        if any(column.role == "waveforms" for column in table):
            pieces += _one_to_a_row(contents, table, keys.of_waveforms(contents, table, named))
        elif found := keys.of_samples(contents, table, named):
            pieces += _stacked(contents, table, found)
        else:
            whole += table
    if not pieces:
        return [Piece(contents)]
    return [*pieces, Piece(replace(contents, columns=whole))] if whole else pieces


def overview(pieces: Sequence[Piece]) -> Contents:
    """Return every channel of the file once, as the first piece that has it holds it."""
    first = pieces[0].contents
    if len(pieces) == 1:
        return first
    columns: dict[str, Column] = {}
    for piece in pieces:
        for column in piece.contents.columns:
            columns.setdefault(column.name, column)
    return Contents(first.how, list(columns.values()), unread=first.unread)


def _with_waveforms(contents: Contents, name: str) -> Contents:
    """Keep only the waveforms that the user names. A matrix holds one in each row."""
    chosen = keys.called(name, contents.columns)
    column = chosen[0]
    if column.matrix:
        rows = column.matrix()
        column = replace(column, name=name, data=in_memory(rows), rows=len(rows), named=True, role="waveforms")
    if column.role != "waveforms":
        raise BdxError(f"its column {name!r} has one value to a row, not a waveform. Remove 'samples' {WHERE}.")
    beside = [c for c in contents.columns if c.rows == column.rows and c.role != "waveforms" and c not in chosen]
    return replace(contents, columns=[*beside, column])


def _check_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise BdxError(f"it holds {count:,} recordings, and the limit is {MAX_ITEMS:,}. Split it into several files.")


def _part(name: str, row: int, found: Sequence[Key]) -> Part:
    first_of_kind = {key.kind: key for key in reversed(found)}
    return Part(
        name,
        row,
        fields={kind: key.text(row) for kind, key in first_of_kind.items() if kind in FACTS},
        columns={kind: key.column.name for kind, key in reversed(first_of_kind.items())},
    )


def _facts_at(stated: Facts, settings: Sequence[tuple[str, object]], part: Part) -> Facts:
    """Return a channel's facts, overruled by the settings that stand in the recording's own rows."""
    own = facts([*settings, ("rpm", part.fields.get("rpm"))])
    time = own.time or (None if part.row else stated.time)  # the file's start is the first recording's alone
    return replace(stated, rates=own.rates or stated.rates, rpm=own.rpm or stated.rpm, time=time)


def _one_to_a_row(contents: Contents, table: Sequence[Column], found: Sequence[Key]) -> Iterator[Piece]:
    waveforms = {column: column.data() for column in table if column.role == "waveforms"}
    count = len(next(iter(waveforms.values())))
    _check_count(count)
    axis = next((key for key in found if key.kind == "channel" and len(keys.changes(key.values))), None)
    is_one_of_each = axis is not None and len(np.unique(axis.values)) == count
    for row in range(count):
        part = _part("" if count == 1 or is_one_of_each else f"row {row + 1}", row, found)
        settings = [(key.column.name, key.text(row)) for key in found]
        settings += [("timestamp", key.text(row)) for key in found if key.column.role == "text"]
        columns = []
        for column, cells in waveforms.items():
            name = _channel_name(axis.text(row), column, len(waveforms)) if axis else column.name
            stated = _facts_at(column.facts, settings, part)
            values = cells[row]
            columns.append(Column(name, in_memory(values), len(values), column.aliases, column.unit, stated))
        yield Piece(Contents(contents.how, columns), part, axis.column.name if axis else None)


def _channel_name(axis: str, column: Column, beside: int) -> str:
    return axis if beside == 1 else f"{axis}/{column.name}"


def _rows_of(column: Column, values: np.ndarray) -> Column:
    preview = None if column.preview is None else values
    return replace(column, data=in_memory(values), preview=preview, matrix=None)


def _as_key(column: Column) -> Column:
    """Keep a column in its place, so that positions stay the file's, but out of the choice of channel."""
    return replace(column, role="key", preview=np.empty(0))


def _stacked(contents: Contents, table: Sequence[Column], found: Sequence[Key]) -> Iterator[Piece]:
    axes = [key for key in found if key.kind == "channel"]
    parting = [key for key in found if key.kind != "channel" and len(keys.changes(key.values))]
    marked = {key.column for key in found if not key.restarts}
    if not axes and not parting:
        part = _part("", 0, found)
        columns = [_as_key(c) if c in marked and c.role is None else c for c in table]
        yield Piece(replace(contents, columns=columns), part)
        return
    numeric = [column for column in table if column.role not in NO_VALUES and column not in marked]
    data = dict(zip(numeric, contents.load(numeric), strict=True))
    settings = [column for column in numeric if column.named and facts([(column.name, 1000.0)]) != Facts()]
    starts = np.unique(np.concatenate([[0], *(keys.changes(key.values) for key in parting)])).tolist()
    _check_count(len(starts))
    roles = {column: channels.role(column, table) for column in numeric} if axes else {}
    seen: Counter[str] = Counter()
    for start, stop in zip(starts, [*starts[1:], None], strict=True):
        name = ", ".join({f"{'run' if key.restarts else key.column.name}={key.text(start)}": None for key in parting})
        seen[name] += 1
        part = _part(name if seen[name] == 1 else f"{name} #{seen[name]}", start, found)
        own = {column: values[start:stop] for column, values in data.items()}
        if axes:
            columns = _by_axis(own, roles, [replace(key, values=key.values[start:stop]) for key in axes])
        else:
            columns = [_rows_of(c, own[c]) if c in own else _as_key(c) if c in marked else c for c in table]
        steady = [(c.name, float(own[c][0])) for c in settings if len(own[c]) and channels.is_constant(own[c])]
        stamps = [("timestamp", key.text(start)) for key in found]
        columns = [replace(column, facts=_facts_at(column.facts, [*steady, *stamps], part)) for column in columns]
        yield Piece(Contents(contents.how, columns), part, axes[0].column.name if axes else None)


def _by_axis(data: Mapping[Column, np.ndarray], roles: Mapping[Column, str], axes: Sequence[Key]) -> list[Column]:
    """Turn a long table into one channel for each value of its axis columns, each after its own clock."""
    group = np.zeros(min(len(key.values) for key in axes), np.int64)
    for key in axes:
        distinct, codes = np.unique(key.values[: len(group)], return_inverse=True)
        check_width(len(distinct))
        _, firsts, group = np.unique(group * len(distinct) + codes, return_index=True, return_inverse=True)
    check_width(len(firsts))
    clocks = [column for column in data if roles[column] == "time"]
    measured = [c for c in data if roles[c] == "signal"] or [c for c in data if roles[c] == "constant"]
    columns = []
    for first in np.sort(firsts):
        rows = np.flatnonzero(group == group[first])
        axis = "/".join(key.text(first) for key in axes)
        own = {column: _rows_of(column, values[rows[rows < len(values)]]) for column, values in data.items()}
        columns += [replace(own[column], role="time") for column in clocks]
        for column in measured:
            name = _channel_name(axis, column, len(measured))
            columns.append(replace(own[column], name=name, aliases=(axis, column.name), named=True))
    return columns
