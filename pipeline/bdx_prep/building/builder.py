"""From a catalogue entry to a store: stage and screen the recordings, plan the shards, and hand them to Dask."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np

from .. import transforms
from ..catalog.entry import Entry
from ..catalog.inventory import Inventory, check_unlabelled, locate, settle_names
from ..catalog.loading import load_entry
from ..dsp.windows import slice_windows
from ..store import Store, default_path, layout
from ..store.draft import Draft, drafting, tidy, write_shard
from ..store.shards import WINDOWS
from ..support.errors import BdxError
from ..support.parallel import Workers, keep_freed_memory
from ..support.terminal import log
from ..transforms.migration import for_identity
from . import staging
from .screening import screen
from .settings import BuildSettings
from .staging import Row, Stage

MOST_WINDOWS = 2_000_000_000
_BLOCK = 64  # windows made and written at a time: more would leave the cache, fewer would queue for the GIL
_SPAN = 1 << 22  # samples read at a time, however long the hop

Piece = tuple[Row, int, int]  # a recording, and a start and stop among its windows


def build(dataset: str, **options: Any) -> Store:
    """Build the store of a catalogue entry and return it; a store that is already current is only opened.

    The options are those of `bdx-prep DATASET` (see `BuildSettings`), as in `build("cwru", raw="files", hop=1024)`.
    """
    settings = BuildSettings(**options)
    entry = load_entry(dataset, config=settings.config)
    if settings.resample:
        entry = entry.model_copy(update={"store_rate": float(settings.resample)})
    transform = transforms.describe(settings.transform or entry.transform, scale=settings.scale)
    out = str(settings.out or default_path(entry.name, transform["name"]))
    inventory = locate(entry, raw=settings.raw)
    inputs = _inputs(entry, inventory, settings, transform)
    if store := _current(out, inputs, settings):
        tidy(out, inputs)
        return store
    keep_freed_memory()
    with Workers(settings.workers, scheduler=settings.scheduler) as workers, drafting(out, inputs) as (draft, confirm):
        try:
            if store := _current(out, inputs, settings):  # another build may have ended since the first look
                draft.discard()
                return store
            if not settings.overwrite and layout.holds_store(draft.fs, draft.target):
                log.info("%s is damaged or lacks skipped files, and will be built again.", out)
            share = min(staging.ROOM // len(inventory.sources), staging.LARGEST_SHARE)
            stage = Stage(draft, 0 if settings.scheduler else share)
            attributes = _prepare(stage, workers, entry, inventory, settings, transform)
            attributes["identity"] = _identity(inputs, attributes["skipped"])
            _announce(draft, attributes, out)
        except BdxError:
            if not draft.has_shards():
                draft.discard()
            raise
        checksum = _write(stage, workers, attributes)
        for row in attributes["recordings"]:
            del row["number"], row["key"], row["digest"], row["held"]
        draft.publish(attributes, checksum, confirm)
    return Store(out)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _inputs(entry: Entry, inventory: Inventory, settings: BuildSettings, transform: dict[str, Any]) -> str:
    """A hash of the files and settings. It needs no file parsed."""
    sources = [source.stated() | {"url": None} for source in inventory.sources]
    # An entry's lengths may be seconds or samples: two rates tell which.
    lengths = [settings.window, settings.hop, settings.max_windows, entry.lengths(1e6), entry.lengths(2e6)]
    inputs: list[Any] = [
        entry.name,
        sources,
        inventory.classes,
        inventory.conditions,
        entry.store_rate,
        settings.native_rate,
    ]
    if any(source.columns for source in inventory.sources):  # these facts reach a recording only once it is read
        inputs.append(entry.model_dump(mode="json", include={"class_facts", "condition_facts", "unlabelled"}))
        inputs += [entry.classes, entry.conditions]
    return _hash([inputs, lengths, for_identity(transform)])


def _identity(inputs: str, skipped: Sequence[Row]) -> str:
    """A hash of all that decides the store's content. A file may be unreadable today and readable tomorrow."""
    return _hash([inputs, [row["file"] for row in skipped]]) if skipped else inputs


