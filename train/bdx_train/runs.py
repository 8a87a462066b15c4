"""The only module that knows the run folder. It imports torch only when a model is asked for."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bdx_prep import BdxError
from bdx_prep.outputs import replace_file
from bdx_prep.tables import csv_text, read_csv

from .settings import INCIDENTAL, SUPERVISED

if TYPE_CHECKING:
    from torch import Tensor

    from .diagnosis.result import Diagnosis
    from .models.network import Network

FORMAT_VERSION = 1
PRETRAINED = "pretrained"  # the subfolder in which `finetune` keeps its source run
PAGE = "report.html"
FIGURES = "figures"
PAGE_KIND = "run page"  # the kinds of output that are made from a run: see `bdx_prep.outputs`
FIGURE_KIND = "figure"
EXPORT_KIND = "ONNX model"
_CONFIG, _METRICS, _MODEL, _CHECKPOINT = "config.json", "metrics.json", "model.safetensors", "checkpoint.safetensors"
_LOG, _PREDICTIONS, _SAMPLES = "log.csv", "predictions.csv", "samples.npz"
_FIGURES = ("figures/confusion.*", "figures/embedding.*", "figures/losses.*")
_NOISY = "metrics-{}dB.json"
_CALIBRATION = "calibration."


@dataclass(frozen=True)
class Results:
    metrics: dict[str, Any]
    calibration: dict[str, np.ndarray]
    header: list[str]
    predictions: list[list[object]]
    samples: dict[str, np.ndarray]


class Run:
    """One trained model with its results. The folder alone is enough to predict."""

    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        self.path, self.config = path, config
        self.classes: list[str] = config["classes"]

    def __repr__(self) -> str:
        return f"<Run {self.path}>"

    @property
    def finished(self) -> bool:
        return (self.path / _METRICS).is_file()

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return json.loads((self.path / _METRICS).read_bytes())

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
        from .models import build_model

        model = build_model(self.config["model"])
        model.load_state_dict(
            {name: value for name, value in self._weights.items() if not name.startswith(_CALIBRATION)}
        )
        return model.eval()

    @cached_property
    def calibration(self) -> dict[str, np.ndarray]:
        kept = {name: value for name, value in self._weights.items() if name.startswith(_CALIBRATION)}
        return {name.removeprefix(_CALIBRATION): value.numpy() for name, value in kept.items()}

    @cached_property
    def _weights(self) -> dict[str, "Tensor"]:
        return _load_tensors(self.path / _MODEL)

    def log(self) -> dict[str, np.ndarray]:
        """Return the step, the learning rate and each loss term, as columns."""
        rows = read_csv(self.path / _LOG)
        return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}

    def predictions(self) -> list[dict[str, str]]:
        return read_csv(self.path / _PREDICTIONS)

    def samples(self) -> dict[str, np.ndarray]:
        """Return the features and images that the report draws."""
        with np.load(self.path / _SAMPLES) as file:
            return dict(file)

    def evaluate(
        self, *, store: Any = None, cond: Any = None, snr: float | None = None, device: str = "auto"
    ) -> dict[str, Any]:
        """Score the model on a matching store and condition (default: its own target), under its own protocol.

        `snr` adds Gaussian noise to the raw test windows, in dB. The result has the keys of metrics.json.
        """
        from .assessment import evaluate

        return evaluate(self, store=store, cond=cond, snr=snr, device=device)

    def accuracy(self, snr: float | None = None, *, device: str = "auto") -> float | None:
        """Return the accuracy on the run's own test windows; under noise, it is measured once and kept."""
        if snr is None:
            return self.metrics["accuracy"]
        path = self.path / _NOISY.format(f"{snr:g}")
        if not path.is_file():
            _write(path, json.dumps(self.evaluate(snr=snr, device=device), indent=1).encode())
        return json.loads(path.read_bytes())["accuracy"]

    def predict(self, inputs: Any, **options: Any) -> list["Diagnosis"]:
        """Diagnose files, folders or an array. See `bdx_train.diagnosis.predict.predict`."""
        from .diagnosis.predict import predict

        return predict(self, inputs, **options)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write one ONNX file that goes from raw windows to class probabilities."""
        from .diagnosis.export import export

        return export(self, path, overwrite=overwrite)

    def checkpoint(self) -> dict[str, "Tensor"]:
        return _load_tensors(self.path / _CHECKPOINT) if (self.path / _CHECKPOINT).is_file() else {}

    def save_checkpoint(self, tensors: Mapping[str, "Tensor"]) -> None:
        _save_tensors(self.path / _CHECKPOINT, tensors)

    def finish(self, model: "Network", log: Mapping[str, np.ndarray], results: Results) -> None:
        """Write everything; metrics.json comes last and marks the run as finished."""
        import torch

        calibration = {_CALIBRATION + name: torch.tensor(value) for name, value in results.calibration.items()}
        _save_tensors(self.path / _MODEL, {**model.state_dict(), **calibration})
        replace_file(self.path / _LOG, csv_text(list(log), zip(*log.values(), strict=True)))
        replace_file(self.path / _PREDICTIONS, csv_text(results.header, results.predictions))
        np.savez(self.path / _SAMPLES, allow_pickle=False, **results.samples)
        _write(self.path / _METRICS, json.dumps(results.metrics, indent=1).encode())
        (self.path / _CHECKPOINT).unlink(missing_ok=True)


def load_run(path: str | Path) -> Run:
    """Open a finished run."""
    if (run := peek(Path(path))) is None:
        raise BdxError(f"{path} is not a run folder: it has no {_CONFIG} of ours. Runs go under runs/ by default.")
    if not run.finished:
        raise BdxError(f"The run {path} has not finished. Repeat its command to resume it.")
    return run


def find_runs(paths: Iterable[str | Path]) -> list[Run]:
    """Open runs, and the finished runs directly inside a folder such as a sweep's."""
    found = []
    for path in map(Path, paths):
        inside = [] if peek(path) else [peek(file.parent) for file in sorted(path.glob(f"*/{_METRICS}"))]
        found += [run for run in inside if run] or [load_run(path)]
    return found


