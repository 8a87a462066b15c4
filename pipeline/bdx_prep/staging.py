"""Parse each recording once, and keep its samples where every shard task can slice them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from .errors import BdxError
from .source import Source
from .store.draft import Draft
from .windows import check_samples, resample

Row = dict[str, Any]


def stage(draft: Draft, number: int, source: Source) -> Row:
    """Read one recording into the draft's scratch folder, and return its row; a bad file's row has a `problem`."""
    note = f"{draft.scratch}/{number}.json"
    with suppress(FileNotFoundError, ValueError):  # staged by an earlier build
        row = json.loads(draft.fs.cat_file(note))
        if draft.fs.size(_path(draft, number, row["rate"])) == 4 * row["samples"]:
            return row
    from .readers import read

    row = {"number": number, **asdict(source)}
    del row["url"]
    try:
        signal = read(source.url, channel=source.channel, rate=source.rate)
        rate = signal.known_rate()
        check_samples(signal.samples)
    except BdxError as error:
        return row | {"problem": str(error).removeprefix(f"{source.url}: ")}
    samples = np.ascontiguousarray(signal.samples, np.float32)
    _write(draft, number, rate, samples)
    row |= {"channel": signal.channel, "asked_channel": source.channel, "original_rate": rate, "rate": rate}
    row |= {"unit": signal.unit, "time": signal.time, "rpm": source.rpm or signal.rpm, "samples": len(samples)}
    row["digest"] = hashlib.sha256(samples.data).hexdigest()
    draft.fs.pipe_file(note, json.dumps(row).encode())
    return row


def restage(draft: Draft, row: Row, rate: float) -> Row:
    """Bring a staged recording to the store's rate."""
    try:
        samples = resample(read_staged(draft, row, 0, row["samples"]), rate=row["rate"], to=rate)
    except BdxError as error:
        return row | {"problem": str(error)}
    _write(draft, row["number"], rate, samples)
    return row | {"rate": rate, "samples": len(samples)}


def read_staged(draft: Draft, row: Row, start: int, stop: int) -> np.ndarray:
    path = _path(draft, row["number"], row["rate"])
    data = draft.fs.cat_file(path, start=4 * start, end=4 * stop)
    if len(data) != 4 * (stop - start):
        raise BdxError(f"{path} is cut short. Repeat the command: it resumes.")
    return np.frombuffer(data, "<f4")


def _path(draft: Draft, number: int, rate: float) -> str:
    return f"{draft.scratch}/{number}-{float(rate)}.f32"


def _write(draft: Draft, number: int, rate: float, samples: np.ndarray) -> None:
    with draft.fs.open(_path(draft, number, rate), "wb") as file:
        file.write(samples.astype("<f4", copy=False).view(np.uint8).data)
