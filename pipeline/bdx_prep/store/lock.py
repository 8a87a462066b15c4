"""One build of a store at a time."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from ..support.errors import BdxError
from ..support.outputs import locked
from .layout import is_local

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

LEASE_SECONDS = 60


def lock_path(store: str) -> str:
    folder, _, name = store.rpartition("/")
    return f"{folder}/.{name}.lock"


@contextmanager
def exclusive(fs: "AbstractFileSystem", store: str) -> Iterator[Callable[[], None]]:
    """Hold the right to write `store`, and yield a function that raises if it has since been lost."""
    busy = BdxError(f"Another build is writing {store}. Wait for it to end, or choose another --out.")
    if is_local(fs):
        with locked(lock_path(store), busy):
            yield lambda: None
    else:
        yield from _lease(fs, lock_path(store), busy)


def _lease(fs: "AbstractFileSystem", path: str, busy: BdxError) -> Iterator[Callable[[], None]]:
    """Object stores have no locks: create a file if it is absent, and renew it. A dead build's file expires."""
    me = [socket.gethostname(), os.getpid(), threading.get_ident()]

    def write(mode: str) -> None:
        fs.pipe_file(path, json.dumps({"holder": me, "until": time.time() + LEASE_SECONDS}).encode(), mode=mode)

    def confirm() -> None:
        if json.loads(fs.cat_file(path))["holder"] != me:
            raise busy

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(OSError, BdxError):
                confirm()
                write("overwrite")

    with suppress(FileNotFoundError):
        lease = json.loads(fs.cat_file(path))
        host, pid, _ = lease["holder"]
        if lease["until"] > time.time() and (host != me[0] or _alive(pid)):
            raise busy
        fs.rm_file(path)
    try:
        write("create")
    except FileExistsError:
        raise busy from None
    done = threading.Event()
    renewal = threading.Thread(target=renew, daemon=True)
    renewal.start()
    try:
        yield confirm
    finally:
        done.set()
        renewal.join()
        with suppress(OSError, BdxError):
            confirm()
            fs.rm_file(path)


def _alive(pid: int) -> bool:
    import psutil

    return bool(psutil.pid_exists(pid))
