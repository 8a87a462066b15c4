"""Any timm model as an encoder: ResNeSt-50 for SPDSAN, and the papers' baselines."""

import difflib
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from bdx_prep import BdxError

from .network import Pooling, with_channels
from .registry import MODELS
from .spec import ModelSpec

BOTTLENECK = 256
ALIASES = {"mobilenet": "mobilenetv2_100"}


class TimmModel(nn.Module):
    mean: Tensor
    std: Tensor
    may_flatten = True  # a map of one row is a transformer's tokens, and not the image's columns

    def __init__(self, spec: ModelSpec, *, weights: str | None) -> None:
        """`weights` is a file, "none" for random weights, or "imagenet" or None to download the published ones."""
        super().__init__()
        sensors, height, width = spec.input_shape
        self.shape = (spec.image_size or height, spec.image_size or width)
        # One channel is repeated over the three colours. For several, timm spreads the first layer's weights.
        self.model = _create(ALIASES.get(spec.name, spec.name), weights, self.shape, sensors if sensors > 1 else 3)
        self.channels = self.model.num_features
        for key in ("mean", "std"):
            levels = 255 * torch.tensor(self.model.pretrained_cfg[key]).view(1, -1, 1, 1)
            self.register_buffer(key, levels if sensors == 1 else levels.mean(dim=1, keepdim=True))

    def forward(self, images: Tensor) -> Tensor:
        grey = with_channels(images).float()
        if grey.shape[2:] != self.shape:
            grey = functional.interpolate(grey, self.shape, mode="bilinear", antialias=True)
        maps = self.model.forward_features(
            ((grey - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        )
        if maps.ndim == 3:  # a transformer's tokens
            return maps.mT[:, :, None]
        return maps.permute(0, 3, 1, 2) if getattr(self.model, "output_fmt", None) == "NHWC" else maps

    def neck(self) -> nn.Module:
        return Pooling(self.channels, bottleneck=BOTTLENECK)


def _create(name: str, weights: str | None, shape: tuple[int, int], channels: int) -> Any:
    if not timm.is_model(name):
        near = ", ".join(difflib.get_close_matches(name, timm.list_models())) or "resnest50d, resnet50, vgg16"
        raise BdxError(
            f"Unknown backbone {name!r}. Choose from {', '.join(MODELS)}, or from timm's, such as {near}. "
            "Load one of your own with --plugin."
        )
    options: dict[str, Any] = {"pretrained": weights != "none", "num_classes": 0, "in_chans": channels}
    if weights and weights not in ("none", "imagenet"):
        if not Path(weights).is_file():
            raise BdxError(f"--weights {weights} is not a file.")
        options["pretrained_cfg_overlay"] = {"file": weights}
    try:
        if getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False):
            options["img_size"] = shape[0]
        model: Any = timm.create_model(name, **options)
    except Exception as error:  # the hub, the network and the file formats each raise their own kinds
        raise BdxError(
            f"Cannot load the weights of {name} from {weights or 'huggingface.co'}: {str(error).strip()[:200]}\n"
            "Give a matching file with --weights, start from random ones with --weights none, or use --preset compact."
        ) from error
    for part in ("pre_logits", "head"):  # never called, and VGG's are nine tenths of its weights
        if hasattr(model, part):
            setattr(model, part, nn.Identity())
    return model
