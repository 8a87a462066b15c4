"""An entry and a folder -> the files of the data set, hashed and labelled."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path, PurePosixPath

from .catalog import FAULTS, Entry, File, load_entries, shipped_path
from .download import fetch, sha256
from .errors import BdxError
from .source import Source
from .terminal import log

MAX_FILES = 500_000
NO_CONDITION = "all"
NO_LABEL = ("unlabelled", "unlabeled", "unknown")
SUFFIXES = {".csv", ".dat", ".lvm", ".mat", ".npy", ".npz", ".tdms", ".tsv", ".uff", ".unv", ".wav", ".xls", ".xlsx"}
Fields = dict[str, str]


@dataclass(frozen=True)
class Inventory:
    """The files of a data set that are at hand."""

    sources: list[Source]
    absent: list[str]  # named by the entry, and not found
    differing: list[str]  # used, though their checksum is not the entry's
    classes: tuple[str, ...]
    conditions: tuple[str, ...]


@dataclass(frozen=True)
class Match:
    """One recording that an item of `files` asks for, and the paths that bear its name."""

    name: str
    item: File
    paths: list[str]
    fields: Fields


def locate(entry: Entry, *, raw: str | Path | None = None) -> Inventory:
    """Find the entry's files under `raw` (a folder or an fsspec URL) or the entry's own folder, or download them."""
    root = str(raw) if raw is not None else entry.raw
    if root is None:
        if not entry.downloadable:
            raise BdxError(
                f"{entry.name} has no downloads (each file would need a url and a sha256). "
                "Pass --raw FOLDER, or put 'raw: FOLDER' in its entry."
            )
        cached = fetch(entry)
        sources = [
            _source(entry, Match(item.file, item, [], {}), item.file, str(cached[item.file]), str(item.sha256))
            for item in sorted(entry.files, key=lambda item: natural(item.file))
        ]
        return _inventory(entry, sources, [], [])

    urls = list_files(root)
    matches = match_files(entry, urls)
    wanted = list({path for match in matches for path in match.paths})
    with ThreadPoolExecutor(8) as pool:
        hashes = dict(zip(wanted, pool.map(sha256, (urls[path] for path in wanted)), strict=True))
    owners = cache(lambda: published([*load_entries(shipped_path()).values(), entry]))
    sources, absent, differing, foreign = [], [], [], []
    for match in matches:
        paths, expected = match.paths, match.item.sha256
        if expected and (exact := [path for path in paths if hashes[path] == expected]):
            paths = exact
        elif expected and paths:
            foreign += [f"{path} is {owners()[hashes[path]]}" for path in paths if hashes[path] in owners()]
            paths = [path for path in paths if hashes[path] not in owners()]
            differing += paths[:1]
        if len({hashes[path] for path in paths}) > 1:
            raise BdxError(
                f"{root} holds different files named {match.name}: {brief(paths)}. Give the folder that holds the "
                "right one, 'exclude' the others, or start the name in 'files' with their folder ('*/' takes all)."
            )
        if paths:
            sources.append(_source(entry, match, paths[0], urls[paths[0]], hashes[paths[0]]))
        else:
            absent.append(match.name)
    if not sources:
        held = f"By checksum, {brief(foreign, 2)}" if foreign else f"It holds {brief(list(urls)) or 'nothing'}"
        raise BdxError(
            f"{root} has no file of {entry.name}, which asks for {brief([item.file for item in entry.files], 3)}. "
            f"{held}. Check the folder, the data set's name and its 'files'."
        )
    for what, names in (
        ("Absent", absent),
        ("Left out, because the checksum is another file's", foreign),
        ("Used, though the checksum differs from the catalogue's", differing),
    ):
        if names:
            log.warning(f"{what}: {brief(names)}.")
    return _inventory(entry, sources, absent, differing)


def published(entries: Iterable[Entry]) -> dict[str, str]:
    """Return "entry's file" for every checksum that the entries state."""
    return {item.sha256: f"{entry.name}'s {item.file}" for entry in entries for item in entry.files if item.sha256}


def natural(text: str) -> tuple[list[str | int], str]:
    """Sort key under which 2 comes before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", text.casefold()))], text


