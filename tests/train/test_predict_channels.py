"""A run on three channels, of which only the second hears the fault."""

import numpy as np
import pytest
from click.testing import CliRunner

import bdx_prep
import bdx_train
from bdx_prep import BdxError
from bdx_prep.simulate import ORDERS, simulate_signal
from bdx_train.cli import main
from bdx_train.report.diagnosis_page import draw_charts

RATE = 12_000


def sensors(fault, *, seed, seconds=2, rpm=1200):
    heard = ["normal", fault, "normal"]
    return np.stack([simulate_signal(state, rpm=rpm, seconds=seconds, seed=seed + n) for n, state in enumerate(heard)])


def save(path, channels, names="x,y,z"):
    np.savetxt(path, np.transpose(channels), fmt="%.5f", delimiter=",", header=names, comments="")
    return path


@pytest.fixture(scope="module")
def triaxial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("triaxial")
    (folder / "raw").mkdir()
    for fault in ("normal", "inner"):
        for seed, condition in enumerate("ab"):
            save(folder / f"raw/{fault}_{condition}.csv", sensors(fault, seed=10 * seed, seconds=4))
    entry = f'rig: {{raw: raw, files: "{{label}}_{{condition}}.csv", rate: {RATE}, channels: [x, y, z]}}'
    (folder / "datasets.yaml").write_text(entry)
    store = bdx_prep.build("rig", config=folder / "datasets.yaml", out=folder / "rig.zarr")
    options = {"src": "a", "tgt": "b", "steps": 40, "batch": 8, "device": "cpu"}
    return bdx_train.train("lmmd", store=store.path, out=folder / "run", **options)


def test_a_file_of_the_run_repeats_its_predictions(triaxial):
    (diagnosis,) = triaxial.predict(triaxial.path.parent / "raw/inner_b.csv")
    found = dict(zip(diagnosis.offsets.tolist(), diagnosis.probabilities[:, 0], strict=True))
    rows = [row for row in triaxial.predictions() if row["recording"] == "inner_b.csv"]
    assert [found[int(row["offset"])] for row in rows] == pytest.approx([float(r["p_inner"]) for r in rows], abs=1e-5)
    assert (diagnosis.label, diagnosis.channel) == ("inner", "x,y,z")
    assert (triaxial.path / "report.html").is_file()


@pytest.mark.parametrize("fault", ["normal", "inner"])
def test_channels_are_found_by_name_in_any_order(triaxial, tmp_path, fault):
    samples = sensors(fault, seed=50)
    shuffled = save(tmp_path / "shuffled.csv", samples[[1, 2, 0]], "y,z,x")
    renamed = save(tmp_path / "renamed.csv", samples, "a,b,c")
    signals = bdx_prep.readers.read_channels(renamed)[0]
    diagnoses = triaxial.predict([samples, shuffled, signals, renamed], rate=RATE)
    assert [diagnosis.outcome for diagnosis in diagnoses] == [fault, fault, fault, "error"]
    assert triaxial.predict(signals, rate=RATE)[0].label == fault
    words = ["predict", str(triaxial.path), str(renamed), "--rate=12000", "--channels=a,b,2"]
    assert f"  {fault}  " in CliRunner().invoke(main, words).stdout


@pytest.mark.parametrize("harm", ["dead", "stuck", "surging", "swapped"])
def test_one_bad_channel_earns_no_normal(triaxial, harm):
    samples = sensors("inner" if harm == "swapped" else "normal", seed=50)
    if harm == "swapped":
        samples = samples[[0, 2, 1]]
    elif harm == "surging":
        samples[2, 15_000:] *= 5
    else:
        samples[2, 0 if harm == "dead" else 20_000 :] = 0.1
    (diagnosis,) = triaxial.predict(samples, rate=RATE)
    assert diagnosis.label != "normal"
    if harm in ("dead", "stuck"):
        assert "Channel 2: " in (diagnosis.error or diagnosis.reason)


def test_the_wrong_number_of_channels_is_named(triaxial, run):
    with pytest.raises(BdxError, match=r"shape \(3, samples\)"):
        triaxial.predict(sensors("normal", seed=0).T, rate=RATE)
    with pytest.raises(BdxError, match="takes 3 channels"):
        triaxial.predict("pump.csv", channel="x")
    with pytest.raises(BdxError, match="takes one channel"):
        run.predict("pump.csv", channels=["x", "y"])


def test_every_channel_is_drawn_and_heard_by_the_envelope(triaxial):
    (diagnosis,) = triaxial.predict(sensors("inner", seed=50), rate=RATE, rpm=1200, orders=ORDERS)
    assert (diagnosis.verdict, diagnosis.evidence.channel) == ("supports", "1")
    assert sum("channel" in title for title in draw_charts(diagnosis, triaxial)) == 6


def test_the_export_takes_the_channels(triaxial, tmp_path):
    exported = bdx_train.load_onnx(triaxial.export(tmp_path / "model.onnx"))
    files = [save(tmp_path / f"{fault}.csv", sensors(fault, seed=50)) for fault in ("normal", "inner")]
    for ours, theirs in zip(exported.predict(files, rate=RATE), triaxial.predict(files, rate=RATE), strict=True):
        assert ours.label == theirs.label is not None
        np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=2e-3)
