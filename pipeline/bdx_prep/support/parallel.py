"""Independent tasks on this machine's threads or processes, or on the workers of a Dask scheduler."""

import ctypes
import os
import platform
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from .errors import BdxError
from .plugins import carrying
from .terminal import log, progress

T = TypeVar("T")

_MANY = 1000  # small tasks: from here on, processes repay their start
_MOST_AT_ONCE = 8
_MOST_BYTES = 2**30
_BATCHES = 20  # of tasks, sent to each process
_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")


def cores() -> int:
    """Return the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_each(workers: int) -> int:
    """Return the threads for each of some worker processes: an even share of the cores, within OMP_NUM_THREADS."""
    share = max(cores() // workers, 1)
    allowed = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]  # a list gives nested levels
    return min(share, int(allowed) or share) if allowed.isdecimal() else share


def at_once(recordings: Sequence[object]) -> int:
    """Return how many recordings to examine side by side. Very large files take turns, to bound the memory."""
    sizes = [os.path.getsize(item) for item in recordings if isinstance(item, str) and os.path.isfile(item)]
    return max(min(cores(), len(recordings), _MOST_AT_ONCE, _MOST_BYTES // max([1, *sizes])), 1)


def keep_freed_memory() -> None:
    """Stop glibc from returning each batch's memory to the system, only to fault it in again for the next.

    This cannot be undone, so it is for commands and worker processes, never for a library call.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold = -1  # the two parameters' numbers in malloc.h
        mmap_threshold = -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 512 * 2**20)
        mallopt(mmap_threshold, 32 * 2**20)


def tune_for_files() -> None:
    """Set up a command that gives each core a file of its own. Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads slow the start-up
    keep_freed_memory()


def connect(scheduler: str) -> Any:
    """Return a dask.distributed client."""
    try:
        from distributed import Client
    except ImportError as error:
        raise BdxError('--scheduler needs the cluster extra. In the checkout: pip install ".[cluster]"') from error
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BdxError(f"No Dask scheduler answers at {scheduler}: {error}") from error


def processes(count: int, *, threads: int) -> Any:
    """Return an executor of `count` processes, in each of which libraries use `threads` threads."""
    from loky import ProcessPoolExecutor

    environment = dict.fromkeys(_THREAD_COUNTS, str(threads))
    # loky takes a worker that grows by 300 MB for a leak, restarts it and warns. A larger model or file does that.
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = str(2**60)
    return ProcessPoolExecutor(count, env=environment, initializer=_start_worker, initargs=(os.getpid(),))


def _start_worker(parent: int) -> None:
    keep_freed_memory()
    _watch(parent)


def _watch(parent: int) -> None:
    """End this worker when its parent is killed, so that a repeat of the command does not meet it at work."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


class Workers:
    """A context in which `map` runs tasks on `count` threads (default: every core) or on a scheduler's workers."""

    def __init__(self, count: int | None = None, *, scheduler: str | None = None) -> None:
        self._count = count or cores()
        self._client = connect(scheduler) if scheduler else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()

    def map(
        self,
        function: Callable[..., T],
        tasks: Sequence[tuple[Any, ...]],
        *,
        description: str,
        apart: bool = False,
        weight: int = 1,
    ) -> list[T]:
        """Return `function(*task)` for each task, in order, behind a progress bar.

        `apart` marks tasks that are mostly Python and can be pickled: very many of those get processes for threads.
        `weight` is a task's work, in readings of a small file.
        """
        calls = [partial(function, *task) for task in tasks]  # opaque, or Dask would search the arguments for keys
        with progress(description, len(calls)) as advance:
            if self._client:
                return _on_cluster(self._client, calls, advance)
            if apart and weight * len(calls) >= _MANY and self._count > 1:
                return _in_processes(self._count, calls, advance)
            return _in_threads(self._count, calls, advance)


class WorkerDiedError(BdxError):
    """A task ended the process that ran it."""


