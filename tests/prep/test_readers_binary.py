"""Tables in binary formats and JSON, files that were never finished, stated orders, and files built to swell."""

import datetime
import json
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.io import savemat, wavfile

from bdx_prep import build, fault_orders, read
from bdx_prep.cli import main
from bdx_prep.readers import find_recordings, formats, matlab
from bdx_prep.simulate import simulate_signal
from bdx_prep.support.errors import BdxError

X, Y = np.random.default_rng(0).normal(size=(2, 500))
T = np.arange(500) / 8000
STAMPS = [datetime.datetime(2024, 3, 1) + datetime.timedelta(microseconds=125 * n) for n in range(500)]
PAIRS = np.c_[Y, X].tolist()


def same(signal, samples=X, rate=8000):
    np.testing.assert_array_equal(signal.samples, samples)
    assert signal.rate == rate


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
@pytest.mark.parametrize(
    ("table", "channel"),
    [
        ({"time": T, "Accel (g)": X}, None),
        ({"when": STAMPS, "x": X, "y": Y}, "x"),
        ({"x": X, "sample_rate": 8000, "site": "north"}, None),
        ({"time": T, "acc": [{"x": x, "y": y} for y, x in PAIRS]}, "x"),
        ({"time": T, "acc": PAIRS}, "acc[1]"),
    ],
)
def test_parquet_and_feather(tmp_path, write, table, channel):
    path = tmp_path / "run [1].dat"
    write(pl.DataFrame(table), path)
    same(read(path, channel=channel))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BdxError, match="truncated"):
        read(path, channel=channel)


@pytest.mark.parametrize(
    ("value", "channel"),
    [
        ({"fs": 8000, "data": X.tolist()}, None),
        ({"meta": {"sample_rate": "8 kHz", "tags": ["a", "b"]}, "x": X.tolist(), "y": Y.tolist()}, "x"),
        ({"body": {"dt": 0.000125, "sensors": [{"name": "y"}, {"name": "x", "units": "g"}], "values": PAIRS}}, "x"),
        ({"fs": 8000, "values": PAIRS}, 1),
        ({"fs": 8000, "channels": [{"name": "y", "data": Y.tolist()}, {"name": "x", "data": X.tolist()}]}, "x"),
        ([{"at": f"{stamp:%Y-%m-%dT%H:%M:%S.%f}Z", "acc": {"x": x}} for stamp, x in zip(STAMPS, X, strict=True)], "x"),
        ({"time": dict(enumerate(T)), "x": dict(enumerate(X))}, None),
        ({"columns": ["time", "x"], "index": list(range(500)), "data": np.c_[T, X].tolist()}, None),
        (np.c_[T, X].tolist(), None),
    ],
    ids=range(9),
)
def test_json(tmp_path, value, channel):
    (tmp_path / "a.json").write_text(json.dumps(value, indent=1), encoding="utf-8-sig")
    same(read(tmp_path / "a.json", channel=channel))
    assert find_recordings([tmp_path]) == [tmp_path / "a.json"]


def test_json_keeps_a_gap_and_refuses_a_word(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps([*X, None, 1]))
    same(read(path), [*X, np.nan, 1], None)
    for value in ([*X, "oops"], [{"x": x} for x in (*X, "oops")]):
        path.write_text(json.dumps(value))
        with pytest.raises(BdxError, match="oops"):
            read(path)
    path.write_text("[" * 100_000)
    with pytest.raises(BdxError, match="nested"):
        read(path)


def test_a_folder_search_passes_over_settings_and_our_own_json(tmp_path):
    savemat(tmp_path / "a.mat", {"x": simulate_signal("inner", rpm=1800, seconds=1), "fs": 12000, "rpm": 1800})
    result = CliRunner().invoke(main, ["envelope", str(tmp_path), "--orders", "inner=5.4,outer=3.6", "--json"])
    (tmp_path / "results.json").write_text(json.dumps(json.loads(result.stdout) * 100))
    (tmp_path / "a.json").write_text(json.dumps({"fs": 12000, "gains": [1, 2, 3]}))
    (tmp_path / "metrics.json").write_text(json.dumps({"accuracy": 0.5, "losses": X.tolist()}))
    assert find_recordings([tmp_path]) == [tmp_path / "a.mat"]


