"""What `predict` accepts, and how each input becomes a `Signal`."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bdx_prep import readers
from bdx_prep.errors import BdxError
from bdx_prep.readers import Signal
from bdx_prep.terminal import log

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


def recall(file: str, config: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return what the run recorded of a file with this content, or nothing."""
    if not os.path.isfile(file):
        return {}
    with open(file, "rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    return next((row for row in config["recordings"] if row["sha256"] == digest), {})


def read(
    file: str, known: Mapping[str, Any], *, rate: float | None, channel: str | int | None, usual: str | int | None
) -> Signal:
    """Read a file. `known` is from `recall`, and `usual` is the channel that the run was trained on."""
    if known:
        if rate not in (None, known["original_rate"]):
            log.warning("%s is in the run's data set at %g Hz, and is read so.", file, known["original_rate"])
        channel = known["asked_channel"] if channel is None else channel
        signal = readers.read(file, channel=channel, rate=known["original_rate"])
        return replace(signal, rpm=known["rpm"])
    return readers.read(file, channel=channel, rate=rate, prefer=usual)
