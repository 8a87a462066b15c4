"""The rates at which a bearing's defects strike, as multiples of the shaft's speed."""

import math
from collections.abc import Mapping

from .support.errors import BdxError, choose

FAULTS = ("inner", "outer", "ball", "cage")


def fault_orders(
    *, balls: int, ball_diameter: float, pitch_diameter: float, contact_angle: float = 0.0
) -> dict[str, float]:
    """Return the fault frequencies in shaft orders, for a turning inner ring and a fixed outer ring.

    The diameters share any one unit, and the angle is in degrees. `ball` is twice the spin frequency, because a
    damaged ball strikes both races in each of its turns.
    """
    if not (balls >= 3 and float(balls).is_integer()):
        raise BdxError(f"A bearing has a whole number of balls or rollers, at least 3, not {balls:g}.")
    if not 0 < ball_diameter < pitch_diameter < math.inf:
        raise BdxError(
            f"The ball diameter ({ball_diameter:g}) must be above 0 and below the pitch diameter "
            f"({pitch_diameter:g}). Give both in one unit."
        )
    if not 0 <= contact_angle <= 90:
        raise BdxError(f"The contact angle must be from 0 to 90 degrees, not {contact_angle:g}.")
    ratio = ball_diameter / pitch_diameter * math.cos(math.radians(contact_angle))
    return {
        "inner": balls * (1 + ratio) / 2,
        "outer": balls * (1 - ratio) / 2,
        "ball": pitch_diameter / ball_diameter * (1 - ratio**2),
        "cage": (1 - ratio) / 2,
    }


def check_orders(orders: Mapping[str, float]) -> dict[str, float]:
    """Return fault orders as plain floats, or refuse them."""
    if not orders:
        raise BdxError(f"No fault orders were given. Give at least one of: {', '.join(FAULTS)}.")
    for fault, order in orders.items():
        choose("fault", fault, dict.fromkeys(FAULTS))
        if not 0 < order < math.inf:
            raise BdxError(f"The {fault} order must be a positive multiple of the shaft's speed, not {order:g}.")
    return {fault: float(order) for fault, order in orders.items()}


def check_rpm(rpm: float) -> float:
    """Return a shaft speed as a plain float, or refuse it."""
    if not 0 < rpm < math.inf:
        raise BdxError(f"The shaft's speed must be a positive number of rpm, not {rpm:g}.")
    return float(rpm)
