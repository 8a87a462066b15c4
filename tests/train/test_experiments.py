import json
import shutil
import subprocess
import sys
import time

import pytest

import bdx_prep
import bdx_train
from bdx_prep.support.tables import read_csv
from bdx_train import find_runs
from bdx_train.experiments import sa_msdscnn, spdsan

SMALL = {"steps": 2, "batch": 4, "device": "cpu"}


@pytest.fixture(scope="module")
def tiny(rig, tmp_path_factory):
    """A folder of very small stores, named as the experiments expect."""
    folder = tmp_path_factory.mktemp("tiny")
    for name in ("cwt", "gadf", "stft", "cwt-native"):
        options = {"transform": name.removesuffix("-native"), "native_rate": "native" in name, "max_windows": 12}
        bdx_prep.build("demo", config=rig, out=folder / f"demo-{name}.zarr", **options)
    return folder


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*/metrics.json")}


def test_a_killed_sweep_repeats_no_finished_run_and_outlives_a_failure(tiny, tmp_path):
    words = ["sweep", f"--store={tiny}/demo-cwt.zarr", "--methods=lmmd", "--pairs=1200:1800,1200:9", "--seeds=4"]
    words += ["--steps=40", "--batch=4", "--device=cpu", "--workers=2", f"--out={tmp_path}"]
    command = [sys.executable, "-c", "from bdx_train.cli import main; main()", *words]
    with subprocess.Popen(command) as child:
        while not (before := stamps(tmp_path)):
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "4 runs failed" in result.stderr
    assert before.items() <= stamps(tmp_path).items()
    assert sorted(run.config.settings.seed for run in find_runs([tmp_path])) == [0, 1, 2, 3]
    (row,) = read_csv(tmp_path / "sweep.csv")
    assert "±" in row["1200→1800"]
    assert row["1200→9"] == "failed"


def test_a_sweep_runs_on_a_scheduler(tiny, tmp_path, scheduler):
    table = bdx_train.sweep(["dan"], store=tiny / "demo-cwt.zarr", seeds=1, out=tmp_path, scheduler=scheduler, **SMALL)
    accuracies = [100 * run.metrics["accuracy"] for run in find_runs([tmp_path])]
    assert table.header == ["", "1200→1800", "1800→1200", "mean"]
    assert table.rows == [["dan", *(f"{value:.2f}" for value in (*accuracies, sum(accuracies) / 2))]]


def test_reproduce_spdsan(tiny, tmp_path, in_process):
    tables = bdx_train.reproduce("spdsan", store=tiny / "demo-cwt.zarr", trials=1, out=tmp_path, **SMALL)
    assert [table.name for table in tables] == list(spdsan.EXPERIMENTS)
    for table in tables:
        assert not table.failures
        assert [row[0] for row in table.rows] == ["Source only", "DAN", "DAAN", "MRAN", "LMMD"]
        assert f"protocol {table.name}" in (tmp_path / f"{table.name}.md").read_text()
    shutil.copytree(tiny / "demo-cwt.zarr", tmp_path / "alone.zarr")
    with pytest.raises(bdx_prep.BdxError, match="--native-rate"):
        bdx_train.reproduce("spdsan", store=tmp_path / "alone.zarr")


def test_reproduce_sa_msdscnn(tiny, tmp_path, in_process):
    options = {"store": tiny / "demo-gadf.zarr", "trials": 1, "out": tmp_path, "samples": 4, "pretrain_steps": 1}
    options |= SMALL | {"steps": 1, "image_size": 32}
    tables = bdx_train.reproduce("sa-msdscnn", **options)
    assert {table.name for table in tables} >= set(sa_msdscnn.EXPERIMENTS) - {"noise", "transforms"}
    assert not [failure for table in tables for failure in table.failures]
    assert all(0 <= float(cell) <= 100 for table in tables for row in table.rows for cell in row[1:])
    assert (tmp_path / "few-shot-tsne.png").is_file()
    fits = [run.config.settings for run in find_runs([tmp_path]) if run.config.method == "fit"]
    assert [fit.cond for fit in fits if fit.backbone == "vgg16"] == ["1200", "1800"]
    before = stamps(tmp_path)
    assert [table.rows for table in bdx_train.reproduce("sa-msdscnn", **options)] == [table.rows for table in tables]
    assert stamps(tmp_path) == before
    shutil.rmtree(tmp_path)


def test_reproduce_keeps_to_the_pairs_given(tiny, tmp_path, in_process):
    options = SMALL | {"store": tiny / "demo-gadf.zarr", "trials": 1, "samples": 4, "pretrain_steps": 1}
    tables = bdx_train.reproduce("sa-msdscnn", ["kernels", "few-shot"], pairs=[(1800, 1200)], out=tmp_path, **options)
    assert [table.header[1:-1] for table in tables] == [["1800"], ["1800→1200"]]


def test_a_sweep_names_its_runs_by_what_they_resolve_to(tiny, tmp_path, in_process):
    options = SMALL | {"store": tiny / "demo-cwt.zarr", "pairs": [(1200, 1800)], "seeds": 1, "out": tmp_path}
    bdx_train.sweep(["lmmd"], **options)
    bdx_train.sweep(["lmmd"], preset="compact", **options)
    assert len(stamps(tmp_path)) == 1
    bdx_train.sweep(["lmmd"], preset="paper", backbone="compact", **options)
    assert len(stamps(tmp_path)) == 2


def test_published_averages_follow_from_their_rows():
    for *cells, mean in (*spdsan.PUBLISHED.values(), *sa_msdscnn.FEW_SHOT.values()):
        assert sum(cells) / len(cells) == pytest.approx(mean, abs=0.15)


def test_a_sweep_shows_who_did_not_adapt_and_keeps_an_edited_table(tiny, tmp_path, in_process):
    options = SMALL | {"store": tiny / "demo-cwt.zarr", "pairs": [(1200, 1800)], "seeds": 2, "out": tmp_path}
    bdx_train.sweep(["lmmd"], **options)
    first = find_runs([tmp_path])[0]
    doubtful = {"adapted": False, "doubts": [{"kind": "other", "sentence": "A doubt."}]}
    (first.path / "metrics.json").write_text(json.dumps(dict(first.metrics) | doubtful))
    table = bdx_train.sweep(["lmmd"], **options)
    assert table.rows[0][0] == "lmmd (not adapted in 1 of 2 runs)"
    assert "1200→1800: A doubt." in read_csv(tmp_path / "sweep.csv")[0]["warnings"]
    assert "A doubt." in (tmp_path / "sweep.md").read_text(encoding="utf-8")

    (tmp_path / "sweep.md").write_text("mine")
    with pytest.raises(bdx_prep.BdxError, match="--overwrite"):
        bdx_train.sweep(["lmmd"], **options)
    assert (tmp_path / "sweep.md").read_text() == "mine"
    before = stamps(tmp_path)
    assert bdx_train.sweep(["lmmd"], overwrite=True, **options).rows == table.rows
    assert stamps(tmp_path) == before
