"""The run folder: its lock, its replacement, and what a damaged or a stranger's folder can do."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

import bdx_train
from bdx_prep import BdxError
from bdx_prep.support.outputs import write_output
from bdx_train.cli import main
from bdx_train.experiments import single
from bdx_train.runs import layout
from bdx_train.training import descent


@pytest.fixture
def train(stores, tmp_path):
    def short(method="lmmd", **options):
        usual = {"store": stores("cwt"), "src": 1200, "tgt": 1800, "steps": 2, "batch": 4, "preset": "compact"}
        return bdx_train.train(method, **usual | {"device": "cpu", "report": False, "out": tmp_path / "run"} | options)

    return short


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path, tmp_path / "copy")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_config(folder, section, **changes):
    config = json.loads((folder / "config.json").read_text())
    config[section] |= changes
    (folder / "config.json").write_text(json.dumps(config))


def test_a_second_trainer_is_refused(train, monkeypatch):
    optimise = descent.optimise

    def with_a_rival(*arguments, **options):
        for overwrite in (False, True):
            with pytest.raises(BdxError, match="Another process is training"):
                train(seed=1, overwrite=overwrite)
        return optimise(*arguments, **options)

    monkeypatch.setattr(descent, "optimise", with_a_rival)
    run = train()
    assert bdx_train.load_run(run.path).config.settings.seed == 0
    assert not list(run.path.glob(".*"))


def test_a_run_outlives_a_successor_that_stops_and_the_successor_resumes(train, monkeypatch, caplog):
    def stop(*_, **__):
        raise KeyboardInterrupt

    first = train()
    before = contents(first.path)
    options = {"steps": 5, "overwrite": True, "checkpoint_seconds": 0}
    with monkeypatch.context() as patch:
        patch.setattr(single, "assess", stop)
        with pytest.raises(KeyboardInterrupt):
            train(**options)
    assert before.items() <= contents(first.path).items()
    assert bdx_train.load_run(first.path).config.settings.steps == 2
    with caplog.at_level("INFO", "bdx"):
        assert len(train(**options).log()["step"]) == 5
    assert "Resuming after step 4" in caplog.text
    assert contents(first.path).keys() == before.keys()
    with pytest.raises(BdxError, match="was replaced"):
        first.model  # noqa: B018


def test_a_crash_at_any_rename_leaves_one_whole_run(train, tmp_path, monkeypatch):
    """The folder is copied before every rename, as a kill would leave it."""
    old = contents(train().path)
    snapshots = []
    replace = Path.replace

    def copy_and_replace(source, target):
        snapshots.append(shutil.copytree(tmp_path / "run", tmp_path / str(len(snapshots))))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_and_replace)
        new = contents(train(steps=3, overwrite=True).path)
    found = [{name: layout.locate(folder, name).read_bytes() for name in old} for folder in snapshots]
    assert all(files in (old, new) for files in found)
    assert (found[0], found[-1]) == (old, new)
    half_moved = snapshots[-3]
    assert len(bdx_train.load_run(half_moved).log()["step"]) == 3
    with pytest.raises(BdxError, match="a finished run"):
        train(out=half_moved)
    assert contents(half_moved) == new


def test_every_file_is_flushed_before_the_run_counts_as_finished(train, tmp_path, monkeypatch):
    flushed = set()

    def note(descriptor):
        if not (tmp_path / "run/metrics.json").exists():
            flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    path = train().path
    assert {file.stat().st_ino for file in (path, *path.iterdir())} <= flushed


def test_replacing_a_run_clears_its_outputs_and_keeps_the_users_files(train):
    path = train("finetune", samples=8, pretrain_steps=1).path
    write_output(path / "model.onnx", "old", kind=layout.EXPORT_KIND)
    write_output(path / "figures/losses.svg", "old", kind=layout.FIGURE_KIND)
    mine = ["figures/confusion.pptx", "figures/confusion.svg", "pretrained/notes.txt"]
    for name in (*mine, "report.html"):
        (path / name).write_text("mine")
    train("finetune", samples=8, pretrain_steps=3, overwrite=True)
    after = contents(path)
    assert {name.as_posix() for name in after if after[name] == b"mine"} == {*mine, "report-replaced-1.html"}
    assert b"old" not in after.values()
    assert len(bdx_train.load_run(path / "pretrained").log()["step"]) == 3


@pytest.mark.parametrize("name", [".lock", ".successor", "pretrained"])
def test_training_follows_no_link_in_the_folder(train, copy, tmp_path, name):
    (copy / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(BdxError, match="is a link"):
        train(out=copy, overwrite=True)
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("name", ["config.json", "metrics.json", "log.csv", "predictions.csv", "samples.npz"])
@pytest.mark.parametrize("content", ["", "[1,\n1", "[" * 10**5, '{"creator": "bdx", "format_version": 1}\n1,2,3'])
def test_a_damaged_file_is_one_message(copy, name, content):
    if name.endswith(".json"):
        content = content.removesuffix("\n1,2,3")
    (copy / name).write_text(content)
    result = CliRunner().invoke(main, ["report", str(copy)])
    assert result.exit_code == 1
    assert f"{copy / name} is damaged" in result.stderr


@pytest.mark.parametrize(
    ("name", "change", "flaw"),
    [
        ("config.json", {"classes": "abc"}, "classes: "),
        ("config.json", {"store": {"path": "x"}}, "store.dataset: "),
        ("config.json", {"settings": {"seed": "7"}}, "settings.seed: "),
        ("config.json", {"settings": {"protocol": "mine"}}, "mine"),
        ("config.json", {"labels_seen": None}, "which labels"),
        ("metrics.json", {"accuracy": 97.5}, "accuracy cannot be 97.5"),
        ("metrics.json", {"recall": [1.0]}, "differ in number"),
        ("metrics.json", {"doubts": [{"kind": "mine", "sentence": ""}]}, "doubts.0.kind: "),
    ],
)
def test_a_wrong_value_is_named_when_the_run_opens(copy, name, change, flaw):
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | change))
    with pytest.raises(BdxError, match=f"{name} is damaged .*{flaw}"):
        bdx_train.load_run(copy)


def test_the_records_come_back_as_they_were_written(run):
    again = bdx_train.load_run(run.path)
    assert again.config == run.config
    assert dict(again.metrics) == json.loads((run.path / "metrics.json").read_text())
    assert again.metrics["accuracy"] == again.metrics.accuracy > 0.5


def test_a_damaged_run_can_be_replaced(train, copy):
    (copy / "config.json").write_text("")
    assert train(out=copy, overwrite=True).finished


@pytest.mark.parametrize(
    "change", [{"name": "regnety_2560"}, {"name": "sa-msdscnn"}, {"image_shape": [10**9, 256]}, {"kernels": None}]
)
def test_a_config_that_names_another_network_takes_no_memory(copy, monkeypatch, change):
    def refuse_large(_module, _name, weight):
        assert weight is None or weight.is_meta or weight.numel() < 10**6

    edit_config(copy, "model", **change)
    watching = torch.nn.modules.module.register_module_parameter_registration_hook(refuse_large)
    with watching, pytest.raises(BdxError, match=r"damaged \((its weights are not|model[.:])"):
        bdx_train.load_run(copy).evaluate()


def test_evaluate_contacts_only_a_store_that_the_user_names(copy, stores, monkeypatch):
    edit_config(copy, "tgt_store", path="memory://theirs/store.zarr")
    with pytest.raises(BdxError, match="pass it as --store"):
        bdx_train.load_run(copy).evaluate()
    assert bdx_train.load_run(copy).evaluate(store=stores("cwt"))["accuracy"] > 0.5


@pytest.mark.parametrize("backbone", ["angle-net", "order-net"])
def test_a_network_for_another_transform_is_named(train, backbone):
    with pytest.raises(BdxError, match="holds cwt images"):
        train(backbone=backbone)
