"""What a run does where its settings are silent."""

from dataclasses import dataclass, replace

from .settings import SUPERVISED, TrainSettings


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
    shift: bool = False  # redraw each window at a random circular shift and polarity


RECIPES = {
    "paper": Recipe("resnest50d.in1k", 3000, 16, 0.01, "sgd", weight_decay=5e-4, balance=True),
    "compact": Recipe("compact", 300, 32, 0.003, encoder_share=0.1, delay=0.25),
    "fit": Recipe("sa-msdscnn", 800, 16, 0.003, encoder_share=0.1),
    "finetune": Recipe("sa-msdscnn", 80, 16, 0.003, encoder_share=0.1, shift=True),
}
FIRST_PAPER = ("spdsan", "rdsan")  # its system and its baseline
MANY_SAMPLES = 64  # beyond this, fine-tuning needs three times the steps to use them
# Transforms whose images are not pictures have a network of their own.
NETWORK_FOR = {"orders": "order-net", "angles": "angle-net"}


def resolve(method: str, settings: TrainSettings, *, transform: str) -> tuple[TrainSettings, Recipe]:
    """Return the settings with every default filled in, and the recipe behind them."""
    preset = settings.preset
    if preset == "auto":
        fits_a_picture = method in SUPERVISED and transform not in NETWORK_FOR
        preset = "paper" if method in FIRST_PAPER or fits_a_picture else "compact"
    recipe = RECIPES[method if method in SUPERVISED else preset]
    if (settings.samples or 0) > MANY_SAMPLES:
        recipe = replace(recipe, steps=3 * recipe.steps)
    network = NETWORK_FOR.get(transform, "compact") if preset == "compact" else recipe.network
    resolved = replace(
        settings,
        preset=preset,
        backbone=settings.backbone or ("resnet50.a1_in1k" if method == "rdsan" else network),
        steps=settings.steps or recipe.steps,
        batch=settings.batch or recipe.batch,
        learning_rate=settings.learning_rate or recipe.learning_rate,
    )
    return resolved, recipe
