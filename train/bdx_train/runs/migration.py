"""The JSON of a format 1 run, brought to today's keys. The files stay as they are. See also `lineage`."""

from typing import Any

from bdx_prep.transforms.migration import upgraded

from ..evaluation.doubts import Kind

# Format 1 kept only a warning's sentence. These are all that it wrote, and they never change.
_OPENINGS = {
    "One state seems to fill": Kind.NOT_ADAPTED,
    "The model lacks the classes": Kind.UNSCORED_CLASSES,
    "No training window has": Kind.UNTRAINED,
    "Almost no target window": Kind.COLLAPSED,
    "Only ": Kind.INACCURATE,
    "Many target windows lie": Kind.NEAR_BOUNDARY,
}


def upgraded_config(content: dict[str, Any]) -> dict[str, Any]:
    stored = content["input"]
    return content | {"input": stored | {"transform": upgraded(stored["transform"])}}


def upgraded_metrics(content: dict[str, Any]) -> dict[str, Any]:
    if "doubts" in content:
        return content
    return content | {"doubts": [{"kind": _kind(sentence), "sentence": sentence} for sentence in content["warnings"]]}


def _kind(sentence: str) -> Kind:
    return next((kind for opening, kind in _OPENINGS.items() if sentence.startswith(opening)), Kind.OTHER)
