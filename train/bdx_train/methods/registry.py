"""Methods by name, with all that a command must know of each before it loads torch."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from bdx_prep.support.errors import BdxError, choose
from bdx_prep.support.options import check, check_types, flag, value_types
from bdx_prep.support.plugins import Registry

from ..models.registry import NECKS, resolved
from ..settings import SETTINGS, Regime, refuse_unknown
from .options import AdaptOptions, GroupDroOptions, LmmdOptions, MccOptions, NoOptions, VRexOptions, WeightOptions

if TYPE_CHECKING:
    from bdx_prep import Store

    from .base import Method

M = TypeVar("M", bound="type[Method]")

# Besides the settings, these are arguments of `train`, `sweep` or their commands.
_TAKEN = (
    "method",
    "methods",
    "pairs",
    "seeds",
    "grid",
    "workers",
    "scheduler",
    "json",
    "as_json",
    "plugin",
    "help",
    "code",
)
_COMMANDS = ("evaluate", "sweep", "reproduce", "report", "predict", "export")


@dataclass(frozen=True)
class MethodEntry:
    """A method's class, or "module:Class" where it is imported on first use. See `register_method` for the rest."""

    definition: Any
    summary: str
    regime: Regime = Regime.ADAPTATION
    options: type = NoOptions
    preset: str = "compact"
    backbone: str | None = None
    neck: str | None = None
    graph_safe: bool = True
    transform: str | None = None  # whose images it makes from any store's signals, in place of the stored ones
    descends: bool = True  # otherwise it fits its own `backbone` without steps, and has no use for a preset

    def load(self) -> "type[Method]":
        return resolved(self.definition)

    @property
    def option_names(self) -> list[str]:
        return [item.name for item in fields(self.options)]

    def view_of(self, store: "Store") -> "Store":
        """Return a store as the method sees it."""
        if self.transform is None:
            return store
        from bdx_prep.transforms import get_transform

        return store.with_transform(get_transform(self.transform))

    def checked_options(self, method: str, given: Mapping[str, Any]) -> Any:
        """Return the method's options, with their defaults where none is given."""
        refuse_unknown(given, self.option_names, taker=method)
        options = self.options(**given)
        check_types(options)
        check(options)
        return options


_HERE = "bdx_train.methods"
_LMMD = MethodEntry(f"{_HERE}.lmmd:Lmmd", "Adapt to an unlabelled target, class by class.", options=LmmdOptions)
_PLAIN = f"{_HERE}.base:Method"

METHODS = Registry(
    "method",
    {
        "adapt": MethodEntry(
            f"{_HERE}.adapt:Adapt",
            "Adapt any store to an unlabelled target, and forecast the accuracy. Start here.",
            options=AdaptOptions,
            backbone="prototypes",
            transform="spectrum",
            descends=False,
        ),
        "lmmd": _LMMD,
        "dan": MethodEntry(f"{_HERE}.dan:Dan", "Adapt by the MMD between the whole domains.", options=WeightOptions),
        "daan": MethodEntry(
            f"{_HERE}.daan:Daan", "Adapt against global and per-class discriminators.", options=WeightOptions
        ),
        "mran": MethodEntry(
            f"{_HERE}.mran:Mran",
            "Adapt four representations by class-conditional MMD.",
            options=WeightOptions,
            neck="inception",
        ),
        "dann": MethodEntry(
            f"{_HERE}.dann:Dann", "Adapt against a discriminator of the domain.", options=WeightOptions
        ),
        "cdan": MethodEntry(
            f"{_HERE}.cdan:Cdan", "Adapt against a discriminator that knows the predictions.", options=WeightOptions
        ),
        "coral": MethodEntry(f"{_HERE}.coral:Coral", "Adapt by aligning covariances.", options=WeightOptions),
        "jmmd": MethodEntry(
            f"{_HERE}.jmmd:Jmmd", "Adapt by the joint MMD of features and predictions.", options=WeightOptions
        ),
        "mcc": MethodEntry(f"{_HERE}.mcc:Mcc", "Adapt by minimising the target's class confusion.", options=MccOptions),
        "adabn": MethodEntry(f"{_HERE}.adabn:AdaBn", "Train on the source, then take the target's batch statistics."),
        "spdsan": replace(_LMMD, summary="LMMD on ResNeSt-50, with its paper's recipe.", preset="paper"),
        "rdsan": replace(
            _LMMD, summary="The same on ResNet-50: that paper's baseline.", preset="paper", backbone="resnet50.tv_in1k"
        ),
        "source-only": MethodEntry(
            _PLAIN, "The control: train on the source, test on the target.", Regime.GENERALISATION
        ),
        "groupdro": MethodEntry(
            f"{_HERE}.groupdro:GroupDro",
            "For an unseen target: stress the worst of several sources.",
            Regime.GENERALISATION,
            GroupDroOptions,
        ),
        "vrex": MethodEntry(
            f"{_HERE}.vrex:VRex",
            "For an unseen target: even out the losses of several sources.",
            Regime.GENERALISATION,
            VRexOptions,
        ),
        "fit": MethodEntry(_PLAIN, "Train and test on one condition.", Regime.SUPERVISED, preset="paper"),
        "finetune": MethodEntry(
            _PLAIN, "Pre-train on a source, then fine-tune on a few target windows.", Regime.FEW_SHOT, preset="paper"
        ),
    },
)
PRETRAINER = "fit"  # the method that trains a few-shot run's source model


