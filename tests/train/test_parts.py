"""Training on, and diagnosing, files that hold several recordings."""

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

import bdx_prep
import bdx_train
from bdx_prep.simulate import simulate_signal
from bdx_train.data import splits

FAULTS = ("normal", "inner")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """One file with 40 rows of each class, taking turns, each row one window."""
    folder = tmp_path_factory.mktemp("rows")
    rows = np.stack([simulate_signal(fault, rpm=1200, seconds=4)[:40_960].reshape(40, 1024) for fault in FAULTS], 1)
    pl.DataFrame({"kind": FAULTS * 40, "wave": rows.reshape(80, 1024)}).write_parquet(folder / "all.parquet")
    entry = "rows: {raw: ., files: all.parquet, rate: 12000, rpm: 1200, columns: {label: kind}}"
    (folder / "datasets.yaml").write_text(entry)
    return bdx_prep.build("rows", config=folder / "datasets.yaml", out=folder / "rows.zarr")


def test_the_protocols_deal_whole_rows(store):
    every = splits.select(store, "all", store.classes)
    split = splits.blocked(every)
    assert split.training.indices.tolist() == list(range(56))
    assert split.validation.indices.tolist() == list(range(56, 64))
    assert split.test.indices.tolist() == list(range(64, 80))
    dealt = splits.by_file(every)
    assert len(dealt.training) > len(dealt.test) > 0


@pytest.mark.parametrize("shuffled", [False, True])
def test_rows_cut_with_overlap_share_no_sample_across_the_split(tmp_path, shuffled):
    starts = np.arange(60) * 256
    starts = np.random.default_rng(0).permutation(starts) if shuffled else starts
    signal = simulate_signal("inner", rpm=1200, seconds=2)
    rows = np.stack([signal[start : start + 1024] for start in starts])
    pl.DataFrame({"kind": ["inner"] * 60, "wave": rows}).write_parquet(tmp_path / "all.parquet")
    (tmp_path / "d.yaml").write_text("rows: {raw: ., files: all.parquet, rate: 12000, columns: {label: kind}}")
    store = bdx_prep.build("rows", config=tmp_path / "d.yaml", out=tmp_path / "rows.zarr")
    split = splits.blocked(splits.select(store, "all", store.classes))
    training, validation, test = (starts[part.indices] for part in (split.training, split.validation, split.test))
    assert training.max() + 1024 <= validation.min()
    assert validation.max() + 1024 <= test.min()
    assert (len(training), len(test)) == (41, 9)


def test_a_run_on_rows_knows_each_row_again(store, tmp_path):
    options = {"store": store.path, "cond": "all", "steps": 2, "batch": 8, "device": "cpu"}
    run = bdx_train.train("fit", out=tmp_path / "run", report=False, **options)
    file = store.path.replace("rows.zarr", "all.parquet")
    found = run.predict(file)  # the rate is the run's
    assert [diagnosis.file for diagnosis in found] == [f"{file}[row {row}]" for row in range(1, 81)]
    assert {(diagnosis.error, diagnosis.rate) for diagnosis in found} == {(None, 12000)}


def test_predict_answers_for_each_recording_as_if_it_were_alone(run, tmp_path):
    waves = [simulate_signal(fault, rpm=1200, seconds=1) for fault in FAULTS]
    table = pl.DataFrame(
        {"accel": np.concatenate([*waves, waves[0][:100]]), "run": np.repeat([1, 2, 3], [12000, 12000, 100])}
    )
    table.write_parquet(tmp_path / "a.parquet")
    *found, short = run.predict(tmp_path, rate=12000)
    for diagnosis, alone in zip(found, run.predict(waves, rate=12000), strict=True):
        np.testing.assert_allclose(diagnosis.probabilities, alone.probabilities, atol=1e-6)
    assert short.file.endswith("a.parquet[run=3]")
    assert short.label is None


def test_predict_uses_the_orders_that_a_file_states(run, tmp_path):
    orders = bdx_prep.fault_orders(balls=9, ball_diameter=7.94, pitch_diameter=39.04)
    savemat(
        tmp_path / "a.mat", {"gs": simulate_signal("outer", rpm=1800, seconds=2), "sr": 12000, "rate": 30, **orders}
    )
    assert run.predict(tmp_path / "a.mat")[0].evidence.fault == "outer"
