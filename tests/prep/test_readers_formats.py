"""The binary formats, damaged files, limits, folders and the `inspect` command."""

import gc
import json
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import savemat, wavfile

from bdx_prep.cli.inspect import inspect
from bdx_prep.readers import contents, find_recordings, read
from bdx_prep.support.errors import BdxError
from bdx_prep.support.terminal import Commands

X, Y = np.random.default_rng(0).normal(size=(2, 500))
T = np.arange(500) / 12000


def same(signal, samples, rate):
    np.testing.assert_array_equal(signal.samples, samples)
    assert signal.rate == rate


def save_v73(path, variables):
    """Write what MATLAB writes: HDF5 behind a 512-byte header, with reversed dimensions and text as UTF-16."""

    def put(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for key, child in value.items():
                put(node, key, child)
        elif isinstance(value, np.ndarray) and value.dtype.names:
            node, refs = group.create_group(name), file.require_group("#refs#")
            for key in value.dtype.names:
                links = [[put(refs, f"{len(refs)}", item).ref] for item in value[key]]
                node.create_dataset(key, data=links, dtype=h5py.ref_dtype)
        else:
            text = isinstance(value, str)
            node = group.create_dataset(name, data=np.atleast_2d(np.uint16(list(map(ord, value))) if text else value).T)
            node.attrs["MATLAB_class"] = np.bytes_("char" if text else "double")
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def save_compressed(path, variables):
    savemat(path, variables, do_compression=True)


PADERBORN = np.array([("force", Y, "N"), ("vibration_1", X, "g")], [("Name", "O"), ("Data", "O"), ("Unit", "O")])


@pytest.mark.parametrize("save", [savemat, save_compressed, save_v73])
@pytest.mark.parametrize(
    ("variables", "channel", "rate", "rpm"),
    [
        ({"anything": X[None]}, None, None, None),
        ({"Data": X[:, None], "SampleFrequency": 20000, "gains": [1.0, 5.0, 2.0]}, None, 20000, None),
        ({"t": T, "x": X}, "x", 12000, None),
        ({"m": np.c_[T, X]}, None, 12000, None),
        ({"m": np.c_[Y, X].T, "dt": 1 / 51200}, 1, 51200, None),
        ({"test": {"rig": {"accel": X}, "meta": {"Fs": "25.6 kHz", "RPM": 900}}}, "ACCEL", 25600, 900),
        ({"a": {"x": Y, "fs": 1000}, "b": {"x": X, "fs": 2000}}, "b.x", 2000, None),
        ({"bearing": {"gs": X, "sr": 48828, "rate": 25, "load": "0"}}, "gs", 48828, 1500),
        ({"N15": {"X": {"Data": T}, "Y": PADERBORN}}, "vibration_1", None, None),
        ({"X098_DE_time": Y, "X098RPM": 1772, "X099_DE_time": X, "X099_FE_time": Y}, "*_DE_time", None, None),
        ({"X173_DE_time": X, "X173_FE_time": Y, "X173RPM": 1796}, "*_de_time", None, 1796),
    ],
)
def test_matlab(tmp_path, save, variables, channel, rate, rpm):
    save(tmp_path / "99.mat", variables)
    signal = read(tmp_path / "99.mat", channel=channel)
    same(signal, X, rate)
    assert signal.rpm == rpm


def test_a_glob_that_stays_ambiguous_lists_its_matches(tmp_path):
    savemat(tmp_path / "7.mat", {"X098_DE_time": Y, "X099_DE_time": X})
    with pytest.raises(BdxError, match=r"X098_DE_time.*X099_DE_time"):
        read(tmp_path / "7.mat", channel="*_DE_time")


def test_a_matlab_file_needs_no_other_parser(tmp_path):
    savemat(tmp_path / "a.mat", {"x": X})
    code = (
        "import sys, bdx_prep.readers as r; r.read(sys.argv[1]); print({'polars', 'h5py', 'fsspec'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.mat"], text=True).strip() == "set()"


