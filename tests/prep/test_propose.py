import errno
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bdx_prep.catalog.entry import Entry
from bdx_prep.catalog.guessing import guess_names
from bdx_prep.catalog.inventory import locate
from bdx_prep.catalog.loading import load_entry
from bdx_prep.catalog.matching import match_files
from bdx_prep.cli.init import init
from bdx_prep.support.terminal import Commands

THREE = ["normal", "inner", "outer"]
PIECES = ["normal", "inner", "b", "_", "_", "-", "x/", "0", "900", "rpm", "run", "正常", "1.5"]


def entry(keys):
    return Entry.model_validate(keys | {"name": "x"})


def layout(template, labels, conditions, repeats=(1,)):
    return {template.format(l=a, c=c, n=n): (a, str(c)) for a, c, n in product(labels, conditions, repeats)}


LAYOUTS = [
    layout("{l}_{c}.csv", THREE, [1200, 1800]),
    layout("{l}_{c}_run{n}.csv", ["healthy", "inner_race", "outer_race", "bent_shaft"], ["900rpm", "1500rpm"], [1, 2]),
    layout("{l}/{c}/rec_{n:03}.wav", THREE, ["low", "high"], [1, 2, 3]),
    layout("{c}/{l}/{n}.wav", ["Healthy", "Inner Race Fault", "Outer Race Fault"], ["900 rpm", "1500 rpm"], [1, 2]),
    layout("{c}/{l}.csv", THREE, ["load_1", "load_2", "load_3"]),
    layout("{l}_{c}/{l}_{c}_{n}.mat", "NIOB", [800, 1000], [1, 2]),
    layout("{l}_{c}.mat", ["Normal", "IR007", "B007", "OR007@6"], range(4)),
    layout("{l}_{c}.csv", ["health", "ball", "comb"], ["20_0", "30_2"]),
    layout("{l}{c}_2.csv", ["ib", "ob", "tb"], [600, 800]) | layout("{l}{c}_3_2.csv", "n", [600, 800]),
    layout("pump-{l}-{c}-2024-01-0{n}.txt", THREE, ["900rpm-0Nm", "900rpm-50Nm", "1500rpm-0Nm"], [1, 2]),
    layout("{l}_{c}.csv", ["正常", "内圈"], [600, 900]),
    layout("{l}_{n}.csv", THREE, ["all"], [1, 2, 3]),
    layout("{l}_{c}.csv", THREE, [1200]) | layout("rec{n}_{c}.csv", [None], [1800], [1, 2]),
    layout("{l}_{c}.csv", THREE, [1200]) | layout("unknown_{c}_{n}.csv", [None], [1800], [1, 2]),
    layout("{c}/{l}/a.csv", THREE, [1200]) | layout("{c}/{n}.csv", [None], [1800], "xyz"),
    layout("lab/{l}_{c}.csv", THREE, [1200]) | layout("field/2024-03-0{n}.csv", [None], ["unlabelled"], [1, 2]),
    layout("{n}.mat", [None], ["all"], range(97, 110)),
    layout("电机{l}{c}通道{n}.csv", ["正常", "内圈故障", "滚动体故障"], ["600转", "900转"], [1, 2]),
    layout("faults/{c}/0.0{n}-{l}.mat", ["Ball", "InnerRace"], [1772], [14, 21])
    | layout("base/{c}/{l}.mat", ["Normal"], [1772]),
    layout("{l}/run Mar-02-21 Time 093{n}-{n}.txt", ["Good", "Faulty"], ["all"], [1, 2, 3, 5, 8, 9]),
    layout("rig/{l}/0{n}/x_{c}.mat", ["B", "IR", "OR"], range(4), [14, 21])
    | layout("{l} data/9{c}_{c}.mat", ["Healthy"], range(4)),
    layout("{c}_{l}_WA.Wfm.csv", ["GoB", "LIR", "HOR"], ["0600", "0900", "1200"]),
    layout("{l}.capture{n}.csv", ["good", "worn", "plastic"], ["all"], [8, 9, 10]),
    layout("{l}{n}.csv", THREE, ["all"], [1, 2, 3]),
    layout("Pump{l}{c}.csv", ["Healthy", "InnerRace"], ["900rpm", "1500rpm"]),
    layout("Faulty/{l}/{c}/a.csv", ["inner", "outer", "shaft_crack"], [900, 1500])
    | layout("{l}/{c}/a.csv", ["Healthy"], [900, 1500]),
    layout("{l}_{c}_{n}.csv", ["no_fault", "inner_severe", "inner_outer"], ["0600", "1200"], [0, 1, 2]),
    layout("ball_bearing_{l}_data_{c}.csv", ["healthy", "inner", "ball", "cracked"], [900, 1200]),
    layout("{l}/{c}_load/{n}.csv", THREE, ["normal", "heavy"], [1, 2]),
    layout("{l}_{c}_{n}.csv", ["good", "bad"], ["900_rpm", "1200_rpm"], [1, 2]),
    layout("{n}/{l}_1.csv", THREE, ["all"], ["train", "test"]),
    layout("{l}/{c}_{l}_{n}.mat", ["K001", "KA04", "KI04"], ["N09_M07_F10", "N15_M01_F10", "N15_M07_F04"], [1, 2]),
    layout("{c}/Bearing1_{n}/{n}.csv", [None], ["35Hz12kN", "40Hz10kN"], [1, 2, 3]),
    layout("{l}_{c}.csv", ["sano", "pista_interna", "pista_externa"], [1200, 1800]),
    layout("{l}_{n}_{c}.csv", ["IR", "OR"], range(4), ["07", "14"]) | layout("{l}_{c}.csv", ["NORMAL"], range(4)),
    layout("{l}_{n}.csv", THREE, ["all"], [1, 5, 12, 33]),
    layout("{l}-{c}-{n}.mat", "HIO", "ABCD", [1, 2, 3]),
    layout("{c}_{l}_{n}.mat", ["BPFI", "BPFO"], ["0Nm", "2Nm"], ["03", "10"])
    | layout("{c}_{l}.mat", ["Normal"], ["0Nm"]),
]


