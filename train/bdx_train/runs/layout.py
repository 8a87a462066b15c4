"""The files of a run folder, and how each is read so that a damaged one is one clear error."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from bdx_prep import BdxError
from bdx_prep.support.outputs import replace_file
from bdx_prep.support.tables import read_csv

from ..evaluation.metrics import Metrics
from .config import FORMAT_VERSION, RunConfig
from .migration import upgraded_config, upgraded_metrics
from .records import parse

if TYPE_CHECKING:
    from torch import Tensor

CONFIG = "config.json"
METRICS = "metrics.json"  # marks a run as finished
MODEL = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"
LOG = "log.csv"
PREDICTIONS = "predictions.csv"
SAMPLES = "samples.npz"
NOISY = "metrics-{}dB.json"
PAGE = "report.html"
EXPORT = "model.onnx"
FIGURES = "figures"
PRETRAINED = "pretrained"  # the subfolder in which `finetune` keeps its source run
SUCCESSOR = ".successor"  # the subfolder in which a finished run's replacement is trained
LOCK = ".lock"
CALIBRATION = "calibration."  # the prefix of these tensors among the weights

# The kinds of output that are made from a run: see `bdx_prep.support.outputs`.
PAGE_KIND = "run page"
FIGURE_KIND = "figure"
EXPORT_KIND = "ONNX model"


class DamagedRunError(BdxError):
    pass


def locate(folder: Path, name: str) -> Path:
    """Return where a run's file is. A successor stands for the run as soon as it is whole, and then moves up."""
    successor = folder / SUCCESSOR
    is_moving = (successor / METRICS).is_file() and not successor.is_symlink()
    return successor / name if is_moving and (successor / name).exists() else folder / name


def is_finished(folder: Path) -> bool:
    return locate(folder, METRICS).is_file()


def is_remote(path: str) -> bool:
    """Say whether opening a path would contact another host: a URL, or a Windows share."""
    return "://" in path or path.replace("\\", "/").startswith("//")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a run's file into one error that names it."""
    try:
        yield path
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # json, csv, zipfile, numpy and safetensors each raise their own kinds
        remedy = "Delete it to start again" if path.name == CHECKPOINT else "Copy it again, or train with --overwrite"
        flaw = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise DamagedRunError(f"{path} is damaged ({flaw}). {remedy}.") from error


def read_config(folder: Path) -> RunConfig | None:
    """Return the configuration of the run in a folder, or None where there is no run."""
    path = locate(folder, CONFIG)
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("creator") != "bdx":
        if all((folder / name).is_file() for name in (CONFIG, MODEL, PREDICTIONS, SAMPLES)):
            with reading(path):
                raise ValueError("it is not the JSON that bdx wrote")
        return None
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BdxError(f"{folder} has run format {version}. Upgrade bdx to read it.")
    with reading(path):
        return parse(RunConfig, upgraded_config(content))


def write_config(folder: Path, config: RunConfig) -> None:
    stated = {name: value for name, value in asdict(config).items() if value is not None}
    replace_file(folder / CONFIG, json.dumps({"creator": "bdx", **stated}, indent=1))


def read_metrics(path: Path) -> Metrics:
    with reading(path):
        return parse(Metrics, upgraded_metrics(json.loads(path.read_bytes())))


def write_metrics(path: Path, metrics: Metrics) -> None:
    replace_file(path, json.dumps(dict(metrics), indent=1))


def read_predictions(folder: Path) -> list[dict[str, str]]:
    with reading(locate(folder, PREDICTIONS)) as path:
        rows = read_csv(path)
        if not rows or not {"recording", "offset", "label", "predicted", "confidence"} <= rows[0].keys():
            raise ValueError("it has no rows of predictions")
        return rows


def load_tensors(path: Path) -> dict[str, "Tensor"]:
    from safetensors.torch import load

    with reading(path):
        if not path.is_file():
            raise ValueError("it is missing")
        return load(path.read_bytes())


def save_tensors(path: Path, tensors: Mapping[str, "Tensor"]) -> None:
    from safetensors.torch import save

    # Copies, because safetensors refuses two names for one tensor, as of a layer that a user's network holds twice.
    replace_file(path, save({name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}))
