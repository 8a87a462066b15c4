"""Catalogue files that bear another name, as those in most public copies of CWRU do."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .entry import Entry
from .matching import Match

_CWRU_FILE = re.compile(r"(\d+)\.mat")
_CWRU_VARIABLE = re.compile(r"X(\d+)_[A-Z]{2}_time")


def add_copies(matches: Sequence[Match], hashes: Mapping[str, str]) -> list[Match]:
    """Give each match the paths that have its checksum, where none of its own has."""
    by_checksum = defaultdict(list)
    for path, digest in hashes.items():
        by_checksum[digest].append(path)
    result = []
    for match in matches:
        copies = by_checksum.get(match.item.sha256 or "", [])
        is_renamed = copies and set(copies).isdisjoint(match.paths)
        result.append(replace(match, paths=copies) if is_renamed else match)
    return result


def add_numbered(entry: Entry, matches: Sequence[Match], strangers: Mapping[str, str]) -> list[Match]:
    """Give each absent CWRU file those `strangers` (path -> URL) whose variables carry its number."""
    absent = {_cwru_number(entry, match) for match in matches if not match.paths} - {None}
    if not absent:
        return list(matches)
    by_number = defaultdict(list)
    for path, url in strangers.items():
        by_number[_stated_number(url)].append(path)
    result = []
    for match in matches:
        number = _cwru_number(entry, match)
        result.append(replace(match, paths=by_number[number]) if number in absent else match)
    return result


def own_channel(entry: Entry, match: Match, url: str) -> str | None:
    """Return the variable to read from a renamed CWRU file, whose name no longer tells 99's signal from 98's."""
    number = _cwru_number(entry, match)
    if number is None or _stated_number(url) != number:  # 174.mat holds X173
        return None
    return f"X{number:03}" + str(match.item.channel or entry.channel).removeprefix("*")


def _cwru_number(entry: Entry, match: Match) -> int | None:
    """Return 105 for an item such as 105.mat with the channel *_DE_time, and None for any other."""
    named = _CWRU_FILE.fullmatch(match.item.file)
    channel = str(match.item.channel or entry.channel)
    return int(named[1]) if named and _CWRU_VARIABLE.fullmatch(channel.replace("*", "X0")) else None


def _stated_number(url: str) -> int | None:
    """Return the number in a MAT file's variable names. Of two it is the higher: 99.mat also holds 98's variables."""
    import fsspec
    from scipy.io import whosmat

    try:
        with fsspec.open(url, expand=False) if "://" in url else open(url, "rb") as file:
            variables = whosmat(file)
    except Exception:  # scipy has many ways to say that this is no MAT file of its kind
        return None
    found = (_CWRU_VARIABLE.fullmatch(name) for name, _, _ in variables)
    return max((int(match[1]) for match in found if match), default=None)
