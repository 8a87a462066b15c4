"""Fault frequencies that a file states, as shaft orders."""

import math
from collections.abc import Iterable

from .metadata import squeeze

_WORDS = {"inner": "inner", "outer": "outer", "ball": "ball", "cage": "cage"}
_ACRONYMS = {"bpfi": "inner", "bpfo": "outer", "bsf": "ball", "ftf": "cage"}
_MOST_BALLS = 100
_HIGHEST_CAGE = 3.0  # orders; a planet's bearing turns faster than the shaft that is measured


def _counts_balls(stated: dict[str, float], shaft: float) -> bool:
    """Whether these are the frequencies of a plain bearing on a shaft that turns at `shaft`, in their unit."""
    balls = (stated["inner"] + stated["outer"]) / shaft
    return 3 <= round(balls) <= _MOST_BALLS and abs(balls - round(balls)) < 0.1 and stated.get("cage", 0) < shaft


def _strikes(orders: dict[str, float]) -> float | None:
    """Return twice the ball's spin. Files give either that or the spin itself, and the other orders show which."""
    ratio = (orders["inner"] - orders["outer"]) / (orders["inner"] + orders["outer"])
    turns = 2 * orders["cage"] / (1 - ratio) if "cage" in orders else 1.0
    expected = turns * (1 - ratio**2) / ratio
    nearest = min(orders["ball"], 2 * orders["ball"], key=lambda order: abs(math.log(order / expected)))
    return nearest if 0.6 < nearest / expected < 1.3 else None


def stated_orders(items: Iterable[tuple[str, object]], rpm: float | None) -> tuple[tuple[str, float], ...]:
    """Pick fault orders out of (name, value) pairs. Frequencies in Hz need the speed. If in doubt, there are none."""
    numbers = {
        squeeze(name).removesuffix("hz").removesuffix("order"): float(value)
        for name, value in items
        if isinstance(value, int | float) and 0 < value < math.inf
    }
    stated = {fault: numbers[name] for name, fault in (_WORDS | _ACRONYMS).items() if name in numbers}
    if not stated.get("inner", 0) > stated.get("outer", math.inf):
        return ()
    in_hz = bool(rpm and _counts_balls(stated, rpm / 60))
    as_orders = _counts_balls(stated, 1.0)
    is_geared = "inner" in numbers and stated.get("cage", math.inf) < _HIGHEST_CAGE
    if rpm and in_hz and not as_orders and not is_geared:
        stated = {fault: hz * 60 / rpm for fault, hz in stated.items()}
    elif not ((as_orders or is_geared) and (not in_hz or "inner" in numbers)):
        return ()
    if "ball" in stated:
        strikes = _strikes(stated)
        stated = {fault: order for fault, order in stated.items() if fault != "ball"}
        stated |= {"ball": strikes} if strikes else {}
    return tuple(stated.items())
