"""A user's plain module as an encoder."""

import inspect
from collections.abc import Callable

import torch
from torch import Tensor, nn

from bdx_prep import BdxError

from .network import Pooling, with_channels
from .spec import ModelSpec


class Plain(nn.Module):
    """Gives `module` floats with a channel axis, and reads whatever it returns as a feature map."""

    may_flatten = True  # so a map of one row need not run along the image's columns

    def __init__(self, definition: Callable[..., nn.Module], spec: ModelSpec) -> None:
        super().__init__()
        takes_shape = "shape" in inspect.signature(definition).parameters
        self.module = definition(shape=spec.input_shape) if takes_shape else definition()
        self.scale = 1 if spec.float_images else 255
        self.channels = self._measure(spec)

    def _measure(self, spec: ModelSpec) -> int:
        """Return the number of features. The trial pass also gives lazy layers their shapes."""
        inputs = torch.zeros(2, *spec.input_shape)
        try:
            with torch.no_grad():
                output = self.module.eval()(inputs)
        except RuntimeError as error:
            raise BdxError(f"The network {spec.name!r} fails on inputs {tuple(inputs.shape)}: {error}") from error
        self.module.train()
        if not isinstance(output, Tensor) or output.ndim < 2 or len(output) != len(inputs):
            found = tuple(output.shape) if isinstance(output, Tensor) else f"a {type(output).__name__}"
            raise BdxError(f"The network {spec.name!r} must return (n, width) or (n, width, ...), not {found}.")
        return output.shape[1]

    def forward(self, images: Tensor) -> Tensor:
        output = self.module(with_channels(images).float() / self.scale)
        return output if output.ndim == 4 else output[..., None].flatten(2)[:, :, None]

    def neck(self) -> nn.Module:
        return Pooling(self.channels)
