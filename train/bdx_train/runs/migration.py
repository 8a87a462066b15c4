"""The JSON of a format 1 run, brought to today's keys. The files stay as they are. See also `lineage`."""

from typing import Any

from bdx_prep.transforms.migration import upgraded

from ..evaluation.doubts import Kind
from ..settings import Regime

# Format 1 kept only a warning's sentence. These are all that it wrote, and they never change.
_OPENINGS = {
    "One state seems to fill": Kind.NOT_ADAPTED,
    "The model lacks the classes": Kind.UNSCORED_CLASSES,
    "No training window has": Kind.UNTRAINED,
    "Almost no target window": Kind.COLLAPSED,
    "Only ": Kind.INACCURATE,
    "Many target windows lie": Kind.NEAR_BOUNDARY,
}
# Its methods' names stood for their regimes and their options.
_REGIMES = {"source-only": Regime.GENERALISATION, "fit": Regime.SUPERVISED, "finetune": Regime.FEW_SHOT}
_WEIGHTS = {"lmmd": 0.5, "spdsan": 0.5, "rdsan": 0.5, "dan": 1.0, "daan": 1.0, "mran": 1.0}


def upgraded_config(content: dict[str, Any]) -> dict[str, Any]:
    if "regime" not in content:
        method = content["method"]
        model = dict(content["model"])
        model["neck"] = "inception" if model.pop("inception") else None
        options = {"weight": _WEIGHTS[method]} if method in _WEIGHTS else {}
        content = content | {"regime": _REGIMES.get(method, Regime.ADAPTATION), "options": options, "model": model}
    stored = content["input"]
    return content | {"input": stored | {"transform": upgraded(stored["transform"])}}


def upgraded_metrics(content: dict[str, Any]) -> dict[str, Any]:
    if "doubts" in content:
        return content
    return content | {"doubts": [{"kind": _kind(sentence), "sentence": sentence} for sentence in content["warnings"]]}


def _kind(sentence: str) -> Kind:
    return next((kind for opening, kind in _OPENINGS.items() if sentence.startswith(opening)), Kind.OTHER)
