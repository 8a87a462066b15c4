"""What a run of format 1 saw with labels. It recorded only the names of the conditions."""

from collections.abc import Set
from dataclasses import replace
from pathlib import Path

from bdx_prep.support.terminal import log

from ..data.provenance import Seen, inherit
from ..training.settings import names
from . import Run, is_remote, peek
from .layout import PRETRAINED


def labels_seen(run: Run, descendants: Set[Path] = frozenset()) -> list[Seen]:
    """Work out a run's record from its protocol, its predictions and its parents. Where in doubt, count it as seen."""
    if run.config["format_version"] > 1:
        return run.labels_seen
    settings = run.config["settings"]
    own = _own(run)
    if run.config["method"] != "finetune" or settings["scratch"]:
        return own
    visited = {*descendants, run.path.resolve()}
    path = Path(settings["from_"] or run.path / PRETRAINED)
    parent = None if is_remote(str(path)) or path.resolve() in visited else peek(path)
    if parent and parent.finished:
        return [*own, *inherit(labels_seen(parent, visited))]
    if not settings["src"]:
        log.warning("%s started from %s, which is gone, so bdx cannot check what that run saw.", run.path, path)
    return [*own, *inherit(_by_name(run, run.config["store"]["dataset"], names(settings["src"])))]


def _own(run: Run) -> list[Seen]:
    """The recordings that gave validation windows are known by content, and the rest by their condition's name."""
    labelled = run.config["labelled"]
    is_finetuned = run.config["method"] == "finetune"
    side = "target" if is_finetuned else "source"
    splits = {"blocked": ["validation"], "bearing": ["validation"], "paper": ["test"]}
    proof = splits.get(run.config["settings"]["protocol"], [])
    files = {row["recording"] for row in run.predictions() if row["domain"] == side and row["split"] in proof}
    # The source's rows come before the target's, and the two may share a file's name.
    rows = run.config["recordings"] if is_finetuned else reversed(run.config["recordings"])
    by_file = {row["file"]: row for row in rows}
    by_content = [_seen(run, by_file[file], labelled["dataset"]) for file in sorted(files & by_file.keys())]
    return [*by_content, *_by_name(run, labelled["dataset"], labelled["condition"])]


def _by_name(run: Run, dataset: str, conditions: list[str]) -> list[Seen]:
    protocol = run.config["settings"]["protocol"]
    rows = run.config["recordings"]
    if protocol == "bearing":  # a condition's name would take in the bearings that were held out
        rows = []
    if protocol == "recording":
        rows = [row for row in rows if int(row["sha256"], 16) % 10 < 7]
    return [replace(_seen(run, row, dataset), conditions=conditions) for row in rows]


def _seen(run: Run, row: dict, dataset: str) -> Seen:
    stop = 0.7 if run.config["settings"]["protocol"] in ("blocked", "bearing") else 1.0
    return Seen(row["sha256"], row["asked_channel"], [[0.0, stop]], dataset)
