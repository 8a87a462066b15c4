"""Networks by name. Any name that is not here is looked up in timm."""

import pkgutil
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from bdx_prep.support.errors import BdxError
from bdx_prep.support.plugins import Registry

from .spec import ModelSpec

F = TypeVar("F", bound=Callable[..., Any])


class Form(Enum):
    """How much of a network a definition makes."""

    PLAIN = auto()  # any module from floats to features: see `register_model`
    ENCODER = auto()  # from a spec, a module from grey levels to a feature map, with `channels` and `neck()`
    WHOLE = auto()  # from a spec, a module with `width`, `features` and `classify`


@dataclass(frozen=True)
class ModelEntry:
    definition: Any  # a class or a function, or "module:name" where it is imported on first use
    form: Form = Form.ENCODER
    reads: str | None = None  # the only transform whose images it takes, and for which it is the default
    default_for: tuple[str, ...] = ()  # transforms for which it is the default, though it takes any images
    pretrained: bool = False  # it is large, and takes --weights and --image-size
    graph_safe: bool = True


_HERE = "bdx_train.models"
TIMM = ModelEntry(f"{_HERE}.timm_model:TimmModel", pretrained=True)
MODELS = Registry(
    "model",
    {
        "compact": ModelEntry(f"{_HERE}.compact:Compact"),
        "sa-msdscnn": ModelEntry(f"{_HERE}.sa_msdscnn:SaMsdscnn"),
        "msdscnn": ModelEntry(f"{_HERE}.sa_msdscnn:without_attention"),
        "sa-mscnn": ModelEntry(f"{_HERE}.sa_msdscnn:with_full_convolutions"),
        "wdcnn": ModelEntry(f"{_HERE}.wdcnn:Wdcnn", default_for=("raw", "fft")),
        "resnet18-1d": ModelEntry(f"{_HERE}.resnet1d:ResNet18"),
        "order-net": ModelEntry(f"{_HERE}.order_net:OrderNet", Form.WHOLE, reads="orders"),
        "angle-net": ModelEntry(f"{_HERE}.angle_net:AngleNet", Form.WHOLE, reads="angles"),
        "prototypes": ModelEntry(f"{_HERE}.prototypes:Prototypes", Form.WHOLE, reads="spectrum"),
    },
)
NECKS = {"inception": f"{_HERE}.inception:Inception"}


def register_model(name: str, *, graph_safe: bool = False) -> Callable[[F], F]:
    """Return a decorator that makes an `nn.Module` class, or a function that returns a module, a `backbone`.

    It is called without arguments, or with `shape=(channels, y, x)` if it has that parameter. The module takes
    float32 (n, channels, y, x): grey levels as 0 to 1, and a float transform's values as they are. It returns
    features (n, width), or a map (n, width, ...) that bdx averages. bdx adds the last linear layer.

    Args:
        name: What to call it.
        graph_safe: Whether its passes may be recorded as a CUDA graph: it reads no value back from the device,
            branches on none, and has the same shapes every time. Otherwise it runs eagerly.
    """
    if not isinstance(name, str):
        raise BdxError('register_model needs a name, as in @register_model("mine").')

    def register(definition: F) -> F:
        if not callable(definition) or (hasattr(definition, "state_dict") and not isinstance(definition, type)):
            raise BdxError(f"Register a class or a function as the model {name!r}: each run needs a new network.")
        MODELS.add(name, ModelEntry(definition, Form.PLAIN, graph_safe=graph_safe), defined_by=definition)
        return definition

    return register


def entry_named(name: str) -> ModelEntry:
    return MODELS.get(name, TIMM)


def entry_of(spec: ModelSpec) -> ModelEntry:
    """Return the entry that a spec was made from, or say how to load it."""
    if spec.plugin is None:
        return MODELS.built_in.get(spec.name, TIMM)
    if spec.name not in MODELS:
        remedy = f"add --plugin {shlex.quote(spec.plugin)}, or in Python import it first"
        if spec.plugin == "__main__":
            remedy = "register it again as the notebook or session did, or put that code in a file for --plugin"
        raise BdxError(f"The network {spec.name!r} is a plug-in, which is not loaded. If you trust it, {remedy}.")
    return MODELS[spec.name]


def network_for(transform: str) -> str | None:
    """Name the network of a transform whose images are not pictures."""
    return next((name for name, entry in MODELS.items() if transform in (entry.reads, *entry.default_for)), None)


def resolved(definition: Any) -> Any:
    return pkgutil.resolve_name(definition) if isinstance(definition, str) else definition
