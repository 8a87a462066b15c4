import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bdx_prep.catalog import download
from bdx_prep.catalog.entry import Entry
from bdx_prep.catalog.inventory import locate
from bdx_prep.support.errors import BdxError

FILES = {"a.mat": random.Random(0).randbytes(5000), "sub dir/b.mat": random.Random(1).randbytes(6000)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        body = FILES[self.path.removeprefix("/data/").replace("%20", " ")]
        fault = server.faults.pop(0) if self.path.endswith("a.mat") and server.faults else None
        body = b"<html>Sign in</html>" if fault == "page" else body
        is_ranged = "Range" in self.headers and server.ranges != "ignored" and fault in (None, "cut")
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if is_ranged else 0
        if start >= len(body):
            self.send_error(416)
            return
        if server.ranges == "rounded":
            start -= start % 64
        stop = min(start + 700, len(body)) if is_ranged and server.ranges == "capped" else len(body)
        self.send_response(fault if isinstance(fault, int) else 206 if is_ranged else 200)
        if is_ranged:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(body)}")
        if server.ranges != "no length":
            self.send_header("Content-Length", str(stop - start))
        self.end_headers()
        sent = body[start:stop][: 100 if fault == "cut" else server.cut]
        server.sent.append(len(sent))
        self.wfile.write(sent)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("BDX_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(asked=[], sent=[], faults=[], cut=None, ranges="honoured")
        files = [{"file": name, "sha256": hashlib.sha256(data).hexdigest()} for name, data in FILES.items()]
        url = f"http://127.0.0.1:{server.server_port}/data/"
        server.entry = Entry.model_validate({"name": "rig", "url": url, "files": files})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_files_are_downloaded_once_and_again_only_if_damaged(server, tmp_path):
    found = locate(server.entry)
    assert [data_file.url for data_file in found.files] == [str(tmp_path / "rig" / name) for name in FILES]
    assert {name: (tmp_path / "rig" / name).read_bytes() for name in FILES} == FILES
    assert locate(server.entry) == found == locate(server.entry, raw=tmp_path / "rig")
    assert len(server.asked) == 2
    (tmp_path / "rig/a.mat").write_bytes(b"damaged")
    locate(server.entry)
    assert (tmp_path / "rig/a.mat").read_bytes() == FILES["a.mat"]
    assert server.asked[2:] == ["/data/a.mat"]


def test_passing_faults_are_retried(server, tmp_path):
    server.faults = [503, "cut", "page"]
    locate(server.entry)
    assert server.asked.count("/data/a.mat") == 4
    assert (tmp_path / "rig/a.mat").read_bytes() == FILES["a.mat"]


def cached(tmp_path):
    return {name: (tmp_path / "rig" / name).read_bytes() for name in FILES if (tmp_path / "rig" / name).exists()}


@pytest.mark.parametrize("ranges", ["honoured", "rounded", "capped", "no length"])
def test_a_server_that_cuts_every_transfer_is_resumed(server, tmp_path, ranges):
    server.cut = 800
    server.ranges = ranges
    locate(server.entry)
    assert cached(tmp_path) == FILES
    assert len(server.asked) > 2 * download.ATTEMPTS
    assert sum(server.sent) < 1.1 * sum(map(len, FILES.values()))
    assert not list(tmp_path.rglob("*.part"))


def test_a_server_that_ignores_range_is_not_appended_to(server, tmp_path):
    server.ranges = "ignored"
    server.faults = ["cut"]
    locate(server.entry)
    assert cached(tmp_path) == FILES
    assert server.asked.count("/data/a.mat") == 2


@pytest.mark.parametrize(("fault", "cause"), [(404, "HTTP status 404"), ("page", "checksum"), ("cut", "ends early")])
def test_a_lasting_fault_stops_and_leaves_no_bad_file(server, tmp_path, fault, cause):
    server.ranges = "ignored"
    server.faults = [fault] * 9
    with pytest.raises(BdxError, match=f"{cause}.*--raw"):
        locate(server.entry)
    assert "a.mat" not in cached(tmp_path)


def test_the_next_command_goes_on_where_one_failed(server, tmp_path):
    locate(server.entry)
    (tmp_path / "rig/a.mat").unlink()
    server.faults = ["cut"] + [503] * download.ATTEMPTS
    with pytest.raises(BdxError, match="503"):
        locate(server.entry)
    locate(server.entry)
    assert server.sent[-1] == len(FILES["a.mat"]) - 100
    assert cached(tmp_path) == FILES


@pytest.mark.parametrize("left", [b"stale", b"too long" * 1000, FILES["a.mat"]], ids=["stale", "long", "whole"])
def test_whatever_an_earlier_command_left_ends_in_the_right_file(server, tmp_path, left):
    (tmp_path / "rig").mkdir()
    (tmp_path / "rig/.a.mat.part").write_bytes(left)
    locate(server.entry)
    assert cached(tmp_path) == FILES


def test_two_commands_at_once_download_each_byte_once(server, tmp_path):
    server.cut = 800
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(locate, [server.entry] * 2))
    assert cached(tmp_path) == FILES
    assert sum(server.sent) == sum(map(len, FILES.values()))


def test_raw_downloads_nothing(server, tmp_path):
    (tmp_path / "A.MAT").write_bytes(FILES["a.mat"])
    assert locate(server.entry, raw=tmp_path).absent == ["sub dir/b.mat"]
    assert server.asked == []
