"""Which part of an image speaks for the class that a network chose.

Selvaraju et al., "Grad-CAM: Visual Explanations from Deep Networks via Gradient-based Localization", ICCV 2017. The
gradient is not averaged over the map: under average pooling that changes nothing, and under any other neck the average
would credit places that the network ignored.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bdx_prep.support.terminal import log

from ..models.network import Network, with_channels

_SIDE = 56  # the most rows or columns of a result
_LENGTH = 256  # the most columns, for an image of one row


def grad_cam(model: nn.Module, images: np.ndarray) -> np.ndarray | None:
    """Return (n, rows, columns) from 0 to 1, evenly spread over each image. None where there is no feature map."""
    if not isinstance(model, Network):
        return None
    try:
        with torch.inference_mode(False), torch.enable_grad():
            heat = _heat(model.eval(), images)
    except RuntimeError as error:  # a user's layer may have no gradient, and a trained model must not be lost to that
        log.warning("There is no Grad-CAM for this network: %s", error)
        return None
    if heat is None:
        return None
    highest = heat.amax(dim=(1, 2, 3), keepdim=True).clamp(min=torch.finfo().tiny)
    return (heat / highest)[:, 0].cpu().numpy()


def _heat(model: Network, images: np.ndarray) -> Tensor | None:
    inputs = torch.tensor(images, dtype=torch.float32, device=next(model.parameters()).device, requires_grad=True)
    height, width = images.shape[-2:]
    maps = model.encoder(inputs)
    rows, columns = maps.shape[2:]
    lost_the_rows = rows == 1 and height > 1
    if rows * columns == 1 or (lost_the_rows and getattr(model.encoder, "may_flatten", False)):
        return None
    logits = model.classify(model.neck(maps))
    lead = logits.amax(dim=1) - logits.mean(dim=1)  # what all logits share decides nothing
    (by_cell,) = torch.autograd.grad(lead.sum(), maps, retain_graph=True)
    cells = (by_cell * maps.detach()).sum(dim=1, keepdim=True).relu()
    size = (min(height, _SIDE), min(width, _SIDE if height > 1 else _LENGTH))
    heat = _stretched(cells, size, _displacement(maps, inputs))
    if lost_the_rows:
        (by_pixel,) = torch.autograd.grad((by_cell * maps).sum(), inputs)
        heat = heat * _pixel_evidence(inputs.detach(), by_pixel, size)
    return heat


def _displacement(maps: Tensor, inputs: Tensor) -> Tensor:
    """Return how far, as (x, y) in shares of the image, a cell looks from the middle of its even share of the image.

    Strided convolutions look up to half a cell early, which would put an impact at the wrong time.
    """
    rows, columns = maps.shape[2:]
    row = rows // 2
    column = columns // 2
    (slopes,) = torch.autograd.grad(maps[:, :, row, column].sum(), inputs, retain_graph=True)
    footprint = with_channels(slopes).square().sum(dim=(0, 1))
    shifts = []
    for profile, cell, count in ((footprint.sum(dim=0), column, columns), (footprint.sum(dim=1), row, rows)):
        places = (torch.arange(len(profile), device=profile.device) + 0.5) / len(profile)
        centre = (profile * places).sum() / profile.sum()
        shifts.append((centre - (cell + 0.5) / count).nan_to_num(0).clamp(-0.5 / count, 0.5 / count))
    return torch.stack(shifts)


def _stretched(cells: Tensor, size: tuple[int, int], displacement: Tensor) -> Tensor:
    """Interpolate the cells over the image, each at the place that it looks at."""
    moved = torch.cat([torch.eye(2, device=cells.device), -2 * displacement[:, None]], dim=1)
    grid = functional.affine_grid(moved.expand(len(cells), 2, 3), [len(cells), 1, *size], align_corners=False)
    return functional.grid_sample(cells, grid, padding_mode="border", align_corners=False)


def _pixel_evidence(inputs: Tensor, slopes: Tensor, size: tuple[int, int]) -> Tensor:
    """A network that reads rows as channels has a map of one row. Gradient times brightness tells the rows apart.

    What is darker than the background counts for nothing, or the band that a filter empties in every image would lead.
    """
    background = inputs.flatten(1).median(dim=1).values.view(-1, 1, 1, 1)
    evidence = (with_channels(slopes) * (with_channels(inputs) - background).relu()).sum(dim=1, keepdim=True)
    coarse = functional.adaptive_avg_pool2d(evidence, size)
    return functional.avg_pool2d(coarse, 5, stride=1, padding=2, count_include_pad=False).relu()
