"""bdx_train as a program sees it: signatures, datasets, and what a call leaves behind."""

import inspect
import multiprocessing
import random

import numpy as np
import pytest
import torch
from scipy.io import savemat
from torch.utils.data import DataLoader

import bdx_prep
import bdx_train
from bdx_prep import BdxError
from bdx_prep.simulate import simulate_signal
from bdx_train.experiments.request import resolve
from bdx_train.methods.registry import METHODS
from bdx_train.models.compact import Compact
from bdx_train.report.comparison import compare
from bdx_train.settings import SETTINGS, TrainSettings
from bdx_train.training import loop

PER_RUN = {"src", "tgt", "cond", "seed"}


@pytest.fixture
def short(stores, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return {"store": stores("cwt"), "src": 1200, "tgt": 1800, "steps": 2, "batch": 4, "device": "cpu", "report": False}


@pytest.mark.parametrize(
    ("name", "left_out", "own_defaults"),
    [("train", set(), set()), ("sweep", PER_RUN, {"out", "report"}), ("reproduce", PER_RUN, {"report"})],
)
def test_a_signature_has_each_setting_and_documents_each_argument(name, left_out, own_defaults):
    function = getattr(bdx_train, name)
    parameters = inspect.signature(function).parameters
    assert SETTINGS.keys() - parameters.keys() == left_out
    shared = SETTINGS.keys() - left_out
    assert {key for key in shared if parameters[key].default != SETTINGS[key].default} == own_defaults
    assert [key for key in parameters if f" {key}: " not in function.__doc__.replace("**", "")] == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"learningrate": 1}, "Did you mean learning_rate"),
        ({"steps": 2.5}, "`steps` must be a whole number"),
        ({"seed": None}, "`seed` must be a whole number"),
        ({"report": "no"}, "True or False"),
        ({"weight": "much"}, "`weight` must be a number"),
        ({"weight": float("nan")}, "--weight must be from 0"),
    ],
)
def test_train_names_a_wrong_argument(short, mistake, message):
    with pytest.raises(BdxError, match=message):
        bdx_train.train("lmmd", **short | mistake)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"methods": ["lmd"]}, "Unknown method 'lmd'"),
        ({"methods": "source-only", "weight": 1}, "no option 'weight'"),
        ({"grid": {"wieght": [1]}}, "Did you mean weight"),
        ({"grid": {"weight": 1}}, "list of values"),
        ({"grid": {"weight": [1, -1]}}, "--weight must be from 0"),
        ({"grid": {"seed": [1]}}, "cannot vary"),
        ({"pairs": (1200, 1800)}, "is not one"),
        ({"workers": 0}, "--workers"),
    ],
)
def test_a_sweep_names_a_wrong_argument_before_any_run(stores, tmp_path, mistake, message):
    with pytest.raises(BdxError, match=message):
        bdx_train.sweep(store=stores("cwt"), out=tmp_path, **mistake)
    assert not list(tmp_path.iterdir())


def test_a_call_leaves_the_process_as_it_was(short, monkeypatch):
    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), torch.is_grad_enabled()

    libc = []
    monkeypatch.setattr("platform.libc_ver", lambda: libc.append("asked") or ("", ""))  # only mallopt's caller asks
    with torch.no_grad():
        before = state()
        bdx_train.train("lmmd", **short).evaluate()
        with pytest.raises(BdxError):
            bdx_train.train("lmmd", **short | {"backbone": "sa-msdscnn", "kernels": 2})
        assert state() == before
    assert not libc


def test_a_run_has_the_identity_that_a_sweep_expects(short):
    def identity(**changes):
        options = {"weight": changes.pop("weight")} if "weight" in changes else {}
        return resolve("lmmd", TrainSettings(**short | changes), options).identity

    assert bdx_train.train("lmmd", **short).config.identity == identity()
    assert identity(preset="compact", weight=0.5, seed=np.int64(0), store=short["store"] + "/") == identity()
    assert identity(weight=1) != identity() != identity(seed=1)


@pytest.mark.parametrize(("preset", "passes"), [("compact", [8]), ("paper", [4, 4])])
def test_the_papers_recipe_passes_each_domain_alone(short, monkeypatch, preset, passes):
    sizes = []
    forward = Compact.forward

    def counting(self, images):
        if self.training:
            sizes.append(len(images))
        return forward(self, images)

    monkeypatch.setattr(Compact, "forward", counting)
    bdx_train.train("lmmd", **short, preset=preset, backbone="compact")
    assert sizes == 2 * passes


