"""The only package that knows the run folder. This module reads a run, and imports torch only for its model."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bdx_prep import BdxError
from bdx_prep.support.tables import read_csv

from ..data.provenance import Seen
from ..training.settings import SUPERVISED
from . import layout

if TYPE_CHECKING:
    from torch import Tensor

    from ..diagnosis.result import Diagnosis
    from ..models.network import Network

_SAMPLE_ARRAYS = ("features", "domain", "label", "doubtful_images", "doubtful_rows")


@dataclass(frozen=True)
class Results:
    metrics: dict[str, Any]
    calibration: dict[str, np.ndarray]
    header: list[str]
    predictions: list[list[object]]
    samples: dict[str, np.ndarray]


class Run:
    """One trained model with its results. The folder alone is enough to predict."""

    def __init__(self, path: Path, config: dict[str, Any], *, trained_here: bool = False) -> None:
        self.path = path
        self.config = config
        self.classes: list[str] = config["classes"]
        self._trained_here = trained_here  # and so the paths in its configuration are the caller's own

    def __repr__(self) -> str:
        return f"<Run {self.path}>"

    @property
    def finished(self) -> bool:
        return self._file(layout.METRICS).is_file()

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return layout.read_metrics(self._file(layout.METRICS))

    @property
    def fell_back(self) -> bool:
        """Whether the run was asked to adapt to its target, and trained on the source alone."""
        asked_to_adapt = self.config["method"] not in (*SUPERVISED, "source-only")
        return asked_to_adapt and not self.metrics["adapted"]

    @property
    def method_name(self) -> str:
        """The method as a table or a title names it."""
        return self.config["method"] + (" (not adapted)" if self.fell_back else "")

    @cached_property
    def model(self) -> "Network":
        """The network, on the CPU and ready to predict."""
        from ..models import restore_model

        weights = {name: value for name, value in self._weights.items() if not name.startswith(layout.CALIBRATION)}
        with layout.reading(self.path):
            if not len(self.classes) == len(self.config["faults"]) == len(self.config["model"]["faults"]):
                raise ValueError("its classes and faults differ in number")
            return restore_model(self.config["model"], weights)

    @cached_property
    def calibration(self) -> dict[str, np.ndarray]:
        kept = {name: value for name, value in self._weights.items() if name.startswith(layout.CALIBRATION)}
        return {name.removeprefix(layout.CALIBRATION): value.numpy() for name, value in kept.items()}

    @cached_property
    def labels_seen(self) -> list[Seen]:
        """The samples whose labels shaped the model, those of the runs that it started from included."""
        if self.config["format_version"] == 1:
            from .migration import labels_seen

            return labels_seen(self)
        with layout.reading(self._file(layout.CONFIG)):
            return [Seen(**item) for item in self.config["labels_seen"]]

    @cached_property
    def _weights(self) -> dict[str, "Tensor"]:
        weights = layout.load_tensors(self._file(layout.MODEL))
        current = layout.read_config(self.path)
        if current is None or layout.identity(current) != layout.identity(self.config):
            raise BdxError(f"The run {self.path} was replaced after it was opened. Open it again.")
        return weights

    def _file(self, name: str) -> Path:
        return layout.locate(self.path, name)

    def log(self) -> dict[str, np.ndarray]:
        """Return the step, the learning rate and each loss term, as columns."""
        with layout.reading(self._file(layout.LOG)) as path:
            rows = read_csv(path)
            return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}

    def predictions(self) -> list[dict[str, str]]:
        with layout.reading(self._file(layout.PREDICTIONS)) as path:
            rows = read_csv(path)
            if not rows or not {"recording", "offset", "label", "predicted", "confidence"} <= rows[0].keys():
                raise ValueError("it has no rows of predictions")
            return rows

    def samples(self) -> dict[str, np.ndarray]:
        """Return the features and images that the report draws."""
        with layout.reading(self._file(layout.SAMPLES)) as path, np.load(path) as file:
            return {name: file[name] for name in (*_SAMPLE_ARRAYS, *file)}

    def evaluate(
        self, *, store: Any = None, cond: Any = None, snr: float | None = None, device: str = "auto"
    ) -> dict[str, Any]:
        """Score the model on a matching store and condition (default: its own target), under its own protocol.

        `snr` adds Gaussian noise to the raw test windows, in dB. The result has the keys of metrics.json.
        """
        from ..evaluation.assessment import evaluate

        own_store = self.config["tgt_store"]["path"]
        if store is None and is_remote(own_store) and not self._trained_here:
            raise BdxError(
                f"{self.path} names the remote store {own_store}, and bdx contacts only an address that you give. "
                "To use that one, pass it as --store."
            )
        return evaluate(self, store=own_store if store is None else store, cond=cond, snr=snr, device=device)

    def accuracy(self, snr: float | None = None, *, store: Any = None, device: str = "auto") -> float | None:
        """Return the accuracy on the run's own test windows; under noise, it is measured once and kept.

        `store` says where the run's own store is, if that is remote.
        """
        if snr is None:
            return self.metrics["accuracy"]
        path = self.path / layout.NOISY.format(f"{snr:g}")
        if not path.is_file():
            layout.write_json(path, self.evaluate(store=store, snr=snr, device=device))
        with layout.reading(path):
            return json.loads(path.read_bytes())["accuracy"]

    def predict(self, inputs: Any, **options: Any) -> list["Diagnosis"]:
        """Diagnose files, folders or an array. See `bdx_train.diagnosis.predict.predict`."""
        from ..diagnosis.predict import predict

        return predict(self, inputs, **options)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write one ONNX file that goes from raw windows to class probabilities."""
        from ..export.onnx_file import export

        return export(self, path, overwrite=overwrite)

    def checkpoint(self) -> dict[str, "Tensor"]:
        path = self.path / layout.CHECKPOINT
        return layout.load_tensors(path) if path.is_file() else {}

    def save_checkpoint(self, tensors: Mapping[str, "Tensor"]) -> None:
        layout.save_tensors(self.path / layout.CHECKPOINT, tensors)


def load_run(path: str | Path) -> Run:
    """Open a finished run."""
    if (run := peek(Path(path))) is None:
        raise BdxError(f"{path} is not a run folder: it has no config.json of ours. Runs go under runs/ by default.")
    if not run.finished:
        raise BdxError(f"The run {path} has not finished. Repeat its command to resume it.")
    run.metrics = layout.read_metrics(layout.locate(run.path, layout.METRICS))  # a damaged run is refused at once
    return run


def find_runs(paths: Iterable[str | Path]) -> list[Run]:
    """Open runs, and the finished runs directly inside a folder such as a sweep's."""
    found = []
    for path in map(Path, paths):
        inside = [] if peek(path) else [peek(file.parent) for file in sorted(path.glob(f"*/{layout.METRICS}"))]
        found += [run for run in inside if run] or [load_run(path)]
    return found


def peek(path: Path) -> Run | None:
    """Return the run in a folder, finished or not, or None."""
    config = layout.read_config(path)
    return None if config is None else Run(path, config)


def is_remote(path: str) -> bool:
    """Say whether opening a path would contact another host: a URL, or a Windows share."""
    return "://" in path or path.replace("\\", "/").startswith("//")


def folder_name(words: Iterable[object], identity: object) -> str:
    """Return a safe, readable folder name, which a hash of `identity` keeps apart from its like."""
    readable = re.sub(r"[^\w-]+", "_", "-".join(str(word) for word in words if word is not None))[:80]
    return f"{readable}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]}"
