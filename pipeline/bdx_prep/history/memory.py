"""What is known of the files already read, so that a repeat reads only new ones. SQLite keeps it safe from a kill."""

import hashlib
import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from ..readers.find import recordings_under
from ..support.errors import BdxError
from ..support.folders import cache_folder
from ..support.parallel import Workers, at_once
from ..support.terminal import log
from .indicators import INDICATORS
from .snapshots import Reading, Snapshot, read_evidence, take_snapshots

VERSION = 1  # raise it when a file's indicators or its fault's name would come out differently

_COLUMNS = "file, part, problem, channels, rate, length, time, indicators"
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS snapshots (stamp, {_COLUMNS});
CREATE INDEX IF NOT EXISTS by_file ON snapshots (file);
CREATE TABLE IF NOT EXISTS faults (file, part, channel, fault, PRIMARY KEY (file, part, channel));
"""
_MOST_WARNINGS = 3
_PATIENCE = 60.0  # seconds to wait for another run's write


def list_files(folder: Path, *, exclude: Sequence[str | Path]) -> dict[str, str]:
    """Return the folder's possible snapshots in natural order, each with a stamp that changes when it is written."""
    stamps = {}
    folder = folder.resolve()
    excluded = {os.path.realpath(path) for path in exclude}
    start = len(os.path.join(folder, ""))
    for path in recordings_under(folder):
        if path in excluded:
            continue
        try:
            status = os.stat(path)
        except FileNotFoundError:  # a logger has just renamed it
            continue
        stamps[path[start:].replace(os.sep, "/")] = f"{status.st_size} {status.st_mtime_ns}"
    return stamps


@dataclass(frozen=True)
class Memory:
    """The history of one folder, read in one way."""

    folder: Path
    reading: Reading
    kept_in: Path

    @classmethod
    def of(cls, folder: Path, reading: Reading) -> "Memory":
        identity = ascii((str(folder.resolve()), reading, VERSION, INDICATORS.descr))
        return cls(folder, reading, cache_folder() / "trend" / hashlib.sha256(identity.encode()).hexdigest()[:16])

    def recall(self, stamps: dict[str, str]) -> dict[str, list[Snapshot]]:
        """Read the files that are new or changed, and return every snapshot ever remembered, by file."""
        self.kept_in.mkdir(parents=True, exist_ok=True)
        with self._connect() as connection:
            connection.executescript(_SCHEMA)
            by_file, known = _remembered(connection)
            new = [(file, stamp) for file, stamp in stamps.items() if known.get(file) != stamp]
            if new:
                workers = Workers(at_once([str(self.folder / file) for file, _ in new]))
                with _few_warnings():
                    taken = workers.map(self._remember, new, description="Reading snapshots", apart=True)
                for (file, _), snapshots in zip(new, taken, strict=True):
                    by_file.pop(file, None)
                    if snapshots:
                        by_file[file] = snapshots
        return by_file

    def faults(self, wanted: Sequence[tuple[Snapshot, int]]) -> list[str | None]:
        """Return the fault that `envelope` names in each of these channels of a snapshot."""
        with ThreadPoolExecutor(at_once([str(self.folder / snapshot.file) for snapshot, _ in wanted])) as pool:
            return list(pool.map(lambda pair: self._fault(*pair), wanted))

    def _fault(self, snapshot: Snapshot, channel: int) -> str | None:
        key = (os.fsencode(snapshot.file), snapshot.part, channel)
        with self._connect() as connection:
            row = connection.execute("SELECT fault FROM faults WHERE (file, part, channel) = (?, ?, ?)", key).fetchone()
            if row:
                return row[0]
            evidence = read_evidence(self.folder, snapshot, channel, self.reading)
            if evidence is None:
                return None
            connection.execute("INSERT OR REPLACE INTO faults VALUES (?, ?, ?, ?)", (*key, evidence.fault))
        return evidence.fault

    def _remember(self, file: str, stamp: str) -> list[Snapshot]:
        try:
            snapshots = take_snapshots(self.folder, file, self.reading)
        except OSError as error:  # locked by its writer, or forbidden: try again next time
            snapshots = [Snapshot(file, problem=f"{file}: {error.strerror}.")]
            stamp = ""
        with self._connect() as connection:
            for table in ("snapshots", "faults"):
                connection.execute(f"DELETE FROM {table} WHERE file = ?", [os.fsencode(file)])
            rows = [(stamp, *_row(snapshot)) for snapshot in snapshots]
            connection.executemany("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        return snapshots

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection, and commit what was written through it."""
        try:
            with closing(sqlite3.connect(self.kept_in / "snapshots.sqlite", timeout=_PATIENCE)) as connection:
                connection.execute("PRAGMA synchronous = NORMAL")
                yield connection
                connection.commit()
        except sqlite3.Error as error:
            raise BdxError(
                f"Cannot use the remembered indicators in {self.kept_in}: {error}. Free some space, or remove that "
                "folder, and the files will be read again."
            ) from error


@contextmanager
def _few_warnings() -> Iterator[None]:
    """Show only the first of the reader's warnings: what it says of one snapshot, it says of thousands."""
    warnings = count()

    def is_shown(record: logging.LogRecord) -> bool:
        return record.levelno != logging.WARNING or next(warnings) < _MOST_WARNINGS

    log.addFilter(is_shown)
    try:
        yield
    finally:
        log.removeFilter(is_shown)
    hidden = next(warnings) - _MOST_WARNINGS
    if hidden > 0:
        log.warning("%d more warnings about single files are not shown.", hidden)


def _remembered(connection: sqlite3.Connection) -> tuple[dict[str, list[Snapshot]], dict[str, str]]:
    """Return the snapshots by file, and the stamps of the files that need not be read again."""
    by_file: dict[str, list[Snapshot]] = {}
    stamps = {}
    for stamp, *row in connection.execute(f"SELECT stamp, {_COLUMNS} FROM snapshots ORDER BY rowid"):
        snapshot = _snapshot(*row)
        by_file.setdefault(snapshot.file, []).append(snapshot)
        stamps[snapshot.file] = stamp
    # While nothing can be read, the cause may lie outside the files, as a missing library does.
    any_read = any(not snapshots[0].problem for snapshots in by_file.values())
    return by_file, stamps if any_read else {}


def _row(snapshot: Snapshot) -> tuple[object, ...]:
    # A file's name need not be valid Unicode, so it is kept as bytes, and so is a message that holds it.
    problem = snapshot.problem and snapshot.problem.encode(errors="surrogatepass")
    shape = (json.dumps(snapshot.channels), snapshot.rate, snapshot.length)
    return os.fsencode(snapshot.file), snapshot.part, problem, *shape, snapshot.time, snapshot.indicators


def _snapshot(file: bytes, part: str, problem: bytes | None, channels: str, *others: Any) -> Snapshot:
    why = problem.decode(errors="surrogatepass") if problem else None
    return Snapshot(os.fsdecode(file), part, why, _names(channels), *others)


@lru_cache(maxsize=64)
def _names(channels: str) -> tuple[str, ...]:
    return tuple(json.loads(channels))
