"""The simulated task of the GPU check, and the parts of a run, to be stepped by hand."""

import copy
from pathlib import Path

import numpy as np
import torch

import bdx_prep
from bdx_prep.simulate import FAULTS, RATE, simulate_signal
from bdx_train.data.stream import Stream
from bdx_train.data.task import make_task
from bdx_train.methods import METHODS
from bdx_train.models import build_model
from bdx_train.training import presets
from bdx_train.training.loop import Trainer
from bdx_train.training.settings import TrainSettings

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

    def __init__(self, method, store, **options):
        where = {"cond": "source"} if method == "fit" else {"src": "source", "tgt": "target"}
        settings = TrainSettings(**where, **options)
        self.settings, self.recipe = presets.resolve(method, settings, transform=store.transform["name"])
        self.task = make_task(method, self.settings, store, store)
        spec = {"name": self.settings.backbone, "faults": self.task.faults, "image_shape": store.image_shape}
        torch.manual_seed(0)
        self.model = build_model(
            spec | {"image_size": settings.image_size, "kernels": "11,21", "inception": method == "mran"}
        )
        self.method = METHODS[method](width=self.model.width, classes=len(self.task.classes))

    def copies(self, device):
        return copy.deepcopy(self.model).to(device), copy.deepcopy(self.method).to(device)

    def start(self, device, buffer=2**31):
        streams = [
            Stream(domain, batch=self.settings.batch, seed=(0, side), device=device, buffer=buffer).batches()
            for side, domain in enumerate(self.task.training)
        ]
        return Trainer(*self.copies(device), self.settings, self.recipe), streams
