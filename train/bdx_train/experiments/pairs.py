"""The (source, target) conditions of a sweep. Either side may be several conditions, with commas."""

from collections.abc import Iterable
from itertools import permutations, product
from typing import Any

from bdx_prep import BdxError, Store, open_store

from ..settings import Conditions, TrainSettings, names

Pair = tuple[str, str]


def checked_pairs(pairs: Iterable[Any], settings: TrainSettings) -> list[Pair]:
    """Return each pair once, as text. A side may be a list, or names joined by +."""
    checked = []
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise BdxError(f"`pairs` takes (source, target) pairs, as in [(0, 3), (3, 0)], and {pair!r} is not one.")
        written = TrainSettings(src=pair[0], tgt=pair[1])
        source = _with_commas(str(written.src), settings.store)
        target = _with_commas(str(written.tgt), settings.tgt_store or settings.store)
        checked.append((source, target))
    return list(dict.fromkeys(checked))


def all_pairs(settings: TrainSettings) -> list[Pair]:
    """Return every pair of a labelled condition and another one."""
    store = open_store(str(settings.store))
    pairs: Iterable[Any] = permutations(store.conditions, 2)
    if settings.tgt_store:
        pairs = product(store.conditions, open_store(settings.tgt_store).conditions)
    labelled = _labelled(store)
    usable = [(source, target) for source, target in pairs if source in labelled]
    if not usable:
        raise BdxError(f"A sweep needs a labelled condition and another one; {store.path} has no such pair.")
    return usable


def held_out_pairs(hold_out: Conditions, settings: TrainSettings) -> list[Pair]:
    """Return a pair for each target, or for "each" one, whose source is every other labelled condition."""
    store = open_store(str(settings.store))
    target_store = open_store(settings.tgt_store) if settings.tgt_store else store
    written = str(TrainSettings.among({"tgt": hold_out}).tgt)
    if written in target_store.conditions:
        targets = [written]
    else:
        targets = target_store.conditions if written == "each" else names(written)
    is_same_data = target_store.dataset == store.dataset
    pairs = []
    for target in targets or [""]:
        if target not in target_store.conditions:
            choices = ", ".join(target_store.conditions)
            raise BdxError(f"{target_store.path} has no condition {target!r}. --hold-out takes each, or: {choices}.")
        sources = [name for name in _labelled(store) if not (is_same_data and name == target)]
        if not sources:
            raise BdxError(f"With {target!r} held out, {store.path} has no labelled condition to train on.")
        pairs.append((",".join(sources), target))
    return pairs


def _with_commas(side: str, store: str | None) -> str:
    """A + joins conditions, unless it is part of one's name."""
    if "+" not in side:
        return side
    conditions = open_store(str(store)).conditions
    listed = [[name] if name in conditions else name.split("+") for name in names(side)]
    return ",".join(part.strip() for parts in listed for part in parts)


def _labelled(store: Store) -> list[str]:
    with_labels = {condition for label, condition in store.counts() if label is not None}
    return [condition for condition in store.conditions if condition in with_labels]
