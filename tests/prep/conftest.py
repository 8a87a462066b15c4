import hashlib
from functools import partial

import numpy as np
import pytest

from bdx_prep import build

ENTRY = 'pump:\n  raw: raw\n  files: "{label}_{condition}.npy"\n  rate: 8000\n  window: 256\n  hop: 100\n'


def _write_pump(folder):
    (folder / "raw").mkdir()
    (folder / "datasets.yaml").write_text(ENTRY)
    for seed, name in enumerate(["inner_fast", "inner_slow", "normal_fast", "normal_slow"]):
        samples = np.random.default_rng(seed).standard_normal(10_156 + 2_500 * seed, np.float32)
        np.save(folder / "raw" / f"{name}.npy", samples)
    return partial(build, "pump", config=str(folder / "datasets.yaml"))


@pytest.fixture
def pump(tmp_path, monkeypatch):
    """`build` for four recordings of noise in ./raw: 100, 125, 150 and 175 windows, which make three shards."""
    monkeypatch.chdir(tmp_path)
    return _write_pump(tmp_path)


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The store of `pump`, built undisturbed on one thread. Read only."""
    folder = tmp_path_factory.mktemp("reference")
    return _write_pump(folder)(out=str(folder / "pump.zarr"), workers=1)


@pytest.fixture(scope="session")
def arrays():
    """A function from a store to a hash of each of its arrays."""

    def hashes(store):
        every = np.arange(len(store))
        values = {"image": store.images(every), "signal": store.signals(every)}
        values |= {name: getattr(store, name) for name in ("label", "condition", "recording", "offset")}
        return {name: hashlib.sha256(array).hexdigest() for name, array in values.items()}

    return hashes
