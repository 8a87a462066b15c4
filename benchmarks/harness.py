"""Timing and reporting for all benchmarks. A result is a ratio to a peer in the same run."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from bdx_prep.support.tables import markdown

HERE = Path(__file__).parent
IS_X86 = platform.machine() == "x86_64"
# With the name alone, Numba still uses every feature of the host.
avx2_only = patch.dict(os.environ, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
one_thread_each = patch.dict(os.environ, OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")  # for a process on each core
# VmHWM, unlike getrusage of this process, does not inherit the parent's peak.
_MEASURE = """
import resource, shutil, time
{setup}
times = []
for _ in range({repeats}):
    {before}
    start = time.perf_counter()
    {work}
    times.append(time.perf_counter() - start)
own = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(min(times), max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024)
"""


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


def call(setup: str, work: str, *, repeats: int = 3, before: str = "") -> tuple[float, float]:
    """Return the shortest wall time of a statement in a fresh Python, and the peak memory in MB of any process."""
    program = _MEASURE.format(setup=setup, before=before, work=work, repeats=repeats)
    done = subprocess.run([sys.executable, "-c", program], cwd=HERE, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{work} failed:\n{done.stderr}")
    seconds, peak = done.stdout.split()[-2:]
    return float(seconds), float(peak)


def process(*words: object, repeats: int = 3, clear: Path | None = None, status: int = 0) -> tuple[float, float]:
    """The same for a program that lies beside this interpreter. The folder `clear` is removed before each run."""
    command = [str(Path(sys.executable).with_name(str(words[0]))), *map(str, words[1:])]
    work = f"assert subprocess.run({command}).returncode == {status}"
    return call("import subprocess", work, repeats=repeats, before=removal(clear) if clear else "")


def removal(folder: Path) -> str:
    return f"shutil.rmtree({str(folder)!r}, ignore_errors=True)"


def table(rows: Iterable[Row]) -> str:
    def duration(seconds: float) -> str:
        if seconds >= 0.1:
            return f"{seconds:.2f} s"
        return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"

    def cells(row: Row) -> Sequence[str]:
        ratio = row.peer_seconds / row.seconds
        verdict = f"{ratio:.1f}× as fast" if ratio >= 1 else f"{1 / ratio:.1f}× as long"
        memory = f"{row.peak_mb:,.0f} MB" if row.peak_mb else ""
        return row.work, duration(row.seconds), row.peer, duration(row.peer_seconds), verdict, memory

    return markdown(["Work", "bdx", "Beside", "Peer", "Ratio", "Peak memory"], map(cells, rows))
