"""A folder of recordings -> a catalogue entry, guessed from the names of its files and folders."""

import math
import os
import re
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ..readers import Part, Signal, find_recordings, read_all
from ..readers.contents import SHORTEST_PART
from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.names import brief, natural
from ..support.outputs import replace_file
from ..support.terminal import log
from ..support.text_layout import TextLayout
from .download import sha256
from .guessing import Guess, guess_names, inside, plain_number
from .inventory import list_files
from .loading import load_entries, load_entry, read_nodes, shipped_path

TURNS = 3  # of the slowest shaft in a window
SHORTEST_WINDOW = 1024
LONGEST_WINDOW = 16384
MOST_OPENED = 16
_LARGEST_PUBLISHED = 64 << 20  # bytes; a larger file is not hashed to see whether it is the catalogue's
_NOT_VIBRATION = re.compile(r"(temp(erature)?[_\d]*|labels?|metadata|annotations?|info|summary)\.(csv|txt|xlsx?)", re.I)


@dataclass(frozen=True)
class Proposal:
    """The keys of an entry, a comment for some of them, and what still keeps it from being built."""

    keys: dict[str, Any]
    comments: dict[str, str]
    counts: Counter[tuple[str | None, str]]  # files by label and condition
    missing: str | None
    doubts: list[str]  # reasons to think that the names were misread

    def text(self, name: str) -> str:
        def dump(key: str, value: Any) -> str:
            flow = None if key in ("classes", "conditions") or isinstance(value, list) else False
            text = yaml.safe_dump({key: value}, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=999)
            return text.replace("\n", f"  # {self.comments[key]}\n", 1) if key in self.comments else text

        head = yaml.safe_dump({name: None}, allow_unicode=True).replace(" null\n", "\n")
        return head + textwrap.indent("".join(dump(key, value) for key, value in self.keys.items()), "  ")


def recognise(folder: str | Path) -> str | None:
    """Return the name of the shipped data set that most of the folder's recordings belong to, by checksum."""
    urls = _recordings(folder)
    spread = list(urls.values())[:: math.ceil(len(urls) / MOST_OPENED)]
    hashes = [sha256(url) for url in spread if os.path.getsize(url) <= _LARGEST_PUBLISHED]
    for entry in load_entries(shipped_path()).values():
        sums = {Path(item.file).name.casefold(): item.sha256 for item in entry.files if item.sha256}
        proven = sum(digest in sums.values() for digest in hashes)
        named = sum(Path(path).name.casefold() in sums for path in urls)
        if 2 * proven > len(spread) or (proven and 2 * named > len(urls)):
            return entry.name
    return None


def _recordings(folder: str | Path) -> dict[str, str]:
    urls = list_files(str(Path(folder)))
    found = {os.path.abspath(path) for path in find_recordings([Path(folder)])}
    if not (urls := {path: url for path, url in urls.items() if url in found}):
        raise BdxError(f"{folder} holds no recordings. Give the folder of the vibration files, with archives unpacked.")
    return urls


