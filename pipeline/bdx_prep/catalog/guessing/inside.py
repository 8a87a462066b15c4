"""Guess an entry for files whose own columns hold the classes or conditions of the recordings in them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...readers import Part
from ...support.names import natural
from ..matching import NO_CONDITION, NO_LABEL
from . import UNPLACED, Guess, class_facts, vocabulary

MOST_CONDITIONS = 16  # a column with more values is a measurement, such as each snapshot's speed

Counts = Counter[tuple[str | None, str]]  # recordings by label and condition


def _values(parts: Sequence[Part], kind: str) -> set[str]:
    return {part.fields[kind] for part in parts if part.fields.get(kind)}


def _names_states(guess: Guess) -> bool:
    labels = {placement.label for placement in guess.placements.values() if placement.label}
    return any(vocabulary.state_of_label(label.casefold()) for label in labels)


def says_more(parts: Sequence[Part], guess: Guess) -> bool:
    """Whether a file's columns tell classes, conditions or bearings that the names of the files do not."""
    varies = any(len(_values(parts, kind)) > 1 for kind in ("label", "bearing"))
    has_conditions = any(1 < len(_values(parts, kind)) <= MOST_CONDITIONS for kind in ("condition", "rpm"))
    return varies or has_conditions or bool(_values(parts, "label") and not _names_states(guess))


def _telling_kinds(parts: Sequence[Part]) -> list[str]:
    few = [kind for kind in ("condition", "rpm") if 1 < len(_values(parts, kind)) <= MOST_CONDITIONS]
    return ["label", *few, "bearing"]


def from_columns(guess: Guess, inside: Mapping[str, Sequence[Part]]) -> tuple[dict[str, Any], Counts]:
    """Return an entry's keys, and what it would count. `inside` has each file's parts, if any."""
    kinds = _telling_kinds([part for parts in inside.values() for part in parts])
    labelled_inside = [path for path, parts in inside.items() if _values(parts, "label")]
    names_are_classes = not labelled_inside or _names_states(guess)
    items: list[dict[str, Any]] = []
    counts: Counts = Counter()
    for path, parts in inside.items():
        placement = guess.placements[path]
        columns = {kind: parts[0].columns[kind] for kind in kinds if _values(parts, kind)}
        label = placement.label if names_are_classes and "label" not in columns else None
        condition = None if placement.condition in (NO_CONDITION, UNPLACED) else placement.condition
        if len(labelled_inside) > 1 and not names_are_classes:  # then what the names differ in is the condition
            condition = condition or placement.label
        if "condition" in columns or "rpm" in columns:
            condition = None
        elif labelled_inside and not label and "label" not in columns:
            condition = condition or UNPLACED
        stated = {"file": path, "label": label, "condition": condition, "columns": columns}
        items.append({key: value for key, value in stated.items() if value})
        for fields in [{kind: part.fields[kind] for kind in columns} for part in parts] or [{}]:
            own = fields.get("label") or label
            own = None if own and own.casefold() in NO_LABEL else own
            counts[own, fields.get("condition") or condition or fields.get("rpm") or NO_CONDITION] += 1
    return _keys(guess, items, counts), counts


def _keys(guess: Guess, items: list[dict[str, Any]], counts: Counts) -> dict[str, Any]:
    keys: dict[str, Any] = {"files": items}
    if all(item.get("columns") == items[0].get("columns") for item in items) and "columns" in items[0]:
        bare = [{key: value for key, value in item.items() if key != "columns"} for item in items]
        keys = {"files": [item if len(item) > 1 else item["file"] for item in bare], "columns": items[0]["columns"]}
    labels = {label.casefold(): label for label, _ in counts if label}
    conditions = sorted({name.casefold(): name for _, name in counts}.values(), key=natural)
    named = guess.keys.get("conditions")
    facts = {
        "classes": class_facts(labels.values()),
        "conditions": {name: named.get(name, {}) if isinstance(named, dict) else {} for name in conditions},
    }
    listed = {key: names if any(names.values()) else list(names) for key, names in facts.items()}
    return keys | {key: names for key, names in listed.items() if names and names != [NO_CONDITION]}
