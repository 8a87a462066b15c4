import dataclasses
import inspect
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import bdx_prep
from bdx_prep import BdxError, build
from bdx_prep.building import builder, writing
from bdx_prep.building.settings import BuildSettings
from bdx_prep.cli import stores
from bdx_prep.dsp.windows import count_windows
from bdx_prep.support import parallel
from bdx_prep.support.terminal import Commands

# Table 2 of the SPDSAN paper: windows at 0, 1, 2 and 3 hp.
TABLE_2 = {
    "normal": [486, 966, 968, 968],
    "IR007": [241, 242, 243, 244],
    "IR014": [242, 242, 242, 242],
    "IR021": [243, 242, 242, 242],
    "OR007": [242, 243, 241, 244],
    "OR014": [242, 242, 242, 242],
    "OR021": [243, 242, 243, 242],
    "B007": [244, 241, 242, 242],
    "B014": [242, 243, 242, 243],
    "B021": [242, 242, 243, 243],
}


def noise(seed, length=3000):
    return np.random.default_rng(seed).standard_normal(length, np.float32)


def add_to_entry(text):
    Path("datasets.yaml").write_text(Path("datasets.yaml").read_text() + text)


@pytest.mark.parametrize(("transform", "hop"), [("cwt", 100), ("gadf", 700), ("stft", 10**12)])
def test_every_window_is_the_slice_that_its_columns_name(pump, monkeypatch, transform, hop):
    monkeypatch.setattr(writing, "_SPAN", 5000)
    store = pump(transform=transform, hop=hop)
    rows, every = [store.recordings[number] for number in store.recording], np.arange(len(store))
    files = {row.file: np.load(f"raw/{row.file}") for row in store.recordings}
    windows = [files[row.file][start : start + 256] for row, start in zip(rows, store.offset, strict=True)]
    assert store.path == f"data/pump-{transform}.zarr"
    assert store.offset.tolist() == [start for x in files.values() for start in range(0, len(x) - 255, hop)]
    assert np.array_equal(store.signals(every), windows)
    assert np.array_equal(store.images(every), getattr(bdx_prep, transform)(windows))
    names = [f"{store.classes[a]}_{store.conditions[b]}.npy" for a, b in zip(store.label, store.condition, strict=True)]
    assert names == [row.file for row in rows]
    assert os.listdir("data") == [f"pump-{transform}.zarr"]


def test_threads_and_odd_paths_change_nothing(pump, reference, arrays):
    shutil.copytree("raw", "my [raw] files")
    Path("a 1").mkdir()
    Path("a 1/keep").touch()
    for overwrite in (False, True):
        store = pump(raw="my [raw] files", out=Path("a [1]/é *#?%20.zarr"), workers=3, overwrite=overwrite)
        assert (arrays(store), store.identity, store.verify()) == (arrays(reference), reference.identity, [])
    assert os.listdir("a [1]") == ["é *#?%20.zarr"]
    assert os.listdir("a 1") == ["keep"]


def test_processes_give_the_same_arrays_and_warnings(pump, reference, arrays, monkeypatch, caplog):
    monkeypatch.setattr(parallel, "_MANY", 4)
    assert arrays(pump(workers=2)) == arrays(reference)
    Path("raw/outer_fast.npy").write_text("0.5\n0.7\n0.2\n0.9\n0.4\n0.3\n0.8\n0.6\n" * 50 + "\n0.1\n")
    Path("raw/outer_slow.npy").write_text("no samples")
    skipped = pump(workers=2, skip_bad=True, overwrite=True).attributes.skipped
    assert [row.file for row in skipped] == ["outer_slow.npy"]
    assert "outer_fast.npy: blank rows between the samples were skipped" in caplog.text


def test_a_repeat_reads_no_recording(pump, monkeypatch):
    pump(max_windows=3)
    monkeypatch.setattr(builder, "Stage", None)
    assert len(pump(max_windows=3, workers=1)) == 12


@pytest.mark.parametrize("change", [{"hop": 99}, {"window": 300}, {"scale": "linear"}, {"max_windows": 4}, {}])
def test_other_settings_or_files_take_overwrite(pump, change):
    old = pump(max_windows=3)
    if not change:
        np.save("raw/inner_fast.npy", noise(9))
    with pytest.raises(BdxError, match="--overwrite"):
        pump(**{"max_windows": 3} | change)
    new = pump(**{"max_windows": 3} | change, overwrite=True)
    assert new.identity != old.identity
    assert new.verify() == []


def test_a_window_on_the_command_line_keeps_the_entrys_hop(pump):
    assert pump(window=512, max_windows=1).hop == 100


def test_a_repeat_restores_a_lost_shard(pump):
    os.remove(f"{pump(max_windows=3).path}/image/c.0.0.0")
    assert pump(max_windows=3).verify() == []


def test_an_unlabelled_condition_has_no_label(pump):
    add_to_entry("  unlabelled: [fast]\n")
    store = pump(max_windows=2)
    assert np.array_equal(store.label == -1, store.condition == store.conditions.index("fast"))
    assert store.counts()[None, "fast"] == 4


