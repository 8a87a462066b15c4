"""Diagnosing with an exported file. It needs onnxruntime, and no torch."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from bdx_prep import BdxError
from bdx_prep.support.parallel import threads_each

from ..diagnosis.knowledge import Knowledge
from ..diagnosis.predictor import Predictor
from ..diagnosis.result import NetworkOutputs
from . import metadata

_LARGEST_FILE = 2**31  # bytes: all that Protocol Buffers can hold
_GRAPH = 7  # the numbers of ModelProto.graph, GraphProto.output and ValueInfoProto.name in onnx.proto
_OUTPUT = 12
_NAME = 1
_FATAL = 4  # onnxruntime's log level; it raises its errors too
_OPENING = threading.Lock()


class OnnxModel(Predictor):
    """A run that was exported, with the `predict` of a `Run`. Open one with `load_onnx`.

    Attributes:
        path: The file.
        classes: The network's outputs, in order.
    """

    def __init__(self, path: Path, content: bytes) -> None:
        self.path = path
        self._content = content
        self._sessions: dict[int, Any] = {}  # by their number of threads
        self._knowledge = self._read_knowledge()
        self.classes = self._knowledge.classes

    def __repr__(self) -> str:
        return f"<OnnxModel {self.path}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}  # a worker process opens its own

    @property
    def knowledge(self) -> Knowledge:
        return self._knowledge

    def _read_knowledge(self) -> Knowledge:
        try:
            return metadata.read(self._session(threads_each(1)).get_modelmeta().custom_metadata_map)
        except metadata.LaterFormatError:
            raise BdxError(f"{self.path} was exported by a later bdx. Upgrade bdx to read it.") from None
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's errors share no other base
            if _lacks_knowledge(self._content):
                raise BdxError(
                    f"{self.path} does not carry what a diagnosis needs: it is from bdx 0.1, or not from bdx. "
                    "Write it again with `bdx-train export RUN`."
                ) from error
            raise BdxError(f"{self.path} is damaged ({str(error)[:200]}). Copy it or export it again.") from error

    def _session(self, threads: int) -> Any:
        with _OPENING:
            if threads not in self._sessions:
                # Protocol Buffers merges messages that follow one another, so this adds outputs to the graph.
                outputs = b"".join(_field(_OUTPUT, _field(_NAME, name.encode())) for name in metadata.TENSORS[1:])
                self._sessions[threads] = _open(self._content + _field(_GRAPH, outputs), threads=threads)
            return self._sessions[threads]

    def _ready(self) -> AbstractContextManager[int]:
        return nullcontext(threads_each(1))

    def _apply(self, windows: np.ndarray, lines: np.ndarray, *, threads: int) -> NetworkOutputs:
        inputs = {"windows": np.ascontiguousarray(windows, np.float32)}
        if lines.size:
            inputs["lines"] = lines
        probabilities, features, images = self._session(threads).run(metadata.TENSORS, inputs)
        return NetworkOutputs(images, features, probabilities)


def load_onnx(path: str | os.PathLike[str]) -> OnnxModel:
    """Open a file that `Run.export` wrote, to diagnose recordings without torch.

    Args:
        path: The .onnx file.
    """
    try:
        import onnxruntime  # noqa: F401
    except ModuleNotFoundError as error:
        raise BdxError(f'{path} needs onnxruntime. In the checkout, run: pip install ".[predict]"') from error
    path = Path(path)
    if not path.is_file():
        raise BdxError(f"There is no file {path}. `bdx-train export RUN` writes one.")
    if path.stat().st_size >= _LARGEST_FILE:
        raise BdxError(f"{path} is over 2 GB, and so is no ONNX file. Check the name.")
    return OnnxModel(path, path.read_bytes())


def _open(content: bytes, *, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # NumPy works between the calls
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def _lacks_knowledge(content: bytes) -> bool:
    """Say whether this is a sound ONNX model without our metadata."""
    try:
        return metadata.KEY not in _open(content, threads=1).get_modelmeta().custom_metadata_map
    except Exception:
        return False


def _field(number: int, content: bytes) -> bytes:
    """Encode a field of under 128 bytes for Protocol Buffers."""
    length_delimited = 2
    return bytes([number << 3 | length_delimited, len(content)]) + content
