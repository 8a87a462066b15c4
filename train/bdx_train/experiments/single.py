"""One run from end to end: settings -> task -> model -> loop -> results."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

import torch

from bdx_prep import BdxError, Store, open_store
from bdx_prep.support.errors import choose
from bdx_prep.support.parallel import keep_freed_memory
from bdx_prep.support.terminal import log

from ..data.images import Disturbance
from ..data.provenance import Seen
from ..data.splits import check_match
from ..data.stream import Stream
from ..data.task import Task, make_task
from ..evaluation.assessment import assess
from ..evaluation.doubts import Doubt, Kind
from ..evaluation.metrics import Results
from ..methods import METHODS
from ..models import build_model, is_timm
from ..models.network import Network
from ..run import Run, load_run
from ..runs import RunConfig, RunFolder
from ..runs.config import InputSpec, KnownRecording, ModelSpec, StoreReference
from ..runs.layout import PRETRAINED
from ..runs.writing import begin, finish
from ..training import presets
from ..training.balance import dominated
from ..training.devices import has_bfloat16, pick_device
from ..training.loop import Trainer, optimise
from ..training.settings import TrainSettings, checked, pretraining


def train(method: str, **options: Any) -> Run:
    """Train one model and return its finished run. An interrupted run with the same settings is resumed.

    `method` and the options are those of `bdx-train METHOD` (see `TrainSettings`; `--from` is `from_`), as in
    `train("lmmd", src=0, tgt=3, preset="compact")`.
    """
    started = time.perf_counter()
    choose("method", method, METHODS)
    settings = checked(method, TrainSettings(**options))
    device = pick_device(settings.device)
    keep_freed_memory()
    store = open_store(str(settings.store))
    target_store = open_store(settings.tgt_store) if settings.tgt_store else store
    parent = load_run(settings.from_) if settings.from_ else None
    if parent:
        check_match(target_store, vars(parent.config.input), what=f"the run {parent.path}", rate=False)
        settings = _inherit(settings, parent)
    elif method == "finetune" and not settings.scratch:
        check_match(target_store, store.attributes, what=store.path, rate=False)
    settings, recipe = presets.resolve(method, settings, transform=store.transform["name"])
    log.info("Preset %s: %s, %s, %d steps on %s.", settings.preset, method, settings.backbone, settings.steps, device)
    if not is_timm(str(settings.backbone)) and (settings.image_size or settings.weights):
        raise BdxError(f"--image-size and --weights are for timm models, and {settings.backbone} is not one.")
    if settings.precision == "auto":  # our own networks are too small to gain from bfloat16
        gains = is_timm(str(settings.backbone)) and has_bfloat16(device)
        settings = replace(settings, precision="bfloat16" if gains else "float32")
    _check_network(str(settings.backbone), store)
    pretrains = method == "finetune" and not settings.scratch and not parent
    parents_saw: Sequence[Seen] = parent.labels_seen if parent else ()
    if pretrains:
        parents_saw = make_task("fit", pretraining(settings), store, store).labels_seen
    task = make_task(method, settings, store, target_store, parents_saw=parents_saw)
    config = _config(method, replace(settings, device=str(device)), task, store, target_store, parent)
    config = replace(config, recipe=asdict(recipe))
    torch.manual_seed(settings.seed)
    model = build_model(asdict(config.model), weights="none" if parent or pretrains else settings.weights)
    with begin(config) as run:
        if pretrains:
            parent = _pretrain(settings, run)
        if parent:
            _transplant(parent, model, task.classes)
        torch.manual_seed(settings.seed + 1)  # the same draws follow whether or not pre-training ran in this process
        history, results = _fit(run, model, task, settings, recipe, device)
        metrics = replace(results.metrics, seconds=round(time.perf_counter() - started, 2))
        folder = finish(run, model, history, replace(results, metrics=metrics))
        finished = Run(folder, run.config, trained_here=True)
        if settings.report:
            from ..report.run_page import write_report

            write_report(finished)
    return finished


def _fit(
    run: RunFolder, model: Network, task: Task, settings: TrainSettings, recipe: presets.Recipe, device: torch.device
) -> tuple[dict[str, Any], Results]:
    """Take the run's steps, and return their log and the model's results."""
    objective = METHODS[run.config.method]
    domains, notes = task.training, []
    if len(domains) > 1 and not settings.always_adapt and dominated(*domains):
        domains, objective, notes = domains[:1], METHODS["source-only"], [Doubt.of(Kind.NOT_ADAPTED)]
    disturbance = Disturbance(settings.noise, spread=True, shift=recipe.shift)
    buffer, batch = settings.buffer_mb * 2**20 // len(domains), settings.batch or 0
    streams = [
        Stream(
            domain,
            batch=batch,
            seed=(settings.seed, side),
            device=device,
            buffer=buffer,
            disturbance=disturbance,
            balance=recipe.balance,
        )
        for side, domain in enumerate(domains)
    ]
    loss = objective(width=model.width, classes=len(task.classes))
    trainer = Trainer(model.to(device), loss.to(device), settings, recipe)
    history = optimise(trainer, streams, run, checkpoint_seconds=settings.checkpoint_seconds)

    results = assess(model, task, settings)
    metrics = replace(results.metrics, doubts=(*notes, *results.metrics.doubts), adapted=len(domains) > 1)
    return history, replace(results, metrics=metrics)


def _check_network(backbone: str, store: Store) -> None:
    for transform, network in presets.NETWORK_FOR.items():
        if backbone == network and store.transform["name"] != transform:
            raise BdxError(
                f"{network} reads {transform} images, and {store.path} holds {store.transform['name']} images. "
                f"Leave --backbone out, or build a store with --transform {transform}."
            )


def _inherit(settings: TrainSettings, parent: Run) -> TrainSettings:
    """Take the network from the run that is fine-tuned."""
    theirs = parent.config.settings
    if settings.backbone not in (None, theirs.backbone):
        raise BdxError(f"{parent.path} is a {theirs.backbone}, not a {settings.backbone}. Leave --backbone out.")
    return replace(
        settings, **{name: getattr(theirs, name) for name in ("preset", "backbone", "image_size", "kernels")}
    )


def _pretrain(settings: TrainSettings, run: RunFolder) -> Run:
    path = run.path / PRETRAINED
    if (earlier := Run.peek(path)) and earlier.finished:
        return earlier
    return train("fit", **asdict(pretraining(settings)) | {"out": path, "report": False})


def _transplant(parent: Run, model: Network, classes: list[str]) -> None:
    """Copy every layer. Of those with a row for each class, copy the rows whose class has the same name."""
    shared = [name for name in classes if name in parent.classes]
    ours, theirs = [classes.index(name) for name in shared], [parent.classes.index(name) for name in shared]
    old = parent.model.state_dict()
    for name, value in model.state_dict().items():
        if name.startswith(("head.", "severity.")):
            value[ours] = old[name][theirs]
        else:
            value.copy_(old[name])


def _config(
    method: str, settings: TrainSettings, task: Task, store: Store, target_store: Store, parent: Run | None
) -> RunConfig:
    tested = task.test.store
    rows = [*store.recordings, *(target_store.recordings if target_store is not store else [])]
    return RunConfig(
        method=method,
        settings=settings,
        classes=task.classes,
        faults=task.faults,
        labels_seen=list(task.labels_seen),
        model=ModelSpec(
            name=str(settings.backbone),
            faults=task.faults,
            image_shape=list(tested.image_shape),
            image_size=settings.image_size,
            kernels=settings.kernels,
            inception=parent.config.model.inception if parent else method == "mran",
        ),
        input=InputSpec.of(tested),
        recordings=[KnownRecording.of(row) for row in rows],
        store=StoreReference.of(store),
        tgt_store=StoreReference.of(target_store),
        versions={name: version(name) for name in ("bdx", "torch", "timm", "numpy", "numba", "PyWavelets", "zarr")},
    )
