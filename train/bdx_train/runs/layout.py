"""The files of a run folder, and how each is read so that a damaged one is one clear error."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bdx_prep import BdxError
from bdx_prep.support.outputs import replace_file
from bdx_prep.support.schema import NUMBER, first_flaw
from bdx_prep.transforms import LONGEST
from bdx_prep.transforms.migration import upgraded

from ..training.settings import INCIDENTAL

if TYPE_CHECKING:
    from torch import Tensor

FORMAT_VERSION = 2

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

_TEXT = str | None
_SCORE = NUMBER | None
_SIDE = range(1, 4097)  # pixels
_STORE = {"path": str, "dataset": str, "identity": str}
_SEEN = {"sha256": str, "channel": _TEXT | int, "spans": [[NUMBER]], "dataset": str}
_CONFIG = {
    "format_version": range(1, FORMAT_VERSION + 1),
    "method": str,
    "settings": {"protocol": str, "preset": str, "seed": int, "fold": int}
    | dict.fromkeys(("src", "tgt", "cond", "from_", "backbone"), _TEXT),
    "classes": [str],
    "faults": [_TEXT],
    "model": {"name": str, "faults": [_TEXT], "image_shape": [_SIDE], "image_size": (_SIDE, type(None))}
    | {"kernels": str, "inception": bool},
    "input": {"transform": {"name": str}, "rate": NUMBER, "window": range(1, LONGEST + 1), "hop": range(1, 2**62)},
    "recordings": [{"file": str, "sha256": str}],
    "store": _STORE,
    "tgt_store": _STORE,
    "recipe": dict,
    "versions": {"bdx": str},
}
_BY_FORMAT: dict[int, dict[str, Any]] = {
    1: {"labelled": {"dataset": str, "condition": [str]}},
    2: {"labels_seen": [_SEEN]},
}
_METRICS = {
    **dict.fromkeys(("accuracy", "macro_f1", "seconds"), _SCORE),
    **dict.fromkeys(("recall", "precision", "f1", "support", "predicted_share"), list),
    "confusion": ([[int]], type(None)),
    "protocol": str,
    "summary": str,
    "warnings": [str],
    "adapted": bool,
}


class DamagedRunError(BdxError):
    pass


def locate(folder: Path, name: str) -> Path:
    """Return where a run's file is. A successor stands for the run as soon as it is whole, and then moves up."""
    successor = folder / SUCCESSOR
    is_moving = (successor / METRICS).is_file() and not successor.is_symlink()
    return successor / name if is_moving and (successor / name).exists() else folder / name


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turn any failure to make sense of a run's file into one error that names it."""
    try:
        yield path
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # json, csv, zipfile, numpy and safetensors each raise their own kinds
        remedy = "Delete it to start again" if path.name == CHECKPOINT else "Copy it again, or train with --overwrite"
        raise DamagedRunError(f"{path} is damaged ({str(error)[:200]}). {remedy}.") from error


def read_config(folder: Path) -> dict[str, Any] | None:
    """Return the configuration of the run in a folder, or None where there is no run."""
    path = locate(folder, CONFIG)
    try:
        config = json.loads(path.read_bytes()) if path.is_file() else None
    except (ValueError, RecursionError):
        config = None
    if not isinstance(config, dict) or config.get("creator") != "bdx":
        if all((folder / name).is_file() for name in (CONFIG, MODEL, PREDICTIONS, SAMPLES)):
            with reading(path):
                raise ValueError("it is not the JSON that bdx wrote")
        return None
    version = config.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BdxError(f"{folder} has run format {version}. Upgrade bdx to read it.")
    with reading(path):
        _check(config, _CONFIG)
        _check(config, _BY_FORMAT[config["format_version"]])
    config["input"]["transform"] = upgraded(config["input"]["transform"])
    return config


def read_metrics(path: Path) -> dict[str, Any]:
    with reading(path):
        metrics = json.loads(path.read_bytes())
        _check(metrics, _METRICS)
    return metrics


def write_json(path: Path, value: object) -> None:
    replace_file(path, json.dumps(value, indent=1))


def load_tensors(path: Path) -> dict[str, "Tensor"]:
    from safetensors.torch import load

    with reading(path):
        if not path.is_file():
            raise ValueError("it is missing")
        return load(path.read_bytes())


def save_tensors(path: Path, tensors: Mapping[str, "Tensor"]) -> None:
    from safetensors.torch import save

    replace_file(path, save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}))


def identity(config: Mapping[str, Any]) -> object:
    """Return all that tells a run from another one."""
    settings = {name: value for name, value in config["settings"].items() if name not in INCIDENTAL}
    return [config["method"], settings, config["store"]["identity"], config["tgt_store"]["identity"]]


def _check(value: object, schema: object) -> None:
    if flaw := first_flaw(value, schema):
        raise ValueError(flaw)
