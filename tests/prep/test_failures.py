import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import zarr

from bdx_prep import BdxError, open_store, readers
from bdx_prep.building import builder, staging
from bdx_prep.store.draft import Draft


def files(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def interrupt(pump, **options):
    """Stop a build with every shard written and nothing published."""

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Draft, "publish", stop)
        with pytest.raises(KeyboardInterrupt):
            pump(out="store.zarr", **options)


def test_sigkill_at_20_points_loses_nothing(pump, reference, arrays):
    command = [sys.executable, str(Path(__file__).with_name("killed_build.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as builds:

        def rebuild(fatal):
            print(fatal, file=builds.stdin, flush=True)
            return int(builds.stdout.readline())

        def reset(old):
            shutil.rmtree("store.zarr", ignore_errors=True)
            return arrays(pump(out="store.zarr", max_windows=1)) if old else None

        points, expected = [], arrays(reference)
        for rebuilding in (False, True):
            reset(rebuilding)
            points += [(rebuilding, point) for point in random.Random(0).sample(range(1, rebuild(0) + 1), 10)]
        for rebuilding, point in points:
            old = reset(rebuilding)
            assert rebuild(point) == -signal.SIGKILL
            found = arrays(open_store("store.zarr")) if os.path.exists("store.zarr") else None
            assert found in (old, expected)
            assert arrays(pump(out="store.zarr", overwrite=found != expected)) == expected
            assert sorted(os.listdir()) == ["datasets.yaml", "raw", "store.zarr"]


@pytest.mark.parametrize("room", [0, staging.ROOM])
def test_a_resumed_build_makes_only_the_shards_that_are_not_whole(pump, reference, arrays, monkeypatch, room):
    monkeypatch.setattr(staging, "ROOM", room)
    interrupt(pump)
    with pytest.raises(BdxError, match="no finished store"):
        open_store("store.zarr")
    first, second, _ = sorted(Path("store.zarr.partial").glob("*/store/image/c.*"))
    os.utime(first, (0, 0))
    os.truncate(second, 100_000)
    if not room:  # recordings that were staged on disk are not parsed again
        monkeypatch.setattr(readers, "read", None)
    assert arrays(pump(out="store.zarr")) == arrays(reference)
    assert os.stat("store.zarr/image/c.0.0.0").st_mtime == 0


def test_a_write_that_the_system_cuts_short_is_completed(pump, reference, arrays, monkeypatch):
    monkeypatch.setattr(os, "writev", lambda file, parts: os.write(file, parts[0][:100]), raising=False)
    assert arrays(pump()) == arrays(reference)


def test_a_staged_recording_that_was_cut_is_read_again(pump, reference, arrays, monkeypatch):
    monkeypatch.setattr(staging, "ROOM", 0)
    interrupt(pump)
    for path in [*Path().glob("*.partial/*/scratch/*.f32"), *Path().glob("*.partial/*/store/image/c.*")]:
        os.truncate(path, 0)
    assert arrays(pump(out="store.zarr")) == arrays(reference)


def test_shards_are_not_resumed_once_a_skipped_file_can_be_read(pump, reference, arrays, monkeypatch):
    def read(url, read=readers.read, **options):
        return read("absent" if "inner_fast" in url else url, **options)

    with monkeypatch.context() as patch:
        patch.setattr(readers, "read", read)
        interrupt(pump, skip_bad=True)
    assert arrays(pump(out="store.zarr", skip_bad=True)) == arrays(reference)


def test_a_kill_between_the_two_renames_gives_the_old_store_back(pump, arrays):
    old = arrays(pump(out="store.zarr", max_windows=1))
    interrupt(pump, max_windows=2, overwrite=True)
    assert arrays(open_store("store.zarr")) == old
    os.rename("store.zarr", "store.zarr.partial/old")
    with pytest.raises(BdxError, match="--overwrite"):
        pump(out="store.zarr", max_windows=2)
    assert arrays(open_store("store.zarr")) == old


def test_a_second_build_is_refused_while_the_old_store_stays_readable(pump, reference, arrays, monkeypatch):
    old, publish, seen = arrays(pump(out="store.zarr", max_windows=1)), Draft.publish, []

    def meddle(*arguments):
        second = [sys.executable, "-c", "import bdx_prep; bdx_prep.build('pump', out='store.zarr', overwrite=True)"]
        seen.append("Another build is writing" in subprocess.run(second, capture_output=True, text=True).stderr)
        seen.append(arrays(pump(out="store.zarr", max_windows=1)))
        publish(*arguments)

    monkeypatch.setattr(Draft, "publish", meddle)
    assert arrays(pump(out="store.zarr", overwrite=True)) == arrays(reference)
    assert seen == [True, old]


def test_a_store_that_appears_before_the_lock_is_taken_is_not_replaced(pump, monkeypatch):
    drafting = builder.drafting

    def late(*arguments):
        monkeypatch.setattr(builder, "drafting", drafting)
        pump(out="store.zarr", max_windows=1)
        return drafting(*arguments)

    monkeypatch.setattr(builder, "drafting", late)
    with pytest.raises(BdxError, match="--overwrite"):
        pump(out="store.zarr")
    assert len(open_store("store.zarr")) == 4
    assert sorted(os.listdir()) == ["datasets.yaml", "raw", "store.zarr"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_disk_that_fills_gives_a_message_and_the_build_resumes(pump, reference, arrays):
    interrupt(pump)
    (shard,) = Path().glob("*.partial/*/store/image/c.1.*")
    shard.unlink()
    shard.symlink_to("/dev/full")
    with pytest.raises(BdxError, match=r"store.zarr: its disk is full.*resumes"):
        pump(out="store.zarr")
    shard.unlink()
    assert arrays(pump(out="store.zarr")) == arrays(reference)


def test_a_store_that_cannot_fit_is_refused_before_the_work(pump, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20e6))
    with pytest.raises(BdxError, match=r"needs 0.04 GB and its disk has 0.02 GB free"):
        pump()
    assert os.listdir("data") == []


@pytest.mark.parametrize("out", ["raw", "datasets.yaml", "theirs.zarr", "ours.zarr", "blocked", "."])
def test_what_bdx_did_not_make_is_never_touched(pump, out):
    zarr.create_group("theirs.zarr").create_array("image", shape=(1,), dtype="u1")
    Path(pump(out="ours.zarr", max_windows=1).path, "notes.txt").write_text("mine")
    shutil.copytree("raw", "blocked.partial")
    before = files()
    with pytest.raises(BdxError, match=r"did not make|cannot take the place"):
        pump(out=out, overwrite=True)
    assert files() == before


def test_empty_folders_are_no_obstacle_and_a_link_is_followed(pump):
    os.makedirs("disk/store.zarr")
    os.mkdir("disk/store.zarr.partial")
    os.symlink("disk/store.zarr", "link")
    assert len(pump(out="link", max_windows=1)) == 4
    assert os.path.islink("link")
    assert os.listdir("disk") == ["store.zarr"]
