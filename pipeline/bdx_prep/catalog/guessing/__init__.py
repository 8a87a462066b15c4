"""Guess classes and conditions from the names of files and folders.

`words` lines the paths up as a table, `labels` and `conditions` each pick their columns with the help of `vocabulary`,
and `patterns` writes the result as an entry's `files`. `inside` adds what the columns of a file say.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...support.names import brief, natural
from ..entry import FAULTS
from ..matching import NO_CONDITION
from . import vocabulary
from .conditions import MOST_BARE_VALUES, find_conditions
from .labels import contradictions, find_labels, labels_elsewhere, rival_names, whole_labels
from .patterns import Placement, list_files
from .vocabulary import HEALTHY
from .words import RUN_TOGETHER, SEPARATED, Column, Table, Word, tabulate, texts, widen

UNPLACED = "unlabelled"  # the condition of files that name neither a class nor a condition, among others that do


@dataclass(frozen=True)
class Guess:
    """An entry's `files`, `classes` and `conditions`, and how far they can be trusted."""

    keys: dict[str, Any]
    placements: dict[str, Placement]  # by path
    notes: list[str]  # choices that the user should know of
    doubts: list[str]  # reasons to think that the entry is wrong


@dataclass(frozen=True)
class _Reading:
    """The paths as one way of splitting words reads them."""

    table: Table
    labels: Column
    conditions: dict[str, list[Word]]
    names_states: bool


def guess_names(paths: Sequence[str], *, speeds: bool = False) -> Guess:
    """Guess the class and condition of each path. With `speeds`, a bare number in a condition is its rpm."""
    reading = _read(paths, SEPARATED)
    if _may_run_together(reading):
        finer = _read(paths, RUN_TOGETHER)
        reading = finer if finer.names_states else reading
    placements = _place(reading)
    keys: dict[str, dict[str, Any]] = {
        "classes": class_facts(placement.label for placement in placements.values() if placement.label),
        "conditions": _condition_facts(reading, placements, speeds),
    }
    named = {key: facts if any(facts.values()) else list(facts) for key, facts in keys.items()}
    named = {key: names for key, names in named.items() if names and names != [NO_CONDITION]}
    return Guess(
        {"files": list_files(placements, named)} | named,
        placements,
        list(_notes(reading, placements)),
        list(_doubts(reading, placements)),
    )


def _read(paths: Sequence[str], word: re.Pattern[str]) -> _Reading:
    table = tabulate(paths, word)
    found = find_labels(table)
    conditions = find_conditions(table, found.sure)

    def condition(path: str) -> tuple[str, ...]:
        return tuple(word.text for word in conditions.get(path, ()))

    # An unfamiliar name is a class where known classes were measured too. Elsewhere it may be any recording's name.
    measured = set(map(condition, found.sure))
    labels = found.sure | {path: word for path, word in found.unfamiliar.items() if condition(path) in measured}
    labels |= labels_elsewhere(table, labels)
    return _Reading(table, whole_labels(table, labels, conditions), conditions, found.names_states)


def _may_run_together(reading: _Reading) -> bool:
    """Tell whether the labels were missed, or hold a number that is no fault size, as normal1 and ib600 do."""
    names = texts(reading.labels)
    numbers_health = any(vocabulary.state(name) == HEALTHY and re.search(r"\d", name) for name in names)
    holds_speed = not reading.conditions and any(re.fullmatch(r"\D+[1-9]\d\d+\D*", name) for name in names)
    return not reading.names_states or numbers_health or holds_speed


def _place(reading: _Reading) -> dict[str, Placement]:
    spellings: dict[str, str] = {}

    def spell(path: str, words: Sequence[Word]) -> str:
        """Return the words as the first path that has them spells them."""
        text = "_".join(path[word.start : word.end] for word in words)
        return spellings.setdefault(text.casefold(), text)

    placements = {}
    for path, row in reading.table.rows.items():
        label = reading.labels.get(path)
        parts = reading.conditions.get(path, [])
        words = list(dict.fromkeys(widen(path, row, word, parts.__contains__) for word in parts))
        unstated = UNPLACED if reading.labels and not label else NO_CONDITION
        placements[path] = Placement(label and spell(path, [label]), spell(path, words) or unstated, label, words)
    return placements


