"""Check the CUDA path, and time it against a plain loop. Needs no network: simulated recordings, random weights.

python benchmarks/gpu_check.py                 on a CUDA host
python benchmarks/gpu_check.py --rehearse      the same checks on the CPU, with small timings
"""

import argparse
import tempfile
from pathlib import Path

import torch
from gpu_setup import Setup, simulated_store
from gpu_speed import speed

import bdx_train
from bdx_prep import BdxError
from bdx_train.training.devices import has_bfloat16, pick_device

MOST_LOSS_GAP = 0.05
MOST_GRADIENT_GAP = 0.05
LEAST_ACCURACY = 0.95
# ResNeSt-50's blocks and recipe, at a size whose result on the CPU is known.
SMALL_SPDSAN = {"backbone": "resnest14d", "image_size": 64, "weights": "none"}


def loss_gap(method, store, device, **options):
    """Return the median gap between the losses of the CPU and of the device over 8 steps, 5 of them replayed."""
    cpu = torch.device("cpu")
    losses = []
    setup = Setup(method, store, steps=40, learning_rate=1e-3, **options)
    trainer, streams = setup.start(cpu)
    for number in range(30):  # untrained, the least rounding would change the pseudo-labels
        trainer.step(number, [next(stream) for stream in streams])
    setup.model = trainer.model
    for where in (cpu, device):
        trainer, streams = setup.start(where)
        losses.append(torch.stack([trainer.step(n, [next(s) for s in streams]).cpu().clone() for n in range(30, 38)]))
    return float((losses[0] - losses[1]).abs().amax(dim=1).median())


def gradient_gap(method, store, device, **options):
    """Return the largest relative gap of any layer's gradient, between the device and float64 on the CPU."""
    setup = Setup(method, store, **options)
    for module in setup.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.ones_(module.weight)  # a zero here would hide its branch
    source = setup.task.training[0].sample(8)
    images = torch.from_numpy(store.images(source.indices))
    labels = torch.from_numpy(source.labels)

    def gradients(model, where):
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            torch.nn.functional.cross_entropy(model(images.to(where)), labels.to(where)).backward()
        return [weight.grad.cpu() for weight in model.parameters() if weight.ndim > 1]

    reference = setup.copies("cpu")[0].double()
    for module in reference.modules():
        if isinstance(module, torch.nn.Conv2d):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
    pairs = zip(gradients(reference, "cpu"), gradients(setup.copies(device)[0], device), strict=True)
    return max(float((exact - found).norm() / exact.norm()) for exact, found in pairs)


def check_gradients(store, device):
    """Both networks have padded average pools, whose gradient some releases of torch get wrong on CUDA."""
    gaps = {
        "MRAN": gradient_gap("mran", store, device),
        "ResNeSt": gradient_gap("spdsan", store, device, **SMALL_SPDSAN),
    }
    return [verdict(f"{name}'s gradient gap", gap, gap < MOST_GRADIENT_GAP) for name, gap in gaps.items()]


def check_losses(cwt, gadf, device):
    methods = ("source-only", "lmmd", "dan", "daan", "mran", "dann", "cdan", "coral", "jmmd", "mcc")
    stores = dict.fromkeys(methods, cwt) | {"fit": gadf}
    gaps = {method: loss_gap(method, store, device) for method, store in stores.items()}
    return [verdict(f"{method}'s loss gap", gap, gap < MOST_LOSS_GAP) for method, gap in gaps.items()]


def check_transfer(store, device, folder):
    """Train whole runs, as the command does, and judge them on the target."""
    task = {"store": store.path, "src": "source", "tgt": "target", "device": str(device), "report": False}
    runs = {
        "lmmd": bdx_train.train("lmmd", out=folder / "lmmd", **task),
        "spdsan": bdx_train.train("spdsan", out=folder / "spdsan", steps=200, **SMALL_SPDSAN, **task),
    }
    accuracies = {method: run.metrics.accuracy for method, run in runs.items()}
    return [
        verdict(f"{method}'s accuracy on the target", accuracy, accuracy >= LEAST_ACCURACY)
        for method, accuracy in accuracies.items()
    ]


def verdict(what, value, holds):
    print(f"{'ok' if holds else 'FAILED':<8}{what}: {value:.4f}", flush=True)
    return holds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--compile", action="store_true", help="also time SPDSAN under torch.compile")
    arguments = parser.parse_args()
    small = arguments.rehearse
    try:
        device = pick_device("cpu" if small else "cuda")
    except BdxError as error:
        raise SystemExit(f"{error} For this script, that is --rehearse.") from None
    precision = "bfloat16" if has_bfloat16(device) else "float32"
    name = "CPU rehearsal" if small else torch.cuda.get_device_name()
    print(f"{name}, torch {torch.__version__}, ResNeSt in {precision}. Simulated recordings, random weights.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cwt = simulated_store(folder, "cwt")
        gadf = simulated_store(folder, "gadf")
        held = check_gradients(cwt, device) + check_losses(cwt, gadf, device) + check_transfer(cwt, device, folder)
        spdsan = (SMALL_SPDSAN if small else {"weights": "none"}) | {"precision": precision}
        speed("SPDSAN", Setup("spdsan", cwt, **spdsan), 2 if small else 150, device)
        speed("SA-MSDSCNN", Setup("fit", gadf, steps=2000), 2 if small else 600, device)
        if arguments.compile:
            speed("SPDSAN, compiled", Setup("spdsan", cwt, compile=True, **spdsan), 150, device)
    if not all(held):
        raise SystemExit(f"{held.count(False)} of {len(held)} checks failed.")
    print("Passed.")


if __name__ == "__main__":
    main()
