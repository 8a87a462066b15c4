"""Many runs at once: on this machine's cores or GPUs, or on the workers of a Dask scheduler."""

import os
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from bdx_prep import BdxError, open_store
from bdx_prep.support.parallel import Slots, WorkerDiedError, cores, threads_each
from bdx_prep.support.terminal import log, progress

from ..methods.registry import PRETRAINER
from ..run import Run
from ..runs import folder_name
from ..settings import TrainSettings, pretraining
from .request import Request, resolve

_ONE_AT_A_TIME = threading.Lock()  # torch's seed belongs to the process, and a Dask worker may have several threads


@dataclass(frozen=True)
class Job:
    method: str
    settings: TrainSettings
    options: tuple[tuple[str, Any], ...] = ()  # the method's own, as pairs so that a job can be a key
    snrs: tuple[float, ...] = ()  # also score the run under noise at these levels

    def having(self, **settings: Any) -> "Job":
        return replace(self, settings=replace(self.settings, **settings))


Outcome = Run | str  # the finished run, or why it failed


def run_jobs(
    jobs: Iterable[Job], out: str | Path, *, workers: int | None = None, scheduler: str | None = None
) -> dict[Job, Outcome]:
    """Run each job in a folder of its own under `out`, unless it has finished there before.

    Fine-tuning jobs share their pre-training. A failure is returned, and stops nothing else.
    """
    opener = cache(open_store)
    first = []
    second = []
    placed = {}
    for job in jobs:
        request = resolve(job.method, job.settings, dict(job.options), opener=opener)
        placed[job] = _place(job, request, out)
        if request.pretrains:
            source = Job(PRETRAINER, pretraining(request.settings))
            source = _place(source, resolve(source.method, source.settings, {}, opener=opener), out)
            placed[job] = placed[job].having(from_=source.settings.out)
            first.append(source)
            second.append(placed[job])
        else:
            first.append(placed[job])
    failures = _run_stages([_unfinished(first), _unfinished(second)], workers, scheduler)
    return {job: failures.get(at.settings.out) or _finished(at) or "unfinished" for job, at in placed.items()}


def _place(job: Job, request: Request, out: str | Path) -> Job:
    """Give a job the folder that its identity names, and paths that hold in any working directory."""
    settings = request.settings
    words = job.method, settings.src, settings.tgt or settings.cond, settings.samples, f"seed{settings.seed}"
    folder = Path(out).resolve() / folder_name(words, request.identity)
    target_store = request.target_store.url if settings.tgt_store else None
    return job.having(store=request.store.url, tgt_store=target_store, out=str(folder))


def _run_stages(
    stages: Sequence[Sequence[Job]], workers: int | None, scheduler: str | None
) -> dict[str | None, str | None]:
    """Run one stage after another, and return each job's failure by its folder."""
    failures: dict[str | None, str | None] = {}
    jobs = [job for stage in stages for job in stage]
    if not jobs:
        return failures
    with _runner(jobs, workers, scheduler) as (call, slots), progress("Runs", len(jobs)) as advance:

        def attempt(job: Job) -> None:
            failure = failures.get(job.settings.from_) or call(job)
            failures[job.settings.out] = failure
            if failure:
                log.warning("%s failed: %s", job.settings.out, failure)
            advance()

        pool = ThreadPoolExecutor(slots)
        try:
            for stage in stages:
                list(pool.map(attempt, stage))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return failures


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
    gpus = [] if scheduler else _gpus(jobs[0].settings.device)
    count = workers or len(gpus) or cores()
    # A run's rounding depends on its threads, so they depend on the machine and not on what is left to do.
    with Slots(min(count, len(jobs)), threads=threads_each(count), scheduler=scheduler) as slots:

        def call(job: Job) -> str | None:
            with slots.taken() as slot:
                if gpus:
                    job = job.having(device=gpus[slot % len(gpus)])
                try:
                    return slots.run(slot, partial(_run, job))
                except WorkerDiedError as error:
                    return str(error)

        yield call, slots.count


def _gpus(device: str) -> list[str]:
    if device not in ("auto", "cuda"):
        return [] if device == "cpu" else [device]
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))) and os.name != "nt":
        return []  # spares the import
    from ..training.devices import usable_gpus

    return usable_gpus()


def _run(job: Job) -> str | None:
    from .single import execute

    try:
        with _ONE_AT_A_TIME:
            run = execute(resolve(job.method, job.settings, dict(job.options)))
            for snr in job.snrs:
                run.metrics_at(snr, device=job.settings.device)
    except BdxError as error:
        return str(error)
    except Exception:  # most likely a plug-in's, whose author needs the line
        return traceback.format_exc()
    return None
