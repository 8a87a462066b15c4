"""Transforms as the first release recorded them: with no version, and two of them with no parameters."""

from collections.abc import Mapping
from typing import Any

# What that release computed and left unsaid. These values never change.
_UNRECORDED: dict[str, dict[str, Any]] = {
    "orders": {"splits": [1, 2, 4], "harmonics": 4, "slips": 9, "largest_slip": 0.016, "range_db": 40},
    "angles": {"quarters": [[0, 1], [1, 2], [0, 2], [0, 4]], "degrees": [2, 161], "whitening_bins": 17},
}


def upgraded(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """Return a transform from a store or a run as `Transform.to_json` would give it."""
    return dict(recorded) if "version" in recorded else {**recorded, **_unrecorded(recorded["name"])}


def for_identity(transform: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a store's identity hashes. It is the same in every release for as long as the images are."""
    unrecorded = _unrecorded(transform["name"])
    return {key: value for key, value in transform.items() if key not in unrecorded or unrecorded[key] != value}


def _unrecorded(name: str) -> dict[str, Any]:
    return {"version": 1, **_UNRECORDED.get(name, {})}