def test_hdf5_attributes(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("rig/accel", data=X).attrs.update(sample_rate=5120, unit="g")
    signal = read(tmp_path / "a.h5")
    same(signal, X, 5120)
    assert signal.unit == "g"


def test_numpy(tmp_path):
    np.save(tmp_path / "counts.npy", (X * 1000).astype(">i2"))
    same(signal := read(tmp_path / "counts.npy"), (X * 1000).astype(int), None)
    assert signal.samples.dtype == np.float64
    np.save(tmp_path / "table.npy", np.rec.fromarrays([T, X], names="time,accel"))
    same(read(tmp_path / "table.npy"), X, 12000)
    np.savez_compressed(tmp_path / "a.npz", x=X, y=Y, fs=8000, notes={"by": "rig 2"})
    same(read(tmp_path / "a.npz", channel="y"), Y, 8000)
    np.save(tmp_path / "pickle.npy", {"x": X})
    with pytest.raises(BdxError, match="pickled"):
        read(tmp_path / "pickle.npy")


@pytest.mark.parametrize(("dtype", "scale", "zero"), [("i2", 2**15, 0), ("u1", 128, 128), ("f4", 1, 0)])
def test_wav(tmp_path, dtype, scale, zero):
    tracks = np.round(np.c_[X, Y] * 16) / 128
    wavfile.write(tmp_path / "a.wav", 44100, (tracks * scale + zero).astype(dtype))
    same(read(tmp_path / "a.wav", channel=1), tracks[:, 1], 44100)


def save_workbook(path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Operator's notes", 2024])
    sheet = book.create_sheet("Run 1")
    for row in (["Pump 3"], [], [None, "Time", "Accel"], [None, "ms", "g"]):
        sheet.append(row)
    for t, x in zip(T, X.round(6), strict=True):
        sheet.append([None, t * 1000, x])
    book.save(path)


def save_tdms(path):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(path) as writer:
        properties = {"wf_increment": 1 / 12000, "unit_string": "g"}
        writer.write_segment([nptdms.ChannelObject("rig", "Accel", X.round(6), properties)])


def save_uff(path):
    record = {"type": 58, "binary": 0, "func_type": 1, "id1": "Accel", "ordinate_axis_units_lab": "g"}
    record |= {"rsp_node": 1, "rsp_dir": 1, "ref_node": 0, "ref_dir": 0, "abscissa_spacing": 1, "ord_data_type": 4}
    record |= {"abscissa_spec_data_type": 17, "ordinate_spec_data_type": 12, "orddenom_spec_data_type": 0}
    pytest.importorskip("pyuff").UFF(str(path)).write_sets(record | {"data": X.round(6), "x": T}, mode="overwrite")


@pytest.mark.parametrize("save", [save_workbook, save_tdms, save_uff])
def test_formats_behind_the_extra(tmp_path, save):
    save(tmp_path / "a.dat")
    same(signal := read(tmp_path / "a.dat"), X.round(6), 12000)
    assert (signal.channel, signal.unit) == ("Accel", "g")


def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nptdms", None)
    monkeypatch.delitem(sys.modules, "bdx_prep.readers.tdms", raising=False)
    (tmp_path / "a.tdms").write_bytes(b"TDSm")
    with pytest.raises(BdxError, match=r'pip install "\.\[formats\]"'):
        read(tmp_path / "a.tdms")


WRITERS = {
    "v5.mat": lambda path: savemat(path, {"accel": X, "other": Y}),
    "v7.mat": lambda path: save_compressed(path, {"accel": X, "other": Y}),
    "v73.mat": lambda path: save_v73(path, {"accel": X}),
    "a.npy": lambda path: np.save(path, X),
    "a.npz": lambda path: np.savez(path, accel=X),
    "a.wav": lambda path: wavfile.write(path, 8000, X),
    "a.xlsx": save_workbook,
    "a.tdms": save_tdms,
    "a.uff": save_uff,
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("kept", [0.1, 0.9])
def test_a_truncated_file_is_refused_even_if_the_channel_is_whole(tmp_path, name, kept):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BdxError, match=rf"{name}: (the file|it) is truncated"):
        read(path, channel=0)


def test_a_flipped_byte_in_a_compressed_variable_is_noticed(tmp_path):
    save_compressed(path := tmp_path / "a.mat", {"x": X})
    data = bytearray(path.read_bytes())
    data[-1000] ^= 1
    path.write_bytes(data)
    with pytest.raises(BdxError, match="damaged"):
        read(path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n<!DOCTYPE html>\n<html>404</html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 3\n", "git lfs pull"),
        (b"", "empty"),
        (b"404: Not Found", "no table of numbers"),
        (b"\x1f\x8b\x08", "Unpack it"),
        (bytes(4096), "zeros"),
        (np.random.default_rng(0).bytes(4096), "neither text nor"),
    ],
    ids=range(7),
)
def test_what_is_not_a_recording(tmp_path, content, words):
    (tmp_path / "105.mat").write_bytes(content)
    with pytest.raises(BdxError, match=f"105.mat: .*{words}"):
        read(tmp_path / "105.mat")


def test_size_limits_hold_before_and_after_decompression(tmp_path, monkeypatch):
    with open(tmp_path / "big.csv", "wb") as file:
        file.truncate(contents.MAX_BYTES + 1)
    with h5py.File(tmp_path / "big.h5", "w") as file:
        file.create_dataset("x", shape=(2**31,), dtype="f8", chunks=True)
    with zipfile.ZipFile(tmp_path / "big.npz", "w") as archive:
        archive.writestr("x.npy", b"")
        archive.filelist[0].file_size = 2**34
    savemat(tmp_path / "big.mat", {})
    packed = zlib.compress(struct.pack("<6I", 14, 2**32 - 8, 6, 8, 17, 0))
    with open(tmp_path / "big.mat", "ab") as file:
        file.write((struct.pack("<II", 15, len(packed)) + packed) * 3)
    for path in tmp_path.iterdir():
        with pytest.raises(BdxError, match="the limit is 8 GiB"):
            read(path)


@pytest.mark.parametrize("save", [savemat, save_v73])
def test_nesting_limit(tmp_path, save):
    nested = {"x": X}
    for _ in range(40):
        nested = {"inner": nested}
    save(tmp_path / "deep.mat", nested)
    with pytest.raises(BdxError, match="more than 32 levels"):
        read(tmp_path / "deep.mat")


def test_urls(tmp_path):
    np.save(tmp_path / "a.npy", X)
    same(read(f"file://{tmp_path}/a.npy", rate=100), X, 100)
    with pytest.raises(BdxError, match=r"memory://absent.npy: there is no such file"):
        read("memory://absent.npy")


def test_find_recordings(tmp_path):
    kept = ["2.csv", "10.CSV", "2004.02.12.10.32.39", "run2/a.mat", "run10/deep/a.txt"]
    others = [
        ".DS_Store",
        "~$a.xlsx",
        "README.txt",
        "rig.PNG",
        "datasets.yaml",
        ".git/HEAD",
        "a.zarr/c/0",
        "s/zarr.json",
    ]
    for name in kept + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "run2/loop").symlink_to(tmp_path)
    assert find_recordings([tmp_path, tmp_path / "2.csv"]) == [tmp_path / name for name in kept]
    assert find_recordings([str(tmp_path / "README.txt")]) == [tmp_path / "README.txt"]
    with pytest.raises(BdxError, match="no such file or folder"):
        find_recordings([tmp_path / "absent"])


def test_inspect(tmp_path):
    def run(*options):
        return CliRunner().invoke(Commands(commands=[inspect]), ["inspect", str(tmp_path / "a.mat"), *options])

    savemat(tmp_path / "a.mat", {"t": T, "x": X, "y": Y})
    assert "12000 Hz, from the time column 't'" in run().stdout
    assert "2 candidates" in run().stdout
    found = json.loads(run("--json", "--channel", "2").stdout)
    assert (found["channel"], found["rate"], [c["length"] for c in found["channels"]]) == ("y", 12000, [500] * 3)
    overruled = json.loads(run("--json", "--rate", "48000").stdout)
    assert overruled["rate"] == 48000
    assert "in place of the file's own: 12000 Hz" in overruled["warnings"][0]


def test_threads_read_npy_files_while_the_collector_switches_between_them(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=50))
    before = gc.get_threshold()
    gc.set_threshold(3)
    gc.callbacks.append(lambda *_: time.sleep(0))
    try:
        with ThreadPoolExecutor(4) as pool:
            assert {len(signal.samples) for signal in pool.map(read, [tmp_path / "a.npy"] * 500)} == {50}
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*before)