def test_only_a_safe_step_on_cuda_is_recorded():
    assert loop.is_recordable(torch.device("cuda"), "compact", graph_safe=True)
    assert not loop.is_recordable(torch.device("cuda"), "compact", graph_safe=False)
    assert not loop.is_recordable(torch.device("cpu"), "compact", graph_safe=True)


def test_outside_code_runs_eagerly_unless_it_says_otherwise(monkeypatch):
    monkeypatch.setattr("bdx_prep.support.plugins._ADDED", {})
    bdx_train.register_method("child")(type("Child", (METHODS["lmmd"].load(),), {}))
    bdx_train.register_model("plain")(torch.nn.Flatten)
    bdx_train.register_model("vouched", graph_safe=True)(torch.nn.Flatten)
    assert not METHODS["child"].graph_safe
    assert not loop.is_recordable(torch.device("cuda"), "plain", graph_safe=True)
    assert loop.is_recordable(torch.device("cuda"), "vouched", graph_safe=True)


def test_datasets_are_a_runs_splits(run, stores):
    store = bdx_prep.open_store(stores("cwt"))
    splits = bdx_train.datasets(store, src=1200, tgt=1800, as_stored=True)
    rows = [row for row in run.predictions() if row["split"] == "test"]
    images, labels = next(iter(DataLoader(splits.test, len(splits.test))))
    assert [int(row["offset"]) for row in rows] == store.offset[splits.test.indices].tolist()
    assert [row["label"] for row in rows] == [splits.classes[label] for label in labels]
    assert [row["predicted"] for row in rows] == [run.classes[number] for number in run.model(images).argmax(dim=1)]
    assert {label for _, label in splits.target} == {-1}
    parts = [set(part.indices) for part in (splits.source, splits.validation, splits.target, splits.test)]
    assert sum(map(len, parts)) == len(set.union(*parts))
    with pytest.raises(BdxError, match="share"):
        bdx_train.datasets(store, src=1200, tgt=1200)


@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_datasets_feed_a_loader_with_workers(stores, start):
    store = bdx_prep.open_store(stores("cwt"))
    source = bdx_train.datasets(store.path, src=1200, tgt=1800).source
    assert source[-1][0].shape == (1, 256, 256)
    batches = list(DataLoader(source, 64, num_workers=1, multiprocessing_context=start, timeout=120))
    inputs, labels = (torch.cat(parts) for parts in zip(*batches, strict=True))
    assert torch.equal(inputs[:, 0], torch.from_numpy(store.images(source.indices)) / 255)
    assert labels.tolist() == store.label[source.indices].tolist()


def test_a_comparison_names_an_option_only_where_a_methods_runs_differ_in_it(short):
    runs = [bdx_train.train(method, **short) for method in ("lmmd", "dan", "source-only")]
    assert set(compare(runs)[0].methods) == {"lmmd", "dan", "source-only"}
    heavier = bdx_train.train("lmmd", weight=2, **short)
    assert set(compare([runs[0], heavier])[0].methods) == {"lmmd, weight=0.5", "lmmd, weight=2.0"}


def test_a_fault_that_only_the_last_channel_shows_is_learnt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (fault, condition) in enumerate((fault, name) for fault in ("normal", "outer") for name in "ab"):
        quiet = simulate_signal("normal", rpm=1500, seconds=2, seed=10 + seed)
        telling = simulate_signal(fault, rpm=1500, seconds=2, seed=seed)
        savemat(f"{fault}_{condition}.mat", {"x": quiet, "y": telling})
    entry = 'two: {raw: ., files: "{label}_{condition}.mat", rate: 12000, channels: [x, y]}'
    (tmp_path / "datasets.yaml").write_text(entry)
    store = bdx_prep.build("two")
    assert bdx_train.datasets(store, src="a", tgt="b").source[0][0].shape == (2, 256, 256)
    small = {"store": store, "src": "a", "tgt": "b", "batch": 8, "device": "cpu", "report": False}
    assert bdx_train.train("lmmd", steps=40, **small).metrics.accuracy == 1
    tuned = bdx_train.train("finetune", preset="compact", samples=4, pretrain_steps=2, steps=2, noise=10, **small)
    assert np.isfinite(tuned.log()["cross_entropy"]).all()
