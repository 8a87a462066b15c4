"""What was asked for -> what will be run. `train` and `sweep` both resolve their runs here, without torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from bdx_prep import BdxError, Store, open_store

from ..data.splits import check_match
from ..fingerprint import fingerprint
from ..methods.registry import METHODS, MethodEntry
from ..models.registry import MODELS, entry_named, entry_of
from ..run import Run, load_run
from ..settings import Regime, TrainSettings, checked, run_identity
from ..training import presets


@dataclass(frozen=True)
class Request:
    """One run with every default filled in, and its stores open."""

    method: str
    entry: MethodEntry
    options: Any
    settings: TrainSettings
    recipe: presets.Recipe
    store: Store
    target_store: Store
    parent: Run | None  # the run in --from
    code: str | None  # the fingerprint of the method and the network, where they are a user's

    @property
    def pretrains(self) -> bool:
        return self.entry.regime is Regime.FEW_SHOT and not self.settings.scratch and not self.parent

    @property
    def identity(self) -> dict[str, Any]:
        stores = {"store": self.store.identity, "tgt_store": self.target_store.identity}
        return run_identity(self.method, self.settings, asdict(self.options), code=self.code, **stores)


def resolve(
    method: str, settings: TrainSettings, options: Mapping[str, Any], *, opener: Callable[[str], Store] = open_store
) -> Request:
    """Check a run's arguments against its method and its stores, and fill in what they leave open."""
    entry = METHODS.choose(method)
    own_options = entry.checked_options(method, options)
    settings = checked(method, entry.regime, settings)
    store = entry.view_of(opener(str(settings.store)))
    target_store = entry.view_of(opener(settings.tgt_store)) if settings.tgt_store else store
    parent = load_run(settings.from_) if settings.from_ else None
    if parent:
        entry_of(parent.config.model)  # refuses a plug-in that is not loaded
        check_match(target_store, parent.config.input.preprocessor, what=f"the run {parent.path}", rate=False)
        settings = _inherit(settings, parent)
    elif entry.regime is Regime.FEW_SHOT and not settings.scratch:
        check_match(target_store, store.preprocessor, what=store.path, rate=False)
    settings, recipe = presets.resolve(entry, settings, transform=store.transform.name)
    _check_network(settings, store)
    added = (METHODS.added.get(method), MODELS.added.get(str(settings.backbone)))
    code = fingerprint(*(plugin.definition for plugin in added if plugin))
    return Request(method, entry, own_options, settings, recipe, store, target_store, parent, code)


def _inherit(settings: TrainSettings, parent: Run) -> TrainSettings:
    """Take the network from the run that is fine-tuned."""
    theirs = parent.config.settings
    if settings.backbone not in (None, theirs.backbone):
        raise BdxError(f"{parent.path} is a {theirs.backbone}, not a {settings.backbone}. Leave --backbone out.")
    return replace(
        settings, preset=theirs.preset, backbone=theirs.backbone, image_size=theirs.image_size, kernels=theirs.kernels
    )


def _check_network(settings: TrainSettings, store: Store) -> None:
    network = entry_named(str(settings.backbone))
    if not network.pretrained and (settings.image_size or settings.weights):
        raise BdxError(f"--image-size and --weights are for timm models, and {settings.backbone} is not one.")
    held = store.transform.name
    if network.reads not in (None, held):
        raise BdxError(
            f"{settings.backbone} reads {network.reads} images, and {store.path} holds {held} images. "
            f"Leave --backbone out, or build a store with --transform {network.reads}."
        )
