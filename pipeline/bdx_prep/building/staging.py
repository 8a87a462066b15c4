"""Parse each recording once, and keep its samples where every shard task can slice them."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bearings import Bearing
from ..catalog.datafile import DataFile, check_labels
from ..dsp.windows import resample
from ..records import Recording, Skipped
from ..store.draft import Draft
from ..support.errors import BdxError
from ..transforms import Preprocessor, Transform

if TYPE_CHECKING:
    from ..readers import Signal

ROOM = 512 * 2**20  # bytes of samples that a build on one machine may keep in memory, in equal shares
LARGEST_SHARE = 16 * 2**20  # more is slow enough to parse that a resumed build should find it on disk


@dataclass(frozen=True, eq=False)
class Staged:
    """A recording that has been read and checked."""

    recording: Recording
    key: str  # names its samples in the scratch folder
    digest: str  # of its samples, as they were read
    speed: float | None  # rpm; see `Transform.speed`
    held: np.ndarray | None = None  # its samples, where they stay in memory

    @property
    def frame_bytes(self) -> int:
        """The size of one sample of every channel."""
        return 4 * len(self.recording.channels)

    def changed(self, **facts: Any) -> "Staged":
        return replace(self, recording=replace(self.recording, **facts))

    def refused(self, problem: str) -> Skipped:
        return Skipped(self.recording.file, self.recording.sha256, problem)


Candidate = Staged | Skipped


@dataclass(frozen=True)
class Stage:
    """A file's samples of up to `share` bytes stay in memory. Others go to the draft's scratch folder."""

    draft: Draft
    share: int
    transform: Transform

    def add(self, number: int, file: DataFile) -> list[Candidate]:
        """Read one file, and return each recording in it."""
        note = f"{self.draft.scratch}/{number}.staged.json"
        with suppress(FileNotFoundError, ValueError):  # staged by an earlier build
            earlier = [_from_json(item) for item in json.loads(self.draft.fs.cat_file(note))]
            if all(self._is_on_disk(item) for item in earlier if isinstance(item, Staged)):
                return earlier
        try:
            recordings = file.recordings()
            check_labels(file, [signals[0] for _, signals in recordings])
        except BdxError as error:
            problem = str(error).removeprefix(f"{file.url}: ").removeprefix(f"{file.file}: ")
            return [Skipped(file.file, file.sha256, problem)]
        hold = sum(4 * len(signal.samples) for _, signals in recordings for signal in signals) <= self.share
        found: list[Candidate] = []
        for place, (part, signals) in enumerate(recordings):
            try:
                found.append(self._stage(f"{number}.{place}", part, signals, file.asked_channels, hold=hold))
            except BdxError as error:
                found.append(Skipped(part.file, part.sha256, str(error).removeprefix(f"{part.url}: ")))
        if not hold and any(isinstance(item, Staged) for item in found):
            self.draft.fs.pipe_file(note, json.dumps([_to_json(item) for item in found]).encode())
        return found

    def _stage(
        self, key: str, stated: DataFile, signals: Sequence["Signal"], asked: tuple[str | int, ...], *, hold: bool
    ) -> Staged:
        from ..readers import stack_channels

        samples, rate = stack_channels(signals)
        samples, qualities = Preprocessor.check(samples, rate=rate)
        remarks = []
        for signal, quality in zip(signals, qualities, strict=True):
            where = f"Channel {signal.channel}: " if len(signals) > 1 else ""
            if quality.unfit_for_training:
                raise BdxError(where + quality.unfit_for_training)
            if quality.doubt or quality.note:
                remarks.append(f"{where}{quality.doubt or quality.note}")
        samples = np.ascontiguousarray(samples, np.float32)
        digest = hashlib.sha256(samples.data).hexdigest()
        units = {signal.unit for signal in signals}
        recording = Recording(
            file=stated.file,
            sha256=stated.sha256,
            label=stated.label,
            condition=stated.condition,
            channels=tuple(signal.channel for signal in signals),
            original_rate=rate,
            rate=rate,
            samples=samples.shape[-1],
            unit=units.pop() if len(units) == 1 else None,
            time=signals[0].time,
            rpm=stated.rpm,
            orders=Bearing(stated.orders) if stated.orders else None,
            bearing=stated.bearing,
            fault=stated.fault,
            severity=stated.severity,
            remark=" ".join(remarks) or None,
            samples_sha256=digest,
            asked_channels=asked,
            layout=stated.layout,
            columns=stated.columns,
            file_sha256=stated.file_sha256,
        )
        speed = self.transform.speed(qualities[0].samples, rate=rate, rpm=recording.rpm, orders=recording.orders)
        staged = Staged(recording, key, digest, speed)
        return self._keep(staged, samples, hold=hold)

    def resample(self, staged: Staged, rate: float) -> Candidate:
        """Bring a staged recording to the store's rate."""
        try:
            samples = resample(self.read(staged, 0, staged.recording.samples), rate=staged.recording.rate, to=rate)
        except BdxError as error:
            return staged.refused(str(error))
        hold = staged.held is not None and samples.nbytes <= self.share
        return self._keep(staged.changed(rate=rate, samples=samples.shape[-1]), samples, hold=hold)

    def read(self, staged: Staged, start: int, stop: int) -> np.ndarray:
        """Return a stretch of a recording: (length,), or (channels, length)."""
        if staged.held is not None:
            return staged.held[..., start:stop]
        path = self._path(staged)
        data = self.draft.fs.cat_file(path, start=staged.frame_bytes * start, end=staged.frame_bytes * stop)
        if len(data) != staged.frame_bytes * (stop - start):
            raise BdxError(f"{path} is cut short. Repeat the command: it resumes.")
        samples = np.frombuffer(data, "<f4")
        channels = len(staged.recording.channels)
        return samples if channels == 1 else np.ascontiguousarray(samples.reshape(-1, channels).T)

    def _path(self, staged: Staged) -> str:
        return f"{self.draft.scratch}/{staged.key}-{float(staged.recording.rate)}.f32"

    def _is_on_disk(self, staged: Staged) -> bool:
        return self.draft.fs.size(self._path(staged)) == staged.frame_bytes * staged.recording.samples

    def _keep(self, staged: Staged, samples: np.ndarray, *, hold: bool) -> Staged:
        if hold:  # a view would keep the file's other data
            return replace(staged, held=samples if samples.base is None else samples.copy())
        interleaved = np.ascontiguousarray(samples.T, "<f4")  # so that a stretch of all channels is one read
        with self.draft.fs.open(self._path(staged), "wb") as file:
            file.write(interleaved.reshape(-1).view(np.uint8).data)
        return replace(staged, held=None)


def _to_json(item: Candidate) -> dict[str, Any]:
    if isinstance(item, Skipped):
        return asdict(item)
    return {"recording": item.recording.to_json(), "key": item.key, "digest": item.digest, "speed": item.speed}


def _from_json(item: dict[str, Any]) -> Candidate:
    if "problem" in item:
        return Skipped(**item)
    return Staged(Recording.from_json(item["recording"]), item["key"], item["digest"], item["speed"])
