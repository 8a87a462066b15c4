import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import zarr
from click.testing import CliRunner
from sklearn import metrics

import bdx_prep
import bdx_train
from bdx_prep import BdxError
from bdx_prep.simulate import simulate_signal
from bdx_train.cli import main
from bdx_train.methods.registry import METHODS

TRANSFER = [
    name
    for name, entry in METHODS.built_in.items()
    if entry.descends and not entry.regime.labels_the_tested_condition and not entry.load().even_conditions
]


@pytest.fixture
def train(stores, tmp_path, monkeypatch):
    """A very short run in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def short(method="lmmd", **options):
        where = {"cond": 1200} if method == "fit" else {"src": 1200, "tgt": 1800}
        defaults = {
            "store": stores("cwt"),
            "steps": 8,
            "batch": 8,
            "report": False,
            "device": "cpu",
            "preset": "compact",
        }
        return bdx_train.train(method, **defaults | where | options)

    return short


def same_weights(a, b):
    return (a.path / "model.safetensors").read_bytes() == (b.path / "model.safetensors").read_bytes()


def relabelled(store, folder, change):
    """Copy a store with other labels on the recordings at 1800 rpm, both in their rows and on their windows."""
    shutil.copytree(store, folder)
    group = zarr.open_group(folder, mode="r+")
    rows = group.attrs["recordings"]
    target = [row for row in rows if row["condition"] == "1800"]
    for row, label in zip(target, change([row["label"] for row in target]), strict=True):
        row["label"] = label
    group.attrs["recordings"] = rows
    numbers = [group.attrs["classes"].index(row["label"]) if row["label"] else -1 for row in rows]
    group["label"][:] = np.array(numbers)[group["recording"][:]]
    return folder


def test_scores_agree_with_scikit_learn(run):
    rows = [row for row in run.predictions() if row["split"] == "test"]
    truth, predicted = [row["label"] for row in rows], [row["predicted"] for row in rows]
    assert run.metrics["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert run.metrics["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert run.metrics["confusion"] == metrics.confusion_matrix(truth, predicted, labels=run.classes).tolist()
    assert bdx_train.load_run(run.path).evaluate()["confusion"] == run.metrics["confusion"]
    assert run.evaluate(cond=1200)["accuracy"] > 0.9 > run.evaluate(cond=1200, snr=-20)["accuracy"]


@pytest.mark.parametrize("protocol", ["blocked", "paper"])
def test_target_labels_change_no_weight(train, stores, tmp_path, protocol):
    shuffled = relabelled(stores("cwt"), tmp_path / "shuffled", lambda labels: labels[1:] + labels[:1])
    blank = relabelled(stores("cwt"), tmp_path / "blank", lambda labels: [None] * len(labels))
    first, second, third = (train(store=store, protocol=protocol) for store in (stores("cwt"), shuffled, blank))
    assert same_weights(first, second)
    assert same_weights(first, third)
    assert second.metrics["confusion"] != first.metrics["confusion"]
    assert third.metrics["accuracy"] is None
    assert not same_weights(first, train(seed=1, protocol=protocol))


@pytest.mark.parametrize("method", TRANSFER)
def test_every_method_trains_a_timm_model(train, method):
    run = train(method, preset="paper", backbone="resnet10t", weights="none", image_size=32, steps=2)
    assert np.isfinite(list(run.log().values())).all()
    assert bdx_train.load_run(run.path).evaluate()["confusion"] == run.metrics["confusion"]


def test_spdsan_steps_resnest50_with_the_papers_recipe(train):
    run = train("spdsan", preset="auto", weights="none", image_size=32, steps=2, batch=2)
    assert run.config.settings.backbone == "resnest50d.in1k"
    assert run.log()["learning_rate"][0] == 0.01
    assert run.model.encoder.model.layer1[0].bn3.weight.abs().max() > 0  # it starts at zero


def test_finetuning_pretrains_once_and_beats_chance(train, stores):
    tuned = train("finetune", samples=20, pretrain_steps=60, steps=60)
    assert tuned.metrics["accuracy"] > 0.7
    assert same_weights(tuned, train("finetune", samples=20, steps=60, from_=tuned.path / "pretrained"))
    assert not same_weights(tuned, train("finetune", samples=20, steps=60, scratch=True))
    with pytest.raises(BdxError, match="few-shot"):
        train("finetune", samples=20, from_=tuned)
    with pytest.raises(BdxError, match="would replace"):
        train("finetune", samples=20, from_=tuned.path / "pretrained", out=tuned.path, overwrite=True)


def test_evaluation_refuses_windows_that_were_trained_on(train, run, rig):
    start = bdx_prep.build("demo", config=rig, out="start.zarr", max_windows=30)
    with pytest.raises(BdxError, match="--max-windows"):
        run.evaluate(store=start.path, cond=1200)
    with pytest.raises(BdxError, match="all over"):
        train(protocol="paper").evaluate(cond=1200)


def test_finetuning_onto_other_classes(train, run, rig, tmp_path):
    for old, new in [("inner", "worn"), ("outer", "outer")]:
        (source,) = rig.parent.rglob(f"{old}_1800.*")
        shutil.copy(source, tmp_path / f"{new}_field{source.suffix}")
    (tmp_path / "datasets.yaml").write_text('mine:\n  raw: .\n  files: "{label}_{condition}.*"\n  rate: 12000\n')
    tuned = train("finetune", store=bdx_prep.build("mine").path, src=None, tgt="field", samples=4, from_=run)
    assert tuned.classes == ["outer", "worn"]
    assert np.shape(tuned.metrics["confusion"]) == (2, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tgt": 7}, "no condition '7'. Choose from: 1200, 1800"),
        ({"tgt": "1200,1800"}, "share 4 recordings"),
        ({"tgt": None}, "needs --tgt"),
        ({"samples": 5}, "takes no --samples"),
        ({"store": None}, "bdx-prep cwru --transform cwt"),
        ({"steps": 0}, "--steps must be"),
        ({"device": "cuda:99"}, "sees"),
        (
            {"learning_rate": 10, "preset": "paper", "backbone": "vgg11", "weights": "none", "image_size": 32},
            "not finite",
        ),
    ],
)
def test_mistakes_are_named(train, options, message):
    with pytest.raises(BdxError, match=message):
        train(**options)


def test_another_rate_names_the_build_that_matches(train, rig):
    other = bdx_prep.build("demo", config=rig, out="slow.zarr", resample=8000)
    with pytest.raises(BdxError, match="--resample 12000"):
        train(tgt_store=other.path)


def test_another_transform_names_the_matching_build(train, stores):
    with pytest.raises(BdxError, match="bdx-prep demo --transform cwt"):
        train(tgt_store=stores("gadf"))


def test_one_class_points_to_the_envelope(train, stores, tmp_path):
    store = relabelled(stores("cwt"), tmp_path / "one", lambda labels: ["normal"] * len(labels))
    with pytest.raises(BdxError, match="bdx-prep envelope"):
        train("fit", cond=1800, store=store)


def test_nothing_is_overwritten_unasked(train, tmp_path):
    first = train(steps=1)
    assert train(steps=1).path != first.path
    with pytest.raises(BdxError, match="--overwrite"):
        train(out=first.path)
    (first.path / "notes.txt").write_text("mine")
    assert len(train(out=first.path, overwrite=True).log()["step"]) == 8
    assert (first.path / "notes.txt").read_text() == "mine"
    with pytest.raises(BdxError, match="did not make"):
        train(out=tmp_path, overwrite=True)


@pytest.mark.parametrize(("stop", "buffer"), [(signal.SIGKILL, 16), (signal.SIGTERM, 2048), (signal.SIGINT, 2048)])
def test_a_stopped_run_resumes_to_the_same_weights(train, stores, tmp_path, stop, buffer, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    options = {"steps": 150, "buffer_mb": buffer, "batch": 8, "preset": "compact", "device": "cpu"}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    words += [f"--store={stores('cwt')}", "--src=1200", "--tgt=1800", "--out=cut", "--checkpoint-seconds=0"]
    with subprocess.Popen([sys.executable, "-c", "from bdx_train.cli import main; main()", "daan", *words]) as child:
        while not (tmp_path / "cut/checkpoint.safetensors").exists():
            assert child.poll() is None
            time.sleep(0.01)
        child.send_signal(stop)
    assert child.returncode
    with pytest.raises(BdxError, match="not finished"):
        bdx_train.load_run("cut")
    resumed, whole = train("daan", out="cut", **options), train("daan", **options)
    assert same_weights(resumed, whole)
    assert (resumed.path / "log.csv").read_text() == (whole.path / "log.csv").read_text()


def test_training_streams_from_s3(train, rig, s3):
    remote = bdx_prep.build("demo", config=rig, out=f"{s3}/demo.zarr", max_windows=30)
    local = bdx_prep.build("demo", config=rig, out="local.zarr", max_windows=30)
    assert same_weights(train(store=remote.path), train(store=local.path))


def test_the_command_prints_the_result_and_the_folder(stores, tmp_path):
    words = ["lmmd", "--store", stores("cwt"), "--src=1200", "--tgt=1800", "--steps=3", "--device=cpu"]
    result = CliRunner().invoke(main, [*words, "--out", str(tmp_path / "run")])
    assert result.stderr.startswith("Preset compact")
    assert all(part in result.stdout for part in ("macro F1", "protocol blocked", "recall", str(tmp_path / "run")))
    assert (tmp_path / "run/report.html").is_file()
    scored = json.loads(CliRunner().invoke(main, ["evaluate", str(tmp_path / "run"), "--snr=2", "--json"]).stdout)
    assert (scored["snr"], scored["protocol"]) == (2, "blocked")
    mistake = CliRunner().invoke(main, [*words, "--tgt=9"])
    assert (mistake.exit_code, mistake.stdout) == (1, "")
    assert "Error: " in mistake.stderr


def test_cwru_adapts_from_0_to_3(real_data, tmp_path):
    store = bdx_prep.build("cwru", raw=real_data / "cwru", out=tmp_path / "cwru.zarr")
    run = bdx_train.train("lmmd", store=store.path, src=0, tgt=3, preset="compact", out=tmp_path / "run", report=False)
    shutil.rmtree(store.path)
    assert run.metrics["accuracy"] >= 0.99
    assert not run.metrics["warnings"]


def test_a_mostly_normal_target_is_left_alone(train, tmp_path):
    for seed, fault in enumerate(["normal", "inner", "outer"] * 2):
        seconds = 0.4 if seed > 3 else 6
        np.save(
            tmp_path / f"{fault}_{'ab'[seed // 3]}.npy", simulate_signal(fault, rpm=1500, seconds=seconds, seed=seed)
        )
    (tmp_path / "datasets.yaml").write_text('plant: {raw: ., files: "{label}_{condition}.npy", rate: 12000}')
    options = {"store": bdx_prep.build("plant").path, "src": "a", "tgt": "b"}
    guarded, control = train(**options), train("source-only", **options)
    assert "source alone" in guarded.metrics["warnings"][0]
    assert torch.equal(guarded.model.head.weight, control.model.head.weight)
    assert train(always_adapt=True, **options).metrics["adapted"]
    assert train().metrics["adapted"]


def test_unseen_bearings_are_held_out_and_scored(real_data, tmp_path):
    store = bdx_prep.build("cwru", raw=real_data / "cwru", transform="orders", out=tmp_path / "cwru.zarr")
    run = bdx_train.train("fit", store=store.path, cond="0,1,2,3", protocol="bearing", out=tmp_path / "run", steps=150)
    labels = {row.file: row.label for row in store.recordings}
    seen = {
        split: {labels[r["recording"]] for r in run.predictions() if r["split"] == split}
        for split in ("test", "validation")
    }
    assert seen["test"] == {"normal", "IR007", "B007", "OR007"}
    assert not seen["test"] & seen["validation"]
    rows, inner = run.metrics["recordings"], run.classes.index("inner")
    expected = metrics.roc_auc_score([row["label"] == inner for row in rows], [row["scores"][inner] for row in rows])
    assert run.metrics["auroc"]["inner"] == pytest.approx(expected)
    assert expected >= 0.9


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_learns(train):
    assert train("fit", device="cuda", steps=200).metrics["accuracy"] > 0.9
