"""Ordering and listing the names of files, classes and conditions."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"(\d+)")


def natural(text: str) -> tuple[list[str | int], str]:
    """Sort key under which 2 comes before 10."""
    parts: list[str | int] = list(_NUMBER.split(text.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts, text


def brief(names: Sequence[str], limit: int = 5) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
