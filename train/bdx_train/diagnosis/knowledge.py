"""All that a diagnosis needs of a run, but for its network. NumPy only."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..evaluation.doubts import Doubt, Kind
from ..evaluation.passages import Passages
from ..runs import RunFolder
from ..runs.config import InputSpec, KnownRecording


@dataclass(frozen=True, eq=False)
class Knowledge:
    classes: list[str]
    faults: list[str | None]  # each class's fault type, "normal" included, where it is known
    input: InputSpec
    recordings: list[KnownRecording]
    calibration: dict[str, np.ndarray]
    doubts: tuple[Doubt, ...]
    headline: str  # the run's scores and their protocol

    @classmethod
    def of(cls, run: RunFolder) -> "Knowledge":
        config = run.config
        doubts = run.metrics.doubts
        if run.metrics.adapted and "vetted" not in run.calibration:
            doubts += (Doubt.of(Kind.UNVETTED),)
        headline = run.metrics.headline
        return cls(run.classes, config.faults, config.input, config.recordings, run.calibration, doubts, headline)

    @cached_property
    def passages(self) -> Passages | None:
        return Passages.load(self.calibration)

    @cached_property
    def original_rates(self) -> set[float]:
        """Hz, of the run's recordings before resampling."""
        return {recording.original_rate for recording in self.recordings}

    @property
    def sound(self) -> np.ndarray:
        """Mark the classes of a sound bearing."""
        return np.array([fault == "normal" for fault in self.faults])

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(doubt.sentence for doubt in self.doubts)

    def has_doubt(self, kind: Kind) -> bool:
        return any(doubt.kind == kind for doubt in self.doubts)
