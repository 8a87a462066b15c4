import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bdx_prep.entry import Entry
from bdx_prep.errors import BdxError
from bdx_prep.inventory import locate

FILES = {"a.mat": b"first" * 1000, "sub dir/b.mat": b"second" * 1000}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = FILES[self.path.removeprefix("/data/").replace("%20", " ")]
        fault = self.server.faults.pop(0) if self.path.endswith("a.mat") and self.server.faults else None
        body = b"<html>Sign in</html>" if fault == "page" else body
        self.send_response(fault if isinstance(fault, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("BDX_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults = [], []
        files = [{"file": name, "sha256": hashlib.sha256(data).hexdigest()} for name, data in FILES.items()]
        url = f"http://127.0.0.1:{server.server_port}/data/"
        server.entry = Entry.model_validate({"name": "rig", "url": url, "files": files})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_files_are_downloaded_once_and_again_only_if_damaged(server, tmp_path):
    found = locate(server.entry)
    assert [source.url for source in found.sources] == [str(tmp_path / "rig" / name) for name in FILES]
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


@pytest.mark.parametrize(("fault", "cause"), [(404, "HTTP status 404"), ("page", "checksum"), ("cut", "Could not")])
def test_a_lasting_fault_stops_and_leaves_no_bad_file(server, tmp_path, fault, cause):
    server.faults = [fault] * 9
    with pytest.raises(BdxError, match=f"{cause}.*--raw"):
        locate(server.entry)
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} <= {"b.mat"}


def test_raw_downloads_nothing(server, tmp_path):
    (tmp_path / "A.MAT").write_bytes(FILES["a.mat"])
    assert locate(server.entry, raw=tmp_path).absent == ["sub dir/b.mat"]
    assert server.asked == []
