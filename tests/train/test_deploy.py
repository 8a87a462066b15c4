"""An exported file diagnoses as its run does, with no torch."""

import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from click.testing import CliRunner

import bdx_train
from bdx_prep import BdxError
from bdx_prep.dsp.windows import slice_windows
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_train.cli import main
from bdx_train.evaluation.doubts import Doubt, Kind

RATE = 12_000
NORMAL, INNER, OUTER = (simulate_signal(fault, rpm=1200, seconds=2, seed=3) for fault in ("normal", "inner", "outer"))
WITHOUT_TORCH = """
import sys
class Absent:
    def find_spec(name, path, target=None):
        if name in {blocked}:
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Absent)
from bdx_train.cli import main
main()
"""
TRAIN_EXTRA = ["torch", "timm", "safetensors", "sklearn", "onnx", "onnxscript"]


@pytest.fixture(scope="module")
def exported(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("exported") / "model.onnx"
    result = CliRunner().invoke(main, ["export", str(run.path), "--out", str(path)])
    assert (result.exit_code, result.stdout.strip(), list(path.parent.iterdir())) == (0, str(path), [path])
    return path


def with_metadata(exported, path, change):
    model = onnx.load(exported)
    values = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    change(values)
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in values.items()})
    onnx.save(model, path)
    return path


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        for name in ("outcome", "closest", "familiar", "verdict", "stretch", "error", "doubts", "rate"):
            assert getattr(one, name) == getattr(other, name)
        assert one.novelty == pytest.approx(other.novelty, abs=0.02)
        np.testing.assert_allclose(one.probabilities, other.probabilities, atol=5e-3)


def test_any_program_can_run_the_file(run, exported):
    session = onnxruntime.InferenceSession(exported)
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert (metadata["rate"], metadata["window"], metadata["classes"]) == (RATE, 1024, run.classes)
    assert (metadata["transform"]["name"], metadata["doubts"]) == ("cwt", run.metrics.warnings)
    assert [value.name for value in (*session.get_inputs(), *session.get_outputs())] == ["windows", "probabilities"]
    signal = np.concatenate([INNER, NORMAL, OUTER])
    windows = slice_windows(signal, window=metadata["window"], hop=metadata["hop"])
    (probabilities,) = session.run(None, {"windows": windows.copy()})
    np.testing.assert_allclose(probabilities, run.predict(signal, rate=RATE)[0].probabilities, atol=2e-3)
    assert len(set(probabilities.argmax(axis=1))) >= 3
    np.testing.assert_allclose(session.run(None, {"windows": windows[:1].copy()})[0], probabilities[:1], atol=1e-4)


def test_the_file_names_no_folder_and_no_recording(run, exported):
    for private in ("bdx_train", str(run.path.parent), run.config.recordings[0].file):
        assert private.encode() not in exported.read_bytes()


def test_it_judges_as_the_run_does(run, exported, rig):
    hum = NORMAL + np.sin(np.arange(len(NORMAL)) * 2.1)
    partly_dead = np.concatenate([NORMAL, np.zeros(3000)])
    arrays = [NORMAL, INNER, hum, partly_dead, np.concatenate([NORMAL, NORMAL, OUTER]), NORMAL[:99]]
    model = pickle.loads(pickle.dumps(bdx_train.load_onnx(exported)))  # as a worker process gets it
    ours = model.predict(arrays, rate=RATE)
    assert [d.outcome for d in ours] == ["normal", "inner", "unfamiliar", "cannot tell", "outer", "error"]
    assert_same(ours, run.predict(arrays, rate=RATE))

    own_file = next((rig.parent / "simulated").glob("inner_1800.*"))
    assert model.predict(own_file)[0].verdict == "supports"  # its rpm and its bearing come from the run
    faster = simulate_signal("inner", rpm=1200, seconds=2, rate=16_000)
    assert_same(model.predict(faster, rate=16_000), run.predict(faster, rate=16_000))


def test_a_run_on_angle_images_keeps_its_doubts(stores, tmp_path):
    options = {"src": 1200, "tgt": 1800, "steps": 40, "device": "cpu", "report": False}
    run = bdx_train.train("lmmd", store=stores("angles"), out=tmp_path / "run", **options)
    run.metrics = replace(run.metrics, doubts=(Doubt.of(Kind.INACCURATE, 0.6),))
    model = bdx_train.load_onnx(run.export(tmp_path / "model.onnx"))
    facts = {"rate": RATE, "rpm": 1200, "orders": ORDERS}
    sound, faulty = model.predict([NORMAL, INNER], **facts)
    assert (sound.label, faulty.label) == (None, "inner")
    assert "validation windows" in sound.reason
    assert_same([sound, faulty], run.predict([NORMAL, INNER], **facts))


def test_the_command_needs_no_torch(run, exported, tmp_path):
    np.save(tmp_path / "pump.npy", INNER)

    def predict(model, *words, blocked):
        program = WITHOUT_TORCH.format(blocked=blocked)
        command = [sys.executable, "-c", program, "predict", model, "pump.npy", "--rate=12000", "--json", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    lean = predict(exported, blocked=[*TRAIN_EXTRA, "numba", "scipy", "zarr", "dask", "matplotlib"])
    assert lean.returncode == 0, lean.stderr
    assert json.loads(lean.stdout)[0]["label"] == "inner"
    whole = predict(exported, "--rpm=1200", "--orders=inner=5.4152,outer=3.5848", "--report", blocked=TRAIN_EXTRA)
    assert whole.returncode == 0, whole.stderr
    assert run.metrics.summary in (tmp_path / "diagnosis.html").read_text(encoding="utf-8")
    assert '".[train]"' in predict(run.path, blocked=TRAIN_EXTRA).stderr
    assert '".[predict]"' in predict(exported, blocked=["onnxruntime"]).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.pop("bdx"), "from bdx 0.1, or not from bdx"),
        (lambda values: values["bdx"].update(format_version=2), "Upgrade bdx"),
        (lambda values: values["bdx"]["input"].update(hop=0), r"damaged \(input: "),
        (lambda values: values["bdx"]["calibration"]["features_reference"].update(shape=[7]), "damaged"),
        (lambda values: values["bdx"]["calibration"].pop("features_threshold"), "damaged"),
        (lambda values: values["bdx"]["classes"].pop(), "damaged"),
    ],
)
def test_a_file_that_cannot_judge_says_why(exported, tmp_path, change, message):
    with pytest.raises(BdxError, match=message):
        bdx_train.load_onnx(with_metadata(exported, tmp_path / "model.onnx", change))


@pytest.mark.parametrize("length", [None, 0, 100_000])
def test_a_missing_or_truncated_file_is_one_message(exported, tmp_path, length, capfd):
    if length is not None:
        (tmp_path / "cut.onnx").write_bytes(exported.read_bytes()[:length])
    with pytest.raises(BdxError, match="There is no file" if length is None else r"cut\.onnx is damaged"):
        bdx_train.load_onnx(tmp_path / "cut.onnx")
    assert capfd.readouterr().err == ""
