from importlib import import_module
from pathlib import Path

import pytest
import torch
from torch.nn import functional


@pytest.fixture
def check(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module("gpu_check")


def pool_with_a_shifted_gradient(pool, maps):
    """As torch 2.11 on CUDA: the right output, but a gradient that leaves out the padding's offset."""
    if pool.padding and maps.dtype != torch.float64:  # float64 is the check's reference
        maps = maps.clone()
        maps.register_hook(lambda gradient: gradient.roll((pool.padding, pool.padding), (2, 3)))
    return functional.avg_pool2d(
        maps, pool.kernel_size, pool.stride, pool.padding, pool.ceil_mode, pool.count_include_pad
    )


def test_the_check_fails_for_a_wrong_pooling_gradient(check, tmp_path, monkeypatch):
    store = check.simulated_store(tmp_path, "cwt", seconds=1)
    assert check.check_gradients(store, torch.device("cpu")) == [True, True]
    monkeypatch.setattr(torch.nn.AvgPool2d, "forward", pool_with_a_shifted_gradient)
    assert check.check_gradients(store, torch.device("cpu")) == [False, False]