@pytest.fixture(autouse=True)
def _work_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(Commands(commands=[init]), ["init", *map(str, arguments)], catch_exceptions=False)


def record(names, header="accel", columns=1):
    for i, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        values = np.random.default_rng(i).normal(size=(300, columns))
        np.savetxt(name, values, fmt="%.3f", delimiter=",", header=header, comments="")


@pytest.mark.parametrize("truth", LAYOUTS, ids=lambda truth: next(reversed(truth)))
def test_layouts_give_patterns_that_a_build_reads_rightly(truth):
    for name in truth:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    guess = guess_names(list(truth))
    keys = guess.keys
    found = locate(entry(keys), raw=".")
    assert {data_file.file: (data_file.label, data_file.condition) for data_file in found.files} == truth
    assert len(keys["files"]) <= 2
    assert guess.doubts == []


def test_names_that_no_pattern_fits_are_listed():
    keys = guess_names(["normal_1200.csv", "inner_1200.csv", "abc_1800.csv", "xyz_1800.csv"]).keys
    found = {
        m.name: m.item.label or m.fields.get("label")
        for m in match_files(entry(keys), ["inner_1200.csv", "abc_1800.csv"])
        if m.paths
    }
    assert found == {"inner_1200.csv": "inner", "abc_1800.csv": None}


def test_single_letters_are_faults_only_in_company():
    assert guess_names(list(layout("{l}_{c}.csv", "NIOB", [10, 20]))).keys["classes"]["B"] == {"fault": "ball"}
    assert guess_names(list(layout("{l}_{c}.csv", "ABC", [10, 20]))).keys["classes"] == ["A", "B", "C"]


def test_a_speed_and_a_load_that_stand_apart_make_one_condition():
    guess = guess_names(list(layout("{c}_{l}_{n}lb.csv", THREE, ["0600", "1200"], ["00", "11"])), speeds=True)
    assert guess.placements["0600_inner_11lb.csv"].condition == "0600_11lb"
    assert [facts["rpm"] for facts in guess.keys["conditions"].values()] == [600, 600, 1200, 1200]
    assert len(guess.keys["files"]) == 4


def test_speeds_in_hertz_become_rpm():
    keys = guess_names(list(layout("{l}_{c}.csv", THREE, ["20Hz", "25Hz"])), speeds=True).keys
    assert keys["conditions"] == {"20Hz": {"rpm": 1200}, "25Hz": {"rpm": 1500}}


@pytest.mark.parametrize(
    ("names", "doubt"),
    [
        (
            [*layout("{l}/{l}_{n}.csv", THREE, [0], [1, 2]), "normal/inner_4.csv"],
            "Two classes are named in normal/inner_4",
        ),
        (layout("{l}_{c}.csv", ["steel", "brass"], ["red", "blue"]), "The classes could be"),
        (
            [*layout("{l}_{c}.csv", THREE[1:], [900, 1200]), "normal.csv"],
            "No condition was found in the names of normal.csv",
        ),
        (["normal_1797rpm.csv", "inner_1790rpm.csv"], "gives the class away"),
    ],
)
def test_names_that_leave_doubt_are_told_and_not_written(names, doubt):
    record([f"pump/{name}" for name in names])
    result = run("pump", "--rate", 1000)
    assert result.exit_code == 1
    assert doubt in result.stderr
    assert not Path("datasets.yaml").exists()
    assert run("pump", "--rate", 1000, "--force").exit_code == 0
    assert len(locate(load_entry("pump")).files) == len(names)


