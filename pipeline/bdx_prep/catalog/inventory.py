"""An entry and a folder -> the files of the data set, hashed and labelled."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from logging import INFO, WARNING
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from ..records import Recording
from ..support.errors import BdxError
from ..support.folders import walk
from ..support.names import brief, natural
from ..support.terminal import log
from .datafile import DataFile
from .download import fetch, sha256
from .entry import FAULTS, Entry
from .loading import load_entries, shipped_path
from .matching import NO_CONDITION, NO_LABEL, Match, match_files, without_excluded
from .renamed import add_copies, add_numbered, own_channel

Named = TypeVar("Named", DataFile, Recording)

MAX_FILES = 500_000
SUFFIXES = {".csv", ".dat", ".lvm", ".mat", ".npy", ".npz", ".tdms", ".tsv", ".uff", ".unv", ".wav", ".xls", ".xlsx"}
SUFFIXES |= {".feather", ".parquet"}


@dataclass(frozen=True)
class Inventory:
    """The files of a data set that are at hand."""

    files: list[DataFile]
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
        files = [
            _data_file(entry, Match(item.file, item, [], {}), item.file, str(cached[item.file]), str(item.sha256))
            for item in sorted(entry.files, key=lambda item: natural(item.file))
        ]
        return _inventory(entry, files, [], [])

    return _locate_under(entry, root)


def _locate_under(entry: Entry, root: str) -> Inventory:
    urls = list_files(root)
    paths = without_excluded(entry, urls)
    matches = match_files(entry, paths)
    hashes = _hash_files(dict.fromkeys(path for match in matches for path in match.paths), urls)
    foreign: dict[str, str] = {}
    unproven = [match for match in matches if match.item.sha256 and not _exact(match, hashes)]
    if unproven:
        suffixes = {_suffix(match.name) for match in unproven}
        spare = [path for path in paths if path not in hashes and _suffix(path) in suffixes]
        hashes |= _hash_files(spare, urls)
        owners = published([*load_entries(shipped_path()).values(), entry])
        matches, foreign = _without_foreign(add_copies(matches, hashes), hashes, owners)
        matches = add_numbered(entry, matches, {path: urls[path] for path in spare if hashes[path] not in owners})

    files = []
    absent = []
    differing = []
    renamed = []
    for match in matches:
        found = _exact(match, hashes) or match.paths
        if not found:
            absent.append(match.name)
            continue
        if len({hashes[path] for path in found}) > 1:
            raise BdxError(
                f"{root} holds different files named {match.name}: {brief(found)}. Give the folder that holds the "
                "right one, 'exclude' the others, or start the name in 'files' with their folder ('*/' takes all)."
            )
        path = found[0]
        data_file = _data_file(entry, match, path, urls[path], hashes[path])
        if match.item.sha256 not in (None, hashes[path]):
            differing.append(path)
        if PurePosixPath(path.casefold()).name != PurePosixPath(match.name.casefold()).name:
            renamed.append(f"{path} as {match.name}")
            channel = None if data_file.channels else own_channel(entry, match, urls[path])
            data_file = replace(data_file, channel=channel or data_file.channel)
        files.append(data_file)

    taken = {path for match in matches for path in match.paths}
    strays = [f"{path} is {owner}" for path, owner in foreign.items() if path not in taken]
    if not files:
        held = f"By checksum, {brief(strays, 2)}" if strays else f"It holds {brief(list(urls)) or 'nothing'}"
        raise BdxError(
            f"{root} has no file of {entry.name}, which asks for {brief([item.file for item in entry.files], 3)}. "
            f"{held}. Check the folder, the data set's name and its 'files'."
        )
    suffixes = SUFFIXES | set(map(_suffix, taken))
    unnamed = [path for path in paths if path not in taken and path not in foreign and _suffix(path) in suffixes]
    for level, what, names in (
        (INFO if entry.downloadable else WARNING, "Left out, as not named in 'files'", unnamed),
        (INFO, "Recognised under another name", renamed),
        (WARNING, "Absent", absent),
        (WARNING, "Left out, because the checksum is another file's", strays),
        (WARNING, "Used, though the checksum differs from the catalogue's", differing),
    ):
        if names:
            log.log(level, f"{what}: {brief(names)}.")
    return _inventory(entry, files, absent, differing)


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def _hash_files(paths: Collection[str], urls: dict[str, str]) -> dict[str, str]:
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(paths, pool.map(sha256, (urls[path] for path in paths)), strict=True))


def _exact(match: Match, hashes: dict[str, str]) -> list[str]:
    """Return the paths that have the checksum which the entry states."""
    return [path for path in match.paths if hashes[path] == match.item.sha256]


def _without_foreign(
    matches: list[Match], hashes: dict[str, str], owners: dict[str, str]
) -> tuple[list[Match], dict[str, str]]:
    """Drop the paths that bear one catalogue file's name and another's checksum. Also return what each of them is."""
    kept = []
    foreign: dict[str, str] = {}
    for match in matches:
        if match.item.sha256 and not _exact(match, hashes):
            foreign |= {path: owners[hashes[path]] for path in match.paths if hashes[path] in owners}
            match = replace(match, paths=[path for path in match.paths if path not in foreign])
        kept.append(match)
    return kept, foreign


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
    top = os.path.abspath(os.path.expanduser(root))
    for path in walk(top, skip=lambda entry: _hidden(entry.name)):
        yield path.removeprefix(top).replace(os.sep, "/").lstrip("/"), path


def _walk_url(root: str) -> Iterator[tuple[str, str]]:
    import fsspec

    try:
        system, top = fsspec.url_to_fs(root)
        paths = system.find(top)
    except Exception as error:  # each backend has its own exceptions
        raise BdxError(f"Cannot list {root}: {error}. Check the address, and that its backend is installed.") from None
    for path in paths:
        yield path.removeprefix(top).lstrip("/"), system.unstrip_protocol(path) + "".join(root.partition("::")[1:])


def _data_file(entry: Entry, match: Match, path: str, url: str, digest: str) -> DataFile:
    """Say what the entry states of a file. What its columns will decide is left open until it is read."""
    with_fields = partial(_described, entry, match, path, url, digest)
    columns = match.item.columns or entry.columns
    if columns and (columns.condition or columns.rpm) and not _condition(match, {}):
        entry = entry.model_copy(update={"condition_facts": {}})  # so "all" need not be among them
    data_file = _described(entry, match, path, url, digest, {})
    return replace(data_file, with_fields=with_fields) if data_file.columns else data_file


def _condition(match: Match, cells: Mapping[str, str]) -> str | None:
    named = match.item.condition or match.fields.get("condition")
    return cells.get("condition") or named or cells.get("rpm") or match.fields.get("rpm")


def _described(entry: Entry, match: Match, path: str, url: str, digest: str, cells: Mapping[str, str]) -> DataFile:
    """`cells` holds what the file's own columns say of one recording, which wins over the file's name."""

    def spelled(key: str, value: str, names: tuple[str, ...]) -> str:
        same = [name for name in names if name.casefold() == value.casefold()]
        if names and not same:
            raise BdxError(
                f"{path}: {value!r} is not among the {key} of {entry.name} ({brief(names, 12)}). "
                f"Add it to '{key}', correct the name, or 'exclude' the file."
            )
        return same[0] if same else value

    item = match.item
    fields = match.fields | {kind: cell for kind, cell in cells.items() if cell}
    rpm = fields.get("rpm")
    if rpm and not re.fullmatch(r"0*[1-9]\d*(\.\d+)?", rpm):
        raise BdxError(f"{path}: {rpm!r} is not a speed in rpm. Correct it, or name that column as the 'condition'.")
    condition = spelled("conditions", _condition(match, cells) or NO_CONDITION, entry.conditions)
    label = cells.get("label", item.label or fields.get("label")) or None
    # A hidden label still says how its file is read: its class may have a rate or channel of its own.
    of_class = [facts for name, facts in entry.class_facts.items() if label and name.casefold() == label.casefold()]
    hidden = condition.casefold() in map(str.casefold, entry.unlabelled)
    if hidden or (label and label.casefold() in set(NO_LABEL) - set(map(str.casefold, entry.classes))):
        label = None
    label = label and spelled("classes", label, entry.classes)
    facts = {"fault": label.lower()} if label and label.lower() in FAULTS else {}
    for level in (entry, entry.condition_facts.get(condition), *of_class, item):
        facts |= level.stated() if level else {}
    data_file = DataFile(path, url, digest, label, condition, **facts)  # type: ignore[arg-type]
    data_file = replace(
        data_file, rpm=float(rpm) if rpm else data_file.rpm, bearing=fields.get("bearing", data_file.bearing)
    )
    return replace(data_file, fault=None, severity=None) if hidden else data_file


def _spellings(names: Iterable[str | None], order: tuple[str, ...]) -> dict[str, str]:
    """Give names that differ only by letter case one spelling, and put them in order."""
    present = set(filter(None, names))
    return {name.casefold(): name for name in order or sorted(present, key=natural) if name in present}


class Spellings:
    """One spelling for the labels, conditions and bearings of some files or recordings."""

    def __init__(self, entry: Entry, items: Sequence[DataFile | Recording]) -> None:
        self._names = {
            "label": _spellings((item.label for item in items), entry.classes),
            "condition": _spellings((item.condition for item in items), entry.conditions),
            "bearing": _spellings((item.bearing for item in items), ()),
        }
        self.classes = tuple(self._names["label"].values())  # in order
        self.conditions = tuple(self._names["condition"].values())

    def apply(self, item: Named) -> Named:
        changes: dict[str, Any] = {}
        for kind, names in self._names.items():
            name = getattr(item, kind)
            if name and names.get(name.casefold(), name) != name:
                changes[kind] = names[name.casefold()]
        return replace(item, **changes) if changes else item


def check_unlabelled(entry: Entry, conditions: Sequence[str]) -> None:
    for name in entry.unlabelled:
        if name.casefold() not in map(str.casefold, (*conditions, *entry.conditions)):
            choices = brief(list(conditions), 12)
            raise BdxError(f"{entry.name}.unlabelled names {name!r}, which is no condition. Choose from: {choices}.")


def _inventory(entry: Entry, files: list[DataFile], absent: list[str], differing: list[str]) -> Inventory:
    spellings = Spellings(entry, files)
    if not any(data_file.columns for data_file in files):  # else the conditions are known only once the files are read
        check_unlabelled(entry, spellings.conditions)
    return Inventory(list(map(spellings.apply, files)), absent, differing, spellings.classes, spellings.conditions)
