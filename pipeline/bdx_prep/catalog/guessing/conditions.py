"""Which words of each path are its operating condition."""

import re
from collections import defaultdict
from functools import lru_cache

from .vocabulary import counts_repeats, is_measure, may_be_loads, may_be_setting, may_be_speed
from .words import Column, Table, Word, refines, texts

MOST_BARE_VALUES = 24  # more settings than this are believed only with a unit


def find_conditions(table: Table, labels: Column) -> dict[str, list[Word]]:
    """Return the words of each path's condition: the likeliest setting, and others that go with it, such as a load."""
    found = (_as_setting(table, column, labels) for column in table.columns)
    settings = sorted(filter(None, found), key=lambda setting: _rank(setting, labels), reverse=True)
    chosen = settings[:1]
    for _ in range(2):  # the second round finds the neighbours of neighbours
        for setting in settings:
            if _goes_with(setting, chosen):
                chosen.append(setting)
    words = defaultdict(list)
    for setting in chosen:
        for path in setting.keys() & chosen[0].keys():
            words[path].append(setting[path])
    return {path: sorted(words[path], key=lambda word: word.start) for path in table.rows if path in words}


def _as_setting(table: Table, column: Column, labels: Column) -> Column | None:
    """Return each path's value of the setting that `column` holds, or None if it holds none."""
    values = _setting_values(column, labels)
    is_stated = all(map(is_measure, values))
    if not values or counts_repeats(values) or (len(values) > MOST_BARE_VALUES and not is_stated):
        return None
    if len(values) == 1 and not (is_stated or any(map(may_be_speed, values))):
        return None
    setting = _locate(table, column, values, labels)
    judged = list(labels or table.rows)
    placed = [setting[path].text for path in judged if path in setting]
    is_on_most_files = 2 * sum(text in values for text in placed) >= len(judged)
    if not is_on_most_files or counts_repeats(set(placed)):
        return None
    if len(values) > 1 and (is_stated or all(map(may_be_speed, values))):
        return setting
    # Anything else must be on every file, unlike a fault's size, which healthy files lack.
    sharing_classes = {label.text for path, label in labels.items() if path in setting and setting[path].text in values}
    is_complete = len(placed) == len(judged) and sharing_classes == texts(labels)
    return setting if is_complete and (all(map(_has_digit, values)) or _is_crossed(setting, labels)) else None


def _locate(table: Table, column: Column, values: set[str], labels: Column) -> Column:
    """Find the setting in each path: in the column if a word of its shape stands there, or else anywhere by value.

    A value that was not seen before counts outside the column only if it has a unit, or the file has no class.
    """
    shapes = set(map(_shape, values))
    setting = {}
    for path, row in table.rows.items():
        words = [word for word in reversed(row) if word != labels.get(path)]
        alike = [word for word in words if _shape(word.text) in shapes]
        in_column = [word for word in alike if word == column.get(path)]
        seen = [word for word in alike if word.text in values]
        unseen = [word for word in alike if is_measure(word.text) or path not in labels]
        found = in_column or seen or unseen
        if found:
            setting[path] = found[0]
    return setting


def _is_crossed(setting: Column, labels: Column) -> bool:
    """Tell whether most classes come with most values, as they do with "low" and "high" but not with stray words."""
    pairs = {(label.text, setting[path].text) for path, label in labels.items()}
    return len(pairs) >= 0.75 * len(texts(labels)) * len({value for _, value in pairs})


def _setting_values(column: Column, labels: Column) -> set[str]:
    """Return the column's words that have a unit, or else those that several classes share."""
    classes = defaultdict(set)
    for path, word in column.items():
        if not labels:
            classes[word.text].add(path)
        elif path in labels and word != labels[path]:
            classes[word.text].add(labels[path].text)
    measures = set(filter(is_measure, classes))
    if 2 * len(measures) > len(classes):
        return measures
    if len(texts(labels)) < 2:  # nothing can be shared, so only a speed is believed
        return set(classes) if all(map(may_be_speed, classes)) and len(classes) < len(column) else set()
    return {text for text, names in classes.items() if len(names) > 1 and may_be_setting(text)}


@lru_cache(maxsize=4096)
def _shape(text: str) -> str:
    """Return what 900rpm and 1500rpm, or 0600 and 1200, have in common."""
    if text.isdecimal():
        return "speed" if may_be_speed(text) else "0" * max(len(text), 2)
    return re.sub(r"\d+(\.\d+)?", "0", text)


def _rank(setting: Column, labels: Column) -> tuple[int, ...]:
    """Prefer a setting that varies, that every labelled file has, that is a speed, has a unit, or is a number."""
    values = texts(setting)
    return (
        len(values) > 1,
        len(setting.keys() & labels.keys()),
        all(map(may_be_speed, values)),
        all(map(is_measure, values)),
        not may_be_loads(values),
        all(map(_has_digit, values)),
        -len(values),
    )


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _goes_with(setting: Column, chosen: list[Column]) -> bool:
    """Tell whether a setting is a further part of the condition: it has a unit, or is a number beside another part."""
    values = texts(setting)
    is_new = all(other.get(path) != word for other in chosen for path, word in setting.items())
    if len(values) < 2 or not is_new or not setting.keys() >= chosen[0].keys():
        return False
    adds_nothing = any(refines(other, setting) for other in chosen)
    if all(map(is_measure, values)) and not adds_nothing:
        return True
    if not all(map(_has_digit, values)) or (may_be_loads(values) and not adds_nothing):
        return False
    return any(
        all(_are_neighbours(word, setting[path]) for path, word in other.items() if path in setting) for other in chosen
    )


def _are_neighbours(one: Word, other: Word) -> bool:
    gap = max(one.start, other.start) - min(one.end, other.end)
    return one.part == other.part and gap <= 1
