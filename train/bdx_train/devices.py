"""Choosing a device, and replaying a step on it as a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from bdx_prep import BdxError

_WARM_UP_CALLS = 3


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (index or "0").isdecimal()):
        raise BdxError(f"Unknown --device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= torch.cuda.device_count():
        raise BdxError(
            f"--device {name} was asked for, but torch {torch.__version__} sees {torch.cuda.device_count()} GPUs. "
            "Check that the driver is new enough for this build of torch (nvidia-smi), or use --device cpu."
        )
    torch.cuda.set_device(int(index or 0))
    return torch.device("cuda", int(index or 0))


class Graphed:
    """Calls `step` as it is a few times, then records it and replays the record: one launch instead of thousands."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step, self._calls = step, 0
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, *inputs: Tensor) -> Tensor:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                output = self._step(*inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return output
        if self._calls == _WARM_UP_CALLS + 1:
            self._inputs = [tensor.clone() for tensor in inputs]
            # thread_local: the streams' reader threads go on copying while this one records
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._output = self._step(*self._inputs)
        for recorded, tensor in zip(self._inputs, inputs, strict=True):
            recorded.copy_(tensor)
        self._graph.replay()
        return self._output
