"""Networks by name. A new one is one file and one line in `ENCODERS`; any other name is looked up in timm."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from bdx_prep import BdxError

from ..training.settings import names
from .angle_net import AngleNet
from .compact import Compact
from .inception import Inception
from .network import Network
from .sa_msdscnn import SaMsdscnn

Spec = Mapping[str, Any]
"""All that rebuilds a network: name, faults (one a class), image_shape, image_size, kernels and inception."""


def _kernels(spec: Spec) -> list[int]:
    sizes = [int(size) if size.isdecimal() else 0 for size in names(spec["kernels"])]
    if not sizes or not all(size % 2 and size < 100 for size in sizes):
        raise BdxError(f"--kernels takes odd sizes under 100, such as 11,21, not {spec['kernels']!r}.")
    return sizes


def _order_net(spec: Spec) -> Any:
    from .order_net import OrderNet

    return OrderNet(spec["faults"])


ENCODERS: dict[str, Callable[[Spec], Any]] = {
    "compact": lambda spec: Compact(spec["image_shape"][0]),
    "sa-msdscnn": lambda spec: SaMsdscnn(_kernels(spec)),
    "msdscnn": lambda spec: SaMsdscnn(_kernels(spec), attention=False),
    "sa-mscnn": lambda spec: SaMsdscnn(_kernels(spec), separable=False),
}
WHOLE: dict[str, Callable[[Spec], Any]] = {  # these pool and classify in their own way
    "order-net": _order_net,
    "angle-net": lambda spec: AngleNet(len(spec["faults"])),
}


def is_timm(name: str) -> bool:
    return name not in ENCODERS and name not in WHOLE


def build_model(spec: Spec, *, weights: str | None = "none") -> Network:
    """Return a new network. `weights` matters to timm models only: see `TimmModel`."""
    name = spec["name"]
    if name in WHOLE:
        if spec["inception"]:
            raise BdxError(f"MRAN needs a feature map, which {name} does not have. Add --backbone compact.")
        return WHOLE[name](spec)
    if is_timm(name):
        from .timm_model import TimmModel

        side = spec["image_size"]
        encoder: Any = TimmModel(name, shape=(side, side) if side else tuple(spec["image_shape"]), weights=weights)
    else:
        encoder = ENCODERS[name](spec)
    network: Any = Network(
        encoder, Inception(encoder.channels) if spec["inception"] else encoder.neck(), len(spec["faults"])
    )
    for module in network.modules():
        if isinstance(module, torch.nn.AvgPool2d) and module.padding not in (0, (0, 0)):
            module.register_forward_pre_hook(_channels_first)
    return network.to(memory_format=torch.channels_last)


def restore_model(spec: Spec, weights: Mapping[str, torch.Tensor]) -> Network:
    """Return a saved network, ready to predict. Raise a ValueError if the weights are another network's."""
    if is_timm(spec["name"]):  # some take gigabytes, so the shapes are compared before any memory is spent
        with torch.device("meta"):
            _check_shapes(build_model(spec), weights)
    model = build_model(spec)
    _check_shapes(model, weights)
    model.load_state_dict(weights)
    return model.eval()


def _check_shapes(model: Network, weights: Mapping[str, torch.Tensor]) -> None:
    expected = {name: value.shape for name, value in model.state_dict().items()}
    if expected != {name: value.shape for name, value in weights.items()}:
        raise ValueError("its weights are not those of the network that its configuration names")


def _channels_first(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    """On CUDA, torch 2.11 gets a padded average pool's gradient wrong for channels-last maps. ResNeSt has them."""
    return inputs[0].contiguous() if inputs[0].is_cuda else inputs[0]