def test_matlab_v4(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"Tinterval": 1 / 8000, "Length": 500, "A": X}, format="4")
    same(read(path))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BdxError, match="the file is truncated"):
        read(path)
    path.write_bytes(struct.pack(">5i", 1000, 500, 1, 0, 2) + b"A\0" + X.astype(">f8").tobytes())
    same(read(path), rate=None)


def test_hdf5_with_a_compound_table_a_named_type_and_a_user_block(tmp_path):
    table = np.rec.fromarrays([T, X], names="time,accel")
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=2048) as file:
        file["row"] = table.dtype
        file.create_dataset("log", data=table, dtype=file["row"])
    same(read(tmp_path / "a.h5"))


def test_hdf5_filters(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=X, compression=32999, allow_unknown_filter=True)
    with pytest.raises(BdxError, match=r"filter 32999.*not installed"):
        read(tmp_path / "a.h5")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("x", data=X, **pytest.importorskip("hdf5plugin").Blosc())
    same(read(tmp_path / "b.h5"), rate=None)


def test_a_tdms_file_that_was_never_closed(tmp_path, caplog):
    nptdms = pytest.importorskip("nptdms")
    path = tmp_path / "a.tdms"
    with nptdms.TdmsWriter(path) as writer:
        for half in np.split(X, 2):
            writer.write_segment([nptdms.ChannelObject("rig", "accel", half, {"wf_increment": 1 / 8000})])
    data = bytearray(path.read_bytes())
    last = data.rindex(b"TDSm")
    data[last + 12 : last + 20] = b"\xff" * 8
    path.write_bytes(data)
    same(read(path))


@pytest.mark.parametrize(
    ("outer", "inner"), [(90_000, 20_000), (36, 20_000), (0, 0), (2**32 - 1, 2**32 - 1), (36, 800)]
)
def test_a_wav_file_with_wrong_sizes_is_read_whole(tmp_path, outer, inner):
    path = tmp_path / "a.wav"
    samples = np.tile((X * 1000).astype("<i2"), 20)
    wavfile.write(path, 8000, samples)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, outer)
    struct.pack_into("<I", data, 40, inner)
    path.write_bytes(data)
    same(read(path), samples / 2**15)


def test_rf64_is_read_whole_or_not_at_all(tmp_path):
    path = tmp_path / "a.wav"
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 4072, 4000, 500, 0)
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 3, 1, 8000, 64000, 8, 64)
    data = b"RF64\xff\xff\xff\xffWAVE" + sizes + form + b"data\xff\xff\xff\xff" + X.tobytes()
    path.write_bytes(data)
    same(read(path))
    path.write_bytes(data[:2080])
    with pytest.raises(BdxError, match="the file is truncated"):
        read(path)


ORDERS = fault_orders(balls=9, ball_diameter=7.94, pitch_diameter=39.04)
IN_HZ = {"BPFI": 25 * ORDERS["inner"], "BPFO": 25 * ORDERS["outer"], "BSF": 12.5 * ORDERS["ball"]}
PLANET = {fault: order * 1.12 / ORDERS["cage"] for fault, order in ORDERS.items()}


@pytest.mark.parametrize(
    ("stated", "orders"),
    [
        (ORDERS, ORDERS),
        (ORDERS | {"ball": ORDERS["ball"] / 2}, ORDERS),
        (PLANET, PLANET),
        (IN_HZ | {"FTF": 25 * ORDERS["cage"], "rate": 25}, ORDERS),
        (IN_HZ, None),
        ({"inner": 25.0, "outer": 52.0, "ball": 7.94}, None),
    ],
    ids=["orders", "spin", "planet", "Hz", "Hz without a speed", "diameters"],
)
def test_orders_that_a_file_states(tmp_path, stated, orders):
    savemat(tmp_path / "a.mat", {"bearing": {"gs": X, "sr": 8000, **stated}})
    assert read(tmp_path / "a.mat").orders == (orders and pytest.approx(orders))


