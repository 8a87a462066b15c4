import errno
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from bdx_prep.catalog import load_entry
from bdx_prep.cli.init import init
from bdx_prep.entry import Entry
from bdx_prep.guessing import guess_names
from bdx_prep.inventory import locate
from bdx_prep.terminal import Commands

THREE = ["normal", "inner", "outer"]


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
    keys, _ = guess_names(list(truth))
    found = locate(Entry.model_validate(keys | {"name": "x"}), raw=".")
    assert {source.file: (source.label, source.condition) for source in found.sources} == truth
    assert len(keys["files"]) <= 2


def test_names_that_no_pattern_fits_are_listed():
    keys, _ = guess_names(["normal_1200.csv", "inner_1200.csv", "abc_1800.csv", "xyz_1800.csv"])
    assert keys["files"][1:3] == [
        {"file": "inner_1200.csv", "label": "inner", "condition": "1200"},
        {"file": "abc_1800.csv", "condition": "1800"},
    ]


def test_single_letters_are_faults_only_in_company():
    assert guess_names(list(layout("{l}_{c}.csv", "NIOB", [10, 20])))[0]["classes"]["B"] == {"fault": "ball"}
    assert guess_names(list(layout("{l}_{c}.csv", "ABC", [10, 20])))[0]["classes"] == ["A", "B", "C"]


def test_init_writes_an_entry_that_is_ready_to_build():
    record([f"my pump/{label}_900rpm.csv" for label in THREE] + ["my pump/unknown_1500rpm.csv"])
    Path("my pump/README.txt").write_text("notes")
    result = run("my pump", "--rate", 12000)
    assert result.stdout.endswith("\nbdx-prep my-pump\n")
    assert "(unlabelled)" in result.stdout
    assert "  raw: my pump\n" in Path("datasets.yaml").read_text()
    assert [(s.label, s.rpm, s.rate) for s in locate(load_entry("my-pump")).sources] == [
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


@pytest.mark.parametrize("name", ["cwru", "uestc", "hit"])
def test_real_catalogue_files_are_recognised(real_data, name):
    assert f"bdx-prep {name} --raw" in run(real_data / name).stdout
    assert not Path("datasets.yaml").exists()


def test_real_window_covers_a_few_turns(real_data):
    run(real_data / "uestc", "--name", "rig", "--speeds")
    entry = load_entry("rig")
    assert 3 <= entry.lengths(20000)[0] / 20000 * 800 / 60 < 6
    mine, published = locate(entry), locate(load_entry("uestc"), raw=real_data / "uestc")
    assert [(s.file, s.fault, s.rpm) for s in mine.sources] == [(s.file, s.fault, s.rpm) for s in published.sources]
