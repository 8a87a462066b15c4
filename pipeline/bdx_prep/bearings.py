"""The rates at which a bearing's defects strike, as multiples of the shaft's speed."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self

from .support.errors import BdxError, choose

__all__ = ["FAULTS", "Bearing", "Geometry", "check_orders", "check_rpm", "fault_orders"]

FAULTS = ("inner", "outer", "ball", "cage")


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """A bearing's build. The diameters share any one unit, and the angle is in degrees."""

    balls: int
    ball_diameter: float
    pitch_diameter: float
    contact_angle: float = 0.0

    def __post_init__(self) -> None:
        if not (self.balls >= 3 and float(self.balls).is_integer()):
            raise BdxError(f"A bearing has a whole number of balls or rollers, at least 3, not {self.balls:g}.")
        if not 0 < self.ball_diameter < self.pitch_diameter < math.inf:
            raise BdxError(
                f"The ball diameter ({self.ball_diameter:g}) must be above 0 and below the pitch diameter "
                f"({self.pitch_diameter:g}). Give both in one unit."
            )
        if not 0 <= self.contact_angle <= 90:
            raise BdxError(f"The contact angle must be from 0 to 90 degrees, not {self.contact_angle:g}.")


class Bearing(Mapping[str, float]):
    """A bearing's fault frequencies in shaft orders, by fault: a read-only mapping that is checked when it is made.

    `inner` is BPFI, `outer` BPFO, `ball` twice BSF and `cage` FTF. Some may be left out. A `Bearing` serves wherever
    bdx takes `orders`.
    """

    __slots__ = ("_geometry", "_orders")

    def __init__(self, orders: Mapping[str, float]) -> None:
        if not (isinstance(orders, Mapping) and orders):
            raise BdxError(f"No fault orders were given. Give at least one of: {', '.join(FAULTS)}.")
        for fault, order in orders.items():
            choose("fault", fault, dict.fromkeys(FAULTS))
            if not (isinstance(order, Real) and 0 < order < math.inf):
                shown = f"{order:g}" if isinstance(order, float) else repr(order)
                raise BdxError(f"The {fault} order must be a positive multiple of the shaft's speed, not {shown}.")
        self._orders = {fault: float(order) for fault, order in orders.items()}
        self._geometry: Geometry | None = None

    @classmethod
    def from_geometry(
        cls, *, balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
    ) -> Self:
        """Work out the orders for a turning inner ring and a fixed outer ring. See `fault_orders`."""
        geometry = Geometry(
            balls=balls, ball_diameter=ball_diameter, pitch_diameter=pitch_diameter, contact_angle=contact_angle
        )
        ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
        orders = {
            "inner": balls * (1 + ratio) / 2,
            "outer": balls * (1 - ratio) / 2,
            "ball": pitch_diameter / ball_diameter * (1 - ratio**2),
            "cage": (1 - ratio) / 2,
        }
        bearing = cls(orders)
        bearing._geometry = geometry
        return bearing

    @property
    def geometry(self) -> Geometry | None:
        """What the orders were worked out from; None where they were given."""
        return self._geometry

    def frequencies(self, rpm: float) -> dict[str, float]:
        """Return the fault frequencies in Hz at a shaft speed."""
        shaft = check_rpm(rpm) / 60
        return {fault: order * shaft for fault, order in self.items()}

    def __getitem__(self, fault: str) -> float:
        return self._orders[fault]

    def __iter__(self) -> Iterator[str]:
        return iter(self._orders)

    def __len__(self) -> int:
        return len(self._orders)

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))

    def __repr__(self) -> str:
        return f"Bearing({self._orders})"


def fault_orders(
    *, balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
) -> dict[str, float]:
    """Return the fault frequencies in shaft orders, for a turning inner ring and a fixed outer ring.

    The diameters share any one unit, and the angle is in degrees. `ball` is twice the spin frequency, because a
    damaged ball strikes both races in each of its turns.
    """
    bearing = Bearing.from_geometry(
        balls=balls, ball_diameter=ball_diameter, pitch_diameter=pitch_diameter, contact_angle=contact_angle
    )
    return dict(bearing)


def check_orders(orders: Mapping[str, float]) -> dict[str, float]:
    """Return fault orders as plain floats, or refuse them."""
    return dict(Bearing(orders))


def check_rpm(rpm: float) -> float:
    """Return a shaft speed as a plain float, or refuse it."""
    if not 0 < rpm < math.inf:
        raise BdxError(f"The shaft's speed must be a positive number of rpm, not {rpm:g}.")
    return float(rpm)