def brief(names: Sequence[str], limit: int = 5) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def list_files(root: str) -> dict[str, str]:
    """Return the location of each visible file under `root` by its relative path, in natural order."""
    found = list(islice(_walk_url(root) if "://" in root else _walk(root), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise BdxError(f"{root} holds more than {MAX_FILES:,} files. Give the folder of the recordings themselves.")
    visible = ((path, url) for path, url in found if not any(map(_hidden, path.split("/"))))
    return dict(sorted(visible, key=lambda pair: natural(pair[0])))


def _hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name.endswith((".zarr", ".zarr.partial"))


def _walk(root: str) -> Iterator[tuple[str, str]]:
    def fail(error: OSError) -> None:
        raise BdxError(f"Cannot list {error.filename}: {error.strerror}. Give a readable folder of recordings.")

    top = os.path.abspath(os.path.expanduser(root))
    seen = set()
    for folder, folders, names in os.walk(top, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _hidden(name))
        prefix = Path(folder).relative_to(top)
        yield from (((prefix / name).as_posix(), os.path.join(folder, name)) for name in names)


def _walk_url(root: str) -> Iterator[tuple[str, str]]:
    import fsspec

    try:
        system, top = fsspec.url_to_fs(root)
        paths = system.find(top)
    except Exception as error:  # each backend has its own exceptions
        raise BdxError(f"Cannot list {root}: {error}. Check the address, and that its backend is installed.") from None
    for path in paths:
        yield path.removeprefix(top).lstrip("/"), system.unstrip_protocol(path) + "".join(root.partition("::")[1:])


def match_files(entry: Entry, paths: Iterable[str]) -> list[Match]:
    """Pair the items of `files` with the paths that bear their names, without opening any file."""
    excluded = [_Pattern(f"{text.rstrip('/')}{tail}") for text in entry.exclude for tail in ("", "/**/*")]
    paths = [path for path in paths if not any(pattern.tails(path) for pattern in excluded)]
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
    taken = {path for match in matches for path in match.paths}
    suffixes = SUFFIXES | {PurePosixPath(path).suffix.lower() for path in taken}
    others = [path for path in paths if path not in taken and PurePosixPath(path).suffix.lower() in suffixes]
    if others and taken:
        (log.info if entry.downloadable else log.warning)(f"Left out, as not named in 'files': {brief(others)}.")
    return sorted(matches, key=lambda match: natural(match.name))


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
                ends = list(range(start + (token != "*"), stop + 1))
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


def _source(entry: Entry, match: Match, path: str, url: str, digest: str) -> Source:
    def spelled(key: str, value: str, names: tuple[str, ...]) -> str:
        same = [name for name in names if name.casefold() == value.casefold()]
        if names and not same:
            raise BdxError(
                f"{path}: {value!r} is not among the {key} of {entry.name} ({brief(names, 12)}). "
                f"Add it to '{key}', correct the name, or 'exclude' the file."
            )
        return same[0] if same else value

    item, fields = match.item, match.fields
    rpm = fields.get("rpm")
    condition = spelled(
        "conditions", item.condition or fields.get("condition") or rpm or NO_CONDITION, entry.conditions
    )
    label = item.label or fields.get("label")
    # A hidden label still says how its file is read: its class may have a rate or channel of its own.
    of_class = [facts for name, facts in entry.class_facts.items() if label and name.casefold() == label.casefold()]
    hidden = condition.casefold() in map(str.casefold, entry.unlabelled)
    if hidden or (label and label.casefold() in set(NO_LABEL) - set(map(str.casefold, entry.classes))):
        label = None
    label = label and spelled("classes", label, entry.classes)
    facts = {"fault": label.lower()} if label and label.lower() in FAULTS else {}
    for level in (entry, entry.condition_facts.get(condition), *of_class, item):
        facts |= level.stated() if level else {}
    source = Source(path, url, digest, label, condition, **facts)  # type: ignore[arg-type]
    source = replace(source, rpm=float(rpm) if rpm else source.rpm, bearing=fields.get("bearing", source.bearing))
    return replace(source, fault=None, severity=None) if hidden else source


def _inventory(entry: Entry, sources: list[Source], absent: list[str], differing: list[str]) -> Inventory:
    def spellings(names: Iterable[str | None], order: tuple[str, ...]) -> dict[str, str]:
        """Give names that differ only by letter case one spelling, and put them in order."""
        present = set(filter(None, names))
        return {name.casefold(): name for name in order or sorted(present, key=natural) if name in present}

    classes = spellings((source.label for source in sources), entry.classes)
    conditions = spellings((source.condition for source in sources), entry.conditions)
    bearings = spellings((source.bearing for source in sources), ())
    for name in entry.unlabelled:
        if name.casefold() not in (*conditions, *map(str.casefold, entry.conditions)):
            choices = brief(list(conditions.values()), 12)
            raise BdxError(f"{entry.name}.unlabelled names {name!r}, which is no condition. Choose from: {choices}.")
    sources = [
        replace(
            source,
            label=source.label and classes[source.label.casefold()],
            condition=conditions[source.condition.casefold()],
            bearing=source.bearing and bearings[source.bearing.casefold()],
        )
        for source in sources
    ]
    return Inventory(sources, absent, differing, tuple(classes.values()), tuple(conditions.values()))
