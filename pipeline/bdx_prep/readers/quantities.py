"""What a channel measures, as far as its name and unit say."""

import re

from .results import Signal

_SPEED = re.compile(r"(?<![a-z])rpm\b|^(shaft|motor|rotor)?[ _]?speed\b", re.IGNORECASE)
_SPEED_AS_LABEL = re.compile(r"\d{3}[ _]?rpm|mm/s|in/s", re.IGNORECASE)  # "x_1800rpm" and "speed (mm/s)" are vibration
_OTHER = re.compile(
    r"(?<![a-z])(temp|tach|keyphas|trigger|torque|pressure|force|humidity)|^(load|current)\b|°[cf]|\bdeg ?[cf]\b",
    re.IGNORECASE,
)


def names_speed(name: str, unit: str | None) -> bool:
    title = f"{name} {unit or ''}"
    return bool(_SPEED.search(title)) and not _SPEED_AS_LABEL.search(title)


def is_speed(signal: Signal) -> bool:
    """Say whether a channel is named as the shaft's speed."""
    return names_speed(signal.channel, signal.unit)


def is_vibration(signal: Signal) -> bool:
    """Say whether a channel may be vibration: it is not named as a speed, a tacho, a temperature or the like."""
    return not is_speed(signal) and not _OTHER.search(f"{signal.channel} {signal.unit or ''}")
