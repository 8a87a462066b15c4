"""`adapt`, on a made-up machine whose every class has a resonance of its own, and whose speed tilts the spectrum."""

import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from scipy import signal

import bdx_prep
import bdx_train
from bdx_train.cli import main
from bdx_train.evaluation.doubts import Kind
from bdx_train.methods.adapt.matching import match

RATE = 8000
RESONANCES = {"normal": 700, "inner": 1400, "outer": 2100, "ball": 2800}  # Hz
MACHINE = (400, 1000, 1750, 2450, 3200)  # resonances that all classes share


def vibration(label, rpm, *, seconds=3.0, seed=0, resonances=RESONANCES):
    rng = np.random.default_rng([seed, rpm, resonances[label]])
    noise = rng.standard_normal(int(seconds * RATE))
    modes = {resonances[label]: 12, **dict.fromkeys(MACHINE, 5)}
    rung = noise + sum(gain * signal.lfilter(*signal.iirpeak(hz, hz / 60, RATE), noise) for hz, gain in modes.items())
    return signal.lfilter([1, (1200 - rpm) / 3000], 1, rung)


def machine(rpm, labels=tuple(RESONANCES), **options):
    return [(label, rpm, vibration(label, rpm, **options)) for label in labels]


def build(folder, recordings, *, rpm=True, **options):
    folder.mkdir(exist_ok=True)
    files = []
    for number, (label, speed, samples) in enumerate(recordings):
        np.save(folder / f"{number}.npy", samples.T)
        files.append({"file": f"{number}.npy", "label": label, "condition": speed} | ({"rpm": speed} if rpm else {}))
    (folder / "entry.yaml").write_text(yaml.safe_dump({"made": {"rate": RATE, "files": files}}))
    options = {"transform": "spectrum", "workers": 1} | options
    return bdx_prep.build("made", config=folder / "entry.yaml", raw=folder, out=folder / "store.zarr", **options)


def adapt(store, out, **options):
    return bdx_train.train("adapt", store=store, out=out, **{"src": 1200, "tgt": 1800, "report": False} | options)


def weights(run):
    return np.concatenate([value.numpy().ravel() for value in run.model.state_dict().values()])


def kinds(run):
    return {doubt.kind for doubt in run.metrics.doubts}


@pytest.fixture(scope="module")
def whole():
    return machine(1200) + machine(1800)


