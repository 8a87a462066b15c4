"""A network from its spec: a new one, or a saved one."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from bdx_prep import BdxError

from .network import Network
from .plain import Plain
from .registry import NECKS, Form, entry_of, resolved
from .spec import ModelSpec


def build_model(spec: ModelSpec, *, weights: str | None = "none") -> Network:
    """Return a new network. `weights` matters to timm models only: see `TimmModel`."""
    entry = entry_of(spec)
    definition = resolved(entry.definition)
    if entry.form is Form.WHOLE:
        if spec.neck:
            raise BdxError(f"This method needs a feature map, which {spec.name} does not have. Add --backbone compact.")
        return definition(spec)
    encoder: Any
    if entry.form is Form.PLAIN:
        encoder = Plain(definition, spec)
    else:
        encoder = definition(spec, weights=weights) if entry.pretrained else definition(spec)
        if spec.float_images:
            encoder.register_forward_pre_hook(_as_grey_levels)
    neck = resolved(NECKS[spec.neck])(encoder.channels) if spec.neck else encoder.neck()
    network: Any = Network(encoder, neck, len(spec.faults))
    for module in network.modules():
        if isinstance(module, nn.AvgPool2d) and module.padding not in (0, (0, 0)):
            module.register_forward_pre_hook(_channels_first)
    # A user's module may `view` its maps, which fails on any other layout than the usual one.
    return network if entry.form is Form.PLAIN else network.to(memory_format=torch.channels_last)


def restore_model(spec: ModelSpec, weights: Mapping[str, Tensor]) -> Network:
    """Return a saved network, ready to predict. Raise a ValueError if the weights are another network's."""
    with torch.random.fork_rng([]):  # a new network draws weights
        if entry_of(spec).pretrained:  # some take gigabytes, so the shapes are compared before any memory is spent
            with torch.device("meta"):
                _check_shapes(build_model(spec), weights)
        model = build_model(spec)
    _check_shapes(model, weights)
    model.load_state_dict(weights)
    return model.eval()


def _check_shapes(model: Network, weights: Mapping[str, Tensor]) -> None:
    expected = {name: value.shape for name, value in model.state_dict().items()}
    if expected != {name: value.shape for name, value in weights.items()}:
        raise ValueError("its weights are not those of the network that its configuration names")


def _as_grey_levels(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """Our encoders take grey levels. Float images are read as about standardised."""
    return inputs[0] * 64 + 128


def _channels_first(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    """On CUDA, torch 2.11 gets a padded average pool's gradient wrong for channels-last maps. ResNeSt has them."""
    return inputs[0].contiguous() if inputs[0].is_cuda else inputs[0]