class Slots:
    """A context with `count` places, each of which runs one long task at a time, such as a training run.

    A slot is a process of its own, whose libraries use `threads` threads, or else one of a scheduler's workers.
    A task that kills its process harms no other.
    """

    def __init__(self, count: int, *, threads: int, scheduler: str | None = None) -> None:
        self._threads = threads
        self._client = connect(scheduler) if scheduler else None
        if self._client:
            self._client.wait_for_workers(1)
            self._addresses = list(self._client.nthreads())
        self._pools = [] if self._client else [processes(1, threads=threads) for _ in range(count)]
        self.count = len(self._addresses) if self._client else count
        self._free: SimpleQueue[int] = SimpleQueue()
        for slot in range(self.count):
            self._free.put(slot)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()
        for pool in self._pools:
            pool.shutdown(kill_workers=True)

    @contextmanager
    def taken(self) -> Iterator[int]:
        """Wait for a free slot, and yield its number."""
        slot = self._free.get()
        try:
            yield slot
        finally:
            self._free.put(slot)

    def run(self, slot: int, call: Callable[[], T]) -> T:
        """Return `call()`, run in a slot that the caller has taken, with the plug-ins of this process."""
        if self._client:
            from distributed import KilledWorker

            place = {"workers": [self._addresses[slot]], "allow_other_workers": True}
            try:
                return self._client.submit(_call, carrying(call), pure=False, **place).result()
            except (KilledWorker, CancelledError) as error:
                raise WorkerDiedError(f"The cluster lost it: {error!r}. Give the workers more memory.") from error
        try:
            return self._pools[slot].submit(carrying(call)).result()
        except BrokenExecutor as error:
            self._pools[slot] = processes(1, threads=self._threads)
            raise WorkerDiedError("Its process died, perhaps for lack of memory. Try fewer --workers.") from error


def _in_threads(count: int, calls: Sequence[Callable[[], T]], advance: Callable[[], None]) -> list[T]:
    pool = ThreadPoolExecutor(count)
    try:
        futures = [pool.submit(call) for call in calls]
        for future in as_completed(futures):
            future.result()  # an error ends the work at once
            advance()
    finally:
        pool.shutdown(cancel_futures=True)  # waits for the tasks that are still writing
    return [future.result() for future in futures]


def _in_processes(count: int, calls: Sequence[Callable[[], T]], advance: Callable[[], None]) -> list[T]:
    size = 1 + len(calls) // (count * _BATCHES)
    batches = [carrying(partial(_call_all, calls[at : at + size])) for at in range(0, len(calls), size)]
    pool = processes(count, threads=1)
    results = []
    try:
        for future in [pool.submit(batch) for batch in batches]:
            batch, warnings = future.result()
            for warning in warnings:
                log.warning("%s", warning)
            for result in batch:
                results.append(result)
                advance()
    except BrokenExecutor as error:
        raise BdxError(
            "A worker died, perhaps for lack of memory. Free some, or build with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
    return results


def _call_all(calls: Sequence[Callable[[], T]]) -> tuple[list[T], list[str]]:
    """Return the results, and the warnings that were logged meanwhile."""
    from logging.handlers import BufferingHandler

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    kept = BufferingHandler(2**62)
    log.handlers = [kept]
    return [call() for call in calls], [record.getMessage() for record in kept.buffer]


def _on_cluster(client: Any, calls: Sequence[Callable[[], T]], advance: Callable[[], None]) -> list[T]:
    import distributed

    if not client.nthreads():
        log.warning("The scheduler has no workers. Waiting for one.")
    futures = client.map(_call, list(map(carrying, calls)), pure=False)
    places = {future: place for place, future in enumerate(futures)}
    results = {}
    try:
        # Each result is fetched at once, so that a worker that dies takes no finished work with it.
        for future, result in distributed.as_completed(places, with_results=True, loop=client.loop):
            if isinstance(result, CancelledError):
                raise result
            results[places.pop(future)] = result
            future.release()
            advance()
    except distributed.KilledWorker as error:
        raise BdxError("Workers keep dying on one task. Give them more memory, and repeat the command.") from error
    except CancelledError as error:
        raise BdxError("The scheduler dropped the tasks. Check that it runs, and repeat the command.") from error
    return [results[place] for place in range(len(calls))]


def _call(call: Callable[[], T]) -> T:
    return call()
