"""From each path's class and condition to the shortest `files` that a build reads the same way."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..entry import Entry
from ..matching import NO_CONDITION, match_files
from .words import EXTENSION, Word


@dataclass(frozen=True)
class Placement:
    """A path's class and condition, and the words of the path that spell them."""

    label: str | None
    condition: str
    label_word: Word | None
    condition_words: Sequence[Word]


def list_files(placements: dict[str, Placement], keys: dict[str, Any]) -> list[str | dict[str, str]]:
    """Return the items of `files` for an entry with these other keys: patterns if they do, or else every path."""
    for fields in (("label", "condition"), ("condition",), ()):
        items = _patterns(placements, fields)
        if _reproduces(keys | {"files": items}, placements):
            return items
    return [_item(path, placement.label, placement.condition) for path, placement in placements.items()]


def _item(file: str, label: str | None, condition: str | None) -> str | dict[str, str]:
    stated = {"label": label, "condition": None if condition == NO_CONDITION else condition}
    stated_only = {key: text for key, text in stated.items() if text}
    return {"file": file} | stated_only if stated_only else file


def _patterns(placements: dict[str, Placement], fields: Sequence[str]) -> list[str | dict[str, str]]:
    """Return one pattern for each outline of path. What is not among `fields` is stated beside the pattern."""
    groups = defaultdict(list)
    for path, placement in placements.items():
        label = placement.label
        condition: str | None = placement.condition
        holes = []
        if "label" in fields and placement.label_word:
            holes.append((placement.label_word, "{label}"))
            label = None
        if "condition" in fields and len(placement.condition_words) == 1:
            holes.append((placement.condition_words[0], "{condition}"))
            condition = None
        kept = [word for word in (placement.label_word, *placement.condition_words) if word and word not in dict(holes)]
        pieces = _cut(path, holes + [(word, path[word.start : word.end]) for word in kept])
        outline = tuple(piece.lower() for piece in pieces[1::2])
        groups[outline, label, condition].append(pieces)
    return [
        _item("".join(map(_wildcard, zip(*members, strict=True))), label, condition)
        for (_, label, condition), members in groups.items()
    ]


def _cut(path: str, fixed: list[tuple[Word, str]]) -> list[str]:
    """Cut a path into free text (even pieces) and its outline (odd ones): fixed words, slashes and the extension."""
    pieces = []
    position = 0
    for word, text in sorted(fixed, key=lambda pair: pair[0].start):
        pieces += [*re.split("(/)", path[position : word.start]), text]
        position = word.end
    return pieces + re.split(rf"(/|{EXTENSION})", path[position:])


def _wildcard(texts: Sequence[str]) -> str:
    """Return the text that all share, or else their common start and end, in whole words, round a *."""
    if len({text.lower() for text in texts}) == 1:
        return texts[0]
    start = os.path.commonprefix(texts)  # noqa: RUF071
    is_numbered = all(text[len(start) :][:1].isdecimal() for text in texts)
    start = re.sub(r"\d*$" if is_numbered else r"[^\W_]*$", "", start)
    reversed_end = os.path.commonprefix([text[len(start) :][::-1] for text in texts])  # noqa: RUF071
    reversed_end = re.sub(r"^\d.*|[^\W_]*$", "", reversed_end)
    return f"{start}*{reversed_end[::-1]}"


def _reproduces(keys: dict[str, Any], placements: dict[str, Placement]) -> bool:
    """Check the patterns with the code that a build will use."""
    try:
        matches = match_files(Entry.model_validate(keys | {"name": "proposal"}), placements)
    except ValueError:
        return False
    read: dict[str, str] = {}
    for match in matches:
        label = match.item.label or match.fields.get("label")
        condition = match.item.condition or match.fields.get("condition", NO_CONDITION)
        read |= {path: f"{label}/{condition}".casefold() for path in match.paths[:1]}
    return read == {path: f"{meant.label}/{meant.condition}".casefold() for path, meant in placements.items()}
