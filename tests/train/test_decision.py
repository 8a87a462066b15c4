"""`normal` has to be earned, and every other answer comes with its reason."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from bdx_prep import build, read
from bdx_prep.dsp.windows import resample
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_prep.support.tables import read_csv
from bdx_prep.support.terminal import Commands
from bdx_train import load_run, train
from bdx_train.cli.diagnose import predict
from bdx_train.evaluation.doubts import Doubt, Kind

RATE = 12_000
TIME = np.arange(8 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))
HUM = np.sin(2 * np.pi * 50 * TIME) + 0.05 * NOISE
NORMAL = simulate_signal("normal", rpm=1200, seconds=8, seed=7)
INNER = simulate_signal("inner", rpm=1200, seconds=8, seed=7)
BEARING = {"rate": RATE, "rpm": 1200, "orders": ORDERS}
QUICK = {"device": "cpu", "report": False}


def store_of(folder, recordings, *, rate=RATE, entry="", **options):
    """Build a store from {"LABEL_CONDITION": samples}."""
    (folder / "raw").mkdir(parents=True)
    for name, samples in recordings.items():
        np.save(folder / "raw" / f"{name}.npy", samples)
    (folder / "rig.yaml").write_text(f'rig: {{raw: raw, files: "{{label}}_{{condition}}.npy", rate: {rate}, {entry}}}')
    return build("rig", config=folder / "rig.yaml", out=folder / "rig.zarr", workers=1, **options).path


def adapt(folder, source, target, *, rate=RATE, steps=80, **options):
    """Train on {label: samples} and the unlabelled {name: samples}."""
    labelled = store_of(folder / "a", {f"{label}_a": samples for label, samples in source.items()}, rate=rate)
    other = store_of(folder / "b", {f"{name}_b": samples for name, samples in target.items()}, rate=rate)
    settings = {"store": labelled, "tgt_store": other, "src": "a", "tgt": "b", "steps": steps, "batch": 16}
    return train("lmmd", out=folder / "run", **settings, **QUICK, **options)


def rig(*faults, rpm, **options):
    return {fault: simulate_signal(fault, rpm=rpm, seconds=4, **options) for fault in faults}


def warns(run, kind):
    return kind in {doubt.kind for doubt in run.metrics.doubts}


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    """A run on order images, whose entry gives every file the same `bearing`."""
    folder = tmp_path_factory.mktemp("portable")
    recordings = {f"{f}_a": simulate_signal(f, rpm=1200, seconds=16) for f in ("normal", "inner", "outer", "ball")}
    entry = f"rpm: 1200, bearing: 6205, orders: {json.dumps(ORDERS)}"
    store = store_of(folder, recordings, entry=entry, transform="orders", hop=4096)
    return train("fit", store=store, cond="a", steps=200, out=folder / "run", **QUICK)


def test_a_sound_recording_earns_normal(run, portable):
    for model in (run, portable):
        (diagnosis,) = model.predict(NORMAL, **BEARING)
        assert (diagnosis.label, diagnosis.reason, diagnosis.doubts) == ("normal", None, ())


def test_one_bearing_type_for_all_files_leaves_a_usable_limit(portable):
    assert portable.calibration["features_threshold"] > 0.1
    assert portable.predict(INNER, **BEARING)[0].label == "inner"


@pytest.mark.parametrize("start", [5.3, 7.3, 2.0])
def test_a_fault_in_part_of_a_recording_is_named_with_its_stretch(run, start):
    (diagnosis,) = run.predict(np.where(start < TIME, INNER, NORMAL), rate=RATE)
    assert diagnosis.label == "inner"
    assert diagnosis.stretch == pytest.approx((start, 8), abs=0.15)
    assert diagnosis.confidence > 0.8


@pytest.mark.parametrize(
    ("ending", "cause"),
    [(2 * NOISE, "of its windows"), (0 * NOISE, "flat or silent"), (1e-4 * NOISE, "flat or silent")],
    ids=["loud", "dead", "silent"],
)
def test_a_spoilt_part_forbids_normal_and_hides_no_fault(run, portable, ending, cause):
    for model in (run, portable):
        (sound,) = model.predict(np.where(TIME > 4.6, ending, NORMAL), **BEARING)
        assert (sound.label, sound.confidence, sound.outcome) == (None, None, "cannot tell")
        assert cause in sound.reason
    assert run.predict(np.where(TIME > 4.6, ending, INNER), rate=RATE)[0].label == "inner"


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.where(TIME == 1, 5.0, 0), "flat or stuck"),
        (512.0 + (NOISE > 0), "flat or stuck"),
        (HUM, "hum"),
        (40 + 0.1 * TIME + 0.05 * NOISE, "no vibration"),
        (NOISE, "featureless"),
        (np.clip(NORMAL, -0.2, 0.2), "clipped"),
        (np.convolve(NOISE, np.hanning(5), "same"), "no tone"),
        (np.resize(NORMAL[:4096], len(TIME)), "frozen buffer"),
    ],
    ids=["spike", "stuck", "hum", "temperature", "noise", "clipped", "filtered noise", "frozen"],
)
def test_a_dead_sensor_is_not_healthy(portable, samples, cause):
    (diagnosis,) = portable.predict(samples, **BEARING)
    assert (diagnosis.label, diagnosis.error) == (None, None)
    assert cause in diagnosis.reason


def test_a_table_of_windows_names_a_recording_that_has_none(run, tmp_path):
    np.save(tmp_path / "stuck.npy", 512.0 + (NOISE > 0))
    words = ["predict", str(run.path), str(tmp_path / "stuck.npy"), "--rate", "12000", "--windows"]
    assert "flat or stuck" in CliRunner().invoke(Commands(commands=[predict]), words).stderr


def test_order_images_show_a_fault_in_part_of_a_recording(portable):
    (diagnosis,) = portable.predict(np.where(TIME > 5.3, INNER, NORMAL), **BEARING)
    assert diagnosis.label == "inner"
    assert diagnosis.stretch == pytest.approx((5.3, 8), abs=1.4)  # a window's length


def test_a_fault_that_comes_in_short_bursts_forbids_normal(run):
    (bursts,) = run.predict(np.where((TIME + 0.5) % 2 < 0.06, 2 * INNER, NORMAL), rate=RATE)
    assert bursts.outcome == "cannot tell"
    (knock,) = run.predict(np.where((TIME > 4) & (TIME < 4.06), 2 * INNER, NORMAL), rate=RATE)
    assert knock.label == "normal"


def test_a_long_window_does_not_average_a_brief_surge_away(portable):
    (surge,) = portable.predict(np.where((TIME > 4) & (TIME < 4.3), 0.6 * NOISE, NORMAL), **BEARING)
    assert surge.label is None
    assert "far louder than the rest from 4" in surge.reason or "far louder than the rest from 3.9" in surge.reason
    (knock,) = portable.predict(np.where((TIME > 4) & (TIME < 4.02), 0.6 * NOISE, NORMAL), **BEARING)
    assert knock.label == "normal"


def test_sentinels_do_not_hide_a_fault(run, portable):
    marked = np.where(np.arange(len(TIME)) % 12_000 == 5000, -9999, INNER)
    for model in (run, portable):
        (diagnosis,) = model.predict(marked, **BEARING)
        assert (diagnosis.label, diagnosis.verdict) == ("inner", "supports")
        assert "8 stray samples of -9999" in diagnosis.reason


def test_the_training_rigs_bearing_is_never_assumed(run, portable):
    assert "--orders" in portable.predict(INNER, rate=RATE, rpm=1200)[0].error
    (bare,) = run.predict(INNER, rate=RATE, rpm=1200)
    assert (bare.label, bare.evidence, bare.orders) == ("inner", None, None)
    assert run.predict(INNER, **BEARING)[0].summary()["orders"] == ORDERS


def test_what_the_run_cannot_see_is_not_normal(portable):
    time = np.arange(4 * len(TIME)) / (4 * RATE)
    age = time % (1 / (3.31 * 20))  # of impacts at an order that the bearing does not have, so the envelope is silent
    ringing = np.exp(-800 * age) * np.sin(2 * np.pi * 15_000 * age)
    sound = resample(NORMAL, rate=RATE, to=4 * RATE)
    plain, high = portable.predict([sound, sound + ringing], **BEARING | {"rate": 4 * RATE})
    (slow,) = portable.predict(NORMAL, **BEARING | {"rpm": 40})
    assert (plain.label, high.label, slow.label) == ("normal", None, None)
    assert "above 6000 Hz" in high.reason
    assert "0.91 turns" in slow.reason


def test_strangers_in_the_target_do_not_vouch_for_themselves(tmp_path):
    known = ("normal", "inner", "outer")
    shrill = resample(simulate_signal("ball", rpm=650, seconds=8), rate=2 * RATE, to=RATE)
    strangers = {"new": 3 * shrill, "hum": HUM[:48_000]}
    run = adapt(tmp_path, rig(*known, rpm=1200), rig(*known, rpm=1300) | strangers, always_adapt=True)
    assert Doubt.of(Kind.UNKNOWN_STATE, "hum_b.npy, new_b.npy") in run.metrics.doubts
    for diagnosis in run.predict(list(strangers.values()), rate=RATE):
        assert (diagnosis.label, diagnosis.familiar, diagnosis.outcome) == (None, False, "unknown")


def test_a_failed_transfer_says_so_wherever_the_run_goes(tmp_path):
    faults = ("normal", "inner", "outer", "ball")
    # Another machine: each fault rings at frequencies of its own.
    rates = dict(zip(faults, (12_000, 20_000, 30_000, 50_000), strict=True))
    target = {f: simulate_signal(f, rpm=1200, seconds=48_000 / rates[f], rate=rates[f], seed=1) for f in faults}
    source = rig(*faults, rpm=1200)
    run = adapt(tmp_path, source, target, always_adapt=True)
    assert warns(run, Kind.FAILED)
    assert [d.label for d in run.predict([target[f] for f in faults[1:]], rate=RATE)] == [None] * 3
    assert run.predict(source["inner"], rate=RATE)[0].label == "inner"

    words = ["predict", run.path, tmp_path / "b/raw/ball_b.npy", "--csv", tmp_path / "t.csv"]
    words += ["--report", tmp_path / "page.html"]
    table = CliRunner().invoke(Commands(commands=[predict]), list(map(str, words)))
    as_json = CliRunner().invoke(Commands(commands=[predict]), [*map(str, words[:3]), "--json"])
    (row,) = json.loads(as_json.stdout)
    (cells,) = read_csv(tmp_path / "t.csv")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert row["doubts"] == run.metrics["warnings"]
    assert cells["reason"] == row["reason"]
    for text in (table.stdout, page):
        assert " ".join(row["reason"].split()[:4]) in " ".join(text.split())
    for text in (table.stderr, cells["doubts"], page):
        assert "The transfer has probably failed" in text


def test_a_doubtful_run_gives_no_normal(run):
    doubtful = load_run(run.path)
    doubtful.metrics = replace(run.metrics, doubts=(Doubt(Kind.INACCURATE, "In any words."),))
    sound, faulty = doubtful.predict([NORMAL, INNER], rate=RATE)
    assert (sound.label, faulty.label) == (None, "inner")
    assert "validation windows" in sound.reason


def test_a_run_without_passages_still_predicts_and_asks_to_be_trained_again(run):
    old = load_run(run.path)
    old.calibration = {k: v for k, v in run.calibration.items() if k.startswith(("temp", "features", "spectrum"))}
    sound, faulty = old.predict([NORMAL, INNER], rate=RATE)
    assert (sound.label, faulty.label, sound.doubts) == ("normal", "inner", (Doubt.of(Kind.UNVETTED).sentence,))


def test_the_decision_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; import bdx_train.diagnosis.examine"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_new_fault_on_uestc_is_unknown(real_data, tmp_path):
    def states(rpm, **letters):
        files = {name: real_data / f"uestc/{code}_{rpm}/{code}_{rpm}_1.mat" for name, code in letters.items()}
        return {name: read(file, channel="Data").samples[:80_000] for name, file in files.items()}

    target = states(1200, inner="I", outer="O", ball="B")
    run = adapt(tmp_path, states(1000, normal="N", inner="I", outer="O"), target, rate=20_000, steps=150)
    noise = np.random.default_rng(0).normal(size=80_000)
    outcomes = [d.outcome for d in run.predict([*target.values(), noise], rate=20_000)]
    assert outcomes[:3] == ["inner", "outer", "unknown"]
    assert outcomes[3] not in run.classes


@pytest.fixture(scope="module")
def cwru(real_data):
    def states(sensor, first):
        numbers = {"normal": 97, "IR007": 105, "B007": 118, "OR007": 130, "IR014": 169, "B014": 185, "OR021": 234}
        found = {}
        for label, number in numbers.items():
            rate = 48_000 if label == "normal" else RATE
            samples = read(real_data / f"cwru/{number + first}.mat", channel=f"*_{sensor}_time", rate=rate).samples
            found[label] = resample(samples, rate=rate, to=RATE)[:60_000]
        return found

    return states


def test_a_fault_in_part_of_a_cwru_recording(cwru, tmp_path):
    target = cwru("DE", 1)
    run = adapt(tmp_path, cwru("DE", 0), target, steps=150)
    sound = target["normal"]
    endings = [sound[40_000:], target["IR007"][40_000:], NOISE[:25_000], np.zeros(27_000)]
    whole, partial, loud, dead = run.predict([np.r_[sound[: -len(end)], end] for end in endings], rate=RATE)
    assert [whole.label, partial.label, loud.label, dead.label] == ["normal", "IR007", None, None]
    assert partial.stretch == pytest.approx((10 / 3, 5), abs=0.1)


def test_adaptation_to_the_fan_end_does_not_hide_its_failure(cwru, tmp_path):
    target = cwru("FE", 0)
    run = adapt(tmp_path, cwru("DE", 0), target, steps=150)
    assert warns(run, Kind.FAILED)
    assert not any(d.label for d in run.predict(list(target.values()), rate=RATE))


def test_a_cwru_run_gives_mfpt_no_wrong_answer(real_data, cwru, tmp_path):
    files = sorted(real_data.glob("formats/mfpt/*.mat"))
    signals = [read(file) for file in files]
    target = {f"m{i}": resample(s.samples, rate=s.rate, to=RATE) for i, s in enumerate(signals)}
    adapted = adapt(tmp_path, cwru("DE", 0), target, steps=150, always_adapt=True)
    assert [(d.label, bool(d.doubts)) for d in adapted.predict(files)] == [(None, True)] * 2

    store = build("cwru", raw=real_data / "cwru", transform="orders", hop=8192, out=tmp_path / "orders.zarr")
    portable = train("fit", store=store.path, cond="0,3", protocol="bearing", steps=200, out=tmp_path / "fit", **QUICK)
    assert all("--orders" in d.error for d in portable.predict(files, rpm=1500))
    orders = {"inner": 4.755, "outer": 3.245, "ball": 5.113, "cage": 0.4056}
    assert [d.label for d in portable.predict(files, rpm=1500, orders=orders)] == ["inner", "outer"]


def test_adaptation_across_a_fourfold_speed_does_not_hide_its_failure(real_data, tmp_path):
    store = build("adi", raw=real_data / "adi", transform="angles", window=6400, hop=800, out=tmp_path / "adi.zarr")
    run = train("lmmd", store=store.path, src=2400, tgt=600, protocol="paper", out=tmp_path / "run", **QUICK)
    assert run.metrics["accuracy"] < 0.8
    assert warns(run, Kind.FAILED)
