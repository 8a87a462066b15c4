"""What an assessment gives: the content of metrics.json, and the rest of a run's results."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .doubts import Doubt


@dataclass(frozen=True)
class RecordingScore:
    """One test recording under the bearing protocol."""

    file: str
    label: int  # the class's number, or -1
    scores: list[float]  # each class's mean probability


@dataclass(frozen=True, kw_only=True)
class Metrics(Mapping[str, Any]):
    """A model's scores on its test windows, as fractions. A score that needs labels is None without them.

    It is also a mapping with the content of metrics.json, so `metrics["accuracy"]` is `metrics.accuracy` and
    `dict(metrics)` is ready for JSON.

    Attributes:
        accuracy: The share of labelled test windows that are right.
        macro_f1: The mean F1 of the classes that the test windows hold.
        forecast: The accuracy that the run expects on its target, estimated without target labels, if it has one.
        protocol: Which windows were held out.
        snr: Of the noise added to the test windows, in dB.
        classes: The order of every list below.
        confusion: Counts of windows, with a row for each true class.
        recall: For each class.
        precision: For each class.
        f1: For each class.
        support: The labelled test windows of each class.
        predicted_share: Each class's share of the predictions.
        windows: The number of test windows, labelled or not.
        recordings: Under the bearing protocol, each test recording's mean probabilities.
        auroc: Under the bearing protocol, each fault type's area under the ROC curve, over recordings.
        summary: The scores and their protocol in a sentence.
        doubts: Reasons not to trust the run. `warnings` has their sentences.
        adapted: Whether training saw the unlabelled target.
        seconds: How long the run took.
    """

    accuracy: float | None
    macro_f1: float | None
    forecast: float | None = None
    protocol: str
    snr: float | None
    classes: list[str]
    confusion: list[list[int]] | None
    recall: list[float | None]
    precision: list[float | None]
    f1: list[float | None]
    support: list[int]
    predicted_share: list[float]
    windows: int
    recordings: list[RecordingScore] = field(default_factory=list)
    auroc: dict[str, float] = field(default_factory=dict)
    summary: str
    doubts: tuple[Doubt, ...] = ()
    adapted: bool = False
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("accuracy", "macro_f1", "forecast"):
            share = getattr(self, name)
            if share is not None and not 0 <= share <= 1:
                raise ValueError(f"{name} cannot be {share}")
        by_class: list[list] = [self.recall, self.precision, self.f1, self.support, self.predicted_share]
        if self.confusion is not None:
            by_class += [self.confusion, *self.confusion]
        if any(len(scores) != len(self.classes) for scores in by_class):
            raise ValueError("its scores and its classes differ in number")

    @property
    def warnings(self) -> list[str]:
        return [doubt.sentence for doubt in self.doubts]

    @property
    def headline(self) -> str:
        """The summary, and the forecast where there is one."""
        if self.forecast is None:
            return self.summary
        return f"{self.summary} Without target labels, the run forecasts an accuracy of {self.forecast:.0%}."

    @cached_property
    def _json(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self) | {"warnings": self.warnings}))

    def __getitem__(self, key: str) -> Any:
        return self._json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)


@dataclass(frozen=True)
class Results:
    """All that a run keeps beside its weights and its log."""

    metrics: Metrics
    calibration: dict[str, np.ndarray]
    header: list[str]  # of `predictions`
    predictions: list[list[object]]
    samples: dict[str, np.ndarray]  # what the report draws
