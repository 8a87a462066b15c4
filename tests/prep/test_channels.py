"""Recordings of several channels."""

import json
from pathlib import Path

import numpy as np
import pytest
import zarr
from click.testing import CliRunner

from bdx_prep import BdxError, build, readers
from bdx_prep.building import staging
from bdx_prep.cli import main
from bdx_prep.preview import draw_sheet

ENTRY = 'rig: {raw: raw, files: "{label}_{condition}.npz", rate: 8000, rpm: 3000, window: 512, hop: 300, %s}'


def noise(seed, length=4000):
    return np.random.default_rng(seed).standard_normal(length, np.float32)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("raw").mkdir()
    for number, name in enumerate(["inner_a", "normal_a"]):
        np.savez(f"raw/{name}.npz", **{axis: noise([number, ord(axis)]) for axis in "xyz"})

    def make(keys="channels: [z, x, y]", **options):
        Path("datasets.yaml").write_text(ENTRY % keys)
        return build("rig", **{"transform": "gadf", "out": "rig.zarr", "overwrite": True} | options)

    return make


@pytest.mark.parametrize("share", [0, staging.LARGEST_SHARE])
@pytest.mark.parametrize("options", [{}, {"resample": 6000}, {"transform": "angles"}])
def test_each_channel_is_what_a_store_of_it_alone_holds(rig, monkeypatch, share, options):
    monkeypatch.setattr(staging, "LARGEST_SHARE", share)
    store = rig(**options)
    every = np.arange(len(store))
    assert (store.channels, store.recordings[0].channels, store.verify()) == (3, ("z", "x", "y"), [])
    for place, name in enumerate("zxy"):
        alone = rig(f"channel: {name}", out="alone.zarr", **options)
        assert np.array_equal(store.signals(every)[:, place], alone.signals(every))
        assert np.array_equal(store.images(every)[:, place], alone.images(every))
    image = zarr.open_group("rig.zarr", mode="r")["image"]
    assert image.metadata.dimension_names == ("window", "channel", "y", "x")
    assert np.array_equal(image[:], store.images(every))


def test_predicting_makes_the_images_that_building_made(rig):
    store = rig(resample=6000, transform="angles")
    ((*signals,),) = readers.read_channels("raw/inner_a.npz", channels=["z", "x", "y"], rate=8000)
    samples, rate = readers.stack_channels(signals)
    prepared = store.preprocessor.prepare(samples, rate=rate, rpm=3000)
    images = store.preprocessor.images(prepared.windows, prepared.lines)
    assert np.array_equal(images, store.images(np.flatnonzero(store.recording == 0)))
    samples[1, 1000:1800] = 0
    assert not store.preprocessor.prepare(samples, rate=rate, rpm=3000).usable.all()
    with pytest.raises(BdxError, match="3 channels"):
        store.preprocessor.prepare(samples[0], rate=rate, rpm=3000)


def test_a_file_is_parsed_once(rig, monkeypatch):
    opened = []
    monkeypatch.setattr(
        readers, "opened", lambda name, *rest, real=readers.opened: opened.append(name) or real(name, *rest)
    )
    rig()
    assert len(opened) == 2


def test_the_option_and_the_key_agree_and_one_name_is_a_plain_channel(rig):
    assert rig("channel: x", channels=["z", "x", "y"]).identity == rig().identity != rig(channels="x,y,z").identity
    one = rig("channels: [x]")
    assert (one.identity, one.image_shape) == (rig("channel: x").identity, (224, 224))
    result = CliRunner().invoke(main, ["rig", "--channels", "x, y", "--transform", "gadf", "--json"])
    printed = json.loads(result.stdout)
    assert (printed["image_shape"], printed["format_version"]) == ([2, 224, 224], 2)
    assert one.attributes.to_json()["format_version"] == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("channels: [x, w]", "'w'"),
        ("channels: [x, X]", "twice"),
        ("channels: [x, y], channel: z", "not both"),
        ("channels: []", "channels"),
        ("channels: [x, y], classes: {inner: {channel: z}, normal: }", "equally many"),
    ],
)
def test_wrong_channels_are_refused(rig, keys, message):
    with pytest.raises(BdxError, match=message):
        rig(keys)


@pytest.mark.parametrize(
    ("y", "message"), [(np.zeros(4000), "Channel y: It is flat"), (noise(9, 3000), "sampled together")]
)
def test_one_bad_channel_refuses_the_recording(rig, y, message):
    np.savez("raw/outer_a.npz", x=noise(7), y=y, z=noise(8))
    with pytest.raises(BdxError, match=rf"outer_a\.npz: .*{message}"):
        rig()
    assert rig(skip_bad=True).classes == ["inner", "normal"]


def test_a_sheet_has_a_row_for_each_channel(rig):
    store = rig()
    panels = draw_sheet(store, classes=["inner"]).axes[:3]
    middle = store.images([store.recordings[0].windows // 2])[0]
    for axes, image, name in zip(panels, middle, "zxy", strict=True):
        assert np.array_equal(axes.images[0].get_array(), image)
        assert axes.texts[0].get_text().endswith(name)


def test_adi_builds_with_its_three_axes(real_data, tmp_path):
    (tmp_path / "raw").mkdir()
    name = "0600_HIR_GS_BaLo_WA_00lb.Wfm.csv"
    (tmp_path / "raw" / name).write_bytes((real_data / "adi" / name).read_bytes())
    options = {"raw": tmp_path / "raw", "transform": "gadf", "max_windows": 2}
    three = build("adi", channels=[1, 2, 3], out=tmp_path / "three.zarr", **options)
    assert np.array_equal(three.images([0, 1])[:, 2], build("adi", out=tmp_path / "z.zarr", **options).images([0, 1]))
