"""From a catalogue entry to a store: stage and screen the recordings, plan the shards, and hand them to Dask."""

import errno
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np

from . import transforms
from .catalog import Entry, load_entry
from .errors import BdxError
from .inventory import Inventory, locate
from .parallel import Workers
from .settings import HOP, WINDOW, BuildSettings
from .staging import Row, mark_duplicates, read_staged, restage, stage
from .store import Store, default_path, layout
from .store.draft import Draft, drafting, write_shard
from .store.shards import WINDOWS
from .terminal import log
from .windows import count_windows, slice_windows

MOST_WINDOWS = 2_000_000_000
WIDEST_RATE_RATIO = 16
_BLOCK = 16  # windows made and written at a time, so that the images stay in the cache

Piece = tuple[Row, int, int]  # a recording, and a start and stop among its windows


def build(dataset: str, **options: Any) -> Store:
    """Build the store of a catalogue entry and return it; a store that is already current is only opened.

    The options are those of `bdx-prep DATASET` (see `BuildSettings`), as in `build("cwru", raw="files", hop=1024)`.
    """
    settings = BuildSettings(**options)
    entry = load_entry(dataset, config=settings.config)
    transform = transforms.describe(settings.transform or entry.transform, scale=settings.scale)
    out = str(settings.out or default_path(entry.name, transform["name"]))
    inventory = locate(entry, raw=settings.raw)
    identity = _identity(entry, inventory, settings, transform)
    if not settings.overwrite and (store := _current(out, identity, settings)):
        return store
    try:
        with Workers(settings.workers, scheduler=settings.scheduler) as workers, drafting(out, identity) as held:
            draft, confirm = held
            try:
                attributes = _prepare(draft, workers, entry, inventory, settings, transform)
            except BdxError:
                draft.discard()
                raise
            checksum = _write(draft, workers, attributes, out)
            for row in attributes["recordings"]:
                del row["number"], row["digest"]
            draft.publish(attributes, checksum, confirm)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise BdxError(f"The disk of {out} is full. Free some space and repeat the command: it resumes.") from error
    return Store(out)


def _identity(entry: Entry, inventory: Inventory, settings: BuildSettings, transform: dict[str, Any]) -> str:
    """A hash of all that decides the store's content. It needs no file parsed."""
    sources = [asdict(source) | {"url": None} for source in inventory.sources]
    lengths = [settings.window, settings.hop, settings.max_windows, entry.lengths(1e6), entry.lengths(2e6)]
    inputs = [entry.name, sources, inventory.classes, inventory.conditions, entry.store_rate, settings.native_rate]
    return hashlib.sha256(json.dumps([inputs, lengths, transform], sort_keys=True).encode()).hexdigest()[:16]


def _current(out: str, identity: str, settings: BuildSettings) -> Store | None:
    if layout.read_attributes(*layout.locate(out)) is None:
        return None
    store = Store(out)
    if store.identity != identity:
        raise BdxError(f"{out} was built from other files or settings. Replace it with --overwrite, or give --out.")
    if not store.sizes_hold():
        log.warning("%s has lost part of its files. Building it again.", out)
        return None
    log.info("%s is current.", out)
    return store


def _prepare(
    draft: Draft, workers: Workers, entry: Entry, inventory: Inventory, settings: BuildSettings, transform: Row
) -> dict[str, Any]:
    """Read and screen every recording, and return the store's attributes."""
    name = transform["name"]
    rows = workers.map(stage, [(draft, *item) for item in enumerate(inventory.sources)], description="Reading")
    mark_duplicates(rows)
    good = _screen(rows, skip=True)
    rate = entry.store_rate or _lowest_rate(good)
    if stray := [(draft, row, rate) for row in good if row["rate"] != rate and not settings.native_rate]:
        for row in workers.map(restage, stray, description=f"Resampling to {rate:g} Hz"):
            rows[row["number"]] = row
    window, hop = _lengths(entry, settings, name, rate)
    for row in rows:
        if "problem" not in row:
            row["windows"] = min(count_windows(row["samples"], window=window, hop=hop), settings.max_windows or 2**62)
            try:
                row["lines"] = transforms.lines(name, rate=row["rate"], rpm=row["rpm"], orders=row["orders"])
            except BdxError as error:
                row["problem"] = str(error)
            if not row["windows"]:
                row["problem"] = f"It is too short: {row['samples']} samples, and one window takes {window}."
    good = _screen(rows, skip=settings.skip_bad)
    skipped = [{key: row[key] for key in ("file", "sha256", "problem")} for row in rows if "problem" in row]
    for row in skipped:
        log.warning("Skipped %s: %s", row["file"], row["problem"])
    labels, conditions = {row["label"] for row in good}, {row["condition"] for row in good}
    return {
        "dataset": entry.name,
        "identity": draft.identity,
        "bdx_version": version("bdx"),
        "citation": entry.citation,
        "classes": [label for label in inventory.classes if label in labels],
        "conditions": [condition for condition in inventory.conditions if condition in conditions],
        "transform": transform,
        "image_shape": transforms.TRANSFORMS[name].shape,
        "rate": rate,
        "window": window,
        "hop": hop,
        "recordings": good,
        "absent": inventory.absent,
        "differing": inventory.differing,
        "skipped": skipped,
    }


