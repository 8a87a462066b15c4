"""A folder of recordings -> a catalogue entry, guessed from the names of its files and folders."""

import math
import os
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .catalog import load_entries, load_entry, read_nodes, shipped_path
from .download import sha256
from .errors import BdxError
from .guessing import guess_names, plain_number
from .inventory import list_files
from .names import brief
from .outputs import replace_file
from .readers import find_recordings, read
from .terminal import log

TURNS, WINDOWS = 3, (1024, 16384)


@dataclass(frozen=True)
class Proposal:
    """The keys of an entry, a comment for some of them, and what still keeps it from being built."""

    keys: dict[str, Any]
    comments: dict[str, str]
    counts: Counter[tuple[str | None, str]]  # files by label and condition
    missing: str | None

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
    for entry in load_entries(shipped_path()).values():
        sums = {Path(item.file).name.casefold(): item.sha256 for item in entry.files if item.sha256}
        named = [path for path in urls if Path(path).name.casefold() in sums]
        if 2 * len(named) > len(urls) and any(sha256(urls[path]) in sums.values() for path in named):
            return entry.name
    return None


def _recordings(folder: str | Path) -> dict[str, str]:
    urls = list_files(str(Path(folder)))
    found = {os.path.abspath(path) for path in find_recordings([Path(folder)])}
    if not (urls := {path: url for path, url in urls.items() if url in found}):
        raise BdxError(f"{folder} holds no recordings. Give the folder of the vibration files, with archives unpacked.")
    return urls


def propose(
    folder: str | Path, *, config: Path, rate: float | None = None, channel: str | None = None, speeds: bool = False
) -> Proposal:
    """Propose an entry of `config` for `folder`. One file of each condition and format is opened."""
    urls = _recordings(folder)
    keys, meant = guess_names(list(urls), speeds=speeds)
    top, home = Path(os.path.abspath(folder)), Path(os.path.abspath(config.parent))
    keys = {"raw": (top.relative_to(home) if top.is_relative_to(home) else top).as_posix()} | keys
    keys |= {key: value for key, value in (("rate", rate and plain_number(rate)), ("channel", channel)) if value}
    comments, missing, signals = {}, None, []
    samples = {(condition, Path(path).suffix.lower()): path for path, (_, condition) in reversed(meant.items())}
    for (condition, _), path in list(reversed(samples.items()))[:16]:
        try:
            signal = read(urls[path], channel=channel, rate=rate)
            hz = signal.known_rate()
        except BdxError as error:
            missing = str(error)
            break
        facts = keys.get("conditions")
        rpm = signal.rpm or (facts[condition].get("rpm") if isinstance(facts, dict) else None)
        signals.append((hz, len(signal.samples) / hz, rpm))
    if not missing:
        rates, seconds, rpms = zip(*signals, strict=True)
        if max(rates) > 1.01 * min(rates):
            keys["resample"], comments["resample"] = plain_number(min(rates)), "the lowest of the files' rates"
        if slowest := min(filter(None, rpms), default=None):
            turn = 60 * min(rates) / slowest
            room = 2 ** math.floor(math.log2(1 + min(seconds) * min(rates) / 16))  # leaves windows to test on
            keys["window"] = int(max(WINDOWS[0], min(2 ** math.ceil(math.log2(TURNS * turn)), room, WINDOWS[1])))
            comments["window"] = f"{keys['window'] / turn:.1f} shaft turns at {slowest:g} rpm"
        elif not speeds and any(condition.isdecimal() and int(condition) >= 100 for _, condition in meant.values()):
            log.info("If the conditions are speeds in rpm, --speeds says so and fits the window to them.")
    if unlabelled := [path for path, (label, _) in meant.items() if label is None]:
        log.info(f"No class was found in the names of {brief(unlabelled, 3)}: these are unlabelled.")
    return Proposal(keys, comments, Counter(meant.values()), missing)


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
