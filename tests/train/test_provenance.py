"""No test may touch a sample whose label the model, or a run behind it, has seen."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import bdx_prep
import bdx_train
from bdx_prep import BdxError
from bdx_prep.simulate import simulate_signal
from bdx_train.data.provenance import seen_in, touches
from bdx_train.data.splits import select
from bdx_train.settings import names

FAULTS = ("normal", "inner")


@pytest.fixture(scope="module")
def plants(tmp_path_factory):
    """Stores with conditions a, b and c, and two bearings of each fault. `renamed` has the files of `plant`."""
    folder = tmp_path_factory.mktemp("plants")
    stems = [f"{fault}{number}_{condition}" for fault in FAULTS for number in (1, 2) for condition in "abc"]
    for name in ("plant", "renamed", "other"):
        (folder / name).mkdir()
        for seed, stem in enumerate(stems):
            signal = simulate_signal(stem[:-3], rpm=1500, seconds=0.6, seed=seed + 100 * (name == "other"))
            np.save(folder / name / f"{stem.upper() if name == 'renamed' else stem}.npy", signal)
    facts = {f"{fault}{n}": {"fault": fault, "bearing": f"{fault}{n}"} for fault in FAULTS for n in (1, 2)}
    common = {"files": "{label}_{condition}.npy", "rate": 12000}
    entries = {name: {"raw": name, **common} for name in ("plant", "renamed", "other")}
    entries["plant"]["classes"] = facts
    (folder / "datasets.yaml").write_text(json.dumps(entries))
    options = {"config": folder / "datasets.yaml", "window": 256}
    return {name: bdx_prep.build(name, out=folder / f"{name}.zarr", **options).path for name in entries}


@pytest.fixture
def train(plants, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def short(method, **options):
        usual = {"store": plants["plant"], "steps": 1, "batch": 4, "preset": "compact", "device": "cpu"}
        few = {"samples": 8} if method == "finetune" else {}
        return bdx_train.train(method, report=False, **usual | few | options)

    return short


def as_format_1(run):
    config = json.loads((run.path / "config.json").read_text()) | {"format_version": 1}
    del config["labels_seen"]
    settings = config["settings"]
    conditions = settings["cond"] or settings["tgt" if config["method"] == "finetune" else "src"]
    config["labelled"] = {"dataset": "plant", "condition": names(conditions)}
    (run.path / "config.json").write_text(json.dumps(config))
    return bdx_train.load_run(run.path)


@pytest.fixture(params=[lambda run: run, as_format_1], ids=["format 2", "format 1"])
def saved(request):
    return request.param


@given(st.sets(st.integers(0, 70), max_size=6), st.sets(st.integers(0, 70), max_size=6))
def test_windows_touch_exactly_where_they_share_a_sample(plants, trained, tested):
    store = bdx_prep.open_store(plants["plant"])
    domain = select(store, "a", store.classes)

    def samples(places):
        indices = domain.indices[sorted(places)]
        return {(store.recording[i], store.offset[i] + step) for i in indices for step in range(store.window)}

    first, second = (domain[np.array(sorted(places), int)] for places in (trained, tested))
    assert touches(seen_in(first), second) == bool(samples(trained) & samples(tested))


@pytest.mark.parametrize("protocol", ["blocked", "paper"])
@pytest.mark.parametrize(("target", "condition"), [("plant", "a"), ("renamed", "A")])
def test_pretraining_on_the_target_is_refused_under_any_name(train, plants, protocol, target, condition):
    with pytest.raises(BdxError, match="few-shot"):
        train("finetune", src="a", tgt=condition, tgt_store=plants[target], protocol=protocol)


def test_the_same_names_with_other_files_are_no_leak(train, plants):
    run = train("finetune", src="a", tgt="a", tgt_store=plants["other"], pretrain_steps=1)
    assert run.metrics["accuracy"] is not None


def test_a_grandparents_labels_count(train, plants, saved):
    grandparent = saved(train("fit", cond="a"))
    parent = saved(train("finetune", from_=grandparent, tgt="b"))
    for options in ({"tgt": "a"}, {"tgt": "A", "tgt_store": plants["renamed"]}):
        with pytest.raises(BdxError, match="few-shot"):
            train("finetune", from_=parent, **options)
    child = train("finetune", from_=parent, tgt="c")
    shutil.rmtree(grandparent.path)
    with pytest.raises(BdxError, match="few-shot"):
        train("finetune", from_=child, tgt="a")


def test_a_parents_protocol_counts_in_evaluation(train, saved):
    tuned = saved(train("finetune", from_=saved(train("fit", cond="a", protocol="paper")), tgt="b"))
    with pytest.raises(BdxError, match="saw labels of the test windows in 4 recordings"):
        tuned.evaluate(cond="a")
    assert tuned.evaluate()["confusion"] == tuned.metrics["confusion"]


def test_unseen_bearings_are_unseen_by_the_parent_too(train, saved):
    bearing = {"protocol": "bearing", "fold": 0}
    for options in ({}, bearing | {"fold": 1}):
        parent = saved(train("fit", cond="a", **options))
        with pytest.raises(BdxError, match="the same --fold"):
            train("finetune", from_=parent, tgt="b", **bearing)
    tuned = saved(train("finetune", from_=saved(train("fit", cond="a", **bearing)), tgt="b", **bearing))
    assert tuned.evaluate(cond="c")["accuracy"] is not None


def test_the_protocols_sentence_fits_the_data(train, plants):
    def summary(**options):
        return train("source-only", src="a", tgt="b", **options).metrics["summary"]

    assert "the bearings are the same" in summary()
    assert "the bearings may be the same" in summary(store=plants["other"])
    assert "the labels came from another data set" in summary(tgt_store=plants["other"])
    assert "training saw these windows" not in summary(protocol="paper")
    assert "training saw these windows" in train("fit", cond="a", protocol="paper").metrics["summary"]


def test_evaluation_repeats_the_runs_warnings(train):
    run = train("source-only", src="a", tgt="b")
    assert run.metrics["warnings"]
    assert run.evaluate(cond="c")["warnings"] == [f"At training: {text}" for text in run.metrics["warnings"]]


def test_another_file_format_hides_no_leak(train, plants, tmp_path):
    for file in Path(plants["plant"]).with_suffix("").glob("*_a.npy"):
        savemat(tmp_path / f"{file.stem}.mat", {"x": np.load(file).astype(float)})
    (tmp_path / "d.yaml").write_text('again: {raw: ., files: "{label}_{condition}.mat", rate: 12000}')
    again = bdx_prep.build("again", config=tmp_path / "d.yaml", window=256).path
    with pytest.raises(BdxError, match="Source and target share 4 recordings"):
        train("lmmd", src="a", tgt_store=again, tgt="a")
    parent = bdx_train.load_run(train("fit", cond="a").path)
    with pytest.raises(BdxError, match="few-shot"):
        train("finetune", store=again, tgt="a", from_=parent.path)
