"""The only training loop."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from bdx_prep import BdxError
from bdx_prep.support.terminal import log, progress

from ..data.stream import Stream
from ..methods.base import Method, Outputs
from ..models import is_timm
from ..models.network import Network
from .devices import Graphed
from .optimiser import Optimiser, schedule
from .presets import Recipe
from .settings import TrainSettings

_CHECK_EVERY = 50  # steps between looks at the losses, each of which waits for the device


class Checkpoints(Protocol):
    """Where the loop keeps its state between interruptions."""

    def checkpoint(self) -> dict[str, Tensor]: ...

    def save_checkpoint(self, tensors: Mapping[str, Tensor]) -> None: ...


class Trainer:
    """One optimisation step, with all the state that it changes."""

    def __init__(self, model: Network, method: Method, settings: TrainSettings, recipe: Recipe) -> None:
        self.device, self.model, self.method = next(model.parameters()).device, model.train(), method
        slow = list(model.encoder.parameters()) if is_timm(str(settings.backbone)) else []
        rest = [weight for weight in (*model.parameters(), *method.parameters()) if weight not in set(slow)]
        groups = [(slow, recipe.encoder_share), (rest, 1.0)]
        self.optimiser = Optimiser(groups, kind=recipe.optimiser, weight_decay=recipe.weight_decay)
        self.terms: list[str] = []
        done = np.arange(settings.steps or 0) / (settings.steps or 1)
        self.rates = (settings.learning_rate or 0) * schedule(recipe.optimiser, done)
        delay = recipe.delay if method.trusts_predictions else 0
        ramps = 2 / (1 + np.exp(-10 * np.maximum(done - delay, 0) / (1 - delay))) - 1
        self._controls = torch.tensor(np.stack([self.rates, ramps], axis=1), dtype=torch.float32, device=self.device)
        self._bfloat16 = settings.precision == "bfloat16"
        self._features = torch.compile(model.features) if settings.compile else model.features
        self._step = Graphed(self._compute) if self.device.type == "cuda" else self._compute

    def step(self, number: int, batches: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        """Train on one batch of each domain, in one joint pass, and return the loss terms."""
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            return self._step(torch.cat([images for images, _ in batches]), batches[0][1], self._controls[number])

    def state(self) -> dict[str, Tensor]:
        """Return the live tensors by name."""
        parts = {
            "model": self.model.state_dict(),
            "method": self.method.state_dict(),
            "optimiser": self.optimiser.state,
        }
        return {f"{part}.{name}": value for part, values in parts.items() for name, value in values.items()}

    def _compute(self, images: Tensor, labels: Tensor, controls: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            features = self._features(images)
        features = features.float()  # in bfloat16 the distances of an MMD are noise
        terms = self.method(Outputs(features, self.model.classify(features), labels), controls[1])
        self.terms, values = list(terms), torch.stack(list(terms.values()))
        values.sum().backward()
        self.optimiser.step(controls[0])
        return values.detach()


def optimise(
    trainer: Trainer, streams: Sequence[Stream], run: Checkpoints, *, checkpoint_seconds: float
) -> dict[str, Any]:
    """Take every step that the run's checkpoint lacks, and return the columns of the per-step log."""
    steps, history = len(trainer.rates), _restore(trainer, run)
    start, saved = 0 if history is None else len(history), time.monotonic()
    with ExitStack() as stack:
        received = stack.enter_context(_deferred_signals())
        advance = stack.enter_context(progress("Training", steps, done=start))
        sources = [stack.enter_context(closing(stream.batches(start))) for stream in streams]
        for step in range(start, steps):
            values = trainer.step(step, [next(source) for source in sources])
            if step == start:
                earlier, history = history, values.new_empty(steps, len(values))
                history[:start] = 0 if earlier is None else earlier
            assert history is not None
            history[step] = values
            advance()
            due = step + 1 < steps and (received or time.monotonic() - saved >= checkpoint_seconds)
            if due or step % _CHECK_EVERY == 0 or step + 1 == steps:
                _check_finite(history[: step + 1])
            if due:
                run.save_checkpoint(trainer.state() | _random_state(trainer.device) | {"history": history[: step + 1]})
                saved = time.monotonic()
                if received:
                    log.warning("Stopped after step %d of %d. Repeat the command to resume.", step + 1, steps)
                    break
    assert history is not None
    terms = dict(zip(trainer.terms, history.T.cpu().numpy(), strict=True))
    return {"step": np.arange(1, steps + 1), "learning_rate": trainer.rates, **terms}


def _check_finite(history: Tensor) -> None:
    if not (finite := history.isfinite().all(dim=1)).all():
        step = int(finite.int().argmin()) + 1
        raise BdxError(f"The loss is not finite at step {step}. Try a lower --learning-rate.")


def _random_state(device: torch.device) -> dict[str, Tensor]:
    on_device = {"random.cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"random.cpu": torch.get_rng_state(), **on_device}


def _restore(trainer: Trainer, run: Checkpoints) -> Tensor | None:
    """Load the run's checkpoint, if it has one, and return the loss terms of its steps."""
    if not (saved := run.checkpoint()):
        return None
    for name, value in trainer.state().items():
        value.copy_(saved[name])
    torch.set_rng_state(saved["random.cpu"].clone())
    if trainer.device.type == "cuda" and "random.cuda" in saved:
        torch.cuda.set_rng_state(saved["random.cuda"].clone(), trainer.device)
    log.info("Resuming after step %d.", len(saved["history"]))
    return saved["history"]


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Hold Ctrl-C and SIGTERM back until the block ends, so that it can save first."""
    received: list[int] = []
    held = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: received.append(number)) for number in held}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt if received[0] == signal.SIGINT else SystemExit(128 + received[0])
