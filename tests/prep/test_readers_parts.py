"""Files that hold several recordings: stacked, interleaved, or one to a row."""

import json

import h5py
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.io import savemat

from bdx_prep import Columns, build, read, read_all
from bdx_prep.cli import main
from bdx_prep.simulate import simulate_signal
from bdx_prep.support.errors import BdxError

WAVES = np.random.default_rng(0).normal(size=(72, 300)).round(4)
STACKED = WAVES[:3].ravel()
TIME = np.arange(900) / 8000
CLASSES = ["normal", "inner", "outer"]


def thrice(*values):
    return np.repeat(values, 300)


def save_workbook(table, path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (table.columns, *table.iter_rows()):
        book.active.append(row)
    book.save(path)


def save_compound(table, path):
    arrays = [s.to_numpy().astype("S") if s.dtype == pl.String else s.to_numpy() for s in table]
    with h5py.File(path, "w") as file:
        file["table"] = np.rec.fromarrays(arrays, names=table.columns)


def save_arrays(table, path):
    with open(path, "wb") as file:
        np.savez(file, **{s.name: np.array(s.to_list()) for s in table})


SAVERS = {
    "csv": pl.DataFrame.write_csv,
    "semicolons": lambda table, path: table.write_csv(path, separator=";", decimal_comma=True),
    "parquet": pl.DataFrame.write_parquet,
    "feather": pl.DataFrame.write_ipc,
    "json": pl.DataFrame.write_json,
    "json lines": pl.DataFrame.write_ndjson,
    "json lists": lambda table, path: path.write_text(json.dumps(table.to_dict(as_series=False))),
    "workbook": save_workbook,
    "compound": save_compound,
    "npz": save_arrays,
    "mat": lambda table, path: savemat(path, {s.name: s.to_numpy() for s in table}, appendmat=False),
}


@pytest.fixture
def save(tmp_path):
    def save(table, how="csv"):
        path = tmp_path / "all.dat"
        if isinstance(table, str):
            path.write_text(table)
        else:
            SAVERS[how](pl.DataFrame(table), path)
        return path

    return save


def holds(signals, waves, labels=None):
    assert len(signals) == len(waves)
    for signal, wave in zip(signals, waves, strict=True):
        np.testing.assert_array_equal(signal.samples, wave)
    assert labels is None or [signal.part.fields["label"] for signal in signals] == list(labels)


@pytest.mark.parametrize("how", SAVERS)
def test_a_label_column_parts_a_table_in_every_format(save, how):
    path = save({"time": TIME, "accel": STACKED, "fault": thrice(*CLASSES)}, how)
    signals = read_all(path)
    holds(signals, WAVES[:3], CLASSES)
    assert {signal.rate for signal in signals} == {8000}
    with pytest.raises(BdxError, match=r"several recordings \(3\).*fault=inner"):
        read(path, channel="accel")


@pytest.mark.parametrize("how", SAVERS)
def test_an_axis_column_makes_channels_in_every_format(save, how):
    path = save({"time": TIME[:300].repeat(3), "axis": ["x", "y", "z"] * 300, "value": WAVES[:3].T.ravel()}, how)
    signal = read(path, channel="y")
    holds([signal], WAVES[1:2])
    assert signal.rate == 8000
    with pytest.raises(BdxError, match=r"axis' column.*'x'.*'y'.*'z'"):
        read(path)


@pytest.mark.parametrize(
    "beside",
    [
        {"class": thrice(0, 1, 2)},
        {"run_id": thrice(17, 4, 9), "time": np.tile(TIME[:300], 3)},
        {"Zustand": thrice("gut", "innen", "aussen")},
        {"state": thrice("a", "b", "a"), "time": np.tile(TIME[:300], 3)},
        {"time": TIME, "condition": thrice("healthy", "IR", "OR")},
        {"stamp": thrice("2024-03-01 10:00:00", "2024-03-01 10:10:00", "2024-03-01 10:20:00")},
        {"load": thrice(0.0, 0.5, 1.0)},
        {"label": thrice("a", "a", "b"), "trial": thrice(1, 2, 1)},
        {"label": np.where(np.arange(900) % 300, "", thrice(*CLASSES))},
    ],
    ids="-".join,
)
def test_other_columns_that_part_recordings(save, beside):
    holds(read_all(save({"accel": STACKED} | beside), channel="accel"), WAVES[:3])


def test_a_last_column_of_classes_needs_no_header(save):
    path = save("".join(f"{x},{label}\n" for x, label in zip(STACKED, thrice(0, 1, 2), strict=True)))
    holds(read_all(path, channel=0), WAVES[:3], "012")


@pytest.mark.parametrize(
    "beside",
    [
        {"rpm": thrice(1797, 1796, 1795)},
        {"temp": thrice(5, 6, 7)},
        {"time": TIME, "load": thrice(0, 1, 2)},
        {"time": TIME, "status": thrice("OK", "WARN", "OK")},
        {"note": np.where(np.arange(900) == 450, "knock", "")},
        {"label": ["inner"] * 900},
        {"id": np.arange(900)},
        {"stamp": thrice("10:00:00", "10:00:01", "10:00:02")},
        {"ch": np.r_[np.zeros(100), (STACKED[100:] * 3).round()]},
    ],
    ids="-".join,
)
def test_what_is_logged_beside_one_recording_does_not_part_it(save, beside):
    holds([read(save({"accel": STACKED} | beside), channel="accel", rate=8000)], [STACKED])


def test_each_part_has_its_own_rate_and_speed(save):
    signals = read_all(
        save({"a": STACKED, "run": thrice(1, 2, 3), "fs": thrice(8000, 8000, 4000), "rpm": thrice(600, 900, 900)}),
        channel="a",
    )
    assert [(signal.rate, signal.rpm) for signal in signals] == [(8000, 600), (8000, 900), (4000, 900)]


def test_the_file_s_start_is_not_given_to_later_parts(save):
    table = pl.DataFrame({"a": STACKED, "run": thrice(1, 2, 3)}).write_csv()
    assert [signal.time for signal in read_all(save(f"Date: 2024-03-01\n{table}"))] == ["2024-03-01", None, None]


def test_axes_in_blocks_and_within_runs(save):
    holds([read(save({"sensor": thrice("DE", "FE", "BA"), "value": STACKED}), channel="fe")], WAVES[1:2])
    table = {
        "run": np.repeat([1, 2], 600),
        "ch": [7, 8] * 600,
        "g": WAVES[:4].reshape(2, 2, 300).swapaxes(1, 2).ravel(),
    }
    holds(read_all(save(table), channel="8"), WAVES[[1, 3]])


def test_shuffled_rows_are_refused_unless_the_user_insists(save):
    path = save({"accel": STACKED, "label": np.random.default_rng(0).choice(CLASSES, 900)})
    with pytest.raises(BdxError, match=r"shuffled.*ignore=label"):
        read_all(path)
    holds([read(path, columns=Columns(ignore=("label",)))], [STACKED])


def test_the_user_can_name_any_column(save):
    path = save({"time": TIME, "accel": STACKED, "k": thrice(50, 51, 52)})
    holds(read_all(path, columns=Columns(label="K")), WAVES[:3], ["50", "51", "52"])
    with pytest.raises(BdxError, match="no column 'kind', only time, accel, k"):
        read_all(path, columns=Columns(label="kind"))


def wide(count, prefix=""):
    samples = {f"{prefix}{at + 1}": column for at, column in enumerate(WAVES[:count].T)}
    return {"id": np.arange(count), **samples, "label": np.arange(count) % 3}


@pytest.mark.parametrize("how", ["csv", "semicolons", "parquet", "json lines", "workbook"])
@pytest.mark.parametrize(("count", "prefix"), [(72, ""), (6, "x_")])
def test_one_window_to_a_row(save, how, count, prefix):
    holds(read_all(save(wide(count, prefix), how)), WAVES[:count], "012" * (count // 3))


@pytest.mark.parametrize("line", ["{label}\t{tabs}", "{commas},{label}", "{commas},kind {label}", " {label}  {spaces}"])
def test_one_window_to_a_row_without_a_header(save, line):
    marks = {"tabs": "\t", "commas": ",", "spaces": "  "}
    rows = [{name: mark.join(map(str, wave)) for name, mark in marks.items()} for wave in WAVES]
    signals = read_all(save("\n".join(line.format(label=at % 3, **row) for at, row in enumerate(rows))))
    holds(signals, WAVES)
    assert [signal.part.fields["label"][-1] for signal in signals] == list("012" * 24)


def test_a_few_rows_whose_header_or_first_cell_shows_them_to_be_recordings(save):
    rows = [",".join(map(str, wave)) for wave in WAVES[:3]]
    for lines in (
        ["id,wave", *(f"{at},[{row}]" for at, row in enumerate(rows))],
        [f"2024-03-01 10:0{at}:00,{row}" for at, row in enumerate(rows)],
        [",".join([*map(str, TIME[:300]), "label"]), *(f"{row},0" for row in rows)],
        ["id,wave", *(f'{at},"{wave}"' for at, wave in enumerate(WAVES[:3]))],
    ):
        holds(read_all(save("\n".join(lines))), WAVES[:3])


def test_a_few_long_lines_stay_the_channels_of_one_recording(save):
    path = save("".join(f"{name},{','.join(map(str, wave))}\n" for name, wave in zip("xyz", WAVES, strict=False)))
    holds([read(path, channel="y")], WAVES[1:2])


@pytest.mark.parametrize("cell", ["{semicolons}", '"{commas}"', '"[{commas}]"', "[ {spaces} ]", "{bars}"])
def test_a_waveform_in_one_cell(save, cell):
    marks = {"semicolons": ";", "commas": ", ", "spaces": "  ", "bars": "|"}
    cells = [cell.format(**{name: mark.join(map(str, w)) for name, mark in marks.items()}) for w in WAVES[:3]]
    rows = [f"2024-03-0{at + 1} 10:00:00,1024,{600 + at},{cell}" for at, cell in enumerate(cells)]
    signals = read_all(save("\n".join(["timestamp,fs,rpm,wave", *rows])))
    holds(signals, WAVES[:3])
    assert (signals[2].rate, signals[2].rpm, signals[2].time[:10]) == (1024, 602, "2024-03-03")


@pytest.mark.parametrize("how", ["parquet", "feather", "json", "json lines"])
def test_lists_in_cells_with_a_column_for_each_axis(save, how):
    waves = [wave[: 300 - at].tolist() for at, wave in enumerate(WAVES[:3])]
    path = save({"label": CLASSES, "x": WAVES[3:6].tolist(), "y": waves}, how)
    holds(read_all(path, channel="y"), waves, CLASSES)


def test_rows_of_several_sensors_need_a_channel(save):
    path = save({"chid": [1, 2] * 3, "wave": WAVES[:6].tolist()}, "parquet")
    holds(read_all(path, channel="2"), WAVES[1:6:2])
    with pytest.raises(BdxError, match="'chid' column"):
        read_all(path)


def test_a_bad_sample_in_a_row_is_named(save):
    text = pl.DataFrame(wide(72)).write_csv()
    with pytest.raises(BdxError, match=r"row 71 .*'0\.1x'"):
        read_all(save(text.replace(f"\n70,{WAVES[70, 0]},", "\n70,0.1x,")))
    cells = [";".join(map(str, wave)) for wave in WAVES[:3]]
    with pytest.raises(BdxError, match=r"row 3 has 'oops'"):
        read_all(save({"id": [1, 2, 3], "wave": [*cells[:2], f"{cells[2]};oops"]}))


def test_a_matrix_beside_its_labels(tmp_path):
    np.savez(tmp_path / "a.npz", X=WAVES[:6, :, None], y=[0, 1, 2] * 2, fs=8000)
    holds(read_all(tmp_path / "a.npz"), WAVES[:6], "012012")
    savemat(tmp_path / "a.mat", {"data": WAVES[:3].T, "labels": np.array(CLASSES, object)})
    holds(read_all(tmp_path / "a.mat"), WAVES[:3], CLASSES)
    np.save(tmp_path / "a.npy", WAVES)
    holds(read_all(tmp_path / "a.npy", columns=Columns(samples="array")), WAVES)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """`build` for an entry over one table of three classes at two speeds."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw").mkdir()
    parts = [
        pl.DataFrame({"accel": simulate_signal(fault, rpm=rpm, seconds=1.2), "fault": fault, "rpm": rpm})
        for rpm in (1200, 1800)
        for fault in CLASSES
    ]
    pl.concat(parts).write_parquet(tmp_path / "raw/all.parquet")

    def rig(keys="", **options):
        (tmp_path / "datasets.yaml").write_text(f"rig: {{raw: raw, files: all.parquet, rate: 12000, {keys}}}")
        return build("rig", max_windows=2, transform="stft", **options)

    return rig


@pytest.mark.parametrize("share", [0, 2**24])
def test_a_store_takes_each_part_as_a_recording(rig, monkeypatch, share):
    monkeypatch.setattr("bdx_prep.building.staging.LARGEST_SHARE", share)
    store = rig(
        "columns: {label: fault, rpm: rpm}, conditions: [1200, 1800], unlabelled: [1800], "
        "classes: {Normal: , inner: {severity: deep}, outer: }"
    )
    rows = store.recordings
    assert (store.classes, store.conditions) == (["Normal", "inner", "outer"], ["1200", "1800"])
    assert [row.label for row in rows] == ["Normal", "inner", "outer", None, None, None]
    assert (rows[1].fault, rows[1].severity, rows[4].rpm) == ("inner", "deep", 1800)
    assert len({row.sha256 for row in rows}) == 6
    np.testing.assert_allclose(store.signals([10])[0], read_all("raw/all.parquet")[5].samples[:1024], rtol=1e-6)


def test_a_store_is_stale_once_the_facts_of_a_column_s_class_change(rig):
    rig("columns: {label: fault}")
    with pytest.raises(BdxError, match="other files or settings"):
        rig("columns: {label: fault}, classes: {normal: , inner: {bearing: B1}, outer: }")


def test_a_label_column_that_the_entry_does_not_name_stops_the_build(rig):
    with pytest.raises(BdxError, match=r"columns: \{label: fault\}"):
        rig()


def test_envelope_and_inspect_show_each_part(rig):
    orders = "inner=5.415,outer=3.585"
    result = CliRunner().invoke(main, ["envelope", "raw", "--rate", "12000", "--orders", orders, "--json"])
    found = json.loads(result.stdout)
    assert [row["fault"] for row in found] == [None, "inner", "outer"] * 2
    assert found[4]["file"].endswith("all.parquet[fault=inner, rpm=1800]")
    assert "6 recordings" in CliRunner().invoke(main, ["inspect", "raw/all.parquet"]).stdout


def init_and_build(*options):
    result = CliRunner().invoke(main, ["init", "raw", "--name", "made", "--rate", "12000", *options])
    assert result.exit_code == 0, result.output
    return build("made", transform="stft", max_windows=1)


def test_init_proposes_the_columns(rig):
    store = init_and_build("--channel", "accel")
    assert store.counts() == {(label, rpm): 1 for label in CLASSES for rpm in ("1200", "1800")}


def test_init_fits_the_window_to_the_rows_and_keeps_a_file_without_labels_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw").mkdir()
    table = pl.DataFrame(wide(72))
    table[:60].write_csv("raw/train.csv")
    table[60:].drop("label").write_csv("raw/test.csv")
    store = init_and_build()
    assert store.window == 300
    assert store.counts() == {("0", "all"): 20, ("1", "all"): 20, ("2", "all"): 20, (None, "unlabelled"): 12}


def test_init_keeps_the_classes_of_names_over_files_of_snapshots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw").mkdir()
    for label, waves in zip(CLASSES, np.split(WAVES, 3), strict=True):
        pl.DataFrame({"chid": 1, "wave": [";".join(map(str, wave)) for wave in waves]}).write_csv(f"raw/{label}.csv")
    assert init_and_build().counts() == {(label, "all"): 24 for label in CLASSES}


def test_init_takes_conditions_from_names_and_classes_from_a_column(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "raw").mkdir()
    for rpm, waves in ((900, WAVES[:3]), (1500, WAVES[3:6])):
        table = pl.DataFrame({"accel": waves.ravel(), "kind": thrice(*CLASSES)})
        table.write_csv(f"raw/rig_{rpm}rpm.csv", include_header=False)
    store = init_and_build("--names", "accel,k")
    assert store.counts() == {(label, name): 1 for label in CLASSES for name in ("900rpm", "1500rpm")}
    assert {row.rpm for row in store.recordings} == {900, 1500}
