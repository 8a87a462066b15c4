"""From a catalogue entry to a store: stage and screen the recordings, write the shards, and publish them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import chain

from ..catalog.entry import Entry
from ..catalog.inventory import Inventory, Spellings, check_unlabelled, locate
from ..catalog.loading import load_entry
from ..store import Store, default_path, layout
from ..store.attributes import Attributes
from ..store.draft import Draft, drafting, tidy
from ..support.errors import BdxError
from ..support.parallel import Workers
from ..support.terminal import log
from ..transforms import get_transform
from . import staging
from .identity import identity, inputs_hash, short_hash
from .screening import screen
from .settings import BuildSettings
from .staging import Stage, Staged
from .writing import write_shards

MOST_WINDOWS = 2_000_000_000


def build(
    dataset: str,
    *,
    transform: str | None = None,
    raw: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    channels: str | Sequence[str | int] | None = None,
    window: int | None = None,
    hop: int | None = None,
    max_windows: int | None = None,
    scale: str | None = None,
    resample: float | None = None,
    native_rate: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Store:
    """Build the store of a catalogue entry and return it. A store that is already current is only opened.

    Args:
        dataset: The name of the entry.
        transform: The name of a built-in or registered transform. Default: the entry's, else "cwt".
        raw: A folder or URL that holds the files, at any depth. Nothing is downloaded then.
        out: The store, a folder or URL. Default: data/DATASET-TRANSFORM.zarr.
        config: The catalogue. Default: ./datasets.yaml, then the public data sets.
        channels: The names, globs or 0-based columns that make each recording, in a list or with commas between.
            Default: the entry's.
        window: Samples in a window, 256 to 131,072. Default: the entry's, else the transform's, else 1024.
        hop: Samples from one window to the next. Default: the entry's, else 500 per 1024 of the window.
        max_windows: Keep only the first so many windows of each recording.
        scale: The grey scale of cwt and stft: "db", the default, or "linear".
        resample: The store's rate in Hz. Default: the entry's, else the lowest among the recordings.
        native_rate: Leave each recording at its own rate. The rate may then give a class away.
        skip_bad: Leave out the files that screening names, instead of stopping.
        overwrite: Replace a store that was built from other files or settings.
        workers: Threads. Default: every core.
        scheduler: The address of a dask.distributed scheduler to run on.

    Raises:
        BdxError: For a wrong argument, entry or file. The message names the cause and the remedy.
    """
    settings = BuildSettings(
        transform=transform,
        raw=_text(raw),
        out=_text(out),
        config=_text(config),
        channels=channels if channels is None or isinstance(channels, str) else _names(channels),
        window=window,
        hop=hop,
        max_windows=max_windows,
        scale=scale,
        resample=resample,
        native_rate=native_rate,
        skip_bad=skip_bad,
        overwrite=overwrite,
        workers=workers,
        scheduler=scheduler,
    )
    if not isinstance(dataset, str):
        raise BdxError(f"The data set is the name of a catalogue entry, not {dataset!r}. See: bdx-prep list")
    return _build(load_entry(dataset, config=settings.config), settings)


def _text(path: str | os.PathLike[str] | None) -> str | None:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def _names(channels: Sequence[str | int]) -> str:
    if not (isinstance(channels, Sequence) and all(isinstance(name, str | int) for name in channels)):
        raise BdxError(f"`channels` is a list of names or columns, not {channels!r}.")
    return ",".join(str(name).replace(",", "?") for name in channels)  # as a glob, a name's own comma still matches


def _build(entry: Entry, settings: BuildSettings) -> Store:
    if settings.resample:
        entry = entry.model_copy(update={"store_rate": float(settings.resample)})
    transform = get_transform(settings.transform or entry.transform, scale=settings.scale)
    out = settings.out or default_path(entry.name, transform.name)
    if transform.versions and not settings.overwrite and layout.holds_store(*layout.locate(out)):
        transform = transform.at_version(Store(out).transform.version)  # a new release outdates no store
    inventory = locate(entry, raw=settings.raw)
    if settings.channel_names:
        files = [file.with_channels(settings.channel_names) for file in inventory.files]
        inventory = replace(inventory, files=files)
    inputs = inputs_hash(entry, inventory, settings, transform)
    store = _current(out, inputs, settings)
    if store:
        tidy(out, inputs)
        return store
    with Workers(settings.workers, scheduler=settings.scheduler) as workers, drafting(out, inputs) as (draft, confirm):
        try:
            store = _current(out, inputs, settings)  # another build may have ended since the first look
            if store:
                draft.discard()
                return store
            if not settings.overwrite and layout.holds_store(draft.fs, draft.target):
                log.info("%s is damaged or lacks skipped files, and will be built again.", out)
            share = min(staging.ROOM // len(inventory.files), staging.LARGEST_SHARE)
            stage = Stage(draft, 0 if settings.scheduler else share, transform)
            attributes, recordings = _prepare(stage, workers, entry, inventory, settings, inputs)
            _announce(draft, attributes, out)
        except BdxError:
            if not draft.has_shards():
                draft.discard()
            raise
        plan = [[item.digest, item.recording.to_json()] for item in recordings]
        draft.begin(short_hash([attributes.bdx_version, plan]))
        checksum = write_shards(stage, workers, attributes, recordings)
        draft.publish(attributes, checksum, confirm)
    return Store(out)


def _current(out: str, inputs: str, settings: BuildSettings) -> Store | None:
    if settings.overwrite or not layout.holds_store(*layout.locate(out)):
        return None
    store = Store(out)
    skipped = store.attributes.skipped
    if store.identity != identity(inputs, skipped):
        raise BdxError(f"{out} was built from other files or settings. Replace it with --overwrite, or give --out.")
    if (skipped and not settings.skip_bad) or not store.is_whole():
        return None
    log.info("%s is current.", out)
    return store


def _prepare(
    stage: Stage, workers: Workers, entry: Entry, inventory: Inventory, settings: BuildSettings, inputs: str
) -> tuple[Attributes, list[Staged]]:
    """Read and screen every recording. Return the store's attributes, and the recordings that go into it."""
    files = workers.map(stage.add, list(enumerate(inventory.files)), description="Reading", apart=True)
    found = list(chain.from_iterable(files))
    spellings = Spellings(entry, [item.recording for item in found if isinstance(item, Staged)])
    found = [
        replace(item, recording=spellings.apply(item.recording)) if isinstance(item, Staged) else item for item in found
    ]
    preprocessor, good, skipped = screen(found, stage, workers, entry, settings)
    check_unlabelled(entry, list(dict.fromkeys([*spellings.conditions, *inventory.conditions])))
    for item in skipped:
        log.warning("Skipped %s: %s", item.file, item.problem)
    recordings = [item.recording for item in good]
    labels = {recording.label for recording in recordings}
    conditions = {recording.condition for recording in recordings}
    attributes = Attributes(
        bdx_version=version("bdx"),
        dataset=entry.name,
        citation=entry.citation,
        identity=identity(inputs, skipped),
        classes=[label for label in spellings.classes if label in labels],
        conditions=[condition for condition in spellings.conditions if condition in conditions],
        preprocessor=preprocessor,
        image_dtype=preprocessor.transform.dtype,
        recordings=recordings,
        absent=inventory.absent,
        differing=inventory.differing,
        skipped=skipped,
    )
    return attributes, good


def _announce(draft: Draft, attributes: Attributes, out: str) -> None:
    """Say how large the store will be, and refuse one that cannot fit."""
    arrays = draft.arrays(attributes)
    count = arrays["image"].count
    if count > MOST_WINDOWS:
        raise BdxError(f"{count:,} windows are more than a store holds ({MOST_WINDOWS:,}). Raise --hop.")
    size = count * sum(array.chunk_size for array in arrays.values())
    log.info("%s will hold %s windows in %s MB.", out, f"{count:,}", f"{size / 1e6:,.0f}")
    draft.check_space(size)
