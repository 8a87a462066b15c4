"""Any ordinary file to a `Signal` for each recording in it.

`formats.READERS` lists the formats; each is one module with a `read`. `register_reader` adds others.
"""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path, PurePath

import numpy as np

from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.names import brief
from ..support.text_layout import TextLayout
from . import channels, order, parts, rates
from .contents import NO_VALUES, SHORTEST_PART, Column, Contents, Rate
from .find import find_recordings
from .formats import opened
from .parts import Piece
from .plugins import register_reader
from .quantities import is_speed, is_vibration, names_speed
from .results import GIVE_RATE, NO_RATE, Channel, Description, Part, Signal, stack_channels

__all__ = [
    "Channel",
    "Description",
    "Part",
    "Signal",
    "describe",
    "find_recordings",
    "is_speed",
    "is_vibration",
    "read",
    "read_all",
    "read_channels",
    "register_reader",
    "stack_channels",
]

log = logging.getLogger("bdx")


def _clock_rates(clock: Sequence[Column], values: Sequence[np.ndarray]) -> list[Rate]:
    if not clock:
        return []
    if len(clock) > 1:
        fitted = rates.from_clock(channels.clock_seconds(*values), 1.0, "the four clock columns")
    else:
        times = values[0] if values[0].dtype.kind == "f" else values[0].astype(np.float64)
        times = times[::-1] if order.runs_backwards(times) else times
        fitted = rates.from_clock(times, channels.time_unit(clock[0]), f"the time column {clock[0].name!r}")
    return [fitted] if fitted else []


def _choose(pieces: Sequence[Piece], contents: Contents, channel: str | int | None, path: str | Path) -> Column:
    """Choose among the channels of all the pieces, which `contents` holds."""
    if channel is None and contents.unread:
        raise BdxError(f"{contents.unread} To read another variable, name it with `channel:` or --channel.")
    try:
        return channels.choose(contents, channel, PurePath(path).stem)
    except BdxError as error:
        if pieces[0].axis is None:
            raise
        raise BdxError(f"its {pieces[0].axis!r} column says which channel each row is of, so {error}") from error


def _holding(pieces: Sequence[Piece], chosen: Column) -> list[tuple[Piece, Column]]:
    """Return the pieces that have this channel, each with its own column of it."""
    if len(pieces) == 1:
        return [(pieces[0], chosen)]
    return [(piece, column) for piece in pieces for column in piece.contents.columns if column.name == chosen.name]


def _in_order(samples: np.ndarray, guide: Column, values: np.ndarray, stated: Columns | None) -> np.ndarray:
    """Return the samples with the oldest first, given the column that times or counts their rows."""
    order.refuse_totals(guide, values, samples)
    # An analyser's own clock has no name, and begins again with each block of one recording.
    if guide.named or not (values[:SHORTEST_PART] % 1).any():
        order.refuse_restarts(guide, values, stated)
    return samples[::-1] if order.runs_backwards(values) else samples


def _signals(
    piece: Piece, columns: Sequence[Column], rate: float | None, path: str, keys: Columns | None
) -> list[tuple[Signal, str | None]]:
    """Return some channels of one recording from one parse, each with any notice about its rate."""
    clocks = {column: tuple(channels.clock_for(column, piece.contents.columns)) for column in columns}
    counter = [] if all(clocks.values()) else order.counter_of(piece.contents.columns)
    wanted = list(dict.fromkeys([*columns, *counter, *(part for clock in clocks.values() for part in clock)]))
    values = dict(zip(wanted, piece.contents.load(wanted), strict=True))
    fitted = {clock: _clock_rates(clock, [values[part] for part in clock]) for clock in set(clocks.values())}
    start = channels.start_of_day(piece.contents.columns)
    found = []
    for column in columns:
        samples = values[column]
        guides = clocks[column] or counter
        if len(guides) == 1 and guides[0].rows == column.rows:
            samples = _in_order(samples, guides[0], values[guides[0]], keys)
        stated = column.facts
        settled = rates.settle([*stated.rates, *fitted[clocks[column]]], rate)
        single = samples.dtype.kind == "f" and samples.dtype.itemsize == 4
        signal = Signal(
            np.require(samples, np.float32 if single else np.float64, ["C", "W", "E"]),
            settled.hz if settled and not settled.doubt else None,
            column.name,
            column.unit,
            stated.time or start,
            stated.rpm,
            path,
            (settled and settled.doubt) or NO_RATE,
            orders=dict(stated.orders) or None,
            part=piece.part,
        )
        found.append((signal, settled.notice if settled else None))
    return found