def test_bad_files_are_all_named_before_the_work_and_a_skip_is_recorded(pump):
    np.save("raw/short_slow.npy", noise(5, 255))
    np.save("raw/flat_slow.npy", np.ones(3000))
    np.save("raw/gap_slow.npy", np.append(noise(6), np.nan))
    Path("raw/cut_slow.npy").write_bytes(Path("raw/inner_slow.npy").read_bytes()[:5000])
    np.save("raw/twin_slow.npy", noise(7))
    np.save("raw/twin_fast.npy", noise(7).astype(float))
    causes = {"short": "too short", "flat": "is flat", "gap": "non-finite", "cut": "cut short|truncated"}
    with pytest.raises(BdxError, match=r"(?s)6 of 10 files.*--skip-bad") as refusal:
        pump(max_windows=2)
    for name, cause in (causes | {"twin": "duplicate"}).items():
        assert refusal.match(rf"{name}_slow.npy: .*({cause})")
    assert os.listdir("data") == []

    store = pump(max_windows=2, skip_bad=True)
    assert (store.classes, len(store), len(store.attributes.skipped)) == (["inner", "normal"], 8, 6)
    assert pump(max_windows=2, skip_bad=True).identity == store.identity
    with pytest.raises(BdxError, match="6 of 10 files"):
        pump(max_windows=2)
    assert store.verify() == []


def test_the_lowest_rate_wins_unless_its_file_is_left_out(pump):
    rates = {"inner_fast": 16_000, "inner_slow": 8000, "short_slow": 1000}
    files = "".join(f"    - {{file: {name}.npy, label: {name}, rate: {rate}}}\n" for name, rate in rates.items())
    Path("datasets.yaml").write_text(f"pump:\n  raw: raw\n  window: 256\n  files:\n{files}")
    np.save("raw/short_slow.npy", noise(5, 200))
    store = pump(skip_bad=True, max_windows=1)
    assert [(row.rate, row.samples) for row in store.recordings] == [(8000, 5078), (8000, 12_656)]
    store = pump(skip_bad=True, max_windows=1, native_rate=True, overwrite=True)
    assert [row.rate for row in store.recordings] == [16_000, 8000]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 100_000, "skip_bad": True}, "4 of 4 files"),
        ({"window": 8}, "--window must be"),
        ({"transform": "orders"}, "shaft speed"),
        ({"transform": "gadf", "scale": "db"}, "no --scale"),
        ({"out": "nowhere://store.zarr"}, "Cannot reach nowhere"),
        ({"out": "datasets.yaml/store.zarr"}, "Cannot write datasets.yaml/store.zarr"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(pump, options, cause):
    with pytest.raises(BdxError, match=cause):
        pump(**{"out": "store.zarr"} | options)
    assert sorted(os.listdir()) == ["datasets.yaml", "raw"]


def test_the_command_ends_with_windows_per_class_and_condition(pump):
    main = Commands(commands={"pump": stores.build})
    result = CliRunner().invoke(main, ["pump", "--hop", "1000"])
    assert "will hold 56 windows in 4 MB" in result.stderr
    table = [line.split() for line in result.stdout.splitlines()[2:5]]
    assert table == [["inner", "10", "13"], ["normal", "15", "18"], ["(all)", "25", "31"]]
    again = CliRunner().invoke(main, ["pump", "--hop", "1000", "--json"])
    assert "is current" in again.stderr
    assert json.loads(again.stdout)["windows"] == 56


def test_native_rate_gives_the_papers_table_2(real_data, tmp_path):
    store = build("cwru", raw=real_data / "cwru", out=tmp_path / "s", native_rate=True, max_windows=1)
    ours = {(row.label, int(row.condition)): row.samples for row in store.recordings}
    ours["normal", 3] = 485_643  # the publisher's 100.mat; a copy may be shorter
    found = {
        key: count_windows(samples, window=store.window, hop=store.hop) - TABLE_2[key[0]][key[1]]
        for key, samples in ours.items()
    }
    assert len(found) == 40
    assert {key: gap for key, gap in found.items() if gap} == {("normal", 2): 1, ("normal", 3): 2, ("OR014", 1): 1}


def test_a_csv_conversion_gives_the_images_of_the_original(real_data, tmp_path, monkeypatch, arrays):
    monkeypatch.chdir(tmp_path)
    Path("datasets.yaml").write_text(
        "mat: {files: 105.mat, channel: '*_DE_time', rate: 12000}\ncsv: {files: inner007_0_105.csv, rate: 12000}\n"
    )
    mat, csv = build("mat", raw=real_data / "cwru"), build("csv", raw=real_data / "formats/cwru-csv")
    assert len(mat) == 241
    assert arrays(mat)["image"] == arrays(csv)["image"]


@pytest.mark.parametrize(
    "wrong",
    [{"hop": 1.5}, {"hop": "100"}, {"window": True}, {"skip_bad": "no"}, {"out": 3}, {"channels": 3}, {"channels": []}],
)
def test_an_argument_of_the_wrong_kind_is_named(pump, wrong):
    with pytest.raises(BdxError, match=next(iter(wrong))):
        pump(**wrong)


def test_build_has_and_documents_each_option_of_the_command():
    names = {field.name for field in dataclasses.fields(BuildSettings)}
    assert set(inspect.signature(builder.build).parameters) == names | {"dataset"}
    assert all(f"\n        {name}: " in builder.build.__doc__ for name in names)


def test_build_takes_numpy_s_numbers_and_leaves_the_allocator_alone(pump, monkeypatch):
    monkeypatch.setattr(parallel, "ctypes", None)
    assert pump(hop=np.int64(5000), resample=np.float32(8000), transform="gadf").hop == 5000
