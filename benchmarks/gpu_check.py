"""Check the CUDA path, and time it against a plain loop. Needs no network: simulated recordings, random weights.

python benchmarks/gpu_check.py                 on a CUDA host
python benchmarks/gpu_check.py --rehearse      the same code on the CPU, at a small size
"""

import argparse
import copy
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import bdx_prep
import bdx_train
from bdx_prep.simulate import simulate_rig
from bdx_train import presets
from bdx_train.data.stream import Stream
from bdx_train.data.task import make_task
from bdx_train.loop import Trainer
from bdx_train.methods import METHODS
from bdx_train.methods.base import Outputs
from bdx_train.models import build_model
from bdx_train.settings import TrainSettings


class Setup:
    """The parts of a run, to be stepped by hand."""

    def __init__(self, method, store, **options):
        where = {"cond": "1200"} if method == "fit" else {"src": "1200", "tgt": "1800"}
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


def agreement(method, store, device, **options):
    """Return the median gap between the losses of the CPU and of the device over 8 steps, 5 of them replayed."""
    cpu, losses = torch.device("cpu"), []
    setup = Setup(method, store, steps=40, learning_rate=1e-3, **options)
    trainer, streams = setup.start(cpu)
    for number in range(30):  # untrained, the least rounding would change the pseudo-labels
        trainer.step(number, [next(stream) for stream in streams])
    setup.model = trainer.model
    for where in (cpu, device):
        trainer, streams = setup.start(where)
        losses.append(torch.stack([trainer.step(n, [next(s) for s in streams]).cpu().clone() for n in range(30, 38)]))
    return float((losses[0] - losses[1]).abs().amax(dim=1).median())


def gradient_gap(store, device):
    """Return the relative gap between the two devices' gradients at ResNeSt's first layer, in float64."""
    setup = Setup("lmmd", store, preset="paper", weights="none", backbone="resnest14d")
    images, gradients = torch.randn(4, 3, 64, 64, dtype=torch.float64), []
    for where in (torch.device("cpu"), device):
        network = setup.copies(where)[0].encoder.model.double()
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                torch.nn.init.ones_(module.weight)  # a zero here would hide its branch
        network.forward_features(images.to(where, memory_format=torch.channels_last)).square().mean().backward()
        gradients.append(next(network.parameters()).grad.cpu())
    return float((gradients[0] - gradients[1]).norm() / gradients[0].norm())


def rate(step, count, device):
    """Return steps a second, after a warm-up."""
    for number in range(warm := min(count, 10)):
        step(number)
    torch.get_device_module(device).synchronize()
    start = time.perf_counter()
    for number in range(count):
        step(warm + number)
    torch.get_device_module(device).synchronize()
    return count / (time.perf_counter() - start)


def plain_rate(setup, count, device):
    """What a research script does: float32, eager, torch.optim, and DataLoaders over arrays in memory."""
    model, method = setup.copies(device)
    model.to(memory_format=torch.contiguous_format)
    sgd = setup.recipe.optimiser == "sgd"
    optimiser = torch.optim.SGD(model.parameters(), 1e-3, 0.9) if sgd else torch.optim.AdamW(model.parameters())
    loaders = []
    for domain in setup.task.training:
        data = torch.utils.data.TensorDataset(
            torch.tensor(domain.store.images(domain.indices)), torch.tensor(domain.labels)
        )
        sampler = torch.utils.data.RandomSampler(data, num_samples=setup.settings.batch * (count + 10))
        parallel = {"num_workers": 2, "pin_memory": True} if device.type == "cuda" else {}
        loaders.append(iter(torch.utils.data.DataLoader(data, setup.settings.batch, sampler=sampler, **parallel)))
    ramp = torch.ones((), device=device)

    def step(_):
        batches = [[tensor.to(device, non_blocking=True) for tensor in next(loader)] for loader in loaders]
        features = model.features(torch.cat([images for images, _ in batches]))
        optimiser.zero_grad()
        sum(method(Outputs(features, model.classify(features), batches[0][1]), ramp).values()).backward()
        optimiser.step()

    return rate(step, count, device)


def speed(name, setup, count, device):
    plain = plain_rate(setup, count, device)
    trainer, streams = setup.start(device)
    ours = rate(lambda n: trainer.step(n, [next(s) for s in streams]), count, device)
    same = [next(s) for s in streams]
    unfed = rate(lambda n: trainer.step(n, same), count, device)
    _, pooled = setup.start(device, buffer=48 * 2**20)
    streamed = rate(lambda n: trainer.step(n, [next(s) for s in pooled]), count, device)
    print(
        f"{name}: {ours:.1f} steps/s, plain loop {plain:.1f}, {ours / plain:.2f} times as fast (goal 3). "
        f"Time lost to data, against repeating one batch: {1 - ours / unfed:.1%} resident, "
        f"{1 - streamed / unfed:.1%} streamed (goal 2%)."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--compile", action="store_true", help="also time the paper preset under torch.compile")
    arguments = parser.parse_args()
    small = arguments.rehearse
    if not (small or torch.cuda.is_available()):
        raise SystemExit("torch sees no GPU. To try this script on the CPU, add --rehearse.")
    device = torch.device("cpu") if small else torch.device("cuda", 0)
    print(f"{'CPU rehearsal' if small else torch.cuda.get_device_name()}, torch {torch.__version__}.")
    print("The recordings are simulated and the weights start at random.")
    paper = {"preset": "paper", "weights": "none"} | ({"backbone": "resnest14d", "image_size": 32} if small else {})
    with tempfile.TemporaryDirectory() as folder:
        rig = simulate_rig(folder, seconds=2 if small else 20, formats=("mat",))
        cwt, gadf = (bdx_prep.build("demo", config=rig, transform=t, out=Path(folder, t)) for t in ("cwt", "gadf"))
        gaps = {m: agreement(m, cwt, device, preset="compact") for m in ("source-only", "lmmd", "dan", "daan", "mran")}
        gaps |= {"fit": agreement("fit", gadf, device), "ResNeSt gradient": gradient_gap(cwt, device)}
        print("Gaps between CPU and GPU:", ", ".join(f"{name} {gap:.4f}" for name, gap in gaps.items()))
        speed("paper preset", Setup("lmmd", cwt, **paper), 2 if small else 150, device)
        speed("SA-MSDSCNN", Setup("fit", gadf, steps=2000), 2 if small else 600, device)
        if arguments.compile:
            speed("paper preset, compiled", Setup("lmmd", cwt, compile=True, **paper), 150, device)
        options = {"steps": 3 if small else 1000, "device": str(device), "out": Path(folder, "run"), "report": False}
        run = bdx_train.train("lmmd", store=cwt.path, src=1200, tgt=1800, **paper, **options)
        print(f"LMMD, paper preset, {options['steps']} steps in {run.metrics['seconds']} s. {run.metrics['summary']}")
        source = run.evaluate(cond=1200, device=str(device))["accuracy"]
        print(f"On the source's own test windows: {source:.1%}.")
    if not np.max(list(gaps.values())) < 0.05 or not (small or source > 0.9):
        raise SystemExit("FAILED: the losses differ by more than 0.05, or the source was not learnt.")
    print("Passed.")


if __name__ == "__main__":
    main()