def class_facts(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return the classes, the healthy first, with the fault of each where its name does not say it already."""
    labels = sorted(set(names), key=natural)
    states = {label: vocabulary.state_of_label(label.casefold()) for label in labels}
    if len(set(states.values()) & set(FAULTS)) < 3:  # among A, B and C, B is no ball; beside yes, no is not healthy
        states |= {label: None for label in labels if re.fullmatch(r"(?i:no|\w)\d*", label)}
    facts = {}
    for label in sorted(labels, key=lambda label: states[label] != HEALTHY):
        fault = states[label]
        facts[label] = {"fault": fault} if fault in FAULTS and fault != label.lower() else {}
    return facts


def _condition_facts(reading: _Reading, placements: dict[str, Placement], speeds: bool) -> dict[str, dict[str, float]]:
    """Return the conditions, each with its speed if all its paths give the same one."""
    found = defaultdict(set)
    for path, placement in placements.items():
        rpms = [vocabulary.stated_rpm(word.text) for word in reading.table.rows[path]]
        if speeds:
            words = [word.text for word in reading.conditions.get(path, ())]
            rpms += map(vocabulary.implied_rpm, sorted(words, key=vocabulary.may_be_speed, reverse=True))
        found[placement.condition].add(next(filter(None, rpms), None))
    facts = {}
    for condition in sorted(found, key=natural):
        rpm = found[condition].pop() if len(found[condition]) == 1 else None
        facts[condition] = {"rpm": plain_number(rpm)} if rpm else {}
    return facts


def _notes(reading: _Reading, placements: dict[str, Placement]) -> Iterator[str]:
    unlabelled = [path for path, placement in placements.items() if placement.label is None]
    if unlabelled:
        yield f"No class was found in the names of {brief(unlabelled, 3)}: these are unlabelled."
    if reading.labels and not reading.names_states and not any(map(vocabulary.plain_state, texts(reading.labels))):
        yield "No class has the name of a known state, so check that these are the classes."
    conditions = {placement.condition for placement in placements.values()}
    if len(conditions) > 1 and vocabulary.may_be_loads(conditions):
        yield f"{brief(sorted(conditions))} were taken for conditions. If they are repeats, write * for {{condition}}."
    for values in _pooled_values(reading, placements):
        yield f"Names also differ in {brief(values, 4)}. Such files were pooled, as repeats of one class and condition."


def _pooled_values(reading: _Reading, placements: dict[str, Placement]) -> list[list[str]]:
    """Return the values of each column that varies within a class and condition, and is no plain running number."""
    pooled: list[list[str]] = []
    for column in reading.table.columns:
        by_cell = defaultdict(set)
        for path, word in column.items():
            length = len(reading.table.rows[path])  # in paths of other lengths, the column holds other things
            by_cell[placements[path].label, placements[path].condition, length].add(word.text)
        most_varied = max(by_cell.values(), key=len)
        values = sorted(most_varied, key=natural)
        is_told = any(not set(values).isdisjoint(told) for told in pooled)
        is_file_number = len(texts(column)) > MOST_BARE_VALUES
        if len(values) > 1 and not is_file_number and not is_told and not vocabulary.counts_repeats(values):
            pooled.append(values)
    return pooled[:4]


def _doubts(reading: _Reading, placements: dict[str, Placement]) -> Iterator[str]:
    contradictory = contradictions(reading.table, reading.labels)
    if contradictory:
        yield f"Two classes are named in {brief(contradictory, 3)}."
    rivals = None if reading.names_states else rival_names(reading.table, reading.labels)
    if rivals:
        yield f"The classes could be {brief(sorted(texts(reading.labels), key=natural))}, or {rivals}."
    without_condition = [path for path in placements if path in reading.labels and path not in reading.conditions]
    if reading.conditions and without_condition:
        yield f"No condition was found in the names of {brief(without_condition, 3)}, though others have one."
    cells = {(placement.label, placement.condition) for placement in placements.values() if placement.label}
    conditions = sorted({condition for _, condition in cells}, key=natural)
    if len(texts(reading.labels)) > 1 and len(cells) == len(conditions):
        yield f"No two classes share a condition among {brief(conditions)}, so the condition gives the class away."


def plain_number(value: float) -> float:
    return int(value) if value == int(value) else round(value, 4)
