"""Stores and runs of release 0.1.0 open whole, and still match today's.

released-0.1.0.zip holds four simulated recordings with their datasets.yaml, and what that release made of them: an
`orders` and an `angles` store, and three short runs. Only the folder in the runs' paths was changed.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bdx_prep
import bdx_train
from bdx_prep import BdxError, transforms
from bdx_prep.transforms import angles, orders
from bdx_train.report.run_page import write_report

NAMES = ("orders", "angles")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("released-0.1.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_a_store_is_current_and_equals_a_new_build(name, caplog):
    with caplog.at_level("INFO", "bdx"):
        old = bdx_prep.build("rig", transform=name, out=f"{name}.zarr")
    assert "is current" in caplog.text
    new = bdx_prep.build("rig", transform=name, out="new.zarr")
    assert (new.transform, new.identity) == (old.transform, old.identity)
    every = np.arange(len(old))
    difference = np.abs(new.images(every).astype(int) - old.images(every))
    assert difference.max() <= 1, "The images have changed: raise the transform's version."


@pytest.mark.parametrize("change", [{"version": 2}, {"parameters": {"range_db": 30}}])
def test_a_changed_definition_outdates_a_store_and_a_run(monkeypatch, change):
    monkeypatch.setitem(transforms.TRANSFORMS, "orders", replace(transforms.TRANSFORMS["orders"], **change))
    with pytest.raises(BdxError, match="--overwrite"):
        bdx_prep.build("rig", transform="orders", out="orders.zarr")
    with pytest.raises(BdxError, match="Use the release that made it"):
        bdx_train.load_run("orders").evaluate(store="orders.zarr", snr=10)


@pytest.mark.parametrize("name", NAMES)
def test_a_run_gives_its_results_again(name):
    run = bdx_train.load_run(name)
    new = bdx_prep.build("rig", transform=name, out="new.zarr")
    assert run.evaluate(store=new.path)["confusion"] == run.metrics["confusion"]
    (diagnosis,) = run.predict("raw/inner_b.npy", rate=4000)
    tested = [row for row in run.predictions() if row["recording"] == "inner_b.npy"]
    found = dict(zip(diagnosis.offsets.tolist(), diagnosis.probabilities.max(axis=1), strict=True))
    assert [found[int(row["offset"])] for row in tested] == pytest.approx(
        [float(r["confidence"]) for r in tested], 1e-2
    )
    assert write_report(run).is_file()


def test_a_run_knows_the_labels_that_it_saw():
    options = {"store": "angles.zarr", "from_": "angles", "samples": 4, "steps": 1, "report": False}
    with pytest.raises(BdxError, match="few-shot"):
        bdx_train.train("finetune", tgt="a", **options)
    assert bdx_train.train("finetune", tgt="b", **options).finished
    with pytest.raises(BdxError, match="saw labels of the test windows"):
        bdx_train.load_run("leaked").evaluate(store="orders.zarr")


def test_the_recorded_parameters_are_those_in_use():
    recorded = transforms.describe("orders")
    assert (recorded["splits"], recorded["range_db"]) == (list(orders.SPLITS), orders.RANGE_DB)
    assert (recorded["harmonics"], recorded["slips"]) == (len(orders.HARMONICS), len(orders.SLIPS))
    assert recorded["largest_slip"] == orders.SLIPS[-1]
    recorded = transforms.describe("angles")
    assert recorded["quarters"] == [list(band) for band in angles.BANDS]
    assert (recorded["degrees"], recorded["whitening_bins"]) == (angles.LAGS[[0, -1]].tolist(), angles.WHITENING_BINS)
