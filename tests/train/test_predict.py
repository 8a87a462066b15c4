import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from scipy.io import savemat

from bdx_prep import BdxError, read
from bdx_prep.dsp.windows import resample
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_prep.support import parallel
from bdx_prep.support.tables import read_csv
from bdx_prep.support.terminal import Commands
from bdx_train import Run, load_run, train
from bdx_train.cli.diagnose import predict

INNER = simulate_signal("inner", rpm=1200, seconds=2, seed=7)


def command(*words):
    return CliRunner().invoke(Commands(commands=[predict]), ["predict", *map(str, words)])


@pytest.mark.parametrize("transform", ["cwt", "gadf", "orders"])
def test_windows_reproduce_the_runs_predictions(transform, run, stores, rig, tmp_path):
    if transform != "cwt":
        options = {"src": 1200, "tgt": 1800, "steps": 5, "batch": 4, "device": "cpu", "report": False}
        run = train("source-only", store=stores(transform), out=tmp_path / "run", **options)
    raw = rig.parent / "simulated"
    result = command(run.path, *raw.glob("*_1800.*"), "--windows", "--csv", tmp_path / "windows.csv")
    assert result.exit_code == 0, result.output
    ours = {(row["file"], row["offset"]): row for row in read_csv(tmp_path / "windows.csv")}
    tested = [row for row in run.predictions() if row["split"] == "test"]
    assert len({row["confidence"] for row in tested}) > 1
    for row in tested:
        again = ours[str(raw / row["recording"]), row["offset"]]
        for name in run.classes:
            assert float(again[f"p_{name}"]) == pytest.approx(float(row[f"p_{name}"]), abs=1e-5)


def test_an_array_gets_a_label_and_evidence(run):
    (diagnosis,) = run.predict(INNER, rate=12_000, rpm=1200, orders=ORDERS)
    assert (diagnosis.label, diagnosis.familiar, diagnosis.verdict) == ("inner", True, "supports")
    assert diagnosis.confidence == pytest.approx(diagnosis.probabilities.mean(axis=0).max())
    assert diagnosis.agreement > 0.9
    assert diagnosis.offsets.tolist() == list(range(0, 24_000 - 1023, 500))
    assert (len(diagnosis.waveform), diagnosis.waveform.max()) == (4000, INNER.max())
    assert diagnosis.image.shape == (256, 256)


def test_given_orders_replace_the_runs(run):
    (diagnosis,) = run.predict(INNER, rate=12_000, rpm=1200, orders={"outer": ORDERS["inner"]})
    assert (diagnosis.evidence.fault, diagnosis.verdict) == ("outer", "contradicts")
    assert (diagnosis.label, diagnosis.reason) == (None, "The network says inner, but the envelope shows outer lines.")


def test_a_comb_that_fits_no_fault_withholds_normal(run):
    sound = simulate_signal("normal", rpm=1200, seconds=4, seed=5)
    noise = np.random.default_rng(0).standard_normal(len(sound))
    ticking = sound + 0.09 * noise * (np.arange(len(sound)) * 6.37 * 20 / 12_000 % 1 < 0.1)
    plain, marked = (run.predict(x, rate=12_000, rpm=1200, orders=ORDERS)[0] for x in (sound, ticking))
    assert (plain.label, marked.label) == ("normal", None)
    assert "order 6.37" in marked.reason


def test_the_runs_orders_are_not_assumed_of_another_machine(run):
    other = simulate_signal("outer", rpm=1200, seconds=1, rate=30_000)
    (assumed,), (given,) = (run.predict(other, rate=12_000, rpm=480, orders=orders) for orders in (None, ORDERS))
    assert (assumed.familiar, assumed.evidence) == (False, None)
    assert (given.familiar, given.evidence.fault, given.verdict) == (False, "outer", None)


def test_another_rate_and_unit_give_the_same_answer(run):
    (diagnosis,) = run.predict(9.81 * resample(INNER, rate=12_000, to=25_600) + 3, rate=25_600)
    assert (diagnosis.label, diagnosis.rate, diagnosis.evidence) == ("inner", 12_000, None)
    assert diagnosis.seconds == pytest.approx(2)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (INNER, {}, "sampling rate"),
        (INNER, {"rate": -1}, "positive"),
        (np.ones((2, 2000)), {"rate": 12_000}, "one channel"),
        ([], {}, "no recordings"),
    ],
)
def test_misuse_is_refused(run, inputs, options, message):
    with pytest.raises(BdxError, match=message):
        run.predict(inputs, **options)


def test_a_rate_is_never_assumed_but_a_known_file_keeps_its_own(run, rig, tmp_path):
    np.save(tmp_path / "bare.npy", INNER)
    assert "--rate" in run.predict(tmp_path / "bare.npy")[0].error
    assert run.predict(tmp_path / "bare.npy", rate=12_000)[0].label == "inner"
    renamed = shutil.copy(rig.parent / "simulated" / "outer_1200.mat", tmp_path / "renamed.mat")
    (known,) = run.predict(renamed, rate=48_000)
    assert (known.label, known.seconds, known.evidence.rpm) == ("outer", 4, 1200)
    assert run.predict(read(renamed))[0].label == "outer"


