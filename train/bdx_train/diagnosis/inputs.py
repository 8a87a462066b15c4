"""What `predict` accepts, and how each input becomes a `Signal` for each recording in it."""

import hashlib
import os
from collections.abc import Iterable, Mapping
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

Input = str | os.PathLike[str] | np.ndarray | Signal


def expand(inputs: Input | Iterable[Input], *, rate: float | None) -> list[str | Signal]:
    """List the recordings: a name for each file, folders expanded, and a `Signal` for each array."""
    single = isinstance(inputs, str | os.PathLike | Signal) or hasattr(inputs, "__array__")
    if not single and not isinstance(inputs, Iterable):
        raise BdxError(f"Give a file, a folder, an array or a list of those to diagnose, not {inputs!r:.40}.")
    items: list[Any] = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    if items and isinstance(items[0], Real):
        items = [items]
    found: list[str | Signal] = []
    for number, item in enumerate(items):
        if isinstance(item, Signal):
            found.append(replace(item, rate=item.rate or rate))
        elif not isinstance(item, str | os.PathLike):
            found.append(_from_array(item, rate, f"array {number}"))
        elif os.path.isdir(item):
            found += map(str, readers.find_recordings([Path(item)]))
        else:  # a file that is absent stays in the list, so that it fails alone
            found.append(os.fspath(item))
    if not found:
        raise BdxError(f"There are no recordings in {', '.join(map(str, items)) or 'an empty list'}. Check the input.")
    return list(dict.fromkeys(found))


def _from_array(values: Any, rate: float | None, name: str) -> Signal:
    samples = np.asarray(values)
    if samples.ndim != 1 or samples.dtype.kind not in "fiu":
        raise BdxError(
            f"The {name} holds {samples.dtype} of shape {samples.shape}. Give one channel, as a real vector."
        )
    if rate is None:
        raise BdxError("An array does not state its sampling rate. Give it in Hz, as `rate=`.")
    return Signal(samples if samples.dtype == np.float32 else samples.astype(np.float64), rate, "0", file=name)


@dataclass(frozen=True)
class Stated:
    """What the user says of the recordings. See `Predictor.predict`."""

    rate: float | None
    channel: str | int | None
    rpm: float | None
    orders: Mapping[str, float] | None
    layout: TextLayout | None
    columns: Columns | None


def _hash(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def read(file: str, stated: Stated, known: Knowledge) -> list[Signal]:
    """Return each recording in a file. One of the run's data set is read as it was for the run, whatever its name."""
    digest = _hash(file)
    stored = [recording for recording in known.recordings if (recording.file_sha256 or recording.sha256) == digest]
    if not stored:
        return readers.read_all(
            file,
            rate=stated.rate,
            channel=stated.channel,
            prefer=known.input.channel,
            layout=stated.layout,
            columns=stated.columns,
        )
    first = stored[0]
    if stated.rate not in (None, first.original_rate):
        log.warning("%s is in the run's data set at %g Hz, and is read so.", file, first.original_rate)
    has_one_rate = not first.file_sha256 or all(other.original_rate == first.original_rate for other in stored)
    signals = readers.read_all(
        file,
        channel=first.asked_channel if stated.channel is None else stated.channel,
        rate=first.original_rate if has_one_rate else None,
        layout=stated.layout or first.layout,
        columns=stated.columns or first.columns,
    )
    by_hash = {recording.sha256: recording for recording in reversed(stored)}
    return [_as_stored(signal, by_hash.get(recording_hash(digest, signal))) for signal in signals]


def _as_stored(signal: Signal, stored: KnownRecording | None) -> Signal:
    if stored is None:  # left out of the store
        return signal
    return replace(signal, rate=stored.original_rate, rpm=stored.rpm, orders=stored.orders or signal.orders)
