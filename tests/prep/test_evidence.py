import csv
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from bdx_prep.bearings import fault_orders
from bdx_prep.cli import envelope as cli
from bdx_prep.evidence import envelope
from bdx_prep.simulate import ORDERS, simulate_rig, simulate_signal
from bdx_prep.support.errors import BdxError
from bdx_prep.support.terminal import Commands

RATE, RPM = 12_000, 1750
TIME = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def examine(samples, **changes):
    return envelope(samples, **{"rate": RATE, "rpm": RPM, "orders": ORDERS} | changes)


def tones(*frequencies):
    return sum(np.sin(2 * np.pi * hz * TIME + i * i) for i, hz in enumerate(frequencies))


def knocks(hz):
    return NOISE * (1 + 10 * (TIME * hz % 1 < 0.05))


def run(*args):
    return CliRunner().invoke(Commands(commands=[cli.envelope]), ["envelope", *map(str, args)])


@pytest.mark.parametrize("fault", ["inner", "outer", "ball"])
@pytest.mark.parametrize(("rate", "rpm", "seconds"), [(12_000, 1750, 1), (25_600, 600, 4), (9_000, 3600, 20)])
def test_names_a_simulated_fault_though_the_speed_is_off(fault, rate, rpm, seconds):
    found = examine(simulate_signal(fault, rpm=rpm * 0.97, rate=rate, seconds=seconds), rate=rate, rpm=rpm)
    assert found.faults == [fault]
    assert found.lines[fault][0] == pytest.approx(ORDERS[fault], rel=0.01)
    assert (found.rpm, found.stated_rpm) == (pytest.approx(rpm * 0.97, rel=0.003), rpm)
    assert found.spectrum[np.abs(found.order - found.lines[fault][0]) < 0.06].max() > found.threshold


def test_strictly_periodic_impacts_are_not_taken_for_tones():
    age = TIME % (60 / RPM / ORDERS["outer"])
    assert examine(np.exp(-800 * age) * np.sin(2 * np.pi * 3000 * age) + 0.05 * NOISE).fault == "outer"


def test_noise_shows_nothing_at_any_length_rate_or_speed():
    rng = np.random.default_rng(1)
    for _ in range(40):
        rate, rpm = rng.uniform(4000, 30_000), rng.uniform(900, 4000)
        white = rng.standard_normal(int(rng.uniform(16, 80) * 60 * rate / rpm))
        for noise in (white, np.cumsum(white), white**3):
            found = examine(noise, rate=rate, rpm=rpm)
            assert max(found.scores.values()) < 0 if found.scores else "Check the" in found.note


OUTER = ORDERS["outer"] * RPM / 60


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(np.full(len(TIME), 3.0), id="flat"),
        pytest.param(tones(OUTER), id="tone"),
        pytest.param(np.round(1e4 * tones(OUTER)).astype(np.int16), id="rounded tone"),
        pytest.param(tones(3000, 3000 + OUTER) + 0.1 * NOISE, id="beat"),
        pytest.param(tones(*np.arange(1, 15) * RPM / 60, *np.arange(1, 9) * 50) + 0.05 * NOISE, id="harmonics"),
        pytest.param(knocks(RPM / 60), id="shaft knocks"),
        pytest.param(knocks(1.0), id="slow knocks"),
        pytest.param(NOISE * (TIME > 1.5), id="switched on"),
    ],
)
def test_other_sounds_are_not_faults(samples):
    found = examine(samples)
    assert found.fault is None
    summary = json.loads(json.dumps(found.summary(), allow_nan=False))
    assert set(summary["scores"]) == set(ORDERS) or "Check the" in summary["note"]


@pytest.mark.parametrize(("hz", "order"), [(RPM / 60 * 1.012, 3.04), (100, 100 * 60 / RPM), (120, 120 * 60 / RPM)])
def test_lines_of_the_shaft_or_the_mains_at_a_fault_order_are_set_aside(hz, order):
    found = examine(knocks(hz), orders={"outer": order})
    assert found.fault is None
    assert "coincide" in found.note


def test_the_level_and_an_offset_change_nothing():
    samples = simulate_signal("inner", rpm=RPM, seconds=2).astype(float)
    for changed in (samples * 1e-25, samples * 1e25, samples + 1e6):
        assert examine(changed).scores == pytest.approx(examine(samples).scores, abs=0.01)


def test_says_when_it_cannot_tell():
    short, slow = examine(NOISE[:1024]), examine(NOISE, rate=500)
    assert "Too short" in short.note
    assert "too slowly" in slow.note
    assert short.verdict("inner") == slow.verdict("normal") == "shows nothing"


def test_verdicts():
    outer = examine(knocks(OUTER))
    cage = examine(NOISE * np.exp(tones(ORDERS["cage"] * RPM / 60)))
    claims = ("outer", "inner", "normal", None)
    assert [outer.verdict(claim) for claim in claims] == ["supports", "contradicts", "contradicts", "shows nothing"]
    assert {examine(NOISE).verdict(claim) for claim in claims} == {"shows nothing"}
    assert [cage.verdict(claim) for claim in ("cage", "ball", "inner")] == ["supports", "shows nothing", "contradicts"]


