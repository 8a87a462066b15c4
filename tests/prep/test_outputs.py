import errno
import os
import shutil

import pytest

from bdx_prep import BdxError
from bdx_prep.support.outputs import check_output, write_output, write_outputs
from bdx_prep.support.tables import read_csv, write_csv


def test_a_repeat_replaces_an_untouched_output_and_leaves_no_side_file(tmp_path):
    path = write_output(tmp_path / "new" / "table.csv", "first", kind="table")
    write_output(path, "second", kind="table")
    assert path.read_text() == "second"
    assert os.listdir(path.parent) == ["table.csv"]
    moved = shutil.copytree(path.parent, tmp_path / "moved") / "table.csv"
    assert write_output(moved, "third", kind="table").read_text() == "third"


@pytest.mark.parametrize("origin", ["foreign", "edited", "edited with its time kept", "another kind"])
def test_anything_else_needs_overwrite(tmp_path, origin):
    path = tmp_path / "table.csv"
    if origin == "foreign":
        path.write_text("mine")
    else:
        write_output(path, "ours", kind="page" if origin == "another kind" else "table")
    written = path.stat().st_mtime_ns
    if origin.startswith("edited"):
        path.write_text("mine")
    if origin.endswith("kept"):
        os.utime(path, ns=(written, written))
    before = path.read_text()
    with pytest.raises(BdxError, match="--overwrite"):
        write_output(path, "new", kind="table")
    assert path.read_text() == before
    assert write_output(path, "new", kind="table", overwrite=True).read_text() == "new"


def test_an_empty_file_or_the_same_content_loses_nothing(tmp_path):
    for content in ("", "same"):
        (tmp_path / "a").write_text(content)
        assert write_output(tmp_path / "a", "same", kind="table").read_text() == "same"


@pytest.mark.parametrize("dangling", [False, True])
def test_a_link_is_never_written_through(tmp_path, dangling):
    victim = tmp_path / "victim"
    if not dangling:
        write_output(victim, "kept", kind="table")
    link = tmp_path / "link"
    link.symlink_to(victim)
    with pytest.raises(BdxError, match="is a link"):
        write_output(link, "new", kind="table")
    write_output(link, "new", kind="table", overwrite=True)
    assert not link.is_symlink()
    assert not victim.exists() if dangling else victim.read_text() == "kept"


def test_a_folder_is_never_replaced(tmp_path):
    with pytest.raises(BdxError, match="not a file"):
        check_output(tmp_path, kind="table", overwrite=True)


def test_one_refusal_stops_the_whole_set(tmp_path):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(BdxError):
        write_outputs({tmp_path / "a": "1", tmp_path / "b": "2"}, kind="table")
    assert os.listdir(tmp_path) == ["b"]


def test_a_full_disk_leaves_the_old_output(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_output(tmp_path / "a", "old", kind="table")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BdxError, match="No space left"):
        write_output(path, "new", kind="table")
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["a"]


def test_a_private_output_stays_private(tmp_path):
    path = write_output(tmp_path / "a", "old", kind="table")
    path.chmod(0o600)
    assert write_output(path, "new", kind="table").stat().st_mode & 0o777 == 0o600


def test_a_pipe_of_the_shell_is_written_to():
    reader, writer = os.pipe()
    write_output(f"/dev/fd/{writer}", "rows", kind="table")
    assert os.read(reader, 10) == b"rows"
    os.close(reader)
    os.close(writer)


def test_a_table_takes_a_file_name_that_is_not_unicode(tmp_path):
    write_csv(tmp_path / "a.csv", ["file"], [[os.fsdecode(b"caf\xe9.wav")]])
    assert read_csv(tmp_path / "a.csv") == [{"file": "caf\\udce9.wav"}]
