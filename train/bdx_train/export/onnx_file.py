"""A run as one ONNX file, from raw windows to calibrated class probabilities."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bdx_prep.bearings import FAULTS
from bdx_prep.support.errors import BdxError
from bdx_prep.support.outputs import check_output, write_output
from bdx_prep.support.terminal import log
from bdx_prep.transforms import Transform, cwt, stft

from ..diagnosis.knowledge import Knowledge
from ..models.network import Network
from ..runs.layout import EXPORT_KIND
from .envelope_layers import Angles, Orders
from .layers import FilterBank, Gadf

OPSET = 20
LAYERS: dict[str, Callable[[Transform, int], nn.Module]] = {
    "cwt": lambda transform, length: FilterBank(cwt.design, length, scale=transform.parameters["scale"]),
    "stft": lambda transform, length: FilterBank(stft.design, length, scale=transform.parameters["scale"]),
    "gadf": lambda transform, length: Gadf(length),
    "orders": lambda transform, length: Orders(),
    "angles": lambda transform, length: Angles(),
}


class _Deployed(nn.Module):
    def __init__(self, transform: nn.Module, network: Any, temperature: float) -> None:
        super().__init__()
        self.transform, self.network, self.temperature = transform, network, temperature

    def forward(self, windows: torch.Tensor, lines: torch.Tensor | None = None) -> torch.Tensor:
        images = self.transform(windows) if lines is None else self.transform(windows, lines)
        return (self.network.classify(self.network.features(images)) / self.temperature).softmax(dim=1)


def export(model: Network, known: Knowledge, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a run's network to `path`, and return the path. docs/diagnosis.md describes the file."""
    path = Path(path)
    stored = known.input
    transform = stored.preprocessor.transform
    length = stored.window
    if path.suffix.lower() != ".onnx":
        raise BdxError(f"{path} does not end in .onnx. Give a name such as model.onnx.")
    if not find_spec("onnxscript"):
        raise BdxError('Export needs onnxscript. In the checkout, run: pip install ".[export]"')
    check_output(path, kind=EXPORT_KIND, overwrite=overwrite)

    temperature = float(known.calibration["temperature"][0])
    deployed = _Deployed(_twin(transform, length), model, temperature)
    program = to_onnx(deployed, length, needs=transform.needs, output="probabilities")
    metadata = {key: getattr(stored, key) for key in ("rate", "window", "hop", "transform", "orders")} | {
        "classes": known.classes
    }
    metadata["doubts"] = known.warnings
    for doubt in known.warnings:
        log.warning("The run warns: %s", doubt)
    program.model.metadata_props.update({key: json.dumps(value) for key, value in metadata.items()})
    return write_output(path, program.model_proto.SerializeToString(), kind=EXPORT_KIND, overwrite=overwrite)


def _twin(transform: Transform, length: int) -> nn.Module:
    transform.require()
    twin = transform.onnx_twin(length)
    if twin is None and transform.name not in LAYERS:
        raise BdxError(f"The {transform.name} transform cannot be exported. Give its class a method `onnx_twin`.")
    return LAYERS[transform.name](transform, length) if twin is None else twin


def to_onnx(module: nn.Module, length: int, *, needs: Sequence[str], output: str) -> Any:
    """Trace a module that takes any number of windows, and return the `torch.onnx.ONNXProgram`."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    examples = {"windows": torch.zeros(2, length)}  # one window would fix the batch's size
    if needs:
        examples["lines"] = torch.ones(2, 1 + len(FAULTS) * ("orders" in needs), dtype=torch.float64)
    batch, exporter = torch.export.Dim("batch"), logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)  # it reports on torch's own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module.eval(),
                tuple(examples.values()),
                input_names=list(examples),
                output_names=[output],
                dynamic_shapes=[{0: batch} for _ in examples],
                opset_version=OPSET,
                verbose=False,
            )
    finally:
        exporter.setLevel(level)
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of the exporting machine
    return program
