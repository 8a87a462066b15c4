import os
import subprocess
import sys

import pytest
import torch

from bdx_prep import BdxError
from bdx_prep.support import parallel
from bdx_train.methods.registry import METHODS
from bdx_train.settings import TrainSettings
from bdx_train.training import devices, presets


@pytest.fixture
def host(monkeypatch):
    """Make torch report cards of these compute capabilities."""

    def pretend(*cards, driver=True, built=True):
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: driver and bool(cards))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda at: cards[getattr(at, "index", at)])
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "card")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_90a", "compute_120"])

    return pretend


@pytest.mark.parametrize(
    ("cards", "state", "cause"),
    [
        ([(9, 0)], {"driver": False}, "Update the driver"),
        ([(6, 1)], {}, r"no kernels for the card \(compute capability 6.1\)"),
        ([(10, 0)], {}, "no kernels"),
        ([], {"built": False}, "built without CUDA"),
        ([], {}, "sees 0 GPUs"),
    ],
)
def test_a_gpu_that_cannot_work_is_refused_or_left_out(host, cards, state, cause):
    host(*cards, **state)
    with pytest.raises(BdxError, match=cause):
        devices.pick_device("cuda")
    assert devices.pick_device("auto").type == "cpu"


def test_auto_takes_the_first_card_that_has_kernels(host):
    host((6, 1), (8, 9), (13, 0))
    assert devices.usable_gpus() == ["cuda:1", "cuda:2"]
    assert devices.pick_device("auto") == torch.device("cuda", 1)


def test_the_card_decides_the_precision(host):
    host((7, 5), (8, 0))
    assert [devices.has_bfloat16(torch.device("cuda", index)) for index in (0, 1)] == [False, True]


@pytest.mark.parametrize(
    ("method", "backbone"), [("lmmd", "compact"), ("spdsan", "resnest50d.in1k"), ("rdsan", "resnet50.tv_in1k")]
)
def test_a_command_has_one_default_network(host, method, backbone):
    host((9, 0))
    assert presets.resolve(METHODS[method], TrainSettings(), transform="cwt")[0].backbone == backbone


@pytest.mark.parametrize(("allowed", "workers", "threads"), [("", 2, 4), ("1", 1, 1), ("6", 2, 4), ("3,2", 1, 3)])
def test_workers_keep_within_the_allowed_threads(monkeypatch, allowed, workers, threads):
    monkeypatch.setattr(parallel, "cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", allowed)
    assert parallel.threads_each(workers) == threads


def test_threads_are_told_to_sleep_before_torch_loads():
    program = "import os, sys, bdx_train; print(os.environ['OMP_WAIT_POLICY'], 'torch' in sys.modules)"
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment).split() == [b"PASSIVE", b"False"]