def peek(path: Path) -> Run | None:
    """Return the run in a folder, finished or not, or None."""
    try:
        config = json.loads((path / _CONFIG).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(config, dict) or config.get("creator") != "bdx":
        return None
    if config["format_version"] > FORMAT_VERSION:
        raise BdxError(f"{path} has run format {config['format_version']}. Upgrade bdx to read it.")
    return Run(path, config)


def folder_name(words: Iterable[object], identity: object) -> str:
    """Return a safe, readable folder name, which a hash of `identity` keeps apart from its like."""
    readable = re.sub(r"[^\w-]+", "_", "-".join(str(word) for word in words if word is not None))[:80]
    return f"{readable}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]}"


def begin(config: dict[str, Any]) -> Run:
    """Make the run's folder, or return the unfinished run with the same settings so that it resumes."""
    config = json.loads(json.dumps({"creator": "bdx", "format_version": FORMAT_VERSION, **config}))
    settings = config["settings"]
    if settings["out"]:
        path = Path(settings["out"])
    else:
        words = config["store"]["dataset"], config["method"], settings["src"], settings["tgt"] or settings["cond"]
        name = folder_name(words, _identity(config))
        paths = (Path("runs", f"{name}-{number}" if number > 1 else name) for number in count(1))
        path = next(path for path in paths if not (path / _METRICS).exists())
    if old := peek(path):
        if not settings["overwrite"] and (old.finished or _identity(old.config) != _identity(config)):
            kind = "a finished run" if old.finished else "an unfinished run with other settings"
            raise BdxError(f"{path} holds {kind}. Replace it with --overwrite, or choose another --out.")
        if settings["overwrite"]:
            _empty(path)
    elif path.exists() and (not path.is_dir() or any(file.name != f"{_CONFIG}.tmp" for file in path.iterdir())):
        raise BdxError(f"{path} holds files that bdx did not make. Choose another --out.")
    path.mkdir(parents=True, exist_ok=True)
    _write(path / _CONFIG, json.dumps(config, indent=1).encode())
    return Run(path, config)


def _identity(config: Mapping[str, Any]) -> object:
    settings = {name: value for name, value in config["settings"].items() if name not in INCIDENTAL}
    return [config["method"], settings, config["store"]["identity"], config["tgt_store"]["identity"]]


def _empty(path: Path) -> None:
    """Delete a run's own results, and nothing that a user has put beside them."""
    for name in (_METRICS, _CHECKPOINT, _MODEL, _LOG, _PREDICTIONS, _SAMPLES, "report.html"):
        (path / name).unlink(missing_ok=True)
    for file in (file for pattern in (_NOISY.format("*"), *_FIGURES) for file in path.glob(pattern)):
        file.unlink()
    if peek(path / PRETRAINED):
        shutil.rmtree(path / PRETRAINED)


def _write(path: Path, content: bytes) -> None:
    temporary = path.with_name(f"{path.name}.tmp")
    temporary.write_bytes(content)
    temporary.replace(path)


def _save_tensors(path: Path, tensors: Mapping[str, "Tensor"]) -> None:
    from safetensors.torch import save

    _write(path, save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}))


def _load_tensors(path: Path) -> dict[str, "Tensor"]:
    from safetensors import SafetensorError
    from safetensors.torch import load

    try:
        return load(path.read_bytes())
    except SafetensorError as error:
        raise BdxError(f"{path} is damaged ({error}). Copy it again, or train again with --overwrite.") from error
