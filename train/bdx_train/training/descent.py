"""Fitting a model to a task: by gradient descent on a method's losses, unless the method has a way of its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..data.images import Augmentation
from ..data.splits import Domain
from ..data.stream import Stream
from ..data.task import Task
from ..evaluation.doubts import Doubt, Kind
from ..methods.base import Method, Outcome
from ..methods.options import NoOptions
from ..methods.registry import MethodEntry
from ..models.network import Network
from ..settings import TrainSettings
from .balance import dominated
from .loop import Checkpoints, Trainer, optimise
from .presets import Recipe


def fit(
    model: Network,
    task: Task,
    *,
    entry: MethodEntry,
    options: Any,
    settings: TrainSettings,
    recipe: Recipe,
    checkpoints: Checkpoints,
) -> Outcome:
    """Fit a model in place, on the device where it is."""
    task = replace(task, test=task.test.masked())
    domains = task.training
    method = make_method(entry.load(), options, model, task)
    outcome = method.fit(model, task, settings)
    if outcome is not None:
        return outcome
    # The losses pull the target towards all the source's classes. A method's own `fit` must look out for itself.
    falls_back = len(domains) > 1 and not settings.always_adapt and dominated(*domains)
    if falls_back:
        domains = domains[:1]
        method = make_method(Method, NoOptions(), model, task)
    trainer = Trainer(model, method, settings, recipe, graph_safe=entry.graph_safe)
    batched = domains if method.target_in_batches else domains[:1]
    streams = make_streams(batched, settings, recipe, trainer.device, even_conditions=method.even_conditions)
    history = optimise(trainer, streams, checkpoints, checkpoint_seconds=settings.checkpoint_seconds)
    method.finish(model, task)
    doubts = [Doubt.of(Kind.NOT_ADAPTED)] if falls_back else []
    return Outcome(adapted=len(domains) > 1, history=history, doubts=doubts)


def make_method(kind: type[Method], options: Any, model: Network, task: Task) -> Method:
    conditions = len(np.unique(task.training[0].conditions))
    method = kind(options, width=model.width, classes=len(task.classes), conditions=conditions)
    return method.to(next(model.parameters()).device)


def make_streams(
    domains: list[Domain], settings: TrainSettings, recipe: Recipe, device: torch.device, *, even_conditions: bool
) -> list[Stream]:
    """Return the source's stream, or one for each of its conditions, and then any target's."""
    source, *targets = domains
    conditions = np.unique(source.conditions)
    sources = [source[source.conditions == condition] for condition in conditions] if even_conditions else [source]
    batch = settings.batch or recipe.batch
    source_batch = min(-(-batch // len(sources)), *map(len, sources))
    parts = [(domain, source_batch) for domain in sources] + [(domain, batch) for domain in targets]
    return [
        Stream(
            domain,
            batch=size,
            seed=(settings.seed, number),
            device=device,
            buffer=settings.buffer_mb * 2**20 // len(parts),
            augmentation=Augmentation(settings.noise, spread=True, shift=recipe.shift),
            balance=recipe.balance,
            conditions=conditions,
        )
        for number, (domain, size) in enumerate(parts)
    ]
