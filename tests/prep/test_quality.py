import re

import numpy as np
import pytest

from bdx_prep import BdxError, build, envelope, read
from bdx_prep.dsp.quality import check_signal, lost_band
from bdx_prep.simulate import ORDERS, simulate_signal

RATE = 12_000
TIME = np.arange(96_000) / RATE
NOISE = np.random.default_rng(0).normal(size=len(TIME))
INNER = simulate_signal("inner", rpm=1200, seconds=8)
NORMAL = simulate_signal("normal", rpm=1200, seconds=8)
HUM = np.sin(2 * np.pi * 50 * TIME) + 0.3 * np.sin(2 * np.pi * 150 * TIME)

DEAD_SENSORS = {
    "spike": (np.where(np.arange(len(TIME)) == 500, 5.0, 0), "flat or stuck"),
    "stuck": (512 + (NOISE > 0), "flat or stuck"),
    "three values": (np.clip(np.round(NOISE), -1, 1) / 409.6, "flat or stuck"),
    "saturated": (np.clip(NOISE, -0.5, 0.5), "clipped"),
    "hum": (HUM + 0.2 * NOISE, "hum"),
    "tone": (np.sin(2 * np.pi * 1234 * TIME) + 0.01 * NOISE, "steady tone"),
    "temperature": (40 + 0.1 * TIME + 0.05 * NOISE, "no vibration"),
    "random walk": (NOISE.cumsum(), "no vibration"),
    "partly flat": (np.where(TIME > 4.4, 0, NORMAL), r"silent from 4\.4\d? to 8 s"),
    "partly silent": (np.where(TIME < 3, 1e-4 * NOISE, NORMAL), r"silent from 0 to 2\.99 s"),
    "logger gap": (np.where(TIME > 6, -9999, NORMAL), r"silent from 6\.0\d to 8 s"),
    "frozen buffer": (np.where(TIME > 5, np.resize(NORMAL[:4096], len(TIME)), NORMAL), "same 4096 samples"),
    "counter": (np.arange(len(TIME)) % 4096.0, "over and over|tone"),
    "clipped": (np.clip(NORMAL, -0.25, 0.25), "clipped"),
}


@pytest.mark.parametrize("name", DEAD_SENSORS)
def test_a_dead_sensor_cannot_be_judged_sound(name):
    samples, cause = DEAD_SENSORS[name]
    quality = check_signal(samples, rate=RATE)
    assert re.search(cause, quality.problem or quality.doubt)
    evidence = envelope(samples, rate=RATE, rpm=1200, orders=ORDERS)
    assert (evidence.scores, evidence.note) == ({}, quality.problem or quality.doubt)


@pytest.mark.parametrize(
    "samples",
    [INNER, NORMAL, np.round(NORMAL * 50).astype(np.int16), INNER + HUM, INNER + 5 * TIME, INNER[:1500]],
    ids=["inner", "normal", "coarse", "hum on top", "settling", "short"],
)
def test_vibration_passes_untouched(samples):
    quality = check_signal(samples, rate=RATE)
    assert (quality.problem, quality.doubt, quality.note, quality.featureless) == (None, None, None, False)
    assert quality.samples is samples


def test_noise_alone_is_featureless():
    assert all(check_signal(NOISE[:length], rate=RATE).featureless for length in (2000, 20_000, 96_000))
    assert not check_signal(NOISE**3, rate=RATE).featureless


@pytest.mark.parametrize("values", [[-9999], [32767, -32768], [9.9e37, -9999]])
def test_a_few_sentinels_do_not_hide_a_fault(values):
    samples = INNER.copy()
    samples[5000::12_000] = np.resize(values, 8)
    evidence = envelope(samples, rate=RATE, rpm=1200, orders=ORDERS)
    assert evidence.fault == "inner"
    assert "8 stray samples" in evidence.note
    assert np.abs(samples).max() > 9000  # the caller's array is left alone


def test_glitches_of_many_values_do_not_hide_a_fault():
    samples = INNER.copy()
    samples[5000::8000] = np.geomspace(60, 3000, 12) * np.resize([1, 1, -1], 12)
    evidence = envelope(samples, rate=RATE, rpm=1200, orders=ORDERS)
    assert evidence.fault == "inner"
    assert "12 stray samples of up to -3000" in evidence.note


def test_sharp_impacts_are_no_sentinels():
    samples = 0.01 * NOISE + (np.arange(len(TIME)) % 167 == 0)
    assert check_signal(samples, rate=RATE).samples is samples


def test_a_fault_counts_although_the_signal_is_clipped():
    evidence = envelope(np.clip(INNER, -0.5, 0.5), rate=RATE, rpm=1200, orders=ORDERS)
    assert evidence.fault == "inner"
    assert "clipped" in evidence.note


def test_what_resampling_hides_is_named():
    assert "of its energy" in lost_band(INNER, rate=48_000, to=RATE)
    assert "impacts above 6000 Hz" in lost_band(INNER + HUM, rate=48_000, to=RATE)
    assert "too slowly" in lost_band(INNER, rate=5000, to=RATE)
    assert lost_band(simulate_signal("inner", rpm=1200, seconds=2, rate=48_000), rate=48_000, to=RATE) is None


def entry(folder, **recordings):
    for name, samples in recordings.items():
        np.save(folder / f"{name}.npy", samples[:24_000])
    conditions = "{fast: {rpm: 1200}, slow: {rpm: 100}}"
    text = f'rig: {{raw: ., files: "{{label}}_{{condition}}.npy", rate: {RATE}, conditions: {conditions}}}'
    (folder / "rig.yaml").write_text(text)
    return {"config": folder / "rig.yaml", "out": folder / "rig.zarr", "transform": "angles", "workers": 1}


def test_a_build_names_bad_signals_and_a_slow_shaft_and_mends_sentinels(tmp_path):
    marked = np.where(np.arange(len(INNER)) == 100, -9999, INNER)
    bad = {"stuck_fast": DEAD_SENSORS["stuck"][0], "warm_fast": 40 + TIME + 0.05 * NOISE, "normal_slow": NORMAL[::-1]}
    options = entry(tmp_path, inner_fast=marked, normal_fast=NORMAL, **bad)
    with pytest.raises(BdxError, match=r"normal_slow\.npy: A window of 3840 samples covers 0\.53 turns"):
        build("rig", **options)
    store = build("rig", skip_bad=True, **options)
    assert {row.file for row in store.attributes.skipped} == {f"{name}.npy" for name in bad}
    assert np.abs(store.signals(np.arange(len(store)))).max() < 3


def test_every_sound_real_recording_passes(real_data):
    sets = {
        "cwru/*": {"channel": "*_DE_time", "rate": 12_000},
        "uestc/*/*": {"channel": "Data"},
        "hit/*": {"rate": 51_200},
        "adi/*_BaLo_WA*": {"channel": 3},
        "ims2/*.12.32.39": {"channel": 0, "rate": 20_000},
        "femto/*/acc_*5.csv": {"channel": 4, "rate": 25_600},
        "formats/mfpt/*": {},
    }
    for pattern, options in sets.items():
        signals = [read(file, **options) for file in real_data.glob(pattern)]
        assert signals
        for signal in signals:
            quality = check_signal(signal.samples, rate=signal.rate)
            found = quality.problem, quality.doubt, quality.note, quality.toneless
            assert found == (None, None, None, False), signal.file
    standstill = read(real_data / "ims2" / "2004.02.19.06.22.39", channel=1, rate=20_000)
    assert "flat or stuck" in check_signal(standstill.samples, rate=20_000).problem