def test_memory_does_not_follow_the_length():
    def peak(repeats):
        samples = np.resize(NOISE.astype(np.float32), repeats * len(NOISE))
        tracemalloc.start()
        examine(samples, rpm=6000)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(16) < 1.5 * peak(2)


@pytest.mark.parametrize(
    ("samples", "change", "words"),
    [
        (NOISE.reshape(-1, 2), {}, "as rows"),
        (np.append(NOISE, np.nan), {}, "NaN"),
        (NOISE, {"rpm": 0}, "rpm"),
        (NOISE, {"rate": float("nan")}, "Hz"),
        (NOISE, {"orders": {"bpfo": 3.0}}, "inner, outer, ball, cage"),
        (NOISE, {"orders": {}}, "No fault orders"),
    ],
)
def test_bad_input_is_refused(samples, change, words):
    with pytest.raises(BdxError, match=words):
        examine(samples, **change)


def test_orders_are_read_in_every_form():
    assert cli.parse_orders(None, None) is None
    assert cli.parse_orders("Outer = 3.5, inner:5.5", None) == {"outer": 3.5, "inner": 5.5}
    assert cli.parse_orders("5.4152,3.5848,4.7135,0.3983", None) == cli.parse_orders("cwru", None) == ORDERS
    assert cli.parse_orders(None, "9,7.94,39.04") == fault_orders(balls=9, ball_diameter=7.94, pitch_diameter=39.04)


@pytest.mark.parametrize(
    ("orders", "geometry", "words"),
    [
        ("5.4", None, "Cannot read"),
        ("inner=5,4", None, "decimal points"),
        ("inner=5.4,inner=3.6", None, "Cannot read"),
        ("3.58,5.42,4.71,0.4", None, "inner order is above"),
        ("162,107,141,12", None, "not Hz"),
        (None, "balls=9,ball_diameter=8", "lacks pitch_diameter"),
        ("cwru", "9,8,39", "one of them"),
    ],
)
def test_doubtful_orders_are_refused(orders, geometry, words):
    with pytest.raises(BdxError, match=words):
        cli.parse_orders(orders, geometry)


@pytest.fixture
def folder(tmp_path):
    for fault in ("inner", "normal"):
        savemat(tmp_path / f"{fault}.mat", {"x": simulate_signal(fault, rpm=RPM, seconds=1), "fs": RATE})
    return tmp_path


def test_a_bad_file_sets_the_status_and_loses_no_result(folder):
    (folder / "broken.mat").write_text("<html>Not found</html>")
    table = folder / "out.csv"
    result = run(folder, folder / "lost.mat", "--rpm", RPM, "--orders", "cwru", "--json", "--csv", table)
    assert result.exit_code == 1
    assert [row["fault"] for row in json.loads(result.stdout)] == [None, "inner", None, None]
    assert [row["fault"] for row in csv.DictReader(table.read_text().splitlines())] == [
        "error",
        "inner",
        "none",
        "error",
    ]


def test_a_recording_is_never_replaced_by_the_table(folder):
    before = (folder / "inner.mat").read_bytes()
    result = run("--csv", *sorted(folder.iterdir()), "--rpm", RPM, "--orders", "cwru")
    assert "another name" in result.stderr
    assert (folder / "inner.mat").read_bytes() == before


def test_what_is_missing_is_named(folder):
    assert "--rpm" in run(folder, "--orders", "cwru").stderr
    assert "no file, folder or data set" in run("pmup").stderr


def test_a_catalogue_entry_gives_each_file_its_speed(tmp_path):
    result = run("demo", "--config", simulate_rig(tmp_path, seconds=2), "--json")
    found = {row["file"].split(".")[0]: (row["fault"], row["rpm"]) for row in json.loads(result.stdout)}
    faults = {"normal": None, "inner": "inner", "outer": "outer", "ball": "ball"}
    assert found == {f"{label}_{rpm}": (fault, rpm) for label, fault in faults.items() for rpm in (1200, 1800)}


def test_it_loads_no_heavy_library():
    code = "import sys, bdx_prep.evidence; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "numba", "scipy.signal"} & set(loaded)


def test_cwru(real_data):
    rows = json.loads(run("cwru", "--raw", real_data / "cwru", "--json").stdout)
    found = {row["file"]: row["fault"] for row in rows}
    for first, fault in {97: None, 105: "inner", 209: "inner", 130: "outer", 234: "outer"}.items():
        assert [found[f"{first + load}.mat"] for load in range(4)] == [fault] * 4


def test_mfpt(real_data):
    result = run(real_data / "formats/mfpt", "--rpm", 1500, "--geometry", "8,0.235,1.245", "--json")
    assert [row["fault"] for row in json.loads(result.stdout)] == ["inner", "outer"]