@pytest.fixture(scope="module")
def adapted(whole, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    return adapt(build(folder, whole, transform="gadf"), folder / "run", report=True)


def test_it_gives_an_ordinary_run_whatever_the_stores_images(adapted):
    assert adapted.metrics.accuracy == 1
    assert adapted.metrics.forecast > 0.9
    assert not adapted.metrics.warnings
    assert "Forecast, without target labels" in (adapted.path / "report.html").read_text(encoding="utf-8")
    reloaded = bdx_train.load_run(adapted.path)
    assert reloaded.evaluate().confusion == adapted.metrics.confusion
    fresh = [samples for _, _, samples in machine(1800, seed=1)]
    assert [diagnosis.label for diagnosis in reloaded.predict(fresh, rate=RATE)] == list(RESONANCES)


def test_its_export_agrees_with_it(adapted, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(adapted.export(tmp_path / "model.onnx"))
    samples = np.concatenate([samples for _, _, samples in machine(1800, seconds=1, seed=2)]).astype(np.float32)
    (diagnosis,) = adapted.predict(samples, rate=RATE)
    windows = np.lib.stride_tricks.sliding_window_view(samples, 1024)[::500]
    (probabilities,) = session.run(None, {"windows": windows.copy()})
    assert len(np.unique(probabilities.argmax(axis=1))) == len(RESONANCES)
    np.testing.assert_allclose(probabilities, diagnosis.probabilities, atol=0.02)


def test_neither_target_labels_nor_held_out_samples_shape_the_model(whole, adapted, tmp_path):
    rng = np.random.default_rng(0)
    shuffled = [*RESONANCES, "ball", "normal", "inner", "outer"]
    changed = []
    for label, (_, rpm, samples) in zip(shuffled, whole, strict=True):
        kept = len(samples) * 7 // 10
        changed.append((label, rpm, np.r_[samples[:kept], samples.std() * rng.standard_normal(len(samples) - kept)]))
    run = adapt(build(tmp_path, changed), tmp_path / "run")
    np.testing.assert_array_equal(weights(run), weights(adapted))
    assert run.metrics.forecast == adapted.metrics.forecast
    assert run.metrics.accuracy < 0.6


def test_a_gain_on_each_recording_changes_nothing(whole, adapted, tmp_path):
    gains = 10 ** np.random.default_rng(0).uniform(-3, 3, len(whole))
    scaled = [(label, rpm, gain * samples) for gain, (label, rpm, samples) in zip(gains, whole, strict=True)]
    run = adapt(build(tmp_path, scaled), tmp_path / "run")
    assert run.metrics.confusion == adapted.metrics.confusion
    assert run.metrics.forecast == pytest.approx(adapted.metrics.forecast, abs=1e-3)


@pytest.mark.parametrize("faults", [[], ["outer"], ["inner", "ball"]])
def test_a_mostly_healthy_target_is_not_torn_apart(faults, tmp_path):
    healthy = [row for seed in range(12) for row in machine(1500, ["normal"], seconds=1, seed=seed)]
    store = build(tmp_path, machine(1200) + healthy + machine(1500, faults, seconds=0.8))
    run = adapt(store, tmp_path / "run", tgt=1500)
    assert run.metrics.accuracy == 1
    assert not run.metrics.warnings


def test_a_recording_may_change_its_state(tmp_path):
    failing = np.r_[vibration("normal", 1800, seconds=4), vibration("outer", 1800, seconds=6)]
    run = adapt(build(tmp_path, [*machine(1200), ("outer", 1800, failing)]), tmp_path / "run")
    fresh = [vibration(label, 1800, seed=1) for label in ("normal", "outer")]
    assert [diagnosis.label for diagnosis in run.predict(fresh, rate=RATE)] == ["normal", "outer"]


def test_a_state_that_the_source_lacks_is_unknown_and_not_normal(tmp_path):
    store = build(tmp_path, machine(1200, ["normal", "inner", "outer"]) + machine(1800, ["inner", "outer", "ball"]))
    run = adapt(store, tmp_path / "run")
    assert Kind.UNKNOWN_STATE in kinds(run)
    fresh = [vibration(label, 1800, seed=1) for label in ("inner", "outer", "ball")]
    assert [diagnosis.outcome for diagnosis in run.predict(fresh, rate=RATE)] == ["inner", "outer", "unknown"]


def test_a_target_from_another_machine_gets_a_low_forecast_and_no_labels(tmp_path):
    rng = np.random.default_rng(0)
    tones = [signal.iirpeak(hz, 20, RATE) for hz in (550, 1200, 1900, 3000)]
    alien = [signal.lfilter(*tone, rng.standard_normal(3 * RATE)) for tone in tones]
    store = build(tmp_path, machine(1200) + [(label, 1800, row) for label, row in zip(RESONANCES, alien, strict=True)])
    run = adapt(store, tmp_path / "run")
    assert run.metrics.forecast < 0.4
    assert {Kind.LOW_FORECAST, Kind.FAILED} <= kinds(run)
    assert [diagnosis.label for diagnosis in run.predict(alien, rate=RATE)] == [None] * 4


def test_the_forecast_minds_noise_on_the_test(adapted, tmp_path):
    run = adapt(adapted.config.store.path, tmp_path / "run", snr=-25)
    assert run.metrics.accuracy < 0.7
    assert Kind.LOW_FORECAST in kinds(run)


def test_speeds_in_between_carry_the_labels_further(tmp_path):
    def drifted(rpm):  # at the last speed, each class rings nearer to where its neighbour began
        places = {label: hz + (rpm - 1200) // 3 for label, hz in zip(RESONANCES, (1100, 1300, 1500, 1700), strict=True)}
        return machine(rpm, seconds=2, resonances=places)

    speeds = [1200 + 60 * step for step in range(9)]
    store = build(tmp_path, [row for rpm in speeds for row in drifted(rpm)])
    direct = adapt(store, tmp_path / "direct", tgt=speeds[-1])
    stepped = adapt(store, tmp_path / "stepped", tgt=speeds[:0:-1])
    assert direct.metrics.accuracy < 0.8
    assert stepped.evaluate(cond=speeds[-1]).accuracy > 0.95


def test_several_channels_are_seen_together(tmp_path):
    def axes(label, rpm):  # the first axis is alike in all classes
        return np.stack([vibration("normal", rpm, seed=RESONANCES[label]), vibration(label, rpm)])

    recordings = [(label, rpm, axes(label, rpm)) for rpm in (1200, 1800) for label in RESONANCES]
    run = adapt(build(tmp_path, recordings, channels=[0, 1]), tmp_path / "run")
    assert run.metrics.accuracy == 1


@pytest.mark.parametrize(
    ("building", "training"),
    [({"rpm": False}, {}), ({"window": 256, "hop": 400}, {}), ({}, {"span": 0}), ({}, {"protocol": "paper"})],
)
def test_it_needs_neither_speeds_nor_neighbours(whole, building, training, tmp_path):
    assert adapt(build(tmp_path, whole, **building), tmp_path / "run", **training).metrics.accuracy > 0.95


def test_the_command_takes_the_options_of_lmmd(adapted, tmp_path):
    words = ["adapt", "--store", adapted.config.store.path, "--src", "1200", "--tgt", "1800", "--out", str(tmp_path)]
    result = CliRunner().invoke(main, [*words, "--preset", "paper", "--steps", "5", "--no-report", "--json"])
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["forecast"] == adapted.metrics.forecast


def test_matching_finds_any_subset_despite_a_shift_larger_than_the_classes_spread():
    rng = np.random.default_rng(0)
    known = rng.standard_normal((8, 100))
    for count in range(2, 9):
        chosen = rng.permutation(8)[:count]
        target = known[chosen] + 3 * rng.standard_normal(100) + 0.5 * rng.standard_normal((count, 100))
        matching = match({"floor": known}, np.arange(8), {"floor": target}, errors={})
        assert matching.matches.tolist() == chosen.tolist()


def test_three_axes_carry_labels_across_a_fourfold_speed(real_data, tmp_path):
    options = {"raw": real_data / "adi", "channels": [1, 2, 3], "transform": "spectrum", "out": tmp_path / "adi.zarr"}
    assert adapt(bdx_prep.build("adi", **options), tmp_path / "run", src=600, tgt=2400).metrics.accuracy > 0.96


def test_source_classes_that_sound_the_same_lower_the_forecast(tmp_path):
    twins = [(label, 1200, vibration("inner", 1200, seed=seed)) for seed, label in enumerate(["inner", "ball"])]
    run = adapt(
        build(tmp_path, machine(1200, ["normal", "outer"]) + twins + machine(1800, ["inner"])), tmp_path / "run"
    )
    assert run.metrics.forecast <= 0.5