def test_what_is_pooled_or_left_out_is_told():
    record([f"pump/{name}" for name in layout("{l}_{n}.csv", THREE, [0], "xy")])
    record(["pump/temp_001.csv", "pump/labels.csv"])
    result = run("pump", "--rate", 1000)
    assert "also differ in x, y" in result.stderr
    assert "no vibration: labels.csv, temp_001.csv" in result.stderr
    assert len(locate(load_entry("pump")).files) == 6


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), min_size=1, max_size=8))
def test_any_names_give_an_entry_that_reads_them_as_shown(names):
    paths = sorted({f"{name}.csv".lower() for name in names})
    guess = guess_names(paths)
    matches = match_files(entry(guess.keys), paths)
    read = {m.paths[0]: m.item.label or m.fields.get("label") for m in matches}
    assert read == {path: placement.label for path, placement in guess.placements.items()}


def test_init_writes_an_entry_that_is_ready_to_build():
    record([f"my pump/{label}_900rpm.csv" for label in THREE] + ["my pump/unknown_1500rpm.csv"])
    Path("my pump/README.txt").write_text("notes")
    result = run("my pump", "--rate", 12000)
    assert result.stdout.endswith("\nbdx-prep my-pump\n")
    assert "(unlabelled)" in result.stdout
    assert "  raw: my pump\n" in Path("datasets.yaml").read_text()
    assert [(s.label, s.rpm, s.rate) for s in locate(load_entry("my-pump")).files] == [
        ("inner", 900, 12000),
        ("normal", 900, 12000),
        ("outer", 900, 12000),
        (None, 1500, 12000),
    ]


def test_init_asks_for_what_it_cannot_know_and_writes_nothing():
    record(["pump/inner_1.csv", "pump/normal_1.csv"], header="accel_x,accel_y", columns=2)
    assert "--channel" in run("pump").stderr
    assert "--rate" in run("pump", "--channel", "accel_y").stderr
    assert run("pump", "--channel", "accel_y", "--rate", 1000, "--dry-run").exit_code == 0
    assert "cannot be called 'list'" in run("pump", "--name", "list").stderr
    Path("empty").mkdir()
    assert "holds no recordings" in run("empty").stderr
    assert not Path("datasets.yaml").exists()


@pytest.mark.parametrize("old", [b"", b"# mine", b"\xef\xbb\xbf# mine\r\nfan:\r\n  files: a.csv  # why"])
def test_init_keeps_every_byte_of_an_existing_file(old):
    record(["007/no_1.10.csv", "007/yes_1.10.csv", "007/no_20.csv", "007/yes_20.csv"])
    Path("datasets.yaml").write_bytes(old)
    assert run("007", "--rate", 1000).exit_code == 0
    new = Path("datasets.yaml").read_bytes()
    assert new.startswith(old)
    found = locate(load_entry("007"))
    assert (found.classes, found.conditions) == (("no", "yes"), ("1.10", "20"))
    assert "already has an entry '007'" in run("007", "--rate", 2000).stderr
    assert Path("datasets.yaml").read_bytes() == new


@pytest.mark.parametrize("old", [b"{fan: {files: a}}", "fan:\n  files: a\n".encode("utf-16"), b"fan: [", b"a: b\n..."])
def test_init_leaves_alone_a_file_that_it_would_damage(old):
    record(["pump/inner.csv", "pump/normal.csv"])
    Path("datasets.yaml").write_bytes(old)
    assert run("pump", "--rate", 1000).exit_code == 1
    assert Path("datasets.yaml").read_bytes() == old


def test_a_full_disk_leaves_the_catalogue_as_it_was(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    record(["pump/inner.csv", "pump/normal.csv"])
    Path("datasets.yaml").write_text("# mine\n")
    monkeypatch.setattr("os.fsync", fail)
    assert "No space left" in run("pump", "--rate", 1000).stderr
    assert Path("datasets.yaml").read_text() == "# mine\n"


@pytest.mark.parametrize("name", ["cwru", "uestc", "hit", "adi"])
def test_real_catalogue_files_are_recognised(real_data, name):
    assert f"bdx-prep {name} --raw" in run(real_data / name).stdout
    assert not Path("datasets.yaml").exists()


def test_real_renamed_files_are_recognised(real_data):
    Path("copy").mkdir()
    for number in (97, 105, 118):
        Path(f"copy/file_{number}.mat").symlink_to(real_data / f"cwru/{number}.mat")
    assert "bdx-prep cwru --raw copy" in run("copy").stdout


def test_real_window_covers_a_few_turns(real_data):
    run(real_data / "uestc", "--name", "rig", "--speeds")
    entry = load_entry("rig")
    assert 3 <= entry.lengths(20000)[0] / 20000 * 800 / 60 < 6
    mine, published = locate(entry), locate(load_entry("uestc"), raw=real_data / "uestc")
    assert [(s.file, s.fault, s.rpm) for s in mine.files] == [(s.file, s.fault, s.rpm) for s in published.files]
