"""Methods and networks from outside the package."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn

import bdx_prep
import bdx_train
from bdx_prep import BdxError
from bdx_prep.simulate import simulate_signal
from bdx_prep.support import plugins
from bdx_train.cli import main
from bdx_train.data.images import read_images
from bdx_train.fingerprint import fingerprint
from bdx_train.models.registry import MODELS

ROOT = Path(__file__).parents[2]
PLUGIN = '''
from dataclasses import dataclass
from torch import nn
import bdx_train

@bdx_train.register_model("tiny")
def tiny(shape):
    layer = nn.Conv2d(shape[0], 4, 16, 16)
    return nn.Sequential(layer, nn.ReLU())

@dataclass(frozen=True)
class Options:
    strength: float = 1.0

@bdx_train.register_method("shrink", options=Options, backbone="tiny")
class Shrink(bdx_train.Method):
    """Keep the features small."""

    def penalties(self, step):
        return {"size": self.options.strength * step.features.square().mean()}
'''


@pytest.fixture(autouse=True)
def own_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(plugins, "_ADDED", {})
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(stores):
    def short(method, **options):
        defaults = {"store": stores("cwt"), "src": 1200, "tgt": 1800, "steps": 3, "batch": 4, "device": "cpu"}
        return bdx_train.train(method, **defaults | {"report": False} | options)

    return short


def test_the_example_sweeps_its_own_transform_network_and_loss_against_lmmd(tmp_path):
    example = ROOT / "examples/extend.py"
    assert len(example.read_text().splitlines()) < 60
    subprocess.run([sys.executable, example, tmp_path], check=True)
    runs = bdx_train.find_runs([tmp_path / "sweep"])
    assert {(run.config.method, run.config.options["weight"]) for run in runs} == {
        (method, weight) for method in ("moments", "lmmd") for weight in (0.5, 5)
    }
    assert len(runs) == 8
    for run in runs:
        assert run.config.plugins == [str(example)]
        assert run.log()[run.config.method][1:].min() > 0
        assert run.log()["cross_entropy"][-10:].mean() < 0.5 * run.log()["cross_entropy"][0]
    assert "moments, weight 5" in (tmp_path / "sweep/sweep.md").read_text(encoding="utf-8")


def test_a_plugin_is_a_command_and_its_run_never_imports_it(stores, tmp_path):
    plugin = tmp_path / "mine.py"
    plugin.write_text(PLUGIN)
    words = ["shrink", f"--store={stores('cwt')}", "--src=1200", "--tgt=1800", "--steps=2", "--device=cpu"]
    words += ["--out=run", "--no-report", "--strength=3"]
    assert "No such command" in CliRunner().invoke(main, words).stderr
    assert CliRunner().invoke(main, [*words, "--plugin", "mine.py"]).exit_code == 0
    assert "Keep the features small" in CliRunner().invoke(main, ["--help"]).stdout
    config = json.loads(Path("run/config.json").read_text())
    assert (config["options"], config["plugins"]) == ({"strength": 3}, [str(plugin)])

    plugins._ADDED.clear()
    plugin.write_text("raise SystemExit('imported')")
    refused = CliRunner().invoke(main, ["evaluate", "run"])
    assert f"--plugin {plugin}" in refused.stderr
    assert "damaged" not in refused.stderr
    assert "tiny" not in MODELS
    Path("moved.py").write_text(PLUGIN)
    scored = CliRunner().invoke(main, ["evaluate", "run", "--json", "--plugin=moved.py"])
    assert json.loads(scored.stdout)["confusion"] == bdx_train.load_run("run").metrics["confusion"]


def test_a_missing_plugin_is_one_message():
    result = CliRunner().invoke(main, ["lmmd", "--plugin", "absent.py"])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "absent.py" in result.stderr


def test_a_sweep_repeats_the_runs_of_an_edited_plugin_alone(stores, tmp_path, in_process):
    def sweep(source):
        plugin = tmp_path / f"version{len(list(tmp_path.glob('*.py')))}.py"
        plugin.write_text(source)
        words = ["sweep", "--methods=shrink,source-only", f"--store={stores('cwt')}", "--pairs=1200:1800", "--seeds=1"]
        words += ["--steps=1", "--batch=4", "--device=cpu", "--grid=strength=1,2", f"--plugin={plugin}", "--json"]
        (table,) = json.loads(CliRunner().invoke(main, words).stdout)
        assert [row[0] for row in table["rows"]] == ["shrink, strength 1.0", "shrink, strength 2.0", "source-only"]
        return len(bdx_train.find_runs(["runs/sweep"]))

    assert sweep(PLUGIN) == 3
    assert sweep("# A comment.\n" + PLUGIN) == 3
    assert sweep(PLUGIN.replace("square", "abs")) == 5


def test_a_fingerprint_follows_helpers_and_constants_in_every_process():
    source = (
        "K = 2\ndef helper(x): return K * (x in {'a', 'b', 'c'})\nclass A:\n n = 7\n def f(self): return helper(1)\n"
    )

    def of(text):
        namespace = {"__name__": "notebook"}
        exec(text, namespace)
        return fingerprint(namespace["A"])

    edits = [("K = 2", "K = 3"), ("K *", "K +"), ("n = 7", "n = 8"), ("helper(1)", "helper(2)")]
    assert len({of(source), *(of(source.replace(*edit)) for edit in edits)}) == 5
    assert of(f"other = 1\n{source}") == of(source)
    program = [sys.executable, "-c", f"{source}from bdx_train.fingerprint import fingerprint; print(fingerprint(A))"]
    for seed in "12":
        assert subprocess.check_output(program, env=os.environ | {"PYTHONHASHSEED": seed}).decode().strip() == of(
            source
        )


def test_a_method_sees_even_conditions_and_changes_the_model_at_the_end(train, tmp_path):
    for seed, (fault, condition) in enumerate((fault, name) for fault in ("normal", "inner") for name in "abc"):
        seconds = 5 if condition == "b" else 1
        np.save(f"{fault}_{condition}.npy", simulate_signal(fault, rpm=1500, seconds=seconds, seed=seed))
    (tmp_path / "datasets.yaml").write_text('three: {raw: ., files: "{label}_{condition}.npy", rate: 12000}')
    store = bdx_prep.build("three", transform="gadf")
    condition_of = {
        image.tobytes(): at for image, at in zip(store.images(range(len(store))), store.condition, strict=True)
    }
    steps = []

    @bdx_train.register_method("even", regime="generalisation")
    class Even(bdx_train.Method):
        even_conditions = True

        def build(self):
            self.risk = nn.Parameter(torch.ones(self.conditions))

        def penalties(self, step):
            steps.append(step)
            return {"risk": self.risk.sum()}

        def finish(self, model, task):
            assert (task.test.labels == -1).all()
            nn.init.zeros_(model.head.weight)

    run = train("even", store=store, src=["b", "c"], tgt="a", batch=6, steps=4)
    assert [step.progress.item() for step in steps] == [0, 0.25, 0.5, 0.75]
    for step in steps:
        assert step.conditions.tolist() == [0, 0, 0, 1, 1, 1]
        assert [store.conditions[condition_of[image.numpy().tobytes()]] for image in step.inputs] == list("bbbccc")
    assert run.log()["risk"][-1] < run.log()["risk"][0] == 2
    assert not run.model.head.weight.any()
    assert not run.metrics.adapted


def test_a_method_may_fit_in_its_own_way(train):
    @bdx_train.register_model("rows")
    class Rows(nn.Module):
        def forward(self, images):
            return images[:, 0, ::4]  # a map, whose time axis bdx averages

    @bdx_train.register_method("least-squares", backbone="rows")
    class LeastSquares(bdx_train.Method):
        @torch.no_grad()
        def fit(self, model, task, settings):
            source, target = task.training
            assert (target.labels == -1).all()
            features = model.features(torch.from_numpy(read_images(source)))
            wanted = torch.eye(self.classes)[source.labels]
            model.head.weight[:] = torch.linalg.lstsq(features, wanted).solution.T
            model.head.bias.zero_()
            return bdx_train.Outcome(adapted=True)

    run = train("least-squares", report=True)
    assert run.evaluate(cond=1200).accuracy > 0.9
    assert not any(map(len, run.log().values()))
    assert (run.path / "report.html").is_file()


def test_a_network_may_hold_a_layer_twice_and_view_its_maps(train):
    @bdx_train.register_model("usual")
    class Usual(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Conv2d(1, 3, 64, 64)
            self.layers = nn.Sequential(self.first, nn.ReLU())

        def forward(self, images):
            assert 0 <= images.min() <= images.max() <= 1
            return self.layers(images).view(len(images), -1)

    run = train("lmmd", backbone="usual", checkpoint_seconds=0)
    assert run.model.width == 3 * 4 * 4


def test_a_registered_method_reaches_a_schedulers_workers(stores, tmp_path, scheduler):
    (tmp_path / "mine.py").write_text(PLUGIN)
    plugins.load_plugin("mine.py")
    small = {"pairs": [(1200, 1800)], "seeds": 1, "steps": 1, "batch": 4, "device": "cpu"}
    (run,) = bdx_train.sweep("shrink", store=stores("cwt"), scheduler=scheduler, strength=2, **small).outcomes.values()
    assert run.config.options == {"strength": 2}
    assert run.log()["size"][0] > 0


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (lambda step: step.logits.sum(), "by name"),
        (lambda step: {"each": step.logits.sum(dim=1)}, "one number"),
        (lambda step: {str(step.progress.item()): step.logits.sum()}, "idle one"),
    ],
)
def test_a_wrong_loss_is_named(train, losses, message):
    bdx_train.register_method("wrong")(type("Wrong", (bdx_train.Method,), {"losses": staticmethod(losses)}))
    with pytest.raises(BdxError, match=message):
        train("wrong", always_adapt=True)


def test_a_wrong_network_is_named(train):
    bdx_train.register_model("colour")(lambda: nn.Conv2d(3, 4, 1))
    bdx_train.register_model("flat")(lambda: nn.Flatten(0))
    with pytest.raises(BdxError, match=re.escape("fails on inputs (2, 1, 256, 256)")):
        train("lmmd", backbone="colour")
    with pytest.raises(BdxError, match="must return"):
        train("lmmd", backbone="flat")


@dataclass(frozen=True)
class Clashing:
    steps: int = 1


@dataclass(frozen=True)
class Listed:
    scales: tuple = (1, 2)


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: bdx_train.register_method("lmmd")(bdx_train.Method), "already"),
        (lambda: bdx_train.register_method("predict")(bdx_train.Method), "is a command"),
        (lambda: bdx_train.register_method("mine")(nn.Linear), "subclass"),
        (lambda: bdx_train.register_method(bdx_train.Method), "needs a name"),
        (lambda: bdx_train.register_method("mine", regime="semi"), "Choose from: adaptation"),
        (lambda: bdx_train.register_method("mine", options=dict), "frozen"),
        (lambda: bdx_train.register_method("mine", options=Clashing), "--steps"),
        (lambda: bdx_train.register_method("mine", options=Listed), "int, float, str or bool"),
        (lambda: bdx_train.register_model("mine")(nn.Linear(1, 1)), "a class or a function"),
    ],
)
def test_a_wrong_registration_is_named(register, message):
    with pytest.raises(BdxError, match=message):
        register()


def test_no_method_can_take_a_commands_name():
    for name in main.commands:
        with pytest.raises(BdxError, match="is a command"):
            bdx_train.register_method(name)


def test_the_code_of_the_manual_runs(stores):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(encoding="utf-8"), re.S)
    code = "\n".join(blocks).replace('"data/demo-cwt.zarr"', repr(stores("cwt")))
    namespace = {"__name__": "manual"}
    exec(code, namespace)
    assert namespace["run"].config.options == {"weight": 0.3}
    assert "entropy" in namespace["run"].log()
