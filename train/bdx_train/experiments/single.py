"""One run from end to end: settings -> task -> model -> loop -> results."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import torch

from bdx_prep.support.terminal import log

from ..data.provenance import Seen
from ..data.task import Task, make_task
from ..evaluation.assessment import assess
from ..methods.registry import METHODS, PRETRAINER
from ..models.building import build_model
from ..models.network import Network
from ..models.registry import MODELS, entry_named
from ..models.spec import ModelSpec
from ..run import Run
from ..runs import RunConfig, RunFolder
from ..runs.config import InputSpec, KnownRecording, StoreReference
from ..runs.layout import PRETRAINED
from ..runs.writing import begin, finish
from ..settings import Conditions, Place, Regime, TrainSettings, documenting_settings, pretraining
from ..training.descent import fit
from ..training.devices import has_bfloat16, pick_device
from ..training.isolation import isolated, seed_all
from .request import Request, resolve

_LIBRARIES = ("bdx", "torch", "timm", "numpy", "numba", "PyWavelets", "zarr")


@documenting_settings
def train(
    method: str,
    *,
    store: Place = None,
    src: Conditions = None,
    tgt: Conditions = None,
    cond: Conditions = None,
    tgt_store: Place = None,
    samples: int | None = None,
    from_: Place = None,
    scratch: bool = False,
    out: Place = None,
    seed: int = 0,
    protocol: str = "blocked",
    fold: int = 0,
    match: str = "name",
    preset: str = "auto",
    backbone: str | None = None,
    weights: Place = None,
    image_size: int | None = None,
    kernels: str | Sequence[int] = "11,21",
    steps: int | None = None,
    pretrain_steps: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    always_adapt: bool = False,
    noise: float | None = None,
    snr: float | None = None,
    buffer_mb: int = 2048,
    device: str = "auto",
    precision: str = "auto",
    compile: bool = False,
    checkpoint_seconds: float = 60.0,
    report: bool = True,
    overwrite: bool = False,
    **options: Any,
) -> Run:
    """Train one model and return its finished run. An interrupted run with the same settings is resumed.

    The arguments are the options of `bdx-train METHOD`, as in `train("lmmd", src=0, tgt=3)`. Several conditions may
    be a list. The process's random generators are left as they were.

    Args:
        method: The name of a built-in or registered method.
        **options: The method's own, such as `weight` for lmmd.
    """
    return execute(resolve(method, TrainSettings.among(locals()), options))


def execute(request: Request) -> Run:
    device = pick_device(request.settings.device)
    with isolated(device):
        return _train(request, device)


def _train(request: Request, device: torch.device) -> Run:
    started = time.perf_counter()
    settings = replace(request.settings, device=str(device), precision=_precision(request.settings, device))
    if request.entry.descends:
        steps = f"{settings.steps} steps on {device}"
        log.info("Preset %s: %s, %s, %s.", settings.preset, request.method, settings.backbone, steps)
    task = task_of(request)
    config = _config(request, settings, task)
    seed_all(settings.seed, device)
    has_parent = request.parent or request.pretrains
    model = build_model(config.model, weights="none" if has_parent else settings.weights)
    with begin(config) as run:
        parent = _pretrain(settings, run) if request.pretrains else request.parent
        if parent:
            _transplant(parent, model, task.classes)
        seed_all(settings.seed + 1, device)
        outcome = fit(
            model.to(device),
            task,
            entry=request.entry,
            options=request.options,
            settings=settings,
            recipe=request.recipe,
            checkpoints=run,
        )
        results = assess(model, task, settings, knows_its_chances=outcome.knows_its_chances)
        metrics = replace(
            results.metrics,
            doubts=(*outcome.doubts, *results.metrics.doubts),
            adapted=outcome.adapted,
            forecast=outcome.forecast,
            seconds=round(time.perf_counter() - started, 2),
        )
        folder = finish(run, model, outcome.history, replace(results, metrics=metrics))
        finished = Run(folder, run.config, trained_here=True)
        if settings.report:
            from ..report.run_page import write_report

            write_report(finished)
    return finished


def _precision(settings: TrainSettings, device: torch.device) -> str:
    if settings.precision != "auto":
        return settings.precision
    is_large = entry_named(str(settings.backbone)).pretrained  # our own networks are too small to gain
    return "bfloat16" if is_large and has_bfloat16(device) else "float32"


def task_of(request: Request) -> Task:
    store = request.store
    parents_saw: Sequence[Seen] = request.parent.labels_seen if request.parent else ()
    if request.pretrains:
        parents_saw = make_task(Regime.SUPERVISED, pretraining(request.settings), store, store).labels_seen
    return make_task(request.entry.regime, request.settings, store, request.target_store, parents_saw=parents_saw)


def _pretrain(settings: TrainSettings, run: RunFolder) -> Run:
    path = run.path / PRETRAINED
    earlier = Run.peek(path)
    if earlier and earlier.finished:
        return earlier
    return execute(resolve(PRETRAINER, replace(pretraining(settings), out=str(path), report=False), {}))


def _transplant(parent: Run, model: Network, classes: list[str]) -> None:
    """Copy every layer. Of those with a row for each class, copy the rows whose class has the same name."""
    shared = [name for name in classes if name in parent.classes]
    ours = [classes.index(name) for name in shared]
    theirs = [parent.classes.index(name) for name in shared]
    old = parent.model.state_dict()
    for name, value in model.state_dict().items():
        if name.startswith(("head.", "severity.")):
            value[ours] = old[name][theirs]
        else:
            value.copy_(old[name])


def model_spec(request: Request, task: Task) -> ModelSpec:
    settings = request.settings
    name = str(settings.backbone)
    return ModelSpec(
        name=name,
        faults=task.faults,
        image_shape=list(task.test.image_shape),
        image_size=settings.image_size,
        kernels=settings.kernels,
        neck=request.parent.config.model.neck if request.parent else request.entry.neck,
        float_images=task.test.image_dtype.kind == "f",
        plugin=MODELS.origin(name),
    )


def _config(request: Request, settings: TrainSettings, task: Task) -> RunConfig:
    store = request.store
    target_store = request.target_store
    recordings = [*store.recordings, *(target_store.recordings if target_store is not store else [])]
    model = model_spec(request, task)
    origins = [METHODS.origin(request.method), model.plugin, target_store.transform.origin]
    return RunConfig(
        method=request.method,
        regime=request.entry.regime,
        options=asdict(request.options),
        plugins=list(dict.fromkeys(origin for origin in origins if origin)),
        code=request.code,
        settings=settings,
        classes=task.classes,
        faults=task.faults,
        labels_seen=list(task.labels_seen),
        model=model,
        input=InputSpec.of(task.test.store),
        recordings=[KnownRecording.of(recording) for recording in recordings],
        store=StoreReference.of(store),
        tgt_store=StoreReference.of(target_store),
        recipe=asdict(request.recipe),
        versions={name: version(name) for name in _LIBRARIES},
    )
