"""Stores and runs of release 0.1.0 open whole, and still match today's.

released-0.1.0.tar.xz holds four simulated recordings with their datasets.yaml, and what that release made of them: a
store and a short run of each transform, a run whose test leaks, and in diagnoses.json what each run said of each
recording. Only the folder in the runs' paths was changed.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bdx_prep
import bdx_train
from bdx_prep import BdxError, transforms
from bdx_prep.transforms import angles, orders
from bdx_train.report.run_page import write_report

SHORT = {"window": 256, "hop": 256, "max_windows": 2}
BUILT_WITH = {"cwt": SHORT, "stft": SHORT, "gadf": SHORT | {"max_windows": 3}, "orders": {}, "angles": {}}
NAMES = tuple(BUILT_WITH)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(Path(__file__).with_name("released-0.1.0.tar.xz"), folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def released(unpacked, tmp_path, monkeypatch):
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_a_store_is_current_and_equals_a_new_build(name, caplog):
    with caplog.at_level("INFO", "bdx"):
        old = bdx_prep.build("rig", transform=name, out=f"{name}.zarr", **BUILT_WITH[name])
    assert "is current" in caplog.text
    new = bdx_prep.build("rig", transform=name, out="new.zarr", **BUILT_WITH[name])
    assert new.transform.at_version(1) == old.transform
    assert (new.identity == old.identity) == (new.transform.version == 1)
    every = np.arange(len(old))
    assert np.array_equal(new.signals(every), old.signals(every))
    for column in ("label", "condition", "recording", "offset"):
        assert np.array_equal(getattr(new, column), getattr(old, column))
    is_same = new.transform == old.transform
    images = new.images(every) if is_same else old.transform.apply(old.signals(every), old.lines(every))
    difference = np.abs(images.astype(int) - old.images(every))
    assert difference.max() <= 1, "The images have changed: raise the transform's version."


@pytest.mark.parametrize("change", [("version", 9), ("parameters", {"range_db": 30})])
def test_a_changed_definition_outdates_a_store_and_a_run(monkeypatch, change):
    monkeypatch.setattr(transforms.TRANSFORMS["orders"], *change)
    with pytest.raises(BdxError, match="--overwrite"):
        bdx_prep.build("rig", transform="orders", out="orders.zarr")
    with pytest.raises(BdxError, match="Use the release that made it"):
        bdx_train.load_run("orders").evaluate(store="orders.zarr", snr=10)


@pytest.mark.parametrize("name", NAMES)
def test_a_run_gives_its_results_again(name):
    run = bdx_train.load_run(name)
    new = bdx_prep.build("rig", transform=name, out="new.zarr", **BUILT_WITH[name])
    assert run.evaluate(store=new.path)["confusion"] == run.metrics["confusion"]
    (diagnosis,) = run.predict("raw/inner_b.npy", rate=4000)
    tested = [row for row in run.predictions() if row["recording"] == "inner_b.npy"]
    found = dict(zip(diagnosis.offsets.tolist(), diagnosis.probabilities.max(axis=1), strict=True))
    assert [found[int(row["offset"])] for row in tested] == pytest.approx(
        [float(r["confidence"]) for r in tested], 1e-2
    )
    assert write_report(run).is_file()


@pytest.mark.parametrize("name", NAMES)
def test_a_run_predicts_as_it_did(name):
    then = json.loads(Path("diagnoses.json").read_text())[name]
    now = {Path(diagnosis.file).name: diagnosis for diagnosis in bdx_train.load_run(name).predict("raw", rate=4000)}
    assert now.keys() == then.keys()
    for file, diagnosis in now.items():
        np.testing.assert_allclose(diagnosis.probabilities, then[file]["probabilities"], atol=2e-3)
        assert diagnosis.novelty == pytest.approx(then[file]["novelty"], abs=0.02)
        assert diagnosis.closest == then[file]["closest"]
        was_wrongly_normal = then[file]["label"] == "normal" and file.startswith("inner")  # and is now withheld
        assert diagnosis.label == (None if was_wrongly_normal else then[file]["label"])


@pytest.mark.parametrize("name", [*NAMES, "leaked"])
def test_a_run_opens_whole(name):
    run = bdx_train.load_run(name)
    assert json.loads(Path(name, "metrics.json").read_text()).items() <= run.metrics.items()
    config = json.loads(Path(name, "config.json").read_text())
    for setting in ("src", "tgt", "seed", "protocol", "backbone", "steps", "learning_rate"):
        assert getattr(run.config.settings, setting) == config["settings"][setting]
    assert [recording.sha256 for recording in run.config.recordings] == [row["sha256"] for row in config["recordings"]]
    assert len(run.log()["step"]) == run.config.settings.steps


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Only 61% of the labelled validation windows are right. Try more --steps.", "inaccurate"),
        ("Many target windows lie much closer to a class boundary than the source's do: the", "near_boundary"),
        ("Almost no target window is predicted as inner. Unless", "collapsed"),
        ("No training window has the classes ball.", "untrained"),
        ("The model lacks the classes ball; their windows are not scored.", "unscored_classes"),
        ("One state seems to fill much of the target, where", "not_adapted"),
        ("A note of one's own.", "other"),
    ],
)
def test_a_warning_gets_its_kind(sentence, kind):
    path = Path("stft/metrics.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"warnings": [sentence]}))
    assert bdx_train.load_run("stft").metrics.doubts == (bdx_train.Doubt(kind, sentence),)


def test_a_run_knows_the_labels_that_it_saw():
    options = {"store": "angles.zarr", "from_": "angles", "samples": 4, "steps": 1, "report": False}
    with pytest.raises(BdxError, match="few-shot"):
        bdx_train.train("finetune", tgt="a", **options)
    assert bdx_train.train("finetune", tgt="b", **options).finished
    with pytest.raises(BdxError, match="saw labels of the test windows"):
        bdx_train.load_run("leaked").evaluate(store="orders.zarr")


def test_the_recorded_parameters_are_those_in_use():
    recorded = transforms.get_transform("orders").parameters
    assert (recorded["splits"], recorded["range_db"]) == (list(orders.SPLITS), orders.RANGE_DB)
    assert (recorded["harmonics"], recorded["slips"]) == (len(orders.HARMONICS), len(orders.SLIPS))
    assert recorded["largest_slip"] == orders.SLIPS[-1]
    recorded = transforms.get_transform("angles").parameters
    assert recorded["quarters"] == [list(band) for band in angles.BANDS]
    assert (recorded["degrees"], recorded["whitening_bins"]) == (angles.LAGS[[0, -1]].tolist(), angles.WHITENING_BINS)
