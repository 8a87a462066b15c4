"""Choosing a device and its precision, and replaying a step on it as a CUDA graph."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from bdx_prep import BdxError
from bdx_prep.support.terminal import log

_WARM_UP_CALLS = 3
_FIRST_WITH_BFLOAT16 = (8, 0)  # compute capability; older cards only emulate it


def pick_device(name: str) -> torch.device:
    """Return the device that `--device` names. "auto" is the first GPU that works, or else the CPU."""
    if name == "auto":
        name = next(iter(usable_gpus()), "cpu")
    if name == "cpu":
        return torch.device("cpu")
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise BdxError("--device mps needs a Mac with Apple silicon. Use --device cpu.")
        return torch.device("mps")
    kind, _, number = name.partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise BdxError(f"Unknown --device {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    index = int(number or 0)
    problem = _gpu_problem(index)
    if problem:
        raise BdxError(f"--device {name} cannot be used: {problem} Or use --device cpu.")
    return torch.device("cuda", index)


def usable_gpus() -> list[str]:
    """Name the GPUs that this build of torch can train on, and warn of those that it cannot."""
    usable = []
    for index in range(torch.cuda.device_count()):
        problem = _gpu_problem(index)
        if problem:
            log.warning("GPU %d is left out: %s", index, problem)
        else:
            usable.append(f"cuda:{index}")
    return usable


def _gpu_problem(index: int) -> str | None:
    """Say why a GPU cannot be used, with the remedy."""
    build = f"torch {torch.__version__}"
    if not torch.backends.cuda.is_built():
        return f"{build} is built without CUDA, as PyPI's is on Windows. Install a CUDA build from pytorch.org."
    count = torch.cuda.device_count()  # this counts cards whatever their driver
    if index >= count:
        return f"{build} sees {count} GPUs. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    with warnings.catch_warnings(action="ignore"):  # torch's own words for the same problems
        if not torch.cuda.is_available():
            return (
                f"the driver cannot start CUDA {torch.version.cuda}, which {build} needs. "
                "Update the driver, or install a build of torch for the CUDA version that nvidia-smi shows."
            )
        major, minor = torch.cuda.get_device_capability(index)
        if not any(_runs_on(architecture, (major, minor)) for architecture in torch.cuda.get_arch_list()):
            return (
                f"{build} has no kernels for the {torch.cuda.get_device_name(index)} (compute capability "
                f"{major}.{minor}). Install a build that has from pytorch.org."
            )
    return None


def _runs_on(architecture: str, capability: tuple[int, int]) -> bool:
    """A binary such as sm_80 runs on later cards of its major version, and PTX such as compute_80 on any later one."""
    kind, _, number = architecture.partition("_")
    built_for = divmod(int(number.rstrip("af")), 10)
    return capability >= built_for and (kind == "compute" or capability[0] == built_for[0])


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the hardware itself multiplies bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= _FIRST_WITH_BFLOAT16
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class Graphed:
    """Calls `step` as it is a few times, then records it and replays the record: one launch instead of thousands."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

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
