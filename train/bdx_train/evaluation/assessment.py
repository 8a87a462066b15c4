"""What follows the last step: calibrate, score the held-out windows, and gather what the report shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bdx_prep import BdxError, open_store

from ..data.images import Disturbance, read_images
from ..data.provenance import refuse_leak
from ..data.splits import Domain, check_match, select, spread
from ..data.task import KNOWN_BEARING, Task, divide
from ..models.network import Network
from ..runs import Results
from ..training.devices import pick_device
from ..training.settings import SUPERVISED, TrainSettings, names
from . import health
from .calibration import calibrate
from .inference import observe, probabilities
from .scores import score

if TYPE_CHECKING:
    from ..runs import Run

_MOST_VALIDATION, _EMBEDDED, _DOUBTFUL = 1024, 200, 8


def assess(model: Network, task: Task, settings: TrainSettings) -> Results:
    calibration = calibrate(model.eval(), task.training, task.validation)
    validation, test, noise = task.validation[0].sample(_MOST_VALIDATION), task.test, Disturbance(settings.snr)
    # Few-shot validation windows belong to the target, and stay masked.
    from_target = (validation.labels < 0).all()
    seen_features, seen_logits = observe(model, validation)
    features, logits = observe(model, test, noise, seed=settings.seed)
    seen_chances, chances = (probabilities(values, calibration["temperature"]) for values in (seen_logits, logits))
    metrics = score(test, chances, task.classes, settings, task.labels_seen)
    metrics["warnings"] += health.warnings(task, validation, seen_logits, logits)
    metrics["warnings"] += health.target_warnings(task, calibration)
    rows = _rows(test, chances, task.classes, "target" if task.transfer else "source", "test")
    rows += _rows(validation, seen_chances, task.classes, "target" if from_target else "source", "validation")
    header = ["recording", "offset", "domain", "split", "label", "predicted", "confidence"]
    few_seen, few_test = spread(0 if from_target else len(validation), _EMBEDDED), spread(len(test), _EMBEDDED)
    doubtful = np.argsort(chances.max(axis=1), kind="stable")[:_DOUBTFUL]
    samples = {
        "features": np.concatenate([seen_features[few_seen], features[few_test]]),
        "domain": np.repeat([0, int(task.transfer)], [len(few_seen), len(few_test)]),
        "label": np.concatenate([validation.labels[few_seen], test.labels[few_test]]),
        "doubtful_images": read_images(test[doubtful]),
        "doubtful_rows": doubtful,
    }
    return Results(metrics, calibration, [*header, *(f"p_{name}" for name in task.classes)], rows, samples)


def evaluate(run: "Run", *, store: Any, cond: Any, snr: float | None, device: str) -> dict[str, Any]:
    """Score a run on the test windows that its own protocol sets aside in a store. See `Run.evaluate`."""
    own, method = run.config["settings"], run.config["method"]
    settings = TrainSettings(
        store=store,
        cond=own["tgt"] or own["cond"] if cond is None else cond,
        snr=snr,
        **{name: own[name] for name in ("protocol", "fold", "seed")},
    )
    opened = open_store(str(settings.store))
    check_match(opened, run.config["input"], what=f"the run {run.path}")
    domain = select(opened, settings.cond, run.classes, by_fault=settings.protocol == "bearing")
    test = divide(domain, method if method in SUPERVISED else "target", settings).test
    if not len(test):
        raise BdxError(f"The recordings of {opened.path} are too short to leave any test windows.")
    _check_unseen(run, test, settings)
    try:
        _, logits = observe(run.model.to(pick_device(device)), test, Disturbance(snr), seed=settings.seed)
    finally:
        run.model.cpu()
    chances = probabilities(logits, run.calibration["temperature"])
    metrics = score(test, chances, run.classes, settings, run.labels_seen)
    metrics["warnings"] += [
        f"At training: {text}" for text in run.metrics["warnings"] if text not in metrics["warnings"]
    ]
    metrics["adapted"] = run.metrics["adapted"]
    return metrics


def _check_unseen(run: "Run", test: Domain, settings: TrainSettings) -> None:
    """Refuse test windows that the labels of the run or of its parents have reached."""
    own = run.config["settings"]
    seen = run.labels_seen
    if settings.protocol == "bearing":
        refuse_leak(seen, test, unit="bearing", problem=KNOWN_BEARING)
    is_own_store = test.store.identity == run.config["tgt_store"]["identity"]
    is_own_test = is_own_store and set(names(settings.cond)) == set(names(own["tgt"] or own["cond"]))
    if settings.protocol == "paper" and is_own_test:  # the paper's own draw overlaps its training, and says so
        seen = [item for item in seen if item.inherited]
    remedy = (
        "Under the paper protocol, a run trains on windows all over its labelled conditions: choose another --cond."
        if settings.protocol == "paper"
        else "Choose another --cond, or a store built without --max-windows."
    )
    problem = "The model saw labels of the test windows in {count} recordings, such as {file}. " + remedy
    refuse_leak(seen, test, unit="sample", problem=problem)


def _rows(domain: Domain, chances: np.ndarray, classes: list[str], side: str, split: str) -> list[list[object]]:
    store, known = domain.store, [*classes, ""]
    columns = store.recording[domain.indices], store.offset[domain.indices].tolist(), domain.labels
    return [
        [
            store.recordings[number]["file"],
            offset,
            side,
            split,
            known[label],
            known[row.index(max(row))],
            max(row),
            *row,
        ]
        for number, offset, label, row in zip(*columns, chances.astype(float).round(6).tolist(), strict=True)
    ]