def test_the_runs_channel_is_a_preference(run, tmp_path):
    outer = simulate_signal("outer", rpm=1200, seconds=2, seed=7)
    savemat(tmp_path / "one.mat", {"probe": INNER})
    savemat(tmp_path / "two.mat", {"fan": INNER, "drive": outer})
    savemat(tmp_path / "unknown.mat", {"x": INNER, "y": outer})
    run = Run(run.path, replace(run.config, input=replace(run.config.input, channel="drive")))
    one, two, unknown = run.predict(tmp_path, rate=12_000)
    assert (one.label, two.label) == ("inner", "outer")
    assert "--channel" in unknown.error
    assert run.predict(tmp_path / "two.mat", rate=12_000, channel="fan")[0].label == "inner"


def test_bad_files_fail_alone_and_set_the_status(run, tmp_path):
    arrays = {"flat": np.ones(3000), "gap": np.append(INNER, np.nan), "good": INNER, "short": INNER[:500]}
    for name, samples in arrays.items():
        np.save(tmp_path / f"{name}.npy", samples)
    result = command(run.path, tmp_path, tmp_path / "absent.npy", "--rate", 12_000, "--json")
    flat, gap, good, short, absent = json.loads(result.stdout)
    assert (result.exit_code, good["label"], good["familiar"], good["error"]) == (1, "inner", True, None)
    for row, cause in ((flat, "flat"), (gap, "non-finite"), (short, "too short"), (absent, "no such file")):
        assert cause in row["error"]
        assert row["label"] is None
    assert "4 of 5 files" in result.stderr


@pytest.mark.parametrize("many", [1000, 2], ids=["threads", "processes"])
def test_files_side_by_side_get_the_answers_they_get_alone(run, rig, monkeypatch, many):
    monkeypatch.setattr(parallel, "_MANY", many)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    files, threads = [*sorted((rig.parent / "simulated").glob("*_1200.*")), "absent.npy"], torch.get_num_threads()
    together, alone = run.predict(files), [run.predict(file)[0] for file in files]
    assert [(d.file, d.label, d.verdict, d.error) for d in together] == [
        (d.file, d.label, d.verdict, d.error) for d in alone
    ]
    assert len({d.label for d in together}) > 2
    for one, other in zip(together, alone, strict=True):
        np.testing.assert_allclose(one.probabilities, other.probabilities, atol=1e-5)
    assert torch.get_num_threads() == threads


def test_very_large_files_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 4)
    monkeypatch.setattr(parallel, "_MOST_BYTES", 1000)
    for size, count in ((10, 4), (500, 2), (5000, 1)):
        (tmp_path / "a.csv").write_bytes(bytes(size))
        assert parallel.at_once([str(tmp_path / "a.csv"), *["absent.csv"] * 9]) == count


def test_the_table_names_no_class_for_an_unfamiliar_recording(run, tmp_path):
    np.save(tmp_path / "hum.npy", np.sin(np.arange(6000)))
    words = command(run.path, tmp_path / "hum.npy", "--rate", 12_000).stdout.split()
    assert "unfamiliar" in words
    assert not set(words) & set(run.classes)


@pytest.mark.parametrize(("option", "name"), [("--csv", "out.csv"), ("--report", "out.html")])
def test_output_replaces_results_and_never_a_recording(run, tmp_path, option, name):
    recording = tmp_path / "a.csv"
    np.savetxt(recording, INNER)
    before = recording.read_bytes()
    result = command(run.path, option, recording, recording, "--rate", 12_000)
    assert (result.exit_code, recording.read_bytes()) == (1, before)
    for _ in range(2):
        result = command(run.path, recording, "--rate", 12_000, option, tmp_path / name)
        assert result.exit_code == 0, result.output
    assert "inner" in (tmp_path / name).read_text(encoding="utf-8")


def test_without_torch_the_command_says_what_to_install(run):
    code = "import sys; sys.modules['torch'] = None; from bdx_train.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "predict", run.path, "a.csv"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        'Error: This needs torch. In the checkout, run: pip install ".[train]"\n',
    )


def test_predicting_imports_no_training_library(run, rig):
    code = "import sys, bdx_train; print(bdx_train.load_run(sys.argv[1]).predict(sys.argv[2])[0].label, *sys.modules)"
    file = rig.parent / "simulated" / "inner_1200.mat"
    label, *modules = subprocess.check_output([sys.executable, "-c", code, run.path, file], text=True).split()
    assert label == "inner"
    assert not {"timm", "sklearn", "zarr", "matplotlib", "torch._dynamo"} & set(modules)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"rate": "12000"}, "`rate` must be a number of Hz, not '12000'"),
        ({"rate": float("nan")}, "positive number of Hz"),
        ({"channel": 1.5}, "`channel` must be"),
        ({"rpm": True}, "`rpm` must be"),
        ({"orders": [5.4, 3.6]}, "`orders` must be a mapping"),
        ({"layout": {"separator": ";"}}, "TextLayout"),
        ({"columns": "label=fault"}, "Columns"),
        ({"inputs": None}, "Give a file, a folder"),
    ],
)
def test_a_wrong_argument_is_named(run, option, message):
    with pytest.raises(BdxError, match=message):
        run.predict(**{"inputs": INNER, "rate": 12_000} | option)


def test_predict_leaves_the_process_as_it_was(run):
    def state():
        return torch.get_num_threads(), torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()

    torch.set_num_threads(2)
    try:
        before = state()
        load_run(run.path).predict([INNER, -INNER], rate=12_000)
        with ThreadPoolExecutor(1) as later_thread:
            assert later_thread.submit(state).result() == state() == before
    finally:
        torch.set_num_threads(1)
