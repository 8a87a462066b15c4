"""What `predict` accepts, and how each input becomes a `Signal` for each recording in it."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bdx_prep import readers
from bdx_prep.catalog.source import recording_hash
from bdx_prep.readers import Signal
from bdx_prep.support.columns import Columns
from bdx_prep.support.errors import BdxError
from bdx_prep.support.terminal import log
from bdx_prep.support.text_layout import TextLayout

Input = str | os.PathLike[str] | np.ndarray | Signal


def expand(inputs: Input | Iterable[Input], *, rate: float | None) -> list[str | Signal]:
    """List the recordings: a name for each file, folders expanded, and a `Signal` for each array."""
    if rate is not None and not 0 < rate < math.inf:
        raise BdxError(f"The rate must be a positive number of Hz, not {rate:g}.")
    single = isinstance(inputs, str | os.PathLike | Signal) or hasattr(inputs, "__array__")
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
class Reading:
    """What the user says of how files are read."""

    rate: float | None = None
    channel: str | int | None = None
    layout: TextLayout | None = None
    columns: Columns | None = None


def _hash(file: str) -> str:
    if not os.path.isfile(file):
        return ""
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def read(file: str, given: Reading, config: Mapping[str, Any]) -> list[Signal]:
    """Return each recording in a file. One of the run's data set is read as it was for the run, whatever its name."""
    digest = _hash(file)
    rows = [row for row in config["recordings"] if row.get("file_sha256", row["sha256"]) == digest]
    if not rows:
        return readers.read_all(file, prefer=config["input"]["channel"], **vars(given))
    first = rows[0]
    if given.rate not in (None, first["original_rate"]):
        log.warning("%s is in the run's data set at %g Hz, and is read so.", file, first["original_rate"])
    has_one_rate = "file_sha256" not in first or all(row["original_rate"] == first["original_rate"] for row in rows)
    signals = readers.read_all(
        file,
        channel=first["asked_channel"] if given.channel is None else given.channel,
        rate=first["original_rate"] if has_one_rate else None,
        layout=given.layout or (TextLayout(**first["layout"]) if "layout" in first else None),
        columns=given.columns or (Columns(**first["columns"]) if "columns" in first else None),
    )
    by_hash = {row["sha256"]: row for row in reversed(rows)}
    return [_as_stored(signal, by_hash.get(recording_hash(digest, signal))) for signal in signals]


def _as_stored(signal: Signal, row: Mapping[str, Any] | None) -> Signal:
    if row is None:  # left out of the store
        return signal
    return replace(signal, rate=row["original_rate"], rpm=row["rpm"], orders=row["orders"] or signal.orders)
