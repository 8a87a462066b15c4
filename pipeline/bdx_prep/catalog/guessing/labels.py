"""Which word of each path is its class."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from ...support.names import brief, natural
from .vocabulary import HEALTHY, OTHER, counts_repeats, may_be_class, plain_state, qualifies_state, state
from .words import Column, Table, Word, refines, texts, widen

MOST_CLASSES = 64


@dataclass(frozen=True)
class Labels:
    """The words that name a class, and those that stand in a class's place but name no known state."""

    sure: Column
    unfamiliar: Column
    names_states: bool  # whether the names tell at least two known states apart


def find_labels(table: Table) -> Labels:
    """Take the column that names most states. Failing that, take the likeliest column of other names."""
    with_states = [column for column in table.columns if _names_states(column)]
    column = max(with_states or _columns_of_names(table), key=_rank, default={})
    known = {path: word for path, word in column.items() if state(word.text)}
    named = {path: word for path, word in column.items() if path not in known and may_be_class(word.text)}
    sure = known if with_states else known | named
    sure |= labels_elsewhere(table, sure)
    depths = {path.count("/") for path in known}
    unfamiliar = {path: word for path, word in named.items() if path not in sure and path.count("/") in depths}
    if counts_repeats(texts(unfamiliar)):
        unfamiliar = {}
    return Labels(sure, unfamiliar, bool(with_states))


def _names_states(column: Column) -> bool:
    """Tell whether a column names two states or more. Among A, B, ... H, the B and the H name none."""
    known = [text for text in texts(column) if state(text)]
    is_credible = any(map(plain_state, known)) or 2 * len(known) > len(set(filter(may_be_class, texts(column))))
    return is_credible and len(set(map(state, known))) > 1


def _columns_of_names(table: Table) -> list[Column]:
    columns = []
    for column in table.columns:
        names = set(filter(may_be_class, texts(column)))
        fills_column = 2 * sum(word.text in names for word in column.values()) > len(table.rows)
        has_choice = 1 < len(names) <= MOST_CLASSES and not counts_repeats(names)
        if fills_column and has_choice:
            columns.append(column)
    return columns


def _rank(column: Column) -> tuple[int, ...]:
    """Prefer more parts of the bearing, then more files that name a state, then more files, then more names."""
    meaning = state if _names_states(column) else plain_state
    states = [meaning(word.text) for word in column.values() if meaning(word.text)]
    plain = sum(plain_state(word.text) is not None for word in column.values())
    names = [word.text for word in column.values() if may_be_class(word.text)]
    variety = 0 if states else len(set(names))
    parts = set(states) - {OTHER}
    is_two_letters = len(parts) < 3 and all(len(text) == 1 for text in texts(column))
    return 0 if is_two_letters else len(parts), len(states), plain, len(names), variety


def labels_elsewhere(table: Table, labels: Column) -> Column:
    """Label the other paths by a state or a class named anywhere in them: healthy files often have their own layout.

    A word that also stands in another class's paths, as "ball" in "ball bearing rig" does, is no label.
    """
    misleading = set()
    for path, label in labels.items():
        meaning = state(label.text) or label.text
        misleading |= {word.text for word in table.rows[path] if (state(word.text) or word.text) != meaning}
    familiar = texts(labels)
    found = {}
    for path, row in table.rows.items():
        if path in labels:
            continue
        words = [word for word in row if word.text not in misleading]
        words = [word for word in words if plain_state(word.text) or word.text in familiar]
        if words:
            found[path] = min(words, key=lambda word: state(word.text) == OTHER)
    # In a folder with no classes, a word that every path has says nothing, unless it says that all is well.
    is_constant = not labels and len(texts(found)) == 1 and len(found) == len(table.rows)
    return {} if is_constant and state(texts(found).pop()) != HEALTHY else found


def whole_labels(table: Table, labels: Column, taken: dict[str, list[Word]]) -> Column:
    """Widen each label to its phrase, as "inner race" or "bent shaft". The words in `taken` are the conditions'."""
    classes_beside = defaultdict(set)
    for path, label in labels.items():
        for word in table.rows[path]:
            classes_beside[word.text].add(label.text)
    every_class = texts(labels)

    def belongs(path: str, word: Word) -> bool:
        label = labels[path].text
        classes = classes_beside[word.text]
        if word in taken.get(path, ()) or not word.text.isalpha() or state(label) == HEALTHY:
            return False
        if classes == every_class or HEALTHY in map(state, classes):
            return False
        is_free_text = state(label) in (None, OTHER)
        return is_free_text or qualifies_state(word.text) or plain_state(word.text) is not None

    return {path: widen(path, table.rows[path], label, partial(belongs, path)) for path, label in labels.items()}


def contradictions(table: Table, labels: Column) -> list[str]:
    """Return the paths that also hold the word of another class, as normal/inner_3.csv does."""
    classes = {text: plain_state(text) for text in texts(labels) if plain_state(text) not in (None, OTHER)}
    beside = defaultdict(list)  # a class's word -> the paths that hold it
    for path in labels:
        for text in {word.text for word in table.rows[path]} & classes.keys():
            beside[text].append(path)
    found = []
    for text, paths in beside.items():
        strangers = [
            path for path in paths if text not in labels[path].text and state(labels[path].text) != classes[text]
        ]
        if 2 * len(strangers) < len(paths):  # otherwise it means something else there, as in "normal speed"
            found += strangers
    return sorted(set(found), key=natural)


def rival_names(table: Table, labels: Column) -> str | None:
    """Where no label is a known state, return the words of another column that could as well be the classes."""
    if any(map(plain_state, texts(labels))):
        return None
    for column in _columns_of_names(table):
        is_words = all(text.isalpha() and may_be_class(text) for text in texts(column))
        if is_words and not refines(labels, column) and not refines(column, labels):
            return brief(sorted(texts(column), key=natural))
    return None
