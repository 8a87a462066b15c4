"""Parse each recording once, and keep its samples where every shard task can slice them."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import BdxError
from .quality import check_signal
from .source import Source
from .store.draft import Draft
from .windows import resample

Row = dict[str, Any]

ROOM = 512 * 2**20  # bytes of samples that a build on one machine may keep in memory, in equal shares
LARGEST_SHARE = 16 * 2**20  # more is slow enough to parse that a resumed build should find it on disk


@dataclass(frozen=True)
class Stage:
    """A recording of up to `share` bytes stays in its row, as `held`. Others go to the draft's scratch folder."""

    draft: Draft
    share: int

    def add(self, number: int, source: Source) -> Row:
        """Read one recording, and return its row; a bad file's row has a `problem`."""
        fs, note = self.draft.fs, f"{self.draft.scratch}/{number}.json"
        with suppress(FileNotFoundError, ValueError):  # staged by an earlier build
            row = json.loads(fs.cat_file(note))
            if fs.size(self._path(row)) == 4 * row["samples"]:
                return row
        from .readers import read

        row = {"number": number, **vars(source)}
        del row["url"]
        try:
            signal = read(source.url, channel=source.channel, rate=source.rate)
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
        row |= {"unit": signal.unit, "time": signal.time, "rpm": source.rpm or signal.rpm, "samples": len(samples)}
        row["digest"] = hashlib.sha256(samples.data).hexdigest()
        row["held"] = self._keep(row, samples)
        if row["held"] is None:
            fs.pipe_file(note, json.dumps(row).encode())
        return row

    def resample(self, row: Row, rate: float) -> Row:
        """Bring a staged recording to the store's rate."""
        try:
            samples = resample(self.read(row, 0, row["samples"]), rate=row["rate"], to=rate)
        except BdxError as error:
            return row | {"problem": str(error)}
        row = row | {"rate": rate, "samples": len(samples)}
        return row | {"held": self._keep(row, samples)}

    def read(self, row: Row, start: int, stop: int) -> np.ndarray:
        if row["held"] is not None:
            return row["held"][start:stop]
        data = self.draft.fs.cat_file(self._path(row), start=4 * start, end=4 * stop)
        if len(data) != 4 * (stop - start):
            raise BdxError(f"{self._path(row)} is cut short. Repeat the command: it resumes.")
        return np.frombuffer(data, "<f4")

    def _path(self, row: Row) -> str:
        return f"{self.draft.scratch}/{row['number']}-{float(row['rate'])}.f32"

    def _keep(self, row: Row, samples: np.ndarray) -> np.ndarray | None:
        if samples.nbytes <= self.share:
            return samples if samples.base is None else samples.copy()  # a view would keep the file's other data
        with self.draft.fs.open(self._path(row), "wb") as file:
            file.write(samples.astype("<f4", copy=False).view(np.uint8).data)
        return None
