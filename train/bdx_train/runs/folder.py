"""Reading a run's folder. Only the weights and the checkpoint need torch."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from bdx_prep import BdxError
from bdx_prep.support.tables import read_csv

from ..data.provenance import Seen
from ..evaluation.metrics import Metrics
from ..settings import Regime
from . import layout, lineage
from .config import RunConfig

if TYPE_CHECKING:
    from torch import Tensor

_SAMPLE_ARRAYS = ("features", "domain", "label", "doubtful_images", "doubtful_rows")


class RunFolder:
    """The files of one run, finished or not.

    Attributes:
        path: The folder.
        config: What the run was made from.
        classes: The network's outputs, in order.
    """

    def __init__(self, path: Path, config: RunConfig) -> None:
        self.path = path
        self.config = config
        self.classes = config.classes

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path}>"

    @classmethod
    def peek(cls, path: Path) -> Self | None:
        """Return the run in a folder, finished or not, or None."""
        config = layout.read_config(path)
        return None if config is None else cls(path, config)

    @property
    def finished(self) -> bool:
        return layout.is_finished(self.path)

    @cached_property
    def metrics(self) -> Metrics:
        """The scores on the run's own test windows."""
        return layout.read_metrics(self._file(layout.METRICS))

    @property
    def fell_back(self) -> bool:
        """Whether the run was asked to adapt to its target, and trained on the source alone."""
        asked_to_adapt = self.config.regime is Regime.ADAPTATION
        return asked_to_adapt and not self.metrics.adapted

    @property
    def method_name(self) -> str:
        """The method as a table or a title names it."""
        return self.config.method + (" (not adapted)" if self.fell_back else "")

    @property
    def weights(self) -> dict[str, "Tensor"]:
        """The network's state."""
        return {name: value for name, value in self._tensors.items() if not name.startswith(layout.CALIBRATION)}

    @cached_property
    def calibration(self) -> dict[str, np.ndarray]:
        """The temperature, and what familiarity is measured against."""
        kept = {name: value for name, value in self._tensors.items() if name.startswith(layout.CALIBRATION)}
        return {name.removeprefix(layout.CALIBRATION): value.numpy() for name, value in kept.items()}

    @cached_property
    def labels_seen(self) -> list[Seen]:
        """The samples whose labels shaped the model, those of the runs that it started from included."""
        return lineage.labels_seen(self.path, self.config)

    @cached_property
    def _tensors(self) -> dict[str, "Tensor"]:
        tensors = layout.load_tensors(self._file(layout.MODEL))
        current = layout.read_config(self.path)
        if current is None or current.identity != self.config.identity:
            raise BdxError(f"The run {self.path} was replaced after it was opened. Open it again.")
        return tensors

    def _file(self, name: str) -> Path:
        return layout.locate(self.path, name)

    def log(self) -> dict[str, np.ndarray]:
        """Return the step, the learning rate and each loss term, as columns."""
        with layout.reading(self._file(layout.LOG)) as path:
            rows = read_csv(path)
            if not rows:
                if not path.read_text(encoding="utf-8-sig").startswith("step"):
                    raise ValueError("it has no header")
                return {"step": np.empty(0)}  # a method that fits in its own way may log nothing
            return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}

    def predictions(self) -> list[dict[str, str]]:
        """Return the rows of predictions.csv."""
        return layout.read_predictions(self.path)

    def samples(self) -> dict[str, np.ndarray]:
        """Return the features and images that the report draws."""
        with layout.reading(self._file(layout.SAMPLES)) as path, np.load(path) as file:
            return {name: file[name] for name in (*_SAMPLE_ARRAYS, *file)}

    def noisy_metrics(self, snr: float) -> Metrics | None:
        """Return the scores that were kept for noise at `snr` dB, if any."""
        path = self.path / layout.NOISY.format(f"{snr:g}")
        return layout.read_metrics(path) if path.is_file() else None

    def keep_noisy_metrics(self, metrics: Metrics) -> None:
        layout.write_metrics(self.path / layout.NOISY.format(f"{metrics.snr:g}"), metrics)

    def checkpoint(self) -> dict[str, "Tensor"]:
        path = self.path / layout.CHECKPOINT
        return layout.load_tensors(path) if path.is_file() else {}

    def save_checkpoint(self, tensors: Mapping[str, "Tensor"]) -> None:
        layout.save_tensors(self.path / layout.CHECKPOINT, tensors)


def folder_name(words: Iterable[object], identity: object) -> str:
    """Return a safe, readable folder name, which a hash of `identity` keeps apart from its like."""
    readable = re.sub(r"[^\w-]+", "_", "-".join(str(word) for word in words if word is not None))[:80]
    return f"{readable}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]}"
