import json
import os
import signal
import socket
import time
from pathlib import Path

import dask
import fsspec
import numpy as np
import pytest
import zarr

from bdx_prep import BdxError, open_store
from bdx_prep.building import writing
from bdx_prep.store.draft import Draft
from bdx_prep.store.shards import Sharded
from bdx_prep.support.parallel import Workers


@pytest.fixture
def bucket(s3):
    """The file system behind `s3`, as bdx gets it."""
    return fsspec.filesystem("s3", use_listings_cache=False)


def test_a_worker_killed_in_the_middle_of_a_shard_changes_nothing(pump, scheduler, reference, arrays, monkeypatch):
    task, killed = writing._write, os.path.abspath("killed")

    def fatal_once(draft, sharded, shard, *rest):
        if shard == 1 and not os.path.exists(killed):
            Path(killed).write_text(str(os.getpid()))
            Sharded.index = lambda self, shard, index=Sharded.index: (  # reached once the windows are written
                os.kill(os.getpid(), signal.SIGKILL) if os.path.exists(self.path(shard)) else index(self, shard)
            )
        return task(draft, sharded, shard, *rest)

    monkeypatch.setattr(writing, "_write", fatal_once)
    assert arrays(pump(scheduler=scheduler)) == arrays(reference)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path(killed).read_text()), 0)


def test_workers_read_raw_files_from_s3_and_write_the_store_there(pump, scheduler, s3, bucket, reference, arrays):
    bucket.put("raw", f"{s3}/raw", recursive=True)
    store = pump(raw=f"{s3}/raw", out=f"{s3}/store.zarr", scheduler=scheduler)
    assert (arrays(store), store.identity, store.verify()) == (arrays(reference), reference.identity, [])
    assert np.array_equal(zarr.open_group(store.path, mode="r")["image"][300], reference.images([300])[0])
    assert [path.split("/")[1] for path in bucket.ls(s3)] == ["raw", "store.zarr"]


def test_an_error_on_a_worker_arrives_as_it_is(scheduler):
    with Workers(scheduler=scheduler) as workers, pytest.raises(BdxError, match="no finished store at absent"):
        workers.map(open_store, [("absent",)], description="")


def test_a_scheduler_that_does_not_answer_is_named(pump):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(BdxError, match=r"No Dask scheduler answers at tcp://127.0.0.1"):
            pump(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not os.path.exists("data")


def test_a_rebuild_on_s3_that_fails_while_publishing_resumes(pump, s3, bucket, arrays, monkeypatch):
    out, copy = f"{s3}/a [1].zarr", bucket.copy

    def half(sources, targets):
        copy(sources[:3], targets[:3])
        raise OSError("The connection broke")

    pump(out=out, max_windows=1)
    with monkeypatch.context() as patch:
        patch.setattr(bucket, "copy", half)
        with pytest.raises(BdxError, match=r"The connection broke.*resumes"):
            pump(out=out, max_windows=2, overwrite=True)
    with pytest.raises(BdxError, match="no finished store"):
        open_store(out)
    assert arrays(pump(out=out, max_windows=2)) == arrays(pump(max_windows=2))
    assert len(bucket.ls(s3)) == 1


def test_damage_on_s3_is_named(pump, s3, bucket):
    store = pump(out=f"{s3}/store.zarr", max_windows=1)
    bucket.pipe_file(f"{store.path}/image/c.0.0.0", b"cut")
    bucket.rm_file(f"{store.path}/signal/c.0.0")
    image, signal = store.verify()
    assert ("c.0.0.0 is truncated" in image, "c.0.0 is missing" in signal) == (True, True)


def test_a_lease_keeps_others_out_until_it_expires(pump, s3, bucket, monkeypatch):
    def lease(seconds):
        held = {"holder": ["another host", 1, 1], "until": time.time() + seconds}
        bucket.pipe_file(f"{s3}/.store.zarr.lock", json.dumps(held).encode())

    lease(60)
    with pytest.raises(BdxError, match="Another build"):
        pump(out=f"{s3}/store.zarr", max_windows=1)
    lease(-1)
    assert len(pump(out=f"{s3}/store.zarr", max_windows=1)) == 4

    publish = Draft.publish
    monkeypatch.setattr(Draft, "publish", lambda *arguments: (lease(60), publish(*arguments)))
    with pytest.raises(BdxError, match="Another build"):
        pump(out=f"{s3}/store.zarr", max_windows=2, overwrite=True)
    assert len(open_store(f"{s3}/store.zarr")) == 4


def test_a_wrong_place_on_s3_is_named(pump, s3, bucket):
    bucket.pipe_file(f"{s3}/theirs/notes.txt", b"mine")
    for out, cause in [(f"{s3}/theirs", "did not make"), (s3, "inside it"), (f"{s3}-absent/s.zarr", "bucket")]:
        with pytest.raises(BdxError, match=cause):
            pump(out=out, overwrite=True)
    assert len(bucket.find(s3)) == 1
    assert not bucket.exists(f"{s3}-absent")
