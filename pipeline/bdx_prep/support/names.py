"""Ordering and listing the names of files, classes and conditions."""

import re
from collections.abc import Sequence


def natural(text: str) -> tuple[list[str | int], str]:
    """Sort key under which 2 comes before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text.casefold()))], text


def brief(names: Sequence[str], limit: int = 5) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")
