"""Guess classes and conditions from the names of files and folders."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .entry import FAULTS, Entry
from .matching import NO_CONDITION, NO_LABEL, match_files
from .names import natural

_WORDS = {
    "normal": r"normal|healthy?|good|baseline|ok|n|h|nc",
    "inner": r"inner|ir|irf|if|ib|bpfi|i",
    "outer": r"outer|or|orf|of|ob|bpfo|o",
    "ball": r"ball|roller|rolling|bf|tb|bsf|b",
    "cage": r"cage|ftf|cf",
    "other": r"(un|im)balance.*|misalign.*|loose.*|comb.*|faulty?|damaged|broken|worn|bad",
}
_FILLER = r"(?:[\W_\d]|race|way|ring|element|fault|defect|damage|bearing|mm|mils?)*"
_UNITS = r"rpm|hz|hp|nm$|\dk?n$|kg|lbs?$|load|speed|cond|torque|%"
_WORD = (  # a date, "900 rpm" and "load_2" are one word each
    r"(?i)\d{4}-\d\d-\d\d(?!\d)|\d[\d.]*[ _-](?:rpm|hz|hp|nm)(?![a-z])"
    r"|(?:(?:load|speed|rpm|cond[a-z]*)[ _-](?=\d))?[^_\s,()-]+"
)
_SUFFIX = r"\.[^\W\d]\w*$"
_REPEAT = r"(?:r|run|rec|recording|rep|trial|test|take|sample|part|seg|segment|file|meas|data|no|t|ch)?(\d+)"


class Word(NamedTuple):
    """A word of a path: the folder or file name that it is in, counted from 0, and where it stands in the path."""

    text: str
    part: int
    start: int
    end: int


Span = tuple[int, int]
Slot = tuple[int, int]  # a place that words have in many paths: part and position, negative from the end


def fault_of(label: str) -> str | None:
    """Return the fault that a label plainly names, as IR007 and "Outer race" do; "other" for one like unbalance."""
    return next((f for f, words in _WORDS.items() if re.fullmatch(f"(?:{words}){_FILLER}", label.lower())), None)


def _words(path: str, word: str) -> dict[Slot, Word]:
    """Return the words of a path, each under every slot that it fills."""
    parts, start = re.sub(_SUFFIX, "", path).split("/"), 0
    slots: dict[Slot, Word] = {}
    for i, part in enumerate(parts):
        words = [Word(m[0].casefold(), i, start + m.start(), start + m.end()) for m in re.finditer(word, part)]
        for j, found in enumerate(words):
            slots |= {(a, b): found for a in (i - len(parts), i) for b in (j, j - len(words))}
        start += len(part) + 1
    return slots


def _counts_repeats(values: Iterable[str]) -> bool:
    """Tell 1, 2, 3 and run01, run02, and dates, from 0, 1, 2 and 600, 900."""
    found = [re.fullmatch(_REPEAT, value.replace("-", "")) for value in values]
    if not all(found):
        return False
    numbers = sorted({int(match[1]) for match in found if match})
    marked = any(match and (match[0] != str(int(match[1])) or len(match[1]) > 5) for match in found)
    return marked or (numbers[-1] - numbers[0] < len(numbers) and (numbers[0] > 0 or len(numbers) > 6))


def _grow(anchor: Word, words: Iterable[Word], fits: Callable[[Word], bool], *, back: bool = False) -> Span:
    """Return the span of `anchor` with the unbroken run of its neighbours that fit."""
    row = sorted({word for word in words if word.part == anchor.part}, key=lambda word: word.start)
    first = last = row.index(anchor)
    while last + 1 < len(row) and fits(row[last + 1]):
        last += 1
    while back and first and fits(row[first - 1]):
        first -= 1
    return row[first].start, row[last].end


def _find_spans(paths: Sequence[str], word: str) -> tuple[dict[str, Span], dict[str, Span]]:
    """Return where the label and where the condition stand in each path that has one."""
    words = {path: _words(path, word) for path in paths}
    columns: dict[Slot, dict[str, Word]] = defaultdict(dict)
    for path, slots in words.items():
        for slot, found in slots.items():
            columns[slot][path] = found
    values = {slot: {found.text for found in column.values()} for slot, column in columns.items()}
    faults = {text: fault_of(text) for text in set().union(*values.values())}

    def as_label(slot: Slot) -> tuple[float, ...]:
        known = [faults[found.text] for found in columns[slot].values() if faults[found.text]]
        if len(set(known)) > 1:
            return 2, len(known), len(values[slot])
        wordy = all(text[0].isalpha() and not re.search(_UNITS, text) for text in values[slot])
        plausible = wordy and 1 < len(values[slot]) <= 64 and not _counts_repeats(values[slot])
        return plausible, len(columns[slot]), len(values[slot]) * (slot[1] >= 0), slot[0] >= 0, -abs(slot[0])

    best = max(columns, key=as_label, default=None)
    labels = dict(columns[best]) if best and as_label(best)[0] else {}
    sure = {path: found for path, found in labels.items() if faults[found.text]} if best else {}
    sure = sure if len({faults[found.text] for found in sure.values()}) > 1 else labels
    sample = list(sure or paths)

    def as_condition(slot: Slot) -> tuple[float, ...]:
        """A condition is shared by several classes, and does not count repeats."""
        column = {path: columns[slot].get(path) for path in sample}
        classes = defaultdict(set)
        for path, found in column.items():
            if found is None or found == labels.get(path):
                return (0,)
            classes[found.text].add(labels[path].text if labels else path)
        named = all(re.search(_UNITS, text) for text in classes)
        shared = sum(len(classes[found.text]) > 1 for found in column.values() if found) / len(sample)
        if not named and (shared < 0.5 or (_counts_repeats(classes) and len(classes) > 1)):
            return (0,)
        if len(classes) == 1:  # worth a name if it is a speed, or if the other files differ there
            differs = len(values[slot]) > 1 and len(sample) < len(paths)
            return (1, named, "".join(classes).isdecimal()) if named or differs else (0,)
        return 2, named, shared, -len(classes)

    scores = {slot: as_condition(slot) for slot in columns}
    best = max(scores, key=scores.__getitem__, default=None)
    conditions = dict(columns[best]) if best and scores[best][0] else {}
    shapes = {re.sub(r"[1-9]\d+", "9", conditions[path].text) for path in sample if conditions}
    seen = {conditions[path].text for path in sample if conditions}
    depths = {path.count("/") for path in sample}
    for path in set(paths) - set(sample):  # no fault is named here: an unfamiliar class, or no class at all
        row = [*([conditions.pop(path)] if path in conditions else []), *words[path].values()]
        alike = [w for w in row if w.text in seen] or [w for w in row if re.sub(r"[1-9]\d+", "9", w.text) in shapes]
        conditions |= {path: alike[0]} if alike else {}
        known = path.count("/") in depths and (not seen or (alike and alike[0].text in seen))
        if path in labels and (not known or labels[path].text in NO_LABEL or _counts_repeats([labels[path].text])):
            del labels[path]

    beside = defaultdict(set)
    for path, label in labels.items():
        for found in words[path].values():
            beside[found.text].add(label.text)
    everywhere = len({label.text for label in labels.values()})
    anchors = {(path, conditions[path]) for path in sample if conditions}
    varying = [slot for slot, score in scores.items() if score[0] == 2 and anchors.isdisjoint(columns[slot].items())]
    label_spans, condition_spans = {}, {}
    for path in paths:
        row, taken = list(words[path].values()), {words[path].get(slot) for slot in varying} - {labels.get(path)}
        if path in conditions:
            condition_spans[path] = _grow(conditions[path], row, taken.__contains__, back=True)
        if path in labels:
            own = {w for w in row if w.text.isalpha() and len(beside[w.text]) < everywhere} - {conditions.get(path)}
            label_spans[path] = _grow(labels[path], row, (own - taken).__contains__)
    return label_spans, condition_spans


def _wildcard(texts: Sequence[str]) -> str:
    """Return the text that all share, or else their common start and end, in whole words, round a *."""
    if len({text.lower() for text in texts}) == 1:
        return texts[0]
    start, end = (os.path.commonprefix([text[::way] for text in texts]) for way in (1, -1))  # noqa: RUF071
    numbered = all(text[len(start) :][:1].isdecimal() for text in texts)
    start = re.sub(r"\d*$" if numbered else r"[^\W_]*$", "", start)
    end = re.sub(r"^\d.*|[^\W_]*$", "", end)
    return f"{start}*{end[: min(map(len, texts)) - len(start)][::-1]}"


def _patterns(paths: Sequence[str], labels: dict[str, Span], conditions: dict[str, Span]) -> dict[str, list[str]]:
    """Return name patterns with the paths of each: fields at the spans, and a wildcard wherever else they vary."""
    groups = defaultdict(list)
    for path in paths:
        text = path
        fields = [
            (spans[path], name) for name, spans in (("label", labels), ("condition", conditions)) if path in spans
        ]
        for (start, end), name in sorted(fields, reverse=True):
            text = f"{text[:start]}{{{name}}}{text[end:]}"
        pieces = re.split(rf"(\{{\w+\}}|/|{_SUFFIX})", text)
        groups[tuple(piece.lower() for piece in pieces[1::2])].append((path, pieces))
    patterns: dict[str, list[str]] = defaultdict(list)
    for members in groups.values():
        pattern = "".join(map(_wildcard, zip(*(pieces for _, pieces in members), strict=True)))
        patterns[pattern] += [path for path, _ in members]
    return patterns


def guess_names(paths: Sequence[str], *, speeds: bool = False) -> tuple[dict[str, Any], dict[str, tuple[Any, str]]]:
    """Return the keys `files`, `classes` and `conditions` for these paths, and the label and condition of each."""
    labels, conditions = _find_spans(paths, _WORD)
    if not conditions and any(re.fullmatch(r"\D+[1-9]\d\d+\D*", path[slice(*at)]) for path, at in labels.items()):
        labels, conditions = _find_spans(paths, r"[^\W\d_]+|\d+(?:\.\d+)?(?:(?i:rpm|hz))?")  # as in ib600
    spelling: dict[str, str] = {}

    def value(path: str, spans: dict[str, Span]) -> str | None:
        text = path[slice(*spans[path])] if path in spans else None
        return text and spelling.setdefault(text.casefold(), text)

    spare = "unlabelled" if labels else NO_CONDITION
    meant = {p: (value(p, labels), value(p, conditions) or (NO_CONDITION if p in labels else spare)) for p in paths}
    classes = {label: fault_of(label) for label in sorted({k for k, _ in meant.values() if k}, key=natural)}
    if len(set(classes.values()) & set(FAULTS)) < 3:  # among A, B and C, B is no ball
        classes = {label: fault if len(label.rstrip("0123456789")) > 1 else None for label, fault in classes.items()}
    keys: dict[str, Any] = {"files": [], "classes": {}, "conditions": {}}
    for label, fault in sorted(classes.items(), key=lambda pair: pair[1] != "normal"):
        keys["classes"][label] = {"fault": fault} if fault in FAULTS and fault != label.lower() else {}
    for name in sorted({condition for _, condition in meant.values()}, key=natural):
        rpm = re.search(r"([1-9][\d.]*)[ _-]?rpm|rpm[ _-]?([1-9][\d.]*)", name.lower())
        rpm = rpm or (re.fullmatch(r"\D*([1-9]\d*)\D*", name) if speeds else None)
        keys["conditions"][name] = {"rpm": plain_number(float(rpm[1] or rpm[2]))} if rpm else {}
    for pattern, members in _patterns(paths, labels, conditions).items():
        plain = members[0] in conditions or meant[members[0]][1] == NO_CONDITION
        keys["files"].append(pattern if plain else {"file": pattern, "condition": spare})
    if not _reproduces(keys, meant):
        items = ({"file": path, "label": label, "condition": condition} for path, (label, condition) in meant.items())
        keys["files"] = [{key: text for key, text in item.items() if text} for item in items]
    keys = {key: list(facts) if key != "files" and not any(facts.values()) else facts for key, facts in keys.items()}
    return {key: facts for key, facts in keys.items() if facts and facts != [NO_CONDITION]}, meant


def _reproduces(keys: dict[str, Any], meant: dict[str, tuple[Any, str]]) -> bool:
    """Check the patterns with the code that a build will use."""
    try:
        matches = match_files(Entry.model_validate(keys | {"name": "proposal"}), meant)
    except ValueError:
        return False
    read = {
        path: f"{m.fields.get('label')}/{m.item.condition or m.fields.get('condition', NO_CONDITION)}".casefold()
        for m in matches
        for path in m.paths[:1]
    }
    return read == {path: f"{label}/{condition}".casefold() for path, (label, condition) in meant.items()}


def plain_number(value: float) -> float:
    return int(value) if value == int(value) else round(value, 4)
