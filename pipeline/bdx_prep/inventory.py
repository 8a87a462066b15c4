"""An entry and a folder -> the files of the data set, hashed and labelled."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

from .catalog import load_entries, shipped_path
from .download import fetch, sha256
from .entry import FAULTS, Entry
from .errors import BdxError
from .matching import NO_CONDITION, NO_LABEL, Match, match_files
from .names import brief, natural
from .source import Source
from .terminal import log

MAX_FILES = 500_000


@dataclass(frozen=True)
class Inventory:
    """The files of a data set that are at hand."""

    sources: list[Source]
    absent: list[str]  # named by the entry, and not found
    differing: list[str]  # used, though their checksum is not the entry's
    classes: tuple[str, ...]
    conditions: tuple[str, ...]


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