def propose(
    folder: str | Path,
    *,
    config: Path,
    rate: float | None = None,
    channel: str | None = None,
    speeds: bool = False,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> Proposal:
    """Propose an entry of `config` for `folder`.

    One file of each condition and format is opened, or every file if their columns hold classes or conditions.
    """
    urls = _recordings(folder)
    others = [path for path in urls if _NOT_VIBRATION.fullmatch(Path(path).name)]
    others = others if len(others) < len(urls) else []
    guess = guess_names(sorted(urls.keys() - others, key=natural), speeds=speeds)
    given: dict[str, Any] = {
        "exclude": sorted({re.sub(r"\d+", "*", Path(path).name) for path in others}),
        "rate": rate and plain_number(rate),
        "channel": channel,
        "layout": layout and layout.stated(),
    }
    if others:
        log.info(f"Left out, as their names say that they hold no vibration: {brief(others, 3)}.")

    def entry(named: dict[str, Any]) -> dict[str, Any]:
        stated = given | {"columns": columns and named.get("columns", {}) | columns.stated()}
        return {"raw": _relative(folder, config.parent)} | named | {key: v for key, v in stated.items() if v}

    @cache
    def opened(path: str) -> list[_Sample]:
        signals = read_all(urls[path], channel=channel, rate=rate, layout=layout, columns=columns)
        return [_sample(signal, guess, path) for signal in signals]

    def parts(path: str) -> list[Part]:
        return [sample.part for sample in opened(path) if sample.part]

    keys = entry(guess.keys)
    doubts = guess.doubts
    counts = Counter((placement.label, placement.condition) for placement in guess.placements.values())
    paths = _one_of_each_kind(guess)
    try:
        if any(inside.says_more(parts(path), guess) for path in paths):
            paths = list(guess.placements)
            named, counts = inside.from_columns(guess, {path: parts(path) for path in paths})
            keys = entry(named)
            doubts = []
            log.info("The files' own columns tell their recordings apart, and the table counts those.")
        else:
            _tell(guess.notes)
        samples = [sample for path in paths for sample in opened(path)]
    except BdxError as error:
        _tell(guess.notes)
        return Proposal(keys, {}, counts, str(error), doubts)
    fitted = _fit_windows(samples)
    keys |= {key: value for key, (value, _) in fitted.items()}
    if "window" not in keys and not speeds and any(re.match(r"0?[1-9]\d\d|\d+hz", name, re.I) for _, name in counts):
        log.info("If the conditions are shaft speeds, --speeds says so and fits the window to them.")
    return Proposal(keys, {key: reason for key, (_, reason) in fitted.items()}, counts, None, doubts)


def _tell(notes: list[str]) -> None:
    for note in notes:
        log.info(note)


def _relative(folder: str | Path, home: Path) -> str:
    top = Path(os.path.abspath(folder))
    home = Path(os.path.abspath(home))
    return (top.relative_to(home) if top.is_relative_to(home) else top).as_posix()


@dataclass(frozen=True)
class _Sample:
    """What one opened recording shows."""

    rate: float
    seconds: float
    rpm: float | None
    part: Part | None


def _one_of_each_kind(guess: Guess) -> list[str]:
    first: dict[tuple[str, str], str] = {}
    for path, placement in guess.placements.items():
        first.setdefault((placement.condition, Path(path).suffix.lower()), path)
    is_a_handful = len(guess.placements) <= 3  # such as train.csv and test.csv, which need not be alike
    return list(guess.placements if is_a_handful else first.values())[:MOST_OPENED]


def _sample(signal: Signal, guess: Guess, path: str) -> _Sample:
    conditions = guess.keys.get("conditions")
    named_rpm = conditions[guess.placements[path].condition].get("rpm") if isinstance(conditions, dict) else None
    return _Sample(signal.known_rate(), len(signal.samples) / signal.known_rate(), signal.rpm or named_rpm, signal.part)


def _fit_windows(samples: list[_Sample]) -> dict[str, tuple[float, str]]:
    """Return the keys `resample` and `window` where the files call for them, each with its reason."""
    fitted: dict[str, tuple[float, str]] = {}
    rate = min(sample.rate for sample in samples)
    if max(sample.rate for sample in samples) > 1.01 * rate:
        fitted["resample"] = plain_number(rate), "the lowest of the files' rates"
    slowest = min((sample.rpm for sample in samples if sample.rpm), default=None)
    shortest = round(min(sample.seconds for sample in samples) * rate)
    if any(sample.part for sample in samples) and SHORTEST_PART <= shortest < SHORTEST_WINDOW:
        fitted["window"] = shortest, "the length of the shortest recording"
    elif slowest:
        turn = 60 * rate / slowest
        room = 2 ** math.floor(math.log2(1 + shortest / 16))  # leaves windows to test on
        window = int(max(SHORTEST_WINDOW, min(2 ** math.ceil(math.log2(TURNS * turn)), room, LONGEST_WINDOW)))
        fitted["window"] = window, f"{window / turn:.1f} shaft turns at {slowest:g} rpm"
    return fitted


def add_entry(config: Path, name: str, text: str) -> None:
    """Append an entry to `config`, after a trial on a copy shows that the file stays whole."""
    old, names = (config.read_bytes(), list(read_nodes(config))) if config.exists() else (b"", [])
    if name in names:
        raise BdxError(f"{config} already has an entry {name!r}. Edit it, or pass another --name.")
    gap = "" if not old else "\n" if old.endswith(b"\n") else "\n\n"
    new = (gap + text).replace("\n", "\r\n" if b"\r\n" in old else "\n").encode()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch) / config.name
        trial.write_text(text, encoding="utf-8")
        load_entry(name, config=trial)
        trial.write_bytes(old + new)
        try:
            whole = list(read_nodes(trial)) == [*names, name]
        except BdxError:
            whole = False
    if not whole:
        raise BdxError(f"An entry cannot be appended to {config} as it is laid out or encoded. Paste it in by hand.")
    if config.exists() and not os.access(config, os.W_OK):
        raise BdxError(f"{config} is read-only. Make it writable, or pass another --config.")
    replace_file(config.resolve(), old + new)
