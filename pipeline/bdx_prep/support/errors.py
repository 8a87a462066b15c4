"""The one exception that stands for a user's mistake."""

from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class BdxError(ValueError):
    """Bad input. The message names the file or value, the cause and the remedy; commands print it as it is."""


def choose(kind: str, name: str, choices: Mapping[str, T]) -> T:
    """Look `name` up, or raise an error that lists the choices."""
    if name not in choices:
        raise BdxError(f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}.")
    return choices[name]
