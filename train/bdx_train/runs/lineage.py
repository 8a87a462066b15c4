"""What a run saw with labels. Format 1 recorded only the names of the conditions, so the rest is worked out here."""

from collections.abc import Set
from dataclasses import replace
from pathlib import Path

from bdx_prep.support.terminal import log

from ..data.provenance import Seen, inherit
from ..settings import Regime, names
from . import layout
from .config import KnownRecording, LabelledConditions, RunConfig

# By protocol, the split whose rows in predictions.csv show that a recording was labelled.
_LABELLED_SPLIT = {"blocked": "validation", "bearing": "validation", "paper": "test"}


def labels_seen(folder: Path, config: RunConfig, descendants: Set[Path] = frozenset()) -> list[Seen]:
    """Return a run's record, or make it from its protocol, predictions and parents. Where in doubt, count as seen."""
    if config.labelled is None:
        return list(config.labels_seen or ())
    settings = config.settings
    own = _own(folder, config, config.labelled)
    if config.regime is not Regime.FEW_SHOT or settings.scratch:
        return own
    visited = {*descendants, folder.resolve()}
    parent = Path(settings.from_ or folder / layout.PRETRAINED)
    may_open = not layout.is_remote(str(parent)) and parent.resolve() not in visited
    parent_config = layout.read_config(parent) if may_open else None
    if parent_config and layout.is_finished(parent):
        return [*own, *inherit(labels_seen(parent, parent_config, visited))]
    if not settings.src:
        log.warning("%s started from %s, which is gone, so bdx cannot check what that run saw.", folder, parent)
    return [*own, *inherit(_by_name(config, config.store.dataset, names(settings.src)))]


def _own(folder: Path, config: RunConfig, labelled: LabelledConditions) -> list[Seen]:
    """The recordings that gave validation windows are known by content, and the rest by their condition's name."""
    is_finetuned = config.regime is Regime.FEW_SHOT
    side = "target" if is_finetuned else "source"
    split = _LABELLED_SPLIT.get(config.settings.protocol)
    rows = layout.read_predictions(folder)
    files = {row["recording"] for row in rows if row["domain"] == side and row["split"] == split}
    # The source's recordings come before the target's, and the two may share a file's name.
    recordings = config.recordings if is_finetuned else reversed(config.recordings)
    by_file = {recording.file: recording for recording in recordings}
    by_content = [_seen(config, by_file[file], labelled.dataset) for file in sorted(files & by_file.keys())]
    return [*by_content, *_by_name(config, labelled.dataset, labelled.condition)]


def _by_name(config: RunConfig, dataset: str, conditions: list[str]) -> list[Seen]:
    recordings = config.recordings
    if config.settings.protocol == "bearing":  # a condition's name would take in the bearings that were held out
        recordings = []
    if config.settings.protocol == "recording":
        recordings = [recording for recording in recordings if int(recording.sha256, 16) % 10 < 7]
    return [replace(_seen(config, recording, dataset), conditions=conditions) for recording in recordings]


def _seen(config: RunConfig, recording: KnownRecording, dataset: str) -> Seen:
    stop = 0.7 if config.settings.protocol in ("blocked", "bearing") else 1.0
    return Seen(recording.sha256, recording.asked_channel, [[0.0, stop]], dataset)
