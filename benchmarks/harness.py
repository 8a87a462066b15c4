"""Timing and reporting for all benchmarks. A result is a ratio to a peer in the same run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bdx_prep.tables import markdown


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    seconds: float
    peer_seconds: float
    peak_mb: float | None = None


def best(work: Callable[[], object], *, repeats: int = 3) -> float:
    """Return the shortest wall time of some calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*words: object, repeats: int = 3, before: Callable[[], object] = lambda: None) -> tuple[float, float]:
    """Return the shortest wall time and the peak memory in MB of a program that lies beside this interpreter."""
    command = [str(Path(sys.executable).with_name(str(words[0]))), *map(str, words[1:])]
    results = []
    for _ in range(repeats):
        before()
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)
        results.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    return min(results)


def table(rows: Iterable[Row]) -> str:
    def duration(seconds: float) -> str:
        return f"{seconds:.2f} s" if seconds >= 0.01 else f"{seconds * 1e6:,.1f} µs"

    def cells(row: Row) -> Sequence[str]:
        ratio = row.peer_seconds / row.seconds
        verdict = f"{ratio:.1f}× as fast" if ratio >= 1 else f"{1 / ratio:.1f}× as long"
        memory = f"{row.peak_mb:,.0f} MB" if row.peak_mb else ""
        return row.work, duration(row.seconds), row.peer, duration(row.peer_seconds), verdict, memory

    return markdown(["Work", "bdx", "Beside", "Peer", "Ratio", "Peak memory"], map(cells, rows))
