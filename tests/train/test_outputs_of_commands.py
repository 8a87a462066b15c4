"""Every command that takes an output's name keeps to the one rule of `bdx_prep.support.outputs`."""

import os
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from bdx_prep.cli import main as prep
from bdx_prep.simulate import simulate_signal
from bdx_train.cli import main as trainer
from bdx_train.report.run_page import write_report

BEARING = ["--rate", "12000", "--rpm", "1200", "--orders", "cwru"]


@pytest.fixture
def commands(run, stores, tmp_path, monkeypatch):
    """A function that runs a command by name, with the output's name and any further words."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("raw")
    np.save("raw/a.npy", simulate_signal("inner", rpm=1200, seconds=1))
    known = {
        "preview": (prep, ["preview", stores("cwt"), "--classes=inner", "--cond=1200", "--out"]),
        "envelope": (prep, ["envelope", "raw", *BEARING, "--csv"]),
        "table": (trainer, ["predict", str(run.path), "raw", *BEARING, "--csv"]),
        "page": (trainer, ["predict", str(run.path), "raw", "--rate=12000", "--report"]),
    }
    return lambda name, *words: CliRunner().invoke(known[name][0], [*known[name][1], *map(str, words)])


@pytest.mark.parametrize(("name", "file"), [("preview", "a.svg"), ("envelope", "a.csv"), ("table", "a.csv")])
def test_an_edited_output_stays_until_told(commands, tmp_path, name, file):
    path = tmp_path / file
    assert commands(name, path).exit_code == 0
    edited = path.read_bytes().replace(b"\n", b",mine\n")
    path.write_bytes(edited)
    assert "--overwrite" in commands(name, path).stderr
    assert path.read_bytes() == edited
    assert commands(name, path, "--overwrite").exit_code == 0
    assert b"mine" not in path.read_bytes()
    assert sorted(os.listdir()) == [file, "raw"]


def test_a_diagnosis_never_takes_the_place_of_a_runs_page(commands, run, tmp_path):
    page = write_report(run, tmp_path)
    before = page.read_bytes()
    assert "--overwrite" in commands("page", page).stderr
    assert page.read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
@pytest.mark.parametrize("name", ["envelope", "table", "page"])
def test_odd_bytes_in_a_files_name_are_spelled_out(commands, tmp_path, name):
    os.rename("raw/a.npy", os.fsdecode(b"raw/caf\xe9.npy"))
    (tmp_path / "raw/\x1b]0;title\x07.npy").write_text("broken")
    result = commands(name, "out")
    assert "Error: 1 of 2 files" in result.stderr
    assert "\\x1b]0;title" in result.stderr
    assert not {"\x1b", "\x07"} & set(result.output)
    assert "caf\\udce9.npy" in (tmp_path / "out").read_text(encoding="utf-8")
