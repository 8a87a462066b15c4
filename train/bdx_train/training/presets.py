"""What a run does where its settings are silent."""

from dataclasses import dataclass, replace

from bdx_prep.support.options import flag
from bdx_prep.support.terminal import log

from ..methods.registry import MethodEntry
from ..models.registry import network_for
from ..settings import Regime, TrainSettings


@dataclass(frozen=True)
class Recipe:
    network: str
    steps: int
    batch: int
    learning_rate: float
    optimiser: str = "adamw"  # with warm-up and cosine decay; "sgd" has the SPDSAN paper's schedule
    weight_decay: float = 0.01
    encoder_share: float = 1.0  # of the learning rate, for the encoder of a timm model
    delay: float = 0.0  # the share of the steps before a method may trust the target's predictions
    balance: bool = False  # draw each labelled class equally often
    separate_passes: bool = False  # give the source and the target batch statistics of their own
    shift: bool = False  # redraw each window at a random circular shift and polarity


_TRANSFER = {
    "paper": Recipe("resnest50d.in1k", 3000, 16, 0.01, "sgd", weight_decay=5e-4, balance=True, separate_passes=True),
    "compact": Recipe("compact", 300, 32, 0.003, encoder_share=0.1, delay=0.25),
}
# With labels of the tested condition, the presets differ in their network alone.
_LABELLED = {
    Regime.SUPERVISED: Recipe("sa-msdscnn", 800, 16, 0.003, encoder_share=0.1),
    Regime.FEW_SHOT: Recipe("sa-msdscnn", 80, 16, 0.003, encoder_share=0.1, shift=True),
}
_OF_DESCENT = ("backbone", "weights", "image_size", "kernels", "steps", "batch", "learning_rate", "compile")
MANY_SAMPLES = 64  # beyond this, fine-tuning needs three times the steps to use them


def resolve(method: MethodEntry, settings: TrainSettings, *, transform: str) -> tuple[TrainSettings, Recipe]:
    """Return the settings with every default filled in, and the recipe behind them."""
    if not method.descends:
        return _without_descent(method, settings)
    own_network = network_for(transform)
    preset = settings.preset
    if preset == "auto":
        preset = "compact" if own_network and method.regime in _LABELLED else method.preset
    recipe = _LABELLED.get(method.regime) or _TRANSFER[preset]
    if (settings.samples or 0) > MANY_SAMPLES:
        recipe = replace(recipe, steps=3 * recipe.steps)
    network = (own_network or "compact") if preset == "compact" else recipe.network
    resolved = replace(
        settings,
        preset=preset,
        backbone=settings.backbone or method.backbone or network,
        steps=settings.steps or recipe.steps,
        batch=settings.batch or recipe.batch,
        learning_rate=settings.learning_rate or recipe.learning_rate,
    )
    return resolved, recipe


def _without_descent(method: MethodEntry, settings: TrainSettings) -> tuple[TrainSettings, Recipe]:
    """Set aside what only gradient descent uses. It is accepted, so that one sweep can serve both kinds of method."""
    blank = settings.without(_OF_DESCENT)
    resolved = replace(blank, preset=method.preset, backbone=method.backbone)
    unused = [name for name in _OF_DESCENT if getattr(settings, name) not in (getattr(blank, name), method.backbone)]
    unused += ["preset"] if settings.preset not in ("auto", method.preset) else []
    if unused:
        log.info("This method fits its own network without steps, and ignores %s.", ", ".join(map(flag, unused)))
    return resolved, Recipe(str(method.backbone), 0, 0, 0.0, optimiser="none", weight_decay=0.0)