def register_method(
    name: str,
    *,
    regime: str = "adaptation",
    options: type = NoOptions,
    preset: str = "compact",
    backbone: str | None = None,
    neck: str | None = None,
    graph_safe: bool = False,
) -> Callable[[M], M]:
    """Return a decorator that makes a subclass of `Method` known to `train`, `sweep` and the command.

    Args:
        name: What to call it. The first line of the class's docstring is the command's help.
        regime: Which windows have labels: "adaptation" (a labelled source and an unlabelled target),
            "generalisation" (the source alone; the target is only tested), "supervised" (one condition) or
            "few-shot" (a few windows of the target, after pre-training).
        options: A frozen dataclass whose fields are numbers, strings or booleans with defaults. Each becomes a
            keyword of `train` and an option of the command, and the method reads them as `self.options`.
        preset: "compact" or "paper": the steps, the optimiser and the network, where a run does not choose.
        backbone: A network to use in place of the preset's.
        neck: "inception" pools the backbone's feature map as MRAN does. Default: the backbone's own pooling.
        graph_safe: Whether a step may be recorded as a CUDA graph: it reads no value back from the device,
            branches on none, and has the same shapes every time. Otherwise it runs eagerly.
    """
    if not isinstance(name, str):
        raise BdxError('register_method needs a name, as in @register_method("mine").')
    if name in _COMMANDS:
        raise BdxError(f"{name!r} is a command of bdx-train. Give the method another name.")
    chosen_regime = choose("regime", regime, {item.value: item for item in Regime})
    choose("preset", preset, dict.fromkeys(("compact", "paper")))
    if neck is not None:
        choose("neck", neck, NECKS)
    _check_options(name, options)

    def register(method: M) -> M:
        from .base import Method

        if not (isinstance(method, type) and issubclass(method, Method)):
            raise BdxError(f"The method {name!r} must be a subclass of bdx_train.Method, and {method!r} is not.")
        summary = (method.__doc__ or "").strip().partition("\n")[0]
        entry = MethodEntry(method, summary, chosen_regime, options, preset, backbone, neck, graph_safe)
        METHODS.add(name, entry, defined_by=method)
        return method

    return register


def _check_options(method: str, options: Any) -> None:
    is_frozen = isinstance(options, type) and is_dataclass(options) and options.__dataclass_params__.frozen  # type: ignore[attr-defined]
    if not is_frozen:
        raise BdxError(f"The options of {method} must be a class with @dataclass(frozen=True), not {options!r}.")
    kinds = value_types(options)
    for item in fields(options):
        if item.name in _TAKEN or item.name in SETTINGS:
            raise BdxError(f"{method} cannot have an option {flag(item.name)}, as bdx has one. Choose another name.")
        if item.default is MISSING or kinds[item.name] not in (int, float, str, bool):
            raise BdxError(f"The option {item.name} of {method} must be an int, float, str or bool, with a default.")
