import numpy as np
import pytest
from scipy.special import softmax

from bdx_prep import build, open_store
from bdx_prep.dsp.windows import slice_windows
from bdx_prep.simulate import simulate_signal
from bdx_train import train
from bdx_train.data.spectra import spectrum_shape
from bdx_train.data.splits import blocked, few, select
from bdx_train.evaluation import inference
from bdx_train.evaluation.calibration import calibrate, fit_temperature
from bdx_train.evaluation.familiarity import novelty

NOISE = np.random.default_rng(0).normal(size=12_000)
TONE = np.sin(2 * np.pi * 1000 / 12_000 * np.arange(12_000))


@pytest.fixture(scope="module")
def splits(run, stores):
    return [blocked(select(open_store(stores("cwt")), name, run.classes)) for name in ("1200", "1800")]


def novelties(run, calibration, domain):
    spectra = spectrum_shape(domain.store.signals(domain.indices))
    return novelty(calibration, inference.observe(run.model, domain)[0], spectra)


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(3000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.1)


def test_validation_without_errors_does_not_buy_certainty():
    labels = np.arange(40) % 4
    assert fit_temperature(2 * np.eye(4)[labels], labels) == 1
    logits = 30 * np.eye(4)[labels]
    assert softmax(logits[0] / fit_temperature(logits, labels)).max() == pytest.approx(41 / 42, abs=0.005)


def test_spectrum_shape_ignores_unit_and_offset():
    noise, tone = (slice_windows(samples, window=1000, hop=4000) for samples in (NOISE, TONE))
    np.testing.assert_allclose(spectrum_shape(1e-6 * noise + 5), spectrum_shape(noise), atol=1e-3)
    assert np.abs(spectrum_shape(tone) - spectrum_shape(noise)).max() > 20
    assert not spectrum_shape(np.ones((1, 256))).any()


def test_held_out_windows_of_both_domains_are_familiar(run, splits):
    for split in splits:
        assert np.mean(novelties(run, run.calibration, split.test) > 1) <= 0.05


def test_other_signals_are_unfamiliar(run):
    other_machine = simulate_signal("outer", rpm=1200, seconds=1, rate=30_000)  # it rings at other frequencies
    diagnoses = run.predict([NOISE.cumsum(), TONE, other_machine], rate=12_000)
    assert [(d.familiar, d.label, d.confidence) for d in diagnoses] == [(False, None, None)] * 3


def test_without_validation_overlapping_windows_do_not_tighten_the_threshold(run, splits):
    training = splits[0].training
    calibration = calibrate(run.model, [training], [training[:0]])
    assert calibration["temperature"].tolist() == [1]
    assert np.mean(novelties(run, calibration, splits[0].test) > 1) <= 0.05
    doubled = calibrate(run.model, [training[np.arange(len(training)).repeat(2)[:400]]], [training[:0]])
    assert doubled["spectrum_threshold"] == pytest.approx(calibration["spectrum_threshold"], rel=0.15)


def test_one_window_of_each_class_is_enough(run, splits):
    calibration = calibrate(run.model, [few(splits[1].training, 4, 0)], [splits[1].validation.masked()])
    assert np.median(novelties(run, calibration, splits[1].test)) < 1
    assert calibration["spectrum_threshold"] < 1.5 * run.calibration["spectrum_threshold"]


def test_a_cwru_run_knows_its_own_machine(real_data, tmp_path):
    store = build("cwru", raw=real_data / "cwru", out=tmp_path / "cwru.zarr", max_windows=40)
    run = train("lmmd", store=store.path, src=0, tgt=3, steps=80, device="cpu", out=tmp_path / "run", report=False)
    foreign = [*sorted(real_data.glob("uestc/**/*_800_1.mat")), *real_data.glob("formats/mfpt/*.mat"), NOISE, TONE]
    diagnoses = run.predict(foreign[:-2]) + run.predict(foreign[-2:], rate=12_000)
    assert [d.familiar for d in diagnoses] == [False] * 8
    own = run.predict([real_data / "cwru" / name for name in ("97.mat", "108.mat", "237.mat")])
    assert [(d.label, d.verdict) for d in own] == [
        ("normal", "shows nothing"),
        ("IR007", "supports"),
        ("OR021", "supports"),
    ]
