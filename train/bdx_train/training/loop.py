"""The only training loop."""

import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from bdx_prep import BdxError
from bdx_prep.support.terminal import log, progress

from ..data.stream import Batch, Stream
from ..methods.base import Method, Step
from ..models.network import Network
from ..models.registry import entry_named
from ..settings import TrainSettings
from .devices import Graphed
from .optimiser import Optimiser, schedule
from .presets import Recipe

_CHECK_EVERY = 50  # steps between looks at the losses, each of which waits for the device


class Checkpoints(Protocol):
    """Where the state of an unfinished run is kept."""

    def checkpoint(self) -> dict[str, Tensor]: ...

    def save_checkpoint(self, tensors: Mapping[str, Tensor]) -> None: ...


def is_recordable(device: torch.device, backbone: str, *, graph_safe: bool) -> bool:
    """Say whether steps may be replayed as a CUDA graph. `graph_safe` speaks for the method."""
    return device.type == "cuda" and graph_safe and entry_named(backbone).graph_safe


class Trainer:
    """One optimisation step, with all the state that it changes. `graph_safe` speaks for the method."""

    def __init__(
        self, model: Network, method: Method, settings: TrainSettings, recipe: Recipe, *, graph_safe: bool
    ) -> None:
        self.device = next(model.parameters()).device
        self.model = model.train()
        self.method = method.train()
        network = entry_named(str(settings.backbone))
        slow = list(model.encoder.parameters()) if network.pretrained else []
        is_slow = set(slow)
        rest = [weight for weight in (*model.parameters(), *method.parameters()) if weight not in is_slow]
        groups = [(slow, recipe.encoder_share), (rest, 1.0)]
        self.optimiser = Optimiser(groups, kind=recipe.optimiser, weight_decay=recipe.weight_decay)
        self.terms: list[str] = []

        done = np.arange(settings.steps or 0) / (settings.steps or 1)
        self.learning_rates = (settings.learning_rate or 0) * schedule(recipe.optimiser, done)
        delay = recipe.delay if method.trusts_predictions else 0
        ramps = 2 / (1 + np.exp(-10 * np.maximum(done - delay, 0) / (1 - delay))) - 1
        controls = np.column_stack([self.learning_rates, done, ramps])
        self._controls = torch.tensor(controls, dtype=torch.float32, device=self.device)

        self._bfloat16 = settings.precision == "bfloat16"
        self._separate_passes = recipe.separate_passes
        self._features = torch.compile(model.features) if settings.compile else model.features
        is_recorded = is_recordable(self.device, str(settings.backbone), graph_safe=graph_safe)
        self._step = Graphed(self._compute) if is_recorded else self._compute

    def step(self, number: int, batches: Sequence[Batch]) -> Tensor:
        """Train on some batches, the labelled ones first, and return the loss terms."""
        images, labels, conditions = (torch.cat(parts) for parts in zip(*batches, strict=True))
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True):
            return self._step(images, labels, conditions, self._controls[number])

    def state(self) -> dict[str, Tensor]:
        """Return the live tensors by name."""
        parts = {
            "model": self.model.state_dict(),
            "method": self.method.state_dict(),
            "optimiser": self.optimiser.state,
        }
        return {f"{part}.{name}": value for part, values in parts.items() for name, value in values.items()}

    def _compute(self, images: Tensor, labels: Tensor, conditions: Tensor, controls: Tensor) -> Tensor:
        learning_rate, done, ramp = controls.unbind()
        has_target = len(images) > len(labels)
        passes = images.tensor_split([len(labels)]) if self._separate_passes and has_target else [images]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16, cache_enabled=False):
            features = torch.cat([self._features(part) for part in passes])
        features = features.float()  # in bfloat16 the distances of an MMD are noise
        logits = self.model.classify(features)
        terms = self.method.losses(Step(self.model, images, features, logits, labels, conditions, done, ramp))
        self._check_terms(terms)
        values = torch.stack([terms[name] for name in self.terms])
        values.sum().backward()
        self.optimiser.step(learning_rate)
        return values.detach()

    def _check_terms(self, terms: Mapping[str, Tensor]) -> None:
        method = type(self.method).__name__
        if not isinstance(terms, Mapping) or not terms:
            raise BdxError(f"{method} must give its losses by name, as in {{'mine': loss}}.")
        self.terms = self.terms or list(terms)
        if terms.keys() != set(self.terms):
            raise BdxError(f"{method} gave the losses {self.terms}, then {list(terms)}. Give a zero for an idle one.")
        for name, value in terms.items():
            if not isinstance(value, Tensor) or value.ndim:
                raise BdxError(f"The loss {name!r} of {method} must be a tensor of one number, with no axis.")


def optimise(
    trainer: Trainer, streams: Sequence[Stream], checkpoints: Checkpoints, *, checkpoint_seconds: float
) -> dict[str, np.ndarray]:
    """Take every step that the checkpoint lacks, and return the columns of the per-step log."""
    steps = len(trainer.learning_rates)
    history = _restore(trainer, checkpoints)
    start = len(history)
    saved_at = time.monotonic()
    with ExitStack() as stack:
        received = stack.enter_context(_deferred_signals())
        advance = stack.enter_context(progress("Training", steps, done=start))
        feeds = [stack.enter_context(closing(stream.batches(start))) for stream in streams]
        for step in range(start, steps):
            values = trainer.step(step, [next(feed) for feed in feeds])
            if step == start:  # only now is the number of terms known
                earlier = history.to(values).reshape(start, len(values))
                history = torch.cat([earlier, values.new_empty(steps - start, len(values))])
            history[step] = values
            advance()
            is_last = step + 1 == steps
            must_save = not is_last and (received or time.monotonic() - saved_at >= checkpoint_seconds)
            if must_save or is_last or step % _CHECK_EVERY == 0:
                _check_finite(history[: step + 1])
            if must_save:
                state = trainer.state() | _random_state(trainer.device) | {"history": history[: step + 1]}
                checkpoints.save_checkpoint(state)
                saved_at = time.monotonic()
                if received:
                    log.warning("Stopped after step %d of %d. Repeat the command to resume.", step + 1, steps)
                    break
    terms = dict(zip(trainer.terms, history.T.cpu().numpy(), strict=True))
    return {"step": np.arange(1, steps + 1), "learning_rate": trainer.learning_rates, **terms}


def _check_finite(history: Tensor) -> None:
    finite = history.isfinite().all(dim=1)
    if not finite.all():
        step = int(finite.int().argmin()) + 1
        raise BdxError(f"The loss is not finite at step {step}. Try a lower --learning-rate.")


def _random_state(device: torch.device) -> dict[str, Tensor]:
    on_device = {"random.cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"random.cpu": torch.get_rng_state(), **on_device}


def _restore(trainer: Trainer, checkpoints: Checkpoints) -> Tensor:
    """Load the checkpoint, if there is one, and return the loss terms of its steps."""
    saved = checkpoints.checkpoint()
    if not saved:
        return torch.empty(0)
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
