"""What an exported file carries beside its graph: the run's `Knowledge`, as JSON under a few keys. NumPy only."""

import base64
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from ..diagnosis.knowledge import Knowledge
from ..evaluation.doubts import Doubt
from ..runs.config import InputSpec, KnownRecording
from ..runs.records import parse

TENSORS = ("probabilities", "features", "images")  # the graph's one output, and two values inside it
KEY = "bdx"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Array:
    dtype: str  # with its byte order
    shape: list[int]
    base64: str

    @classmethod
    def of(cls, array: np.ndarray) -> "_Array":
        return cls(array.dtype.str, list(array.shape), base64.b64encode(array.tobytes()).decode())

    def values(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.base64), self.dtype).reshape(self.shape)


@dataclass(frozen=True)
class _Carried:
    format_version: int
    classes: list[str]
    faults: list[str | None]
    input: InputSpec
    recordings: list[KnownRecording]
    calibration: dict[str, _Array]
    doubts: tuple[Doubt, ...]
    headline: str

    def __post_init__(self) -> None:
        if len(self.classes) != len(self.faults):
            raise ValueError("its classes and faults differ in number")
        if not {"features_reference", "features_threshold"} <= self.calibration.keys():
            raise ValueError("it lacks the reference for familiarity")


class LaterFormatError(Exception):
    pass


def written(known: Knowledge) -> dict[str, str]:
    """Return the file's metadata: the keys that are documented for any program, and all the rest under `KEY`."""
    carried = _Carried(
        FORMAT_VERSION,
        known.classes,
        known.faults,
        known.input,
        [replace(recording, file="") for recording in known.recordings],  # they are recognised by their hashes
        {name: _Array.of(array) for name, array in known.calibration.items()},
        known.doubts,
        known.headline,
    )
    values = {key: getattr(known.input, key) for key in ("rate", "window", "hop", "transform", "orders", "channels")}
    values |= {"classes": known.classes, "doubts": known.warnings, KEY: asdict(carried)}
    return {key: json.dumps(value) for key, value in values.items()}


def read(metadata: Mapping[str, str]) -> Knowledge:
    """The reverse of `written`."""
    content = json.loads(metadata[KEY])
    if content["format_version"] > FORMAT_VERSION:
        raise LaterFormatError
    carried = parse(_Carried, content)
    return Knowledge(
        carried.classes,
        carried.faults,
        carried.input,
        carried.recordings,
        {name: array.values() for name, array in carried.calibration.items()},
        carried.doubts,
        carried.headline,
    )
