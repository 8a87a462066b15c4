"""Any ordinary recording to a `Signal`. `formats.READERS` lists the formats; each is one module with a `read`."""

import logging
import math
from collections.abc import Sequence
from numbers import Real
from pathlib import Path, PurePath

import numpy as np

from ..errors import BdxError
from ..text_layout import TextLayout
from . import channels, rates
from .contents import NO_VALUES, Column, Rate
from .find import find_recordings
from .formats import opened
from .results import GIVE_RATE, NO_RATE, Channel, Description, Signal

__all__ = ["Channel", "Description", "Signal", "describe", "find_recordings", "read"]

log = logging.getLogger("bdx")


def _check_rate(rate: float | None) -> None:
    if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) < math.inf):
        raise BdxError(f"The rate must be a positive number of Hz, not {rate!r}.")


def _clock_rates(clock: Sequence[Column], values: Sequence[np.ndarray]) -> list[Rate]:
    if not clock:
        return []
    if len(clock) > 1:
        fitted = rates.from_clock(channels.clock_seconds(*values), 1.0, "the four clock columns")
    else:
        times = values[0] if values[0].dtype.kind == "f" else values[0].astype(np.float64)
        fitted = rates.from_clock(times, channels.time_unit(clock[0]), f"the time column {clock[0].name!r}")
    return [fitted] if fitted else []


def read(
    path: str | Path,
    *,
    channel: str | int | None = None,
    rate: float | None = None,
    prefer: str | int | None = None,
    layout: TextLayout | None = None,
) -> Signal:
    """Read one channel of a recording, from a path or an fsspec URL.

    `channel` is a name or glob in any letter case, or a 0-based column; it may be left out where only one column
    could be vibration. `rate`, in Hz, must be within 1% of the file's own, if it has one. Where neither gives a rate,
    `Signal.rate` is None. Missing values are NaN. Without `channel`, `prefer` is read where the file has it.
    """
    _check_rate(rate)
    with opened(str(path), layout) as contents:
        try:
            column = channels.choose(contents, prefer if channel is None else channel, PurePath(path).stem)
        except BdxError:
            if channel is not None or prefer is None:
                raise
            column = channels.choose(contents, None, PurePath(path).stem)
        clock = channels.clock_for(column, contents.columns)
        samples, *times = contents.load([column, *clock])
        settled = rates.settle([*column.facts.rates, *_clock_rates(clock, times)], rate)
        single = samples.dtype.kind == "f" and samples.dtype.itemsize == 4
        samples = np.require(samples, np.float32 if single else np.float64, ["C", "W", "E"])
    for warning in contents.warnings:
        log.warning("%s: %s", path, warning)
    if settled and settled.notice:
        log.warning("%s: %s", path, settled.notice)
    hz, why = (None, NO_RATE) if not settled else (None, settled.doubt) if settled.doubt else (settled.hz, NO_RATE)
    return Signal(samples, hz, column.name, column.unit, column.facts.time, column.facts.rpm, str(path), why)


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
    path: str | Path, *, channel: str | int | None = None, rate: float | None = None, layout: TextLayout | None = None
) -> Description:
    """List a file's columns and say how it is read. Unlike `read`, this accepts several candidate channels."""
    _check_rate(rate)
    with opened(str(path), layout) as contents:
        columns = contents.columns
        numeric = [column for column in columns if column.role not in NO_VALUES]
        data = dict(zip(numeric, contents.load(numeric), strict=True))
        found = channels.candidates(contents)
        chosen = None
        if channel is not None or len(found) < 2:
            chosen = channels.choose(contents, channel, PurePath(path).stem)
        fitted: dict[tuple[Column, ...], list[Rate]] = {}

        def stated(column: Column) -> list[Rate]:
            clock = tuple(channels.clock_for(column, columns))
            if clock not in fitted:
                fitted[clock] = _clock_rates(clock, [data[c] for c in clock])
            return [*column.facts.rates, *fitted[clock]]

        listed = []
        for at, column in enumerate(columns):
            role = channels.role(column, columns)
            role = "signal" if role == "constant" and not channels.is_constant(data[column]) else role
            hz = _rate_in_words(stated(column), None)[0] if role == "signal" else None
            listed.append(
                Channel(at, column.name, role, len(data[column]) if column in data else None, column.unit, hz)
            )
        shown = chosen or found[0]
        hz, source = _rate_in_words(stated(shown), rate)
        settled = rates.settle(stated(shown), rate) if rate else None
        notices = [settled.notice] if settled and settled.notice else []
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
        warnings=(*contents.warnings, *notices),
        set_aside=tuple(contents.set_aside),
    )
