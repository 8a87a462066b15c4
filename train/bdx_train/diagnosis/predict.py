"""Diagnose recordings with a finished run, through the functions that built its store."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from bdx_prep import transforms
from bdx_prep.bearings import check_orders, check_rpm
from bdx_prep.readers import Signal
from bdx_prep.support.columns import Columns
from bdx_prep.support.errors import BdxError
from bdx_prep.support.parallel import Workers, at_once
from bdx_prep.support.text_layout import TextLayout

from ..evaluation import inference
from ..evaluation.doubts import UNVETTED
from .decision import Knowledge
from .examine import examine
from .inputs import Input, Reading, expand, read
from .result import Diagnosis

if TYPE_CHECKING:
    from ..runs import Run


def predict(
    run: "Run",
    inputs: Input | Iterable[Input],
    *,
    rate: float | None = None,
    channel: str | int | None = None,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
    layout: TextLayout | None = None,
    columns: Columns | None = None,
) -> list[Diagnosis]:
    """Diagnose each recording in `inputs`: a file, a folder, a 1-D array, a `Signal`, or a list of those.

    `rate` (Hz), `channel` and `rpm` are for recordings that do not settle them. `orders` holds the bearing's fault
    frequencies in shaft orders, for recordings outside the run's data set that state none. A file that holds several
    recordings gives a diagnosis for each; `layout` and `columns` are those of `bdx_prep.read_all`. A recording that
    cannot be read has an `error`, and the others are unaffected.
    """
    rpm = None if rpm is None else check_rpm(rpm)
    orders = None if orders is None else check_orders(orders)
    recordings = expand(inputs, rate=rate)
    _ = run.model, run.calibration  # a damaged run is one error, not one for each file
    count, threads = at_once(recordings), torch.get_num_threads()
    reading = Reading(rate, channel, layout, columns)
    attempt = partial(_attempt, run, knowledge(run), max(threads // count, 1), reading, rpm, orders)
    if len(recordings) == 1:
        return attempt(recordings[0])
    try:
        found = Workers(count).map(attempt, [(item,) for item in recordings], description="Diagnosing", apart=True)
    finally:
        torch.set_num_threads(threads)
    return [diagnosis for of_file in found for diagnosis in of_file]


def _attempt(
    run: "Run",
    learnt: Knowledge,
    threads: int,
    reading: Reading,
    rpm: float | None,
    orders: Mapping[str, float] | None,
    item: str | Signal,
) -> list[Diagnosis]:
    """Diagnose each recording of one input."""
    torch.set_num_threads(threads)
    file = item if isinstance(item, str) else item.file

    def failed(name: str, error: Exception) -> Diagnosis:
        return Diagnosis(name, classes=run.classes, error=str(error).removeprefix(f"{name}: "))

    try:
        signals = read(item, reading, run.config) if isinstance(item, str) else [item]
    except (BdxError, OSError) as error:
        return [failed(file, error)]
    diagnoses = []
    for signal in signals:
        named = replace(signal, file=signal.name, part=None, rpm=rpm or signal.rpm)
        try:
            diagnoses.append(examine(learnt, partial(_network, run), named, orders or signal.orders))
        except BdxError as error:
            diagnoses.append(failed(signal.name, error))
    return diagnoses


def knowledge(run: "Run") -> Knowledge:
    """Return what the decision needs of a run."""
    config = run.config
    unvetted = run.metrics["adapted"] and "vetted" not in run.calibration
    doubts = [*run.metrics["warnings"], *([UNVETTED] if unvetted else [])]
    rates = sorted({row["original_rate"] for row in config["recordings"]})
    return Knowledge(run.classes, config["faults"], config["input"], rates, run.calibration, doubts)


def _network(run: "Run", windows: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    images = transforms.apply(run.config["input"]["transform"], windows, lines)
    features, logits = inference.infer(run.model, images)
    return images, features, inference.probabilities(logits, run.calibration["temperature"])
