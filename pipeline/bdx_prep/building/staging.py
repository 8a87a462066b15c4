"""Parse each recording once, and keep its samples where every shard task can slice them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..catalog.source import Source, check_labels
from ..dsp.quality import check_signal
from ..dsp.windows import resample
from ..store.draft import Draft
from ..support.errors import BdxError

if TYPE_CHECKING:
    from ..readers import Signal

Row = dict[str, Any]

ROOM = 512 * 2**20  # bytes of samples that a build on one machine may keep in memory, in equal shares
LARGEST_SHARE = 16 * 2**20  # more is slow enough to parse that a resumed build should find it on disk


@dataclass(frozen=True)
class Stage:
    """A file's samples of up to `share` bytes stay in its rows, as `held`. Others go to the draft's scratch folder."""

    draft: Draft
    share: int

    def add(self, number: int, source: Source) -> list[Row]:
        """Read one file, and return a row for each recording in it; a bad one's row has a `problem`."""
        fs, note = self.draft.fs, f"{self.draft.scratch}/{number}.rows.json"
        with suppress(FileNotFoundError, ValueError):  # staged by an earlier build
            rows = json.loads(fs.cat_file(note))
            if all("problem" in row or fs.size(self._path(row)) == 4 * row["samples"] for row in rows):
                return rows
        try:
            recordings = source.recordings()
            check_labels(source, [signal for _, signal in recordings])
        except BdxError as error:
            problem = str(error).removeprefix(f"{source.url}: ").removeprefix(f"{source.file}: ")
            return [source.stated() | {"problem": problem}]
        hold = sum(4 * len(signal.samples) for _, signal in recordings) <= self.share
        rows = [self._row(f"{number}.{at}", *recording, hold=hold) for at, recording in enumerate(recordings)]
        if not hold and any("problem" not in row for row in rows):
            fs.pipe_file(note, json.dumps(rows).encode())
        return rows

    def _row(self, key: str, source: Source, signal: "Signal", *, hold: bool) -> Row:
        row = {"key": key, **source.stated()}
        try:
            rate = signal.known_rate()
        except BdxError as error:
            return row | {"problem": str(error).removeprefix(f"{source.url}: ")}
        quality = check_signal(signal.samples, rate=rate)
        if quality.unfit_for_training:
            return row | {"problem": quality.unfit_for_training}
        if remark := quality.doubt or quality.note:
            row["remark"] = remark
        samples = np.ascontiguousarray(quality.samples, np.float32)
        row |= {"channel": signal.channel, "asked_channel": source.channel, "original_rate": rate, "rate": rate}
        row |= {"unit": signal.unit, "time": signal.time, "samples": len(samples)}
        row["digest"] = hashlib.sha256(samples.data).hexdigest()
        row["held"] = self._keep(row, samples, hold=hold)
        return row

    def resample(self, row: Row, rate: float) -> Row:
        """Bring a staged recording to the store's rate."""
        try:
            samples = resample(self.read(row, 0, row["samples"]), rate=row["rate"], to=rate)
        except BdxError as error:
            return row | {"problem": str(error)}
        row = row | {"rate": rate, "samples": len(samples)}
        hold = row["held"] is not None and samples.nbytes <= self.share
        return row | {"held": self._keep(row, samples, hold=hold)}

    def read(self, row: Row, start: int, stop: int) -> np.ndarray:
        if row["held"] is not None:
            return row["held"][start:stop]
        data = self.draft.fs.cat_file(self._path(row), start=4 * start, end=4 * stop)
        if len(data) != 4 * (stop - start):
            raise BdxError(f"{self._path(row)} is cut short. Repeat the command: it resumes.")
        return np.frombuffer(data, "<f4")

    def _path(self, row: Row) -> str:
        return f"{self.draft.scratch}/{row['key']}-{float(row['rate'])}.f32"

    def _keep(self, row: Row, samples: np.ndarray, *, hold: bool) -> np.ndarray | None:
        if hold:
            return samples if samples.base is None else samples.copy()  # a view would keep the file's other data
        with self.draft.fs.open(self._path(row), "wb") as file:
            file.write(samples.astype("<f4", copy=False).view(np.uint8).data)
        return None