def test_stated_orders_reach_the_envelope_and_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    savemat("a.mat", {"gs": simulate_signal("outer", rpm=1800, seconds=2), "sr": 12000, "rate": 30, **ORDERS})

    def envelope(*options):
        return json.loads(CliRunner().invoke(main, ["envelope", "a.mat", "--json", *options]).stdout)[0]

    assert envelope()["fault"] == "outer"
    assert set(envelope("--orders", "inner=15.2,outer=10.1,cage=1.12")["scores"]) == {"inner", "outer", "cage"}
    Path("datasets.yaml").write_text("rig: {raw: ., files: a.mat}")
    assert build("rig", transform="stft", max_windows=1).recordings[0].to_json()["orders"] == pytest.approx(ORDERS)


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def array(array_class, shape, rest=b"", name=b""):
    flags = element(6, struct.pack("<II", array_class, 0))
    return element(14, flags + element(5, struct.pack(f"<{len(shape)}i", *shape)) + element(1, name) + rest)


def append_variables(path, variables):
    with open(path, "ab") as file:
        for variable in map(zlib.compress, variables):
            file.write(struct.pack("<II", 15, len(variable)) + variable)


@pytest.mark.parametrize(
    "variables",
    [
        [array(1, (1, 1), array(1, (30_000, 30_000)), b"c")],
        [array(1, (1, 1), array(4, (2**30, 1), element(16, b"")), b"c")],
        [array(1, (1, 1), array(2, (30_000, 30_000), element(5, b"\x01\0\0\0") + element(1, b"")), b"c")],
        [array(1, (60_000, 1), element(14, b"") * 60_000, b"c%d" % n) for n in range(20)],
    ],
    ids=["cells", "text", "structs", "many variables"],
)
def test_a_matlab_file_built_to_swell_is_refused_before_scipy_sees_it(tmp_path, monkeypatch, variables):
    savemat(tmp_path / "a.mat", {})
    append_variables(tmp_path / "a.mat", variables)
    loaded = []
    monkeypatch.setattr(matlab, "loadmat", lambda file: loaded.append(file) or {"c0": None})
    with pytest.raises(BdxError, match=r"claims more values|more than 100,000"):
        read(tmp_path / "a.mat")
    assert len(loaded) == (len(variables) > 1)


@pytest.mark.parametrize(("kind", "refused"), [(b"timetable", True), (b"datetime", False)])
def test_a_matlab_table_is_not_passed_over_for_another_vector(tmp_path, kind, refused):
    savemat(tmp_path / "a.mat", {"log": X})
    names = b"".join(element(1, name) for name in (b"tt", b"MCOS", kind))
    append_variables(tmp_path / "a.mat", [element(14, element(6, struct.pack("<II", 17, 0)) + names)])
    same(read(tmp_path / "a.mat", channel="log" if refused else None), rate=None)
    if refused:
        with pytest.raises(BdxError, match="timetable object"):
            read(tmp_path / "a.mat")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_matlab_file_is_not_left_mapped(tmp_path):
    savemat(tmp_path / "kept.mat", {"x": X})
    with formats.opened(str(tmp_path / "kept.mat")) as contents:
        contents.columns[0].data()
        assert "kept.mat" not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    ("cells", "words"),
    [('<c t="s"><v>0</v></c>' * 5000, "repeat long texts"), ('<c r="A1"/><c r="XFD1048576"/>', "spans more than")],
    ids=["one long text", "a stray cell"],
)
def test_a_workbook_built_to_swell(tmp_path, cells, words):
    pytest.importorskip("python_calamine")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 10**6}</t></si></sst>")
        archive.writestr(
            "xl/worksheets/sheet1.xml", f"<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"
        )
    with pytest.raises(BdxError, match=words):
        read(tmp_path / "a.xlsx")