def _screen(rows: Sequence[Row], *, skip: bool) -> list[Row]:
    """Return the good rows, or stop and name the bad ones."""
    good = [row for row in rows if "problem" not in row]
    if good and (skip or len(good) == len(rows)):
        return good
    problems = [f"\n  {row['file']}: {row['problem']}" for row in rows if "problem" in row]
    more = f"\n  and {len(problems) - 50} more" if len(problems) > 50 else ""
    remedy = "\nMend or remove them, or leave them out with --skip-bad." if good else ""
    raise BdxError(f"{len(problems)} of {len(rows)} files cannot be used:{''.join(problems[:50])}{more}{remedy}")


def _lowest_rate(rows: Sequence[Row]) -> float:
    """At any higher rate, an empty top band would tell the slower recordings apart."""
    low, high = min(rows, key=lambda row: row["rate"]), max(rows, key=lambda row: row["rate"])
    if high["rate"] > WIDEST_RATE_RATIO * low["rate"]:
        raise BdxError(
            f"{low['file']} is at {low['rate']:g} Hz and {high['file']} at {high['rate']:g} Hz. "
            "Remove the odd one, or state the store's rate with `resample` in the entry."
        )
    return low["rate"]


def _lengths(entry: Entry, settings: BuildSettings, transform: str, rate: float) -> tuple[int, int]:
    window, hop = (settings.window, None) if settings.window else entry.lengths(rate)
    seconds = transforms.TRANSFORMS[transform].seconds
    window = window or (min(round(seconds * rate), transforms.LONGEST) if seconds else WINDOW)
    if not transforms.SHORTEST <= window <= transforms.LONGEST:
        raise BdxError(
            f"The window of {entry.name} is {window} samples at {rate:g} Hz. "
            f"Make it {transforms.SHORTEST} to {transforms.LONGEST}."
        )
    return window, settings.hop or hop or round(window * HOP / WINDOW)


def _write(draft: Draft, workers: Workers, attributes: dict[str, Any], out: str) -> np.ndarray:
    """Write every shard, and return the windows' checksums."""
    arrays = draft.arrays(attributes)
    count = arrays["image"].count
    if count > MOST_WINDOWS:
        raise BdxError(f"{count:,} windows are more than a store holds ({MOST_WINDOWS:,}). Raise --hop.")
    size = count * sum(array.chunk.itemsize for array in arrays.values())
    log.info("%s will hold %s windows in %s MB.", out, f"{count:,}", f"{size / 1e6:,.0f}")
    draft.check_space(size)
    recipe = attributes["transform"], attributes["window"], attributes["hop"]
    tasks = [(draft, arrays, shard, pieces, *recipe) for shard, pieces in enumerate(_plan(attributes["recordings"]))]
    return np.concatenate(workers.map(_shard_task, tasks, description="Transforming"))


def _plan(rows: Sequence[Row]) -> Iterator[list[Piece]]:
    """Cut the run of all windows into whole shards, since two tasks writing into one shard would lose images."""
    pieces: list[Piece] = []
    room = WINDOWS
    for row in rows:
        start = 0
        while start < row["windows"]:
            stop = min(start + room, row["windows"])
            pieces.append((row, start, stop))
            room, start = room - (stop - start), stop
            if not room:
                yield pieces
                pieces, room = [], WINDOWS
    if pieces:
        yield pieces


def _shard_task(
    draft: Draft, arrays: Any, shard: int, pieces: Sequence[Piece], transform: Row, window: int, hop: int
) -> np.ndarray:
    def blocks() -> Iterator[dict[str, np.ndarray]]:
        for row, start, stop in pieces:
            samples = read_staged(draft, row, start * hop, (stop - 1) * hop + window)
            windows = slice_windows(samples, window=window, hop=hop)
            for block in np.split(windows, range(_BLOCK, len(windows), _BLOCK)):
                lines = np.tile(row["lines"], (len(block), 1))
                yield {"image": transforms.apply(transform, block, lines), "signal": block}

    return write_shard(arrays, shard, blocks())
