from contextlib import contextmanager
from functools import cache

import pytest
import torch

import bdx_prep
import bdx_train
from bdx_prep.simulate import simulate_rig
from bdx_prep.transforms import TRANSFORMS
from bdx_train.experiments import jobs

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    """The datasets.yaml of the simulated recordings."""
    return simulate_rig(tmp_path_factory.mktemp("rig"), seconds=4)


@pytest.fixture(scope="session")
def stores(rig):
    """Transform name -> the path of a small store with the conditions 1200 and 1800."""

    @cache
    def store(transform):
        lengths = {"window": 8192, "hop": 1024} if TRANSFORMS[transform].needs else {}
        return bdx_prep.build(
            "demo", config=rig, transform=transform, out=rig.parent / f"{transform}.zarr", **lengths
        ).path

    return store


@pytest.fixture(scope="session")
def run(stores, tmp_path_factory):
    options = {"store": stores("cwt"), "src": 1200, "tgt": 1800, "steps": 80, "batch": 16, "device": "cpu"}
    return bdx_train.train("lmmd", out=tmp_path_factory.mktemp("runs") / "lmmd", report=False, **options)


@pytest.fixture
def in_process(monkeypatch):
    """Spare the start of worker processes, where they are not what is tested."""
    monkeypatch.setattr(jobs, "_runner", contextmanager(lambda *_: iter([(jobs._run, 1)])))
