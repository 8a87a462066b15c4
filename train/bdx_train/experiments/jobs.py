"""Many runs at once: on this machine's cores or GPUs, or on the workers of a Dask scheduler."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from queue import SimpleQueue

from bdx_prep import BdxError, open_store
from bdx_prep.support.parallel import connect, cores, processes, threads_each
from bdx_prep.support.terminal import log, progress

from ..run import Run
from ..runs import folder_name
from ..training.presets import resolve
from ..training.settings import INCIDENTAL, TrainSettings, default_store, pretraining

_ONE_AT_A_TIME = threading.Lock()  # torch's seed belongs to the process, and a Dask worker may have several threads


@dataclass(frozen=True)
class Job:
    method: str
    settings: TrainSettings
    snrs: tuple[float, ...] = ()  # also score the run under noise at these levels


Outcome = Run | str  # the finished run, or why it failed


def run_jobs(
    jobs: Iterable[Job], out: str | Path, *, workers: int | None = None, scheduler: str | None = None
) -> dict[Job, Outcome]:
    """Run each job in a folder of its own under `out`, unless it has finished there before.

    Fine-tuning jobs share their pre-training. A failure is returned, and stops nothing else.
    """
    opened = cache(open_store)

    def place(job: Job) -> Job:
        """Name the folder after all that decides the result."""
        store = opened(job.settings.store or default_store(job.method))
        target = opened(job.settings.tgt_store) if job.settings.tgt_store else store
        resolved, _ = resolve(job.method, job.settings, transform=store.transform["name"])
        kept = {name: value for name, value in asdict(resolved).items() if name not in INCIDENTAL}
        identity = [job.method, kept | {"store": store.identity, "tgt_store": target.identity}]
        words = job.method, kept["src"], kept["tgt"] or kept["cond"], kept["samples"], f"seed{kept['seed']}"
        path = Path(out).resolve() / folder_name(words, identity)
        paths = {"store": store.url, "tgt_store": job.settings.tgt_store and target.url, "out": str(path)}
        return replace(job, settings=replace(job.settings, **paths))  # type: ignore[arg-type]

    first, second, placed = [], [], {}
    for job in jobs:
        placed[job] = place(job)
        if job.method == "finetune" and not (job.settings.from_ or job.settings.scratch):
            first.append(place(Job("fit", pretraining(job.settings))))
            placed[job] = replace(placed[job], settings=replace(placed[job].settings, from_=first[-1].settings.out))
            second.append(placed[job])
        else:
            first.append(placed[job])
    todo = [_unfinished(stage) for stage in (first, second)]
    failures: dict[str | None, str | None] = {}
    if total := sum(map(len, todo)):
        with _runner(todo[0] + todo[1], workers, scheduler) as (call, slots), progress("Runs", total) as advance:

            def attempt(job: Job) -> None:
                failures[job.settings.out] = failure = failures.get(job.settings.from_) or call(job)
                if failure:
                    log.warning("%s failed: %s", job.settings.out, failure)
                advance()

            pool = ThreadPoolExecutor(slots)
            try:
                for stage in todo:
                    list(pool.map(attempt, stage))
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
    return {job: failures.get(at.settings.out) or _finished(at) or "unfinished" for job, at in placed.items()}


def _finished(job: Job) -> Run | None:
    run = Run.peek(Path(str(job.settings.out)))
    return run if run and run.finished else None


def _unfinished(jobs: Sequence[Job]) -> list[Job]:
    merged = {job.settings.out: job for job in sorted(jobs, key=lambda job: len(job.snrs))}
    return [job for job in merged.values() if not _finished(job)]


@contextmanager
def _runner(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None
) -> Iterator[tuple[Callable[[Job], str | None], int]]:
    """Yield a function that runs a job elsewhere and returns its failure, and how many may be called at once."""
    if scheduler:
        with connect(scheduler) as client:
            client.wait_for_workers(1)
            free: SimpleQueue[str] = SimpleQueue()
            for address in client.nthreads():
                free.put(address)

            def remote(job: Job) -> str | None:
                address = free.get()
                future = client.submit(_run, job, pure=False, workers=[address], allow_other_workers=True)
                error = future.exception()
                free.put(address)
                return repr(error) if error else future.result()

            yield remote, free.qsize()
        return
    gpus = _gpus(jobs[0].settings.device)
    count = min(workers or len(gpus) or cores(), len(jobs))
    # A run's rounding depends on its threads, so they depend on the machine and not on what is left to do.
    threads = threads_each(workers or len(gpus) or cores())
    pools = [processes(1, threads=threads) for _ in range(count)]
    idle: SimpleQueue[int] = SimpleQueue()
    for slot in range(count):
        idle.put(slot)

    def local(job: Job) -> str | None:
        slot = idle.get()
        if gpus:
            job = replace(job, settings=replace(job.settings, device=gpus[slot % len(gpus)]))
        try:
            return pools[slot].submit(_run, job).result()
        except BrokenExecutor:
            pools[slot] = processes(1, threads=threads)
            return "Its process died, perhaps for lack of memory. Try fewer --workers."
        finally:
            idle.put(slot)

    try:
        yield local, count
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _gpus(device: str) -> list[str]:
    if device not in ("auto", "cuda"):
        return [] if device == "cpu" else [device]
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))) and os.name != "nt":
        return []  # spares the import
    from ..training.devices import usable_gpus

    return usable_gpus()


def _run(job: Job) -> str | None:
    from .single import train

    try:
        with _ONE_AT_A_TIME:
            run = train(job.method, **asdict(job.settings))
            for snr in job.snrs:
                run.metrics_at(snr, device=job.settings.device)
    except Exception as error:
        return str(error) if isinstance(error, BdxError) else repr(error)
    return None
