"""Checksummed, resumed and cached downloads."""

import hashlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from urllib.parse import quote

from ..support.errors import BdxError
from ..support.folders import cache_folder
from ..support.terminal import log, progress
from .entry import Entry, File

PARALLEL = 4
ATTEMPTS = 4  # in a row that get no further, or in all that end in a wrong checksum
PAUSE = 1.0  # seconds, times the attempts that got no further
TIMEOUT = 30  # seconds of silence
_REMEDY = "Try again (what has arrived is kept), or fetch the files yourself and pass --raw FOLDER."


def sha256(url: str) -> str:
    """Return the SHA-256 of a local file or of an fsspec URL."""
    if "://" in url:
        import fsspec

    digest = hashlib.sha256()
    with fsspec.open(url, expand=False) if "://" in url else open(url, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def fetch(entry: Entry) -> dict[str, Path]:
    """Return the cached path of each of the entry's files, after downloading those that are absent or damaged."""
    folder = cache_folder() / entry.name
    items = list({item.file: item for item in entry.files}.values())
    with ThreadPoolExecutor(PARALLEL) as pool:
        cached = pool.map(lambda item: _is_whole(folder / item.file, item), items)
        wanted = [item for item, is_cached in zip(items, cached, strict=True) if not is_cached]
    if wanted:
        log.info(f"Downloading {entry.name} into {folder}. {entry.terms}".strip())
        _download_all(entry, wanted, folder, cached=len(items) - len(wanted))
    return {item.file: folder / item.file for item in items}


def _is_whole(path: Path, item: File) -> bool:
    return path.is_file() and sha256(str(path)) == item.sha256


def _download_all(entry: Entry, items: list[File], folder: Path, *, cached: int) -> None:
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    stop = threading.Event()
    # Without the lock, two commands would append to the same partial file.
    with FileLock(folder / ".lock"), ThreadPoolExecutor(PARALLEL) as pool:
        jobs = []
        for item in items:
            url = item.url or f"{str(entry.url).rstrip('/')}/{quote(item.file)}"
            jobs.append(pool.submit(_download, url, folder / item.file, item, stop))
        try:
            with progress("Downloading", cached + len(items), done=cached) as advance:
                for job in as_completed(jobs):
                    job.result()
                    advance()
        finally:
            stop.set()


def _download(url: str, path: Path, item: File, stop: threading.Event) -> None:
    """Download into a hidden file beside `path`, resuming for as long as attempts get further, and then rename it."""
    import requests
    import urllib3

    if stop.is_set() or _is_whole(path, item):  # another command may have fetched it meanwhile
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    furthest = _size(partial)
    stalls = 0
    mismatches = 0
    while not stop.wait(PAUSE * stalls):
        cause = "the transfer ends early"
        try:
            is_complete = _transfer(url, partial, stop)
        except requests.HTTPError as error:
            cause = str(error) if error.response is None else f"HTTP status {error.response.status_code}"
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            if not isinstance(error, urllib3.exceptions.ProtocolError):
                cause = type(error).__name__
        else:
            if _is_whole(partial, item):
                partial.replace(path)
                return
            if is_complete:
                partial.unlink(missing_ok=True)
                mismatches += 1
                if mismatches == ATTEMPTS:
                    raise BdxError(f"{url} does not match the catalogue's checksum and was discarded. {_REMEDY}")
                furthest = 0
                continue
        stalls = 0 if _size(partial) > furthest else stalls + 1
        furthest = max(furthest, _size(partial))
        if stalls == ATTEMPTS:
            raise BdxError(f"Could not download {url} ({cause}). {_REMEDY}")


def _transfer(url: str, partial: Path, stop: threading.Event) -> bool:
    """Ask once for what `partial` lacks. Return whether it then has the length that the server states."""
    import requests

    held = _size(partial)
    headers = {"Accept-Encoding": "identity"}  # a range counts the bytes as they are sent
    if held:
        headers["Range"] = f"bytes={held}-"
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if held and response.status_code == requests.codes.range_not_satisfiable:
            return True
        response.raise_for_status()
        sent = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", ""))
        if response.status_code == requests.codes.partial_content and sent:
            start = min(int(sent[1]), held)
            length = sent[2]
        else:  # a server that ignores Range sends the file from its start
            start = 0
            length = response.headers.get("Content-Length", "")
        with partial.open("ab") as file:
            file.truncate(start)
            while not stop.is_set():
                block = response.raw.read1(1 << 18, decode_content=True)  # iter_content drops a block that is cut
                if not block:
                    break
                file.write(block)
    return length.isdecimal() and _size(partial) >= int(length)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
