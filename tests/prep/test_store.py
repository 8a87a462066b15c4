import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from click.testing import CliRunner

from bdx_prep import BdxError, open_store
from bdx_prep.cli.stores import verify


@pytest.fixture
def copy(reference, tmp_path):
    return Path(shutil.copytree(reference.path, tmp_path / "copy.zarr"))


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


def test_plain_zarr_and_xarray_read_the_same(reference):
    every = np.arange(len(reference))
    ours = {"image": reference.images(every), "signal": reference.signals(every)}
    ours |= {name: getattr(reference, name) for name in ("label", "condition", "recording", "offset")}
    group, dataset = zarr.open_group(reference.path, mode="r"), xarray.open_zarr(reference.path, chunks=None)
    for name, values in ours.items():
        np.testing.assert_array_equal(group[name][...], values, strict=True)
        np.testing.assert_array_equal(dataset[name].values, values, strict=True)
    assert dataset["image"].dims == ("window", "y", "x")
    assert group.attrs["classes"] == dataset.attrs["classes"] == ["inner", "normal"]
    assert {"file", "sha256", "channel", "original_rate", "rate"} <= set(group.attrs["recordings"][0])


def test_any_indices_are_read_in_their_order(reference):
    indices = [549, 0, 0, *range(250, 300), 7, 6, 511, 512]
    expected = zarr.open_array(f"{reference.path}/image", mode="r")[...][indices]
    out = np.empty_like(expected)
    assert reference.images(indices, out=out) is out
    assert np.array_equal(out, expected)
    assert np.array_equal(pickle.loads(pickle.dumps(reference)).images(indices), expected)
    assert reference.images([]).shape == (0, 256, 256)
    for outside in (-1, 550):
        with pytest.raises(IndexError, match="0 to 549"):
            reference.images([outside])
    for unfit in (out[1:], out[:, ::-1], out.astype(int)):
        with pytest.raises(ValueError, match="contiguous uint8 array"):
            reference.images(indices, out=unfit)


@pytest.mark.parametrize(
    ("damage", "cause"), [(os.remove, "missing"), (lambda path: os.truncate(path, 9), "truncated")]
)
def test_damage_to_a_store_in_use_is_an_error(copy, damage, cause):
    store = open_store(copy)
    out = store.images([300, 301])
    damage(copy / "image/c.1.0.0")
    with pytest.raises(BdxError, match=f"c.1.0.0 is {cause}"):
        store.images([300, 301], out=out)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (os.remove, "missing"),
        (lambda path: os.truncate(path, 0), "truncated"),
        (lambda path: os.truncate(path, path.stat().st_size - 1), "truncated"),
        (lambda path: flip(path, 1000), "altered"),
        (lambda path: flip(path, -100), "altered"),
        (lambda path: path.write_bytes(path.read_bytes() + b"\0"), "altered"),
        (lambda path: shutil.copy(path.with_name(path.name.replace("1", "0")), path), "altered"),
    ],
)
@pytest.mark.parametrize("shard", ["image/c.1.0.0", "signal/c.1.0"])
def test_a_damaged_shard_is_an_error_and_verify_names_it(copy, shard, damage, cause):
    damage(copy / shard)
    store = open_store(copy)
    read = store.images if shard.startswith("image") else store.signals
    assert read([255]).any()
    with pytest.raises(BdxError, match=f"{shard} is {cause}") as error:
        read([256])
    assert store.verify() == [str(error.value)]


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 9), lambda path: flip(path, 0)])
@pytest.mark.parametrize("file", ["label/c.0", "checksum/c.0.0", "offset/zarr.json", "image/zarr.json"])
def test_verify_names_a_damaged_array(copy, file, damage):
    damage(copy / file)
    (problem,) = open_store(copy).verify()
    assert f"{Path(file).parent} is missing or damaged" in problem


def test_an_arrays_metadata_of_another_type_is_damage(copy):
    (copy / "label" / "zarr.json").write_text("null")
    (problem,) = open_store(copy).verify()
    assert "label is missing or damaged" in problem


def test_the_verify_command_fails_on_damage(copy):
    whole = CliRunner().invoke(verify, [str(copy)])
    assert (whole.exit_code, "550 windows match" in whole.stdout) == (0, True)
    flip(copy / "image/c.2.0.0", 0)
    damaged = CliRunner().invoke(verify, [str(copy)])
    assert (damaged.exit_code, "c.2.0.0 is altered" in damaged.stdout) == (1, True)


def test_a_missing_store_names_its_command_and_is_not_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BdxError, match=r"bdx-prep my-rig --transform gadf$"):
        open_store("data/my-rig-gadf.zarr")
    with pytest.raises(BdxError, match="bdx-prep DATASET --out 'a b'"):
        open_store("a b")
    assert os.listdir() == []


def test_a_newer_format_is_refused(copy):
    root = json.loads((copy / "zarr.json").read_text())
    root["attributes"]["format_version"] = 3
    (copy / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(BdxError, match="Upgrade bdx"):
        open_store(copy)


@pytest.mark.parametrize("file", ["image/c.1.0.0", "label/c.0", "offset/zarr.json"])
@pytest.mark.parametrize("then", ["nothing", "the time is put back", "it is copied"])
def test_a_damaged_store_is_built_again_and_never_current(pump, file, then):
    path = Path(pump(out="a.zarr", max_windows=70).path)
    before = (path / file).stat()
    flip(path / file, 0)
    if then != "nothing":
        os.utime(path / file, ns=(before.st_atime_ns, before.st_mtime_ns))
    if then == "it is copied":
        path = shutil.copytree(path, "b.zarr")
    assert open_store(path).verify()
    assert not pump(out=path, max_windows=70).verify()


def test_a_store_just_as_it_was_built_is_current_unread(pump, monkeypatch):
    store = pump(max_windows=5)
    monkeypatch.setattr(type(store), "verify", None)
    assert store.is_whole()


@pytest.mark.parametrize(
    "content",
    ["", "[]", '{"attributes": 1}', '{"attributes": {"creator": "bdx"}}', pytest.param("[" * 10**5, id="deep")],
)
def test_damaged_attributes_are_one_message_and_overwrite_mends_them(pump, content):
    path = Path(pump(max_windows=5).path)
    (path / "zarr.json").write_text(content)
    for attempt in (lambda: open_store(path), lambda: pump(max_windows=5)):
        with pytest.raises(BdxError, match=r"zarr\.json is damaged .* --overwrite"):
            attempt()
    assert not pump(max_windows=5, overwrite=True).verify()


def test_every_file_is_flushed_before_the_store_is_published(pump, monkeypatch):
    flushed = set()

    def note(descriptor):
        if not os.path.exists("a.zarr"):
            flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    path = Path(pump(out="a.zarr").path)
    assert {part.stat().st_ino for part in (path, *path.rglob("*"))} <= flushed
