"""The simulated task of the GPU check, and the parts of a run, to be stepped by hand."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import bdx_prep
from bdx_prep.simulate import FAULTS, RATE, simulate_signal
from bdx_train.experiments.request import resolve
from bdx_train.experiments.single import model_spec, task_of
from bdx_train.methods.registry import METHODS
from bdx_train.models.building import build_model
from bdx_train.settings import Regime, TrainSettings
from bdx_train.training.descent import make_method, make_streams
from bdx_train.training.loop import Trainer

# The speed in rpm and the noise of each condition. The target is 4% slower, as a motor is under load, and noisier.
CONDITIONS = {"source": (1800, 0.06), "target": (1730, 0.12)}


def simulated_store(folder: Path, transform: str, *, seconds: float = 10) -> bdx_prep.Store:
    for condition, (rpm, noise) in CONDITIONS.items():
        for fault in FAULTS:
            np.save(folder / f"{fault}_{condition}.npy", simulate_signal(fault, rpm=rpm, seconds=seconds, noise=noise))
    config = folder / "datasets.yaml"
    config.write_text(f'check: {{raw: ., files: "{{label}}_{{condition}}.npy", rate: {RATE}}}')
    return bdx_prep.build("check", config=config, transform=transform, out=folder / f"{transform}.zarr")


class Setup:
    """A model, its method and its task, from which trainers are started on any device."""

    def __init__(self, method, store, **settings):
        is_supervised = METHODS[method].regime is Regime.SUPERVISED
        where = {"cond": "source"} if is_supervised else {"src": "source", "tgt": "target"}
        request = resolve(method, TrainSettings(store=store, **where, **settings), {})
        self.settings = request.settings
        self.recipe = request.recipe
        self.graph_safe = request.entry.graph_safe
        self.task = task_of(request)
        torch.manual_seed(0)
        self.model = build_model(model_spec(request, self.task))
        self.method = make_method(request.entry.load(), request.options, self.model, self.task)

    def copies(self, device):
        return copy.deepcopy(self.model).to(device), copy.deepcopy(self.method).to(device)

    def start(self, device, buffer_mb=2048):
        """Return a trainer, and the batches of each domain."""
        settings = replace(self.settings, buffer_mb=buffer_mb)
        even = self.method.even_conditions
        streams = make_streams(self.task.training, settings, self.recipe, device, even_conditions=even)
        trainer = Trainer(*self.copies(device), settings, self.recipe, graph_safe=self.graph_safe)
        return trainer, [stream.batches() for stream in streams]
