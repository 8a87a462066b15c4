"""Scoring a finished run again: on another store or condition, or under noise."""

import os
from dataclasses import replace

import numpy as np

from bdx_prep import BdxError, Store, open_store

from .data.images import Augmentation
from .data.provenance import refuse_leak
from .data.splits import Domain, check_fault_types, check_match, select
from .data.task import KNOWN_BEARING, divide
from .evaluation.doubts import Kind
from .evaluation.inference import observe, probabilities
from .evaluation.metrics import Metrics
from .evaluation.scores import score
from .methods.registry import METHODS
from .models.network import Network
from .runs import RunFolder
from .settings import TrainSettings, names
from .training.devices import pick_device


def rescore(
    run: RunFolder,
    model: Network,
    *,
    store: str | os.PathLike[str] | Store,
    cond: object,
    snr: float | None,
    match: str | None,
    device: str,
) -> Metrics:
    """Score a run's model on the test windows that its own protocol sets aside in a store. See `Run.evaluate`."""
    own = run.config.settings
    settings = TrainSettings(
        store=store,  # type: ignore[arg-type]
        cond=(own.tgt or own.cond) if cond is None else cond,  # type: ignore[arg-type]
        snr=snr,
        protocol=own.protocol,
        fold=own.fold,
        match=own.match if match is None else match,
        seed=own.seed,
    )
    opened = open_store(str(settings.store))
    if run.config.method in METHODS:  # a plug-in need not be loaded
        opened = METHODS[run.config.method].view_of(opened)
    check_match(opened, run.config.input.preprocessor, what=f"the run {run.path}")
    scored_as = run.classes
    if settings.by_fault:
        check_fault_types(run.config.faults, what=f"the run {run.path}")
        scored_as = [fault or name for name, fault in zip(run.classes, run.config.faults, strict=True)]
    faults = dict(zip(scored_as, run.config.faults, strict=True))
    classes = list(faults)
    domain = select(opened, settings.cond, classes, by_fault=settings.by_fault)
    test = divide(domain, run.config.regime, settings).test
    if not len(test):
        raise BdxError(f"The recordings of {opened.path} are too short to leave any test windows.")
    is_own_store = opened.identity == run.config.tgt_store.identity
    is_own_test = is_own_store and set(names(settings.cond)) == set(names(own.tgt or own.cond))
    _check_unseen(run, test, is_own_test=is_own_test)

    try:
        _, logits = observe(model.to(pick_device(device)), test, Augmentation(snr), seed=settings.seed)
    finally:
        model.cpu()
    belongs = np.array(scored_as)[:, None] == classes  # the classes of one fault type pool their probability
    shares = probabilities(logits, run.calibration["temperature"]) @ belongs
    metrics = score(test, shares, classes, settings, run.labels_seen, faults=list(faults.values()))
    trained = run.metrics
    # Which classes go unscored is a fact of each test, and `metrics` has its own.
    earlier = [doubt for doubt in trained.doubts if doubt.kind != Kind.UNSCORED_CLASSES]
    return replace(
        metrics,
        doubts=(*metrics.doubts, *(replace(doubt, sentence=f"At training: {doubt.sentence}") for doubt in earlier)),
        adapted=trained.adapted,
        forecast=trained.forecast if is_own_test and snr == trained.snr and classes == run.classes else None,
    )


def _check_unseen(run: RunFolder, test: Domain, *, is_own_test: bool) -> None:
    """Refuse test windows that the labels of the run or of its parents have reached."""
    protocol = run.config.settings.protocol
    seen = run.labels_seen
    if protocol == "bearing":
        refuse_leak(seen, test, unit="bearing", problem=KNOWN_BEARING)
    if protocol == "paper" and is_own_test:  # the paper's own draw overlaps its training, and says so
        seen = [item for item in seen if item.inherited]
    remedy = (
        "Under the paper protocol, a run trains on windows all over its labelled conditions: choose another --cond."
        if protocol == "paper"
        else "Choose another --cond, or a store built without --max-windows."
    )
    problem = "The model saw labels of the test windows in {count} recordings, such as {file}. " + remedy
    refuse_leak(seen, test, unit="sample", problem=problem)
