"""A training step beside a plain loop, and a sweep beside its commands one after another. All on the CPU."""

from collections.abc import Callable
from itertools import permutations
from pathlib import Path

import torch
from gpu_setup import Setup, simulated_store
from gpu_speed import plain_step
from harness import Row, call, process
from torch import nn

import bdx_prep
from bdx_prep.support.parallel import keep_freed_memory
from bdx_train.models.sa_msdscnn import Gelu, Strips

CPU = torch.device("cpu")
STEPS = 10  # in one repeat
REPEATS = 5
PAIRS = list(permutations(range(4), 2))


def use_library_layers(module: nn.Module) -> None:
    """Write SA-MSDSCNN as its paper does, with the layers of `torch.nn`."""
    for name, child in module.named_children():
        if isinstance(child, Strips):
            _, channels, kernel = child.taps.shape
            across = nn.Conv2d(channels, channels, (1, kernel), padding=(0, kernel // 2), groups=channels, bias=False)
            down = nn.Conv2d(channels, channels, (kernel, 1), padding=(kernel // 2, 0), groups=channels, bias=False)
            setattr(module, name, nn.Sequential(across, down))
        elif isinstance(child, Gelu):
            setattr(module, name, nn.GELU())
        else:
            use_library_layers(child)


def plain(store: str) -> Callable[[int], object]:
    setup = Setup("fit", store)
    use_library_layers(setup.model)
    return plain_step(setup, STEPS * REPEATS, CPU)


def ours(store: str) -> Callable[[int], object]:
    keep_freed_memory()  # as the command does
    trainer, streams = Setup("fit", store).start(CPU)
    return lambda number: trainer.step(number, [next(stream) for stream in streams])


def step_row(scratch: Path) -> Row:
    store = simulated_store(scratch, "gadf").path

    def timed(maker: str) -> tuple[float, float]:
        setup = f"import bdx_train, training; step = training.{maker}({store!r})"
        seconds, peak = call(setup, f"for number in range({STEPS}): step(number)", repeats=REPEATS)
        return seconds / STEPS, peak

    seconds, peak = timed("ours")
    return Row("SA-MSDSCNN, a step of 16 images", "a plain float32 eager loop", seconds, timed("plain")[0], peak)


def sweep_rows(raw: Path, scratch: Path, *, seeds: int) -> list[Row]:
    """Return a row for one seed, and one for all."""
    store = bdx_prep.build("cwru", raw=raw, out=scratch / "cwru.zarr").path
    compact = ["--store", store, "--preset", "compact", "--device", "cpu"]
    lmmd = ["bdx-train", "lmmd", *compact, "--out", scratch / "run", "--overwrite", "--no-report"]
    commands = [
        process(*lmmd, "--src", src, "--tgt", tgt, "--seed", seed, repeats=1)[0]
        for seed in range(seeds)
        for src, tgt in PAIRS
    ]
    found = []
    for count in sorted({1, seeds}):
        runs = count * len(PAIRS)
        sweep = ["--methods", "lmmd", "--seeds", count, "--out", scratch / f"sweep-{count}"]
        seconds, peak = process("bdx-train", "sweep", *compact, *sweep, repeats=1)
        peer = f"the {runs} commands, no reports"
        found.append(Row(f"A sweep of {runs} compact runs", peer, seconds, sum(commands[:runs]), peak))
    return found


def rows(raw: Path, scratch: Path, large: bool) -> list[Row]:
    return [step_row(scratch), *sweep_rows(raw, scratch, seeds=3 if large else 1)]
