"""Checksummed, retried and cached downloads."""

import hashlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from urllib.parse import quote

from .entry import Entry, File
from .errors import BdxError
from .terminal import log, progress

PARALLEL, RETRIES, TIMEOUT = 4, 3, 30


def sha256(url: str) -> str:
    """Return the SHA-256 of a local file or of an fsspec URL."""
    if "://" in url:
        import fsspec

    digest = hashlib.sha256()
    with fsspec.open(url, expand=False) if "://" in url else open(url, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def cache_folder() -> Path:
    """Return where downloads are kept: $BDX_CACHE, or the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("BDX_CACHE") or platformdirs.user_cache_dir("bdx")).expanduser().absolute()


def fetch(entry: Entry) -> dict[str, Path]:
    """Return the cached path of each of the entry's files, after downloading those that are absent or damaged."""
    folder = cache_folder() / entry.name
    items = {item.file: item for item in entry.files}

    def is_cached(item: File) -> bool:
        return (folder / item.file).is_file() and sha256(str(folder / item.file)) == item.sha256

    with ThreadPoolExecutor(PARALLEL) as pool:
        cached = pool.map(is_cached, items.values())
        if wanted := [item for item, done in zip(items.values(), cached, strict=True) if not done]:
            log.info(f"Downloading {entry.name} into {folder}. {entry.terms}".strip())
            jobs = [pool.submit(_download, entry, item, folder) for item in wanted]
            try:
                with progress("Downloading", len(items), done=len(items) - len(wanted)) as advance:
                    for job in as_completed(jobs):
                        job.result()
                        advance()
            finally:
                pool.shutdown(cancel_futures=True)
    return {name: folder / name for name in items}


def _download(entry: Entry, item: File, folder: Path) -> None:
    import pooch
    import requests

    pooch.get_logger().setLevel(logging.ERROR)
    url = item.url or f"{str(entry.url).rstrip('/')}/{quote(item.file)}"
    remedy = "Try again (finished files are kept), or fetch the files yourself and pass --raw FOLDER."
    (folder / item.file).parent.mkdir(parents=True, exist_ok=True)  # pooch's own mkdir races between threads
    shelf = pooch.Pooch(folder, "", {item.file: item.sha256}, {item.file: url}, retry_if_failed=RETRIES)
    try:
        shelf.fetch(item.file, downloader=pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=1 << 18))
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP status {error.response.status_code}"
        raise BdxError(f"Could not download {url} ({cause}). {remedy}") from None
    except ValueError:
        raise BdxError(f"{url} does not match the catalogue's checksum and was discarded. {remedy}") from None
