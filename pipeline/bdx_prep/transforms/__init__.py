"""Windows to images. A transform is one module with a function of the same name, and one line in `TRANSFORMS`.

This module imports none of them, so that a store can be described and checked without loading Numba.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..bearings import FAULTS
from ..support.errors import BdxError, choose

if TYPE_CHECKING:
    import numpy as np

SHORTEST, LONGEST = 256, 131_072  # samples in a window
FLOOR_DB = -60.0


@dataclass(frozen=True)
class Transform:
    shape: tuple[int, int]
    parameters: dict[str, Any] = field(default_factory=dict)  # recorded in the store; "scale" is an option
    needs: Sequence[str] = ()  # what must be known of each recording: "rpm", "orders"
    seconds: float | None = None  # the default window, where the usual one is too short
    turns: float = 0  # of the shaft, that a window must cover
    version: int = 1  # raised by any change to the images that the parameters do not show


TRANSFORMS = {
    "cwt": Transform((256, 256), {"wavelet": "cmor3-3", "precision": 16, "floor_db": FLOOR_DB, "scale": "db"}),
    "gadf": Transform((224, 224)),
    "stft": Transform((256, 256), {"frame": 128, "floor_db": FLOOR_DB, "scale": "db"}),
    "orders": Transform(
        (28, 36),
        {"splits": [1, 2, 4], "harmonics": 4, "slips": 9, "largest_slip": 0.016, "range_db": 40},
        needs=("rpm", "orders"),
        seconds=16_384 / 12_000,
        turns=8,
    ),
    "angles": Transform(
        (4, 160),
        {"quarters": [[0, 1], [1, 2], [0, 2], [0, 4]], "degrees": [2, 161], "whitening_bins": 17},
        needs=("rpm",),
        seconds=0.32,
        turns=2,
    ),
}


def describe(name: str, *, scale: str | None = None) -> dict[str, Any]:
    """Return the transform with its version and all its parameters, as a store records it."""
    parameters = choose("transform", name, TRANSFORMS).parameters
    if scale and "scale" not in parameters:
        raise BdxError(f"The {name} transform has no --scale. Leave the option out.")
    return {"name": name, "version": TRANSFORMS[name].version, **parameters, **({"scale": scale} if scale else {})}


def check_known(transform: Mapping[str, Any]) -> None:
    """Refuse a recorded transform whose images this release would make differently."""
    ours = describe(transform["name"], scale=transform.get("scale"))
    for key, value in transform.items():
        if ours.get(key) != value:
            raise BdxError(
                f"The store or run has {transform['name']} images with {key} {value}, and this bdx makes them with "
                f"{ours.get(key)}. Use the release that made it, or build the store and train again."
            )


def lines(name: str, *, rate: float, rpm: float | None, orders: Mapping[str, float] | None) -> list[float]:
    """Return a recording's shaft and fault frequencies in cycles per sample, as far as the transform needs them."""
    needs = TRANSFORMS[name].needs
    if "rpm" in needs and not rpm:
        raise BdxError(f"The {name} transform needs the shaft speed. Give `rpm` in the entry, or --rpm to predict.")
    if "orders" in needs and not (orders and all(fault in orders for fault in FAULTS)):
        raise BdxError(
            f"The {name} transform needs the {', '.join(FAULTS)} fault orders. "
            "Give `orders` or `geometry` in the entry, or --orders or --geometry to predict."
        )
    multiples = [1.0, *(orders[fault] for fault in FAULTS)] if orders and "orders" in needs else [1.0]
    return [multiple * rpm / 60 / rate for multiple in multiples] if rpm and needs else []


def apply(transform: Mapping[str, Any], windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
    """Make the images of a store built with `transform` (see `describe`). `lines` has one row per window."""
    name = transform["name"]
    check_known(transform)
    options = {"scale": transform["scale"]} if "scale" in transform else {}
    if TRANSFORMS[name].needs:
        options["lines"] = lines
    return getattr(import_module(f".{name}", __name__), name)(windows, **options)
