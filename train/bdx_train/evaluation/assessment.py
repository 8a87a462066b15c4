"""What follows the last step: calibrate, score the held-out windows, and gather what the report shows."""

from dataclasses import replace

import numpy as np

from ..data.images import Augmentation, read_images
from ..data.splits import Domain, spread
from ..data.task import Task
from ..models.network import Network
from ..settings import TrainSettings
from . import health
from .calibration import calibrate
from .gradcam import grad_cam
from .inference import observe, probabilities
from .metrics import Results
from .scores import score

_MOST_VALIDATION = 1024  # windows in predictions.csv
_EMBEDDED = 200  # windows of each side in the t-SNE figure
_DOUBTFUL = 8  # least confident windows on the page
_EXPLAINED = 10  # classes that get a Grad-CAM on the page
_COLUMNS = ("recording", "offset", "domain", "split", "label", "predicted", "confidence")


def assess(model: Network, task: Task, settings: TrainSettings, *, knows_its_chances: bool = False) -> Results:
    """Return the results of a trained model. Test labels reach only the scores and the report.

    `knows_its_chances` is the method's claim: see `Outcome`.
    """
    calibration = calibrate(model.eval(), task.training, task.validation, knows_its_chances=knows_its_chances)
    validation = task.validation[0].sample(_MOST_VALIDATION)
    test = task.test
    validation_features, validation_logits = observe(model, validation)
    test_features, test_logits = observe(model, test, Augmentation(settings.snr), seed=settings.seed)
    validation_probabilities = probabilities(validation_logits, calibration["temperature"])
    test_probabilities = probabilities(test_logits, calibration["temperature"])

    metrics = score(test, test_probabilities, task.classes, settings, task.labels_seen, faults=task.faults)
    doubts = (
        *metrics.doubts,
        *health.training_doubts(task, validation, validation_logits),
        *(() if knows_its_chances else health.transfer_doubts(task, validation, validation_logits, test_logits)),
        *health.target_doubts(task, calibration),
    )

    validates_on_target = (validation.labels < 0).all()  # few-shot validation windows, which stay masked
    validation_side = "target" if validates_on_target else "source"
    rows = _rows(test, test_probabilities, task.classes, "target" if task.transfer else "source", "test")
    rows += _rows(validation, validation_probabilities, task.classes, validation_side, "validation")
    header = [*_COLUMNS, *(f"p_{name}" for name in task.classes)]

    drawn_validation = spread(0 if validates_on_target else len(validation), _EMBEDDED)
    drawn_test = spread(len(test), _EMBEDDED)
    doubtful = np.argsort(test_probabilities.max(axis=1), kind="stable")[:_DOUBTFUL]
    samples = {
        "features": np.concatenate([validation_features[drawn_validation], test_features[drawn_test]]),
        "domain": np.repeat([0, int(task.transfer)], [len(drawn_validation), len(drawn_test)]),
        "label": np.concatenate([validation.labels[drawn_validation], test.labels[drawn_test]]),
        "doubtful_images": read_images(test[doubtful]),
        "doubtful_rows": doubtful,
        **_explanations(model, test, test_probabilities),
    }
    return Results(replace(metrics, doubts=doubts), calibration, header, rows, samples)


def _explanations(model: Network, test: Domain, by_window: np.ndarray) -> dict[str, np.ndarray]:
    """Return the Grad-CAM of each predicted class's window of median confidence. The arrays are empty without one."""
    order = np.argsort(by_window.max(axis=1), kind="stable")
    predicted = by_window.argmax(axis=1)[order]
    by_class = [order[predicted == number] for number in np.unique(predicted)[:_EXPLAINED]]
    rows = np.array([windows[len(windows) // 2] for windows in by_class])
    images = read_images(test[rows])
    heat = grad_cam(model, images)
    if heat is None:
        return {"heat": np.empty(0)}
    return {"heat": heat, "heat_images": images, "heat_rows": rows}


def _rows(domain: Domain, by_window: np.ndarray, classes: list[str], side: str, split: str) -> list[list[object]]:
    """Return the rows of predictions.csv for a domain and its windows' probabilities."""
    store = domain.store
    rounded = by_window.astype(float).round(6).tolist()
    rows = []
    for index, label, shares in zip(domain.indices, domain.labels, rounded, strict=True):
        file = store.recordings[store.recording[index]].file
        truth = classes[label] if label >= 0 else ""
        confidence = max(shares)
        predicted = classes[shares.index(confidence)]
        rows.append([file, int(store.offset[index]), side, split, truth, predicted, confidence, *shares])
    return rows