def _warn(path: str | Path, contents: Contents, notices: Iterable[str | None]) -> None:
    """Show what the reader had to say, and the first notice about a rate."""
    for warning in (*contents.warnings, *islice(filter(None, notices), 1)):
        log.warning("%s: %s", path, warning)


def read_all(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    prefer: str | int | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> list[Signal]:
    """Read one channel of every recording in a file. Most files hold one.

    A table holds several where a label or run column changes, or where each row is a waveform. `columns` names such
    columns, if their names or values do not give them away. The other arguments are those of `read`.
    """
    rates.check_rate(rate)
    with opened(str(path), layout) as contents:
        pieces = parts.split(contents, columns)
        every = parts.overview(pieces)
        try:
            chosen = _choose(pieces, every, prefer if channel is None else channel, path)
        except BdxError:
            if channel is not None or prefer is None:
                raise
            chosen = _choose(pieces, every, None, path)
        found = [_signals(piece, [column], rate, str(path), columns)[0] for piece, column in _holding(pieces, chosen)]
    _warn(path, contents, (notice for _, notice in found))
    return [signal for signal, _ in found]


def _every_channel(
    pieces: Sequence[Piece], every: Contents, channel: str | int | None, path: str | Path
) -> list[Column]:
    # Telling a column's role may load it.
    wanted = [column for column in every.columns if channel is None or names_speed(column.name, column.unit)]
    found = [column for column in wanted if channels.role(column, every.columns) in ("signal", "constant")]
    if channel is None and found and not every.unread:
        return found
    named = _choose(pieces, every, channel, path)
    return [named, *(column for column in found if column is not named and names_speed(column.name, column.unit))]


def _named(pieces: Sequence[Piece], every: Contents, names: Sequence[str | int], path: str | Path) -> list[Column]:
    if isinstance(names, str):
        raise BdxError(f"`channels` is a list of names, not {names!r}. Give one name as `channel`.")
    chosen = [_choose(pieces, every, name, path) for name in names]
    for column in chosen:
        if chosen.count(column) > 1:
            raise BdxError(f"the channels {', '.join(map(str, names))} take {column.name!r} twice. Name each once.")
    return chosen


def read_channels(
    path: str | Path,
    *,
    channel: str | int | None = None,
    channels: Sequence[str | int] | None = None,
    rate: float | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> list[list[Signal]]:
    """Read all channels of every recording in a file, from one parse. Most files hold one recording.

    Constant columns are among them, since a dead sensor gives one. With `channel`, a recording has that channel, and
    after it any column of the shaft's speed. With `channels`, it has exactly those, in that order. The other
    arguments are those of `read_all`.
    """
    rates.check_rate(rate)
    with opened(str(path), layout) as contents:
        pieces = parts.split(contents, columns)
        every = parts.overview(pieces)
        chosen = _named(pieces, every, channels, path) if channels else _every_channel(pieces, every, channel, path)
        found = []
        for piece in pieces:
            by_name = {column.name: column for column in piece.contents.columns}
            own = chosen if len(pieces) == 1 else [by_name[c.name] for c in chosen if c.name in by_name]
            if own and channels and len(own) < len(chosen):
                lacking = [column.name for column in chosen if column.name not in by_name]
                raise BdxError(
                    f"one of its recordings lacks the channel {brief(lacking)}. Name only those that all have."
                )
            if own:
                found.append(_signals(piece, own, rate, str(path), columns))
    _warn(path, contents, (notice for recording in found for _, notice in recording))
    return [[signal for signal, _ in recording] for recording in found]


def read(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    prefer: str | int | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> Signal:
    """Read one channel of a recording, from a path or an fsspec URL.

    `channel` is a name or glob in any letter case, or a 0-based column; it may be left out where only one column
    could be vibration. `rate`, in Hz, overrules the file's own. Where neither gives a rate, `Signal.rate` is None.
    Missing values are NaN. Without `channel`, `prefer` is read where the file has it. `layout` states how a text file
    is laid out. A file that holds several recordings is an error: `read_all` reads those, and describes `columns`.
    """
    signals = read_all(path, channel=channel, rate=rate, prefer=prefer, layout=layout, columns=columns)
    if len(signals) > 1:
        found = [signal.part for signal in signals if signal.part]
        named = " and ".join(f"{kind} column {name!r}" for kind, name in found[0].columns.items())
        raise BdxError(
            f"{path}: it holds several recordings ({len(signals):,}): {brief([part.name for part in found], 3)}"
            f"{f'; see its {named}' if named else ''}. They are never joined. Read them with bdx_prep.read_all, "
            "or give the file to `bdx-prep init`, `bdx-prep envelope` or `bdx-train predict`."
        )
    return signals[0]


def _rate_in_words(stated: Sequence[Rate], given: float | None) -> tuple[float | None, str]:
    try:
        settled = rates.settle(stated, given)
    except BdxError as error:
        if given is not None:
            raise
        return None, str(error).removesuffix(f". {GIVE_RATE}")
    if settled is None or settled.doubt:
        return None, (settled and settled.doubt) or NO_RATE
    return settled.hz, settled.source + (", taken as seconds" if settled.unitless else "")


def describe(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> Description:
    """List a file's columns and say how it is read. Unlike `read`, this accepts several candidate channels."""
    rates.check_rate(rate)
    with opened(str(path), layout) as contents:
        pieces = parts.split(contents, columns)
        every = parts.overview(pieces)
        numeric = [column for column in every.columns if column.role not in NO_VALUES]
        data = dict(zip(numeric, every.load(numeric), strict=True))
        found = channels.candidates(every)
        chosen = None
        if channel is not None or not found or (len(found) == 1 and not every.unread):
            chosen = _choose(pieces, every, channel, path)
        fitted: dict[tuple[Column, ...], list[Rate]] = {}

        def stated(column: Column) -> list[Rate]:
            clock = tuple(channels.clock_for(column, every.columns))
            if clock not in fitted:
                fitted[clock] = _clock_rates(clock, [data[c] for c in clock])
            return [*column.facts.rates, *fitted[clock]]

        listed = []
        for at, column in enumerate(every.columns):
            role = channels.role(column, every.columns)
            role = "signal" if role == "constant" and not channels.is_constant(data[column]) else role
            hz = _rate_in_words(stated(column), None)[0] if role == "signal" else None
            listed.append(
                Channel(at, column.name, role, len(data[column]) if column in data else None, column.unit, hz)
            )
        shown = chosen or found[0]
        guides = channels.clock_for(shown, every.columns) or order.counter_of(every.columns)
        if len(guides) == 1 and guides[0].rows == shown.rows:
            _in_order(data[shown], guides[0], data[guides[0]], columns)
        hz, source = _rate_in_words(stated(shown), rate)
        settled = rates.settle(stated(shown), rate) if rate else None
        notices = [settled.notice] if settled and settled.notice else []
    holding = _holding(pieces, shown)
    part = holding[0][0].part
    return Description(
        file=str(path),
        how=contents.how,
        channels=tuple(listed),
        candidates=tuple(column.name for column in found),
        channel=chosen.name if chosen else None,
        rate=hz,
        rate_source=source,
        rpm=shown.facts.rpm,
        time=shown.facts.time,
        warnings=(*contents.warnings, *notices, *filter(None, [contents.unread])),
        set_aside=tuple(contents.set_aside),
        recordings=len(holding),
        columns=part.columns if part else {},
        orders=dict(shown.facts.orders) or None,
    )