def _current(out: str, inputs: str, settings: BuildSettings) -> Store | None:
    if settings.overwrite or not layout.holds_store(*layout.locate(out)):
        return None
    store = Store(out)
    skipped = store.attributes["skipped"]
    if store.identity != _identity(inputs, skipped):
        raise BdxError(f"{out} was built from other files or settings. Replace it with --overwrite, or give --out.")
    if (skipped and not settings.skip_bad) or not store.is_whole():
        return None
    log.info("%s is current.", out)
    return store


def _prepare(
    stage: Stage, workers: Workers, entry: Entry, inventory: Inventory, settings: BuildSettings, transform: Row
) -> dict[str, Any]:
    """Read and screen every recording, and return the store's attributes."""
    sources = list(enumerate(inventory.sources))
    files = workers.map(stage.add, sources, description="Reading", apart=True)
    rows = [row | {"number": number} for number, row in enumerate(chain.from_iterable(files))]
    all_classes, all_conditions = settle_names(entry, rows)
    rate, window, hop = screen(rows, stage, workers, entry, settings, transform["name"])
    check_unlabelled(entry, all_conditions)
    good = [row for row in rows if "problem" not in row]
    skipped = [{key: row[key] for key in ("file", "sha256", "problem")} for row in rows if "problem" in row]
    for row in skipped:
        log.warning("Skipped %s: %s", row["file"], row["problem"])
    labels, conditions = {row["label"] for row in good}, {row["condition"] for row in good}
    return {
        "dataset": entry.name,
        "bdx_version": version("bdx"),
        "citation": entry.citation,
        "classes": [label for label in all_classes if label in labels],
        "conditions": [condition for condition in all_conditions if condition in conditions],
        "transform": transform,
        "image_shape": transforms.TRANSFORMS[transform["name"]].shape,
        "rate": rate,
        "window": window,
        "hop": hop,
        "recordings": good,
        "absent": inventory.absent,
        "differing": inventory.differing,
        "skipped": skipped,
    }


def _announce(draft: Draft, attributes: dict[str, Any], out: str) -> None:
    """Say how large the store will be, and refuse one that cannot fit."""
    arrays = draft.arrays(attributes)
    count = arrays["image"].count
    if count > MOST_WINDOWS:
        raise BdxError(f"{count:,} windows are more than a store holds ({MOST_WINDOWS:,}). Raise --hop.")
    size = count * sum(array.chunk_size for array in arrays.values())
    log.info("%s will hold %s windows in %s MB.", out, f"{count:,}", f"{size / 1e6:,.0f}")
    draft.check_space(size)


def _write(stage: Stage, workers: Workers, attributes: dict[str, Any]) -> np.ndarray:
    """Write every shard, and return the windows' checksums."""
    stage.draft.begin(_hash([attributes["bdx_version"], [row | {"held": None} for row in attributes["recordings"]]]))
    arrays, recipe = stage.draft.arrays(attributes), (attributes["transform"], attributes["window"], attributes["hop"])
    tasks = [(stage, arrays, shard, pieces, *recipe) for shard, pieces in enumerate(_plan(attributes["recordings"]))]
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
    stage: Stage, arrays: Any, shard: int, pieces: Sequence[Piece], transform: Row, window: int, hop: int
) -> np.ndarray:
    def blocks() -> Iterator[dict[str, np.ndarray]]:
        step = max(_SPAN // hop, 1)
        for row, start, stop in pieces:
            for first in range(start, stop, step):
                samples = stage.read(row, first * hop, (min(first + step, stop) - 1) * hop + window)
                windows = slice_windows(samples, window=window, hop=hop)
                for block in np.split(windows, range(_BLOCK, len(windows), _BLOCK)):
                    lines = np.tile(row["lines"], (len(block), 1))
                    yield {"image": transforms.apply(transform, block, lines), "signal": block}

    return write_shard(arrays, shard, blocks())
