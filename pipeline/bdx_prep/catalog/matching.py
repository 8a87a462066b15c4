"""Which paths an entry's names and patterns ask for, and what the patterns read from them."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from ..support.errors import BdxError
from ..support.names import natural
from .entry import Entry, File

NO_CONDITION = "all"
NO_LABEL = ("unlabelled", "unlabeled", "unknown")
Fields = dict[str, str]


@dataclass(frozen=True)
class Match:
    """One recording that an item of `files` asks for, and the paths that bear its name."""

    name: str
    item: File
    paths: list[str]
    fields: Fields


def match_files(entry: Entry, paths: Iterable[str]) -> list[Match]:
    """Pair the items of `files` with the paths that bear their names, without opening any file."""
    paths = without_excluded(entry, paths)
    by_name = defaultdict(list)
    for path in paths:
        by_name[path.rpartition("/")[2].casefold()].append(path)
    matches, listed = [], {item.file for item in entry.files}
    for item in entry.files:
        if not item.is_pattern:
            name = item.file.casefold()
            found = by_name[name.rpartition("/")[2]]
            if not item.sha256:
                found = [path for path in found if f"/{path.casefold()}".endswith(f"/{name}")]
                found = [path for path in found if path == item.file or path not in listed]
                found = [item.file] if item.file in found and "/" in item.file else found
            matches.append(Match(item.file, item, found, {}))
    taken = {path for match in matches for path in match.paths}
    matches += _match_patterns(entry, [path for path in paths if path not in taken])
    return sorted(matches, key=lambda match: natural(match.name))


def without_excluded(entry: Entry, paths: Iterable[str]) -> list[str]:
    excluded = [_Pattern(f"{text.rstrip('/')}{tail}") for text in entry.exclude for tail in ("", "/**/*")]
    return [path for path in paths if not any(pattern.tails(path) for pattern in excluded)]


class _Pattern:
    """A name pattern, matched against the end of a path in any letter case."""

    def __init__(self, text: str) -> None:
        self.tokens = [token for token in re.split(r"(\{\w+\}|\*\*/|\*|\?)", text.lower()) if token]
        self.depth = None if "**/" in text else text.count("/") + 1
        outline = re.sub(r"\{\w+\}|\*\*/", "*", text).replace("[", "[[]")
        self.may_match = re.compile(fnmatch.translate(outline), re.IGNORECASE).match
        self.precision = text.count("/"), len(re.sub(r"[*?]", "", outline))

    def tails(self, path: str, known: Callable[[str, str], bool] = lambda *_: False) -> tuple[str, list[Fields]] | None:
        """Return the end of `path` that fits, and every way of reading the fields from it."""
        parts = path.split("/")
        for depth in [self.depth] if self.depth else range(len(parts), 0, -1):
            tail = "/".join(parts[-depth:])
            if self.may_match(tail) and (readings := self._read(tail, known)):
                return tail, readings
        return None

    def _before_next(self, step: int, name: str, ends: range) -> list[int]:
        """Keep the ends of token `step` at which the next token, or the end of the name, may follow."""
        if step + 1 == len(self.tokens):
            return [len(name)] if len(name) in ends else []
        following = self.tokens[step + 1]
        if following[0] in "{*?":
            return list(ends)
        return [end for end in ends if name[end : end + len(following)].lower() == following]

    def _read(self, name: str, known: Callable[[str, str], bool]) -> list[Fields]:
        def within_word(i: int) -> bool:
            return 0 < i < len(name) and (name[i - 1 : i + 1].isalpha() or name[i - 1 : i + 1].isdecimal())

        @cache
        def rest(step: int, start: int) -> set[frozenset[tuple[str, str]]]:
            if step == len(self.tokens):
                return {frozenset()} if start == len(name) else set()
            token, stop = self.tokens[step], (name + "/").index("/", start)
            if token == "**/":
                ends = [start, *(i + 1 for i in range(start, len(name)) if name[i] == "/")]
            elif token == "?":
                ends = [start + 1] if start < stop else []
            elif token == "*" or token[0] == "{":
                ends = self._before_next(step, name, range(start + (token != "*"), stop + 1))
            else:
                ends = [start + len(token)] if name[start : start + len(token)].lower() == token else []
            if token[0] != "{":
                return set().union(*(rest(step + 1, end) for end in ends))
            field, found = token[1:-1], set()
            for end in (end for end in ends if rest(step + 1, end)):
                value = name[start:end]
                if field == "rpm" and not re.fullmatch(r"0*[1-9]\d*(\.\d+)?", value):
                    continue
                # Only a literal or a listed name can say where a run of letters or of digits is to be cut.
                cuts = (start, step - 1), (end, step + 1)
                if any(within_word(i) and self.tokens[t][0] in "{*" for i, t in cuts) and not known(field, value):
                    continue
                for later in rest(step + 1, end):
                    if dict(later).get(field, value).casefold() == value.casefold():
                        found.add(frozenset((dict(later) | {field: value}).items()))
            return found

        return [dict(reading) for reading in sorted(map(sorted, rest(0, 0)))]


def _match_patterns(entry: Entry, paths: list[str]) -> list[Match]:
    listed = {
        "label": {name.casefold() for name in entry.classes},
        "condition": {name.casefold() for name in entry.conditions},
    }

    def known(field: str, value: str) -> bool:
        return value.casefold() in listed.get(field, ())

    patterns = [(_Pattern(item.file), item) for item in entry.files if item.is_pattern]
    patterns.sort(key=lambda pair: pair[0].precision, reverse=True)
    found: list[tuple[str, str, File, list[Fields]]] = []
    for path in paths:
        chosen = None
        for pattern, item in patterns:  # the most precise pattern takes the file, once for each of its channels
            if chosen in (None, item.file) and (fit := pattern.tails(path, known)):
                chosen, (name, readings) = item.file, fit
                scores = [sum(known(*pair) for pair in reading.items()) for reading in readings]
                found.append((path, name, item, [r for r, s in zip(readings, scores, strict=True) if s == max(scores)]))
    certain = {(k, v.casefold()) for *_, readings in found if len(readings) == 1 for k, v in readings[0].items()}
    matches: dict[tuple[str, int], Match] = {}
    for path, name, item, readings in found:
        # normal_1200 shows that 1200 is a condition, which settles inner_race_1200.
        likely = [r for r in readings if all(k == "label" or (k, v.casefold()) in certain for k, v in r.items())]
        if len(likely) != 1:
            ways = " or as ".join(" and ".join(f"{k} {v!r}" for k, v in r.items()) for r in readings[:2])
            raise BdxError(
                f"{path} fits {item.file!r} as {ways}. List the 'classes' and 'conditions' of {entry.name}, "
                "or spell out the rest of the name in the pattern, with * for a part that varies."
            )
        matches.setdefault((name.casefold(), id(item)), Match(name, item, [], likely[0])).paths.append(path)
    used = {id(match.item) for match in matches.values()}
    return [*matches.values(), *(Match(item.file, item, [], {}) for _, item in patterns if id(item) not in used)]
