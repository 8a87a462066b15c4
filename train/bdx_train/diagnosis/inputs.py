"""What `predict` accepts, and how each input becomes the channels of each recording in it."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bdx_prep import readers
from bdx_prep.catalog.datafile import recording_hash
from bdx_prep.readers import Signal
from bdx_prep.support.columns import Columns
from bdx_prep.support.errors import BdxError
from bdx_prep.support.terminal import log
from bdx_prep.support.text_layout import TextLayout

from ..runs.config import KnownRecording
from .knowledge import Knowledge

Input = str | os.PathLike[str] | np.ndarray | Signal | Sequence[Signal]
Channels = Sequence[Signal]  # of one recording


def expand(inputs: Input | Iterable[Input], *, rate: float | None, channels: int) -> list[str | Channels]:
    """List the inputs: a name for each file, folders expanded, and signals for each array.

    `channels` is the number that one recording has.
    """
    is_single = isinstance(inputs, str | os.PathLike | Signal) or hasattr(inputs, "__array__")
    if not is_single and not isinstance(inputs, Iterable):
        raise BdxError(f"Give a file, a folder, an array or a list of those to diagnose, not {inputs!r:.40}.")
    items: list[Any] = [inputs] if is_single else list(inputs)  # type: ignore[arg-type]
    are_samples = bool(items) and isinstance(items[0], Real)
    if are_samples or (channels > 1 and _are_signals(items)):
        items = [items]
    found: list[str | Channels] = []
    for number, item in enumerate(items):
        signals = [item] if isinstance(item, Signal) else item
        if _are_signals(signals):
            found.append(tuple(replace(signal, rate=signal.rate or rate) for signal in signals))
        elif not isinstance(item, str | os.PathLike):
            found.append(_from_array(item, f"array {number}", rate=rate, channels=channels))
        elif os.path.isdir(item):
            found += map(str, readers.find_recordings([Path(item)]))
        else:  # a file that is absent stays in the list, so that it fails alone
            found.append(os.fspath(item))
    if not found:
        raise BdxError(f"There are no recordings in {', '.join(map(str, items)) or 'an empty list'}. Check the input.")
    return list(dict.fromkeys(found))


def _are_signals(items: object) -> bool:
    return isinstance(items, list | tuple) and bool(items) and all(isinstance(item, Signal) for item in items)


def _from_array(values: Any, name: str, *, rate: float | None, channels: int) -> Channels:
    samples = np.asarray(values)
    fits = samples.ndim == 1 if channels == 1 else samples.ndim == 2 and len(samples) == channels
    if not fits or samples.dtype.kind not in "fiu":
        wanted = "one channel, as a real vector" if channels == 1 else f"real numbers of shape ({channels}, samples)"
        raise BdxError(f"The {name} holds {samples.dtype} of shape {samples.shape}. Give {wanted}.")
    if rate is None:
        raise BdxError("An array does not state its sampling rate. Give it in Hz, as `rate=`.")
    rows = np.atleast_2d(samples if samples.dtype == np.float32 else samples.astype(np.float64))
    return tuple(Signal(row, rate, str(number), file=name) for number, row in enumerate(rows))


@dataclass(frozen=True)
class Stated:
    """What the user says of the recordings. See `Predictor.predict`."""

    rate: float | None
    channels: tuple[str | int, ...]  # as many as the run's recordings have, or none
    rpm: float | None
    orders: Mapping[str, float] | None
    layout: TextLayout | None
    columns: Columns | None


def _hash(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def read(file: str, stated: Stated, known: Knowledge) -> list[Channels]:
    """Return each recording in a file. One of the run's data set is read as it was for the run, whatever its name."""
    digest = _hash(file)
    stored = [recording for recording in known.recordings if (recording.file_sha256 or recording.sha256) == digest]
    if not stored:
        return _read(file, replace(stated, channels=stated.channels or known.input.channels or ()), known)
    first = stored[0]
    if stated.rate not in (None, first.original_rate):
        log.warning("%s is in the run's data set at %g Hz, and is read so.", file, first.original_rate)
    has_one_rate = not first.file_sha256 or all(other.original_rate == first.original_rate for other in stored)
    asked = first.asked_channels or (() if first.asked_channel is None else (first.asked_channel,))
    as_for_the_run = replace(
        stated,
        channels=stated.channels or asked,
        rate=first.original_rate if has_one_rate else None,
        layout=stated.layout or first.layout,
        columns=stated.columns or first.columns,
    )
    by_hash = {recording.sha256: recording for recording in reversed(stored)}
    return [
        [_as_stored(signal, by_hash.get(recording_hash(digest, signal))) for signal in signals]
        for signals in _read(file, as_for_the_run, known)
    ]


def _read(file: str, stated: Stated, known: Knowledge) -> list[Channels]:
    how: dict[str, Any] = {"rate": stated.rate, "layout": stated.layout, "columns": stated.columns}
    count = known.input.preprocessor.channels
    if count == 1:
        channel = stated.channels[0] if stated.channels else None
        return [[signal] for signal in readers.read_all(file, channel=channel, prefer=known.input.channel, **how)]
    if not stated.channels:
        raise BdxError(f"The run takes {count} channels, and its own files name them differently. Give --channels.")
    return list(readers.read_channels(file, channels=stated.channels, **how))


def _as_stored(signal: Signal, stored: KnownRecording | None) -> Signal:
    if stored is None:  # left out of the store
        return signal
    return replace(signal, rate=stored.original_rate, rpm=stored.rpm, orders=stored.orders or signal.orders)
