"""A run as one ONNX file, from raw windows to calibrated class probabilities."""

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
from . import metadata
from .envelope_layers import Angles, Orders
from .layers import FilterBank, Gadf, Spectrum
from .waveform_layers import Fft, Raw

OPSET = 20
LAYERS: dict[str, Callable[[Transform, int], nn.Module]] = {
    "cwt": lambda transform, length: FilterBank(cwt.design, length, scale=transform.parameters["scale"]),
    "stft": lambda transform, length: FilterBank(stft.design, length, scale=transform.parameters["scale"]),
    "gadf": lambda transform, length: Gadf(length),
    "raw": lambda transform, length: Raw(),
    "fft": lambda transform, length: Fft(),
    "orders": lambda transform, length: Orders(),
    "angles": lambda transform, length: Angles(),
    "spectrum": lambda transform, length: Spectrum(),
}


class _Deployed(nn.Module):
    """Its outputs are those of `metadata.TENSORS`."""

    def __init__(self, twin: nn.Module, network: Network, temperature: float) -> None:
        super().__init__()
        self.twin = twin
        self.network = network
        self.temperature = temperature

    def forward(self, windows: torch.Tensor, lines: torch.Tensor | None = None) -> tuple[torch.Tensor, ...]:
        if windows.ndim == 2:
            images = self._images(windows, lines)
        else:
            images = torch.stack([self._images(channel, lines) for channel in windows.unbind(dim=1)], dim=1)
        features = self.network.features(images)
        return (self.network.classify(features) / self.temperature).softmax(dim=1), features, images

    def _images(self, windows: torch.Tensor, lines: torch.Tensor | None) -> torch.Tensor:
        images = self.twin(windows) if lines is None else self.twin(windows, lines)
        if images.ndim == 2:  # one row
            images = images[:, None]
        return images if images.dtype == torch.uint8 else images.float()


def export(model: Network, known: Knowledge, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write a run's network to `path`, and return the path. docs/deploy.md describes the file."""
    path = Path(path)
    if path.suffix.lower() != ".onnx":
        raise BdxError(f"{path} does not end in .onnx. Give a name such as model.onnx.")
    if not find_spec("onnxscript"):
        raise BdxError('Export needs onnxscript. In the checkout, run: pip install ".[export]"')
    check_output(path, kind=EXPORT_KIND, overwrite=overwrite)

    preprocessor = known.input.preprocessor
    transform = preprocessor.transform
    temperature = float(known.calibration["temperature"][0])
    deployed = _Deployed(_twin(transform, preprocessor.window), model, temperature)
    program = to_onnx(deployed, preprocessor.signal_shape, needs=transform.needs, outputs=metadata.TENSORS)
    # Programs that run the file expect one output. The others keep their names, by which `OnnxModel` asks for them.
    del program.model.graph.outputs[1:]
    program.model.metadata_props.update(metadata.written(known))
    for warning in known.warnings:
        log.warning("The run warns: %s", warning)
    return write_output(path, program.model_proto.SerializeToString(), kind=EXPORT_KIND, overwrite=overwrite)


def _twin(transform: Transform, length: int) -> nn.Module:
    transform.require()
    twin = transform.onnx_twin(length)
    if twin is None and transform.name not in LAYERS:
        raise BdxError(f"The {transform.name} transform cannot be exported. Give its class a method `onnx_twin`.")
    return LAYERS[transform.name](transform, length) if twin is None else twin


def to_onnx(module: nn.Module, shape: Sequence[int], *, needs: Sequence[str], outputs: Sequence[str]) -> Any:
    """Trace a module that takes any number of windows of that shape, and return the `torch.onnx.ONNXProgram`."""
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    examples = {"windows": torch.zeros(2, *shape)}  # one window would fix the batch's size
    if needs:
        examples["lines"] = torch.ones(2, 1 + len(FAULTS) * ("orders" in needs), dtype=torch.float64)
    batch = torch.export.Dim("batch")
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)  # it reports on torch's own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module.eval(),
                tuple(examples.values()),
                input_names=list(examples),
                output_names=list(outputs),
                dynamic_shapes=[{0: batch} for _ in examples],
                opset_version=OPSET,
                verbose=False,
            )
    finally:
        exporter.setLevel(level)
    assert program is not None
    ClearMetadataAndDocStringPass()(program.model)  # stack traces, with the paths of the exporting machine
    return program
