"""Diagnose recordings with a finished run, through the functions that built its store."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from bdx_prep import transforms
from bdx_prep.bearings import check_orders, check_rpm
from bdx_prep.errors import BdxError
from bdx_prep.evidence import envelope
from bdx_prep.parallel import Workers, at_once
from bdx_prep.readers import Signal
from bdx_prep.windows import check_samples, resample, slice_windows

from .. import inference
from .calibration import novelty
from .inputs import Input, expand, read, recall
from .result import Diagnosis

if TYPE_CHECKING:
    from ..runs import Run

_BLOCK = 64  # windows whose images are in memory at once
_WAVEFORM = 4000  # points


def predict(
    run: "Run",
    inputs: Input | Iterable[Input],
    *,
    rate: float | None = None,
    channel: str | int | None = None,
    rpm: float | None = None,
    orders: Mapping[str, float] | None = None,
) -> list[Diagnosis]:
    """Diagnose each recording in `inputs`: a file, a folder, a 1-D array, a `Signal`, or a list of those.

    `rate` (Hz), `channel` and `rpm` are for recordings that do not settle them. `orders` holds the bearing's fault
    frequencies in shaft orders, where they differ from those of the run's data set. A recording that cannot be
    diagnosed has an `error`, and the others are unaffected.
    """
    rpm = None if rpm is None else check_rpm(rpm)
    orders = None if orders is None else check_orders(orders)
    recordings = expand(inputs, rate=rate)
    _ = run.model, run.calibration  # a damaged run is one error, not one for each file
    count, threads = at_once(recordings), torch.get_num_threads()
    attempt = partial(_attempt, run, max(threads // count, 1), rate, channel, rpm, orders)
    if len(recordings) == 1:
        return [attempt(recordings[0])]
    try:
        return Workers(count).map(attempt, [(item,) for item in recordings], description="Diagnosing", apart=True)
    finally:
        torch.set_num_threads(threads)


def _attempt(
    run: "Run",
    threads: int,
    rate: float | None,
    channel: str | int | None,
    rpm: float | None,
    orders: Mapping[str, float] | None,
    item: str | Signal,
) -> Diagnosis:
    torch.set_num_threads(threads)
    name = item if isinstance(item, str) else item.file
    try:
        known = recall(item, run.config) if isinstance(item, str) else {}
        if isinstance(item, str):
            item = read(item, known, rate=rate, channel=channel, usual=run.config["input"]["channel"])
        return _diagnose(run, replace(item, file=name, rpm=rpm or item.rpm), orders or known.get("orders"))
    except (BdxError, OSError) as error:
        return Diagnosis(name, classes=run.classes, error=str(error).removeprefix(f"{name}: "))


def _diagnose(run: "Run", signal: Signal, orders: Mapping[str, float] | None) -> Diagnosis:
    stored, original_rate = run.config["input"], signal.known_rate()
    check_samples(signal.samples)
    rate = original_rate if original_rate in stored["rates"] else stored["rate"]
    lines = transforms.lines(stored["transform"]["name"], rate=rate, rpm=signal.rpm, orders=orders or stored["orders"])
    samples = resample(signal.samples, rate=original_rate, to=rate)
    windows = slice_windows(samples, window=stored["window"], hop=stored["hop"])

    probabilities = np.empty((len(windows), len(run.classes)), np.float32)
    novelties, middle = np.empty(len(windows), np.float32), len(windows) // 2
    for start in range(0, len(windows), _BLOCK):
        part = slice(start, start + _BLOCK)
        images = transforms.apply(stored["transform"], windows[part], np.tile(lines, (len(windows[part]), 1)))
        features, logits = inference.infer(run.model, images)
        probabilities[part] = inference.probabilities(logits, run.calibration["temperature"])
        novelties[part] = novelty(run.calibration, features, windows[part])
        if start <= middle < part.stop:
            image = images[middle - start].copy()

    means, distance = probabilities.mean(axis=0, dtype=np.float64), float(np.median(novelties))
    best, familiar = int(means.argmax()), distance <= 1
    if familiar:  # an unfamiliar recording may be of another bearing, whose lines the run's orders would misname
        orders = orders or stored["orders"]
    evidence = (
        envelope(signal.samples, rate=original_rate, rpm=signal.rpm, orders=orders) if signal.rpm and orders else None
    )
    claim = run.config["faults"][best] if familiar else None
    return Diagnosis(
        signal.file,
        label=run.classes[best] if familiar else None,
        confidence=float(means[best]) if familiar else None,
        familiar=familiar,
        agreement=float(np.mean(probabilities.argmax(axis=1) == best)),
        closest=run.classes[best],
        novelty=distance,
        verdict=evidence.verdict(claim) if evidence and claim else None,
        classes=run.classes,
        channel=signal.channel,
        rate=rate,
        seconds=len(signal.samples) / original_rate,
        offsets=np.arange(len(windows)) * stored["hop"],
        probabilities=probabilities,
        novelties=novelties,
        waveform=_outline(signal.samples),
        image=image,
        evidence=evidence,
    )


def _outline(samples: np.ndarray) -> np.ndarray:
    """Shorten a signal for drawing to the lowest and highest sample of each stretch, so that no impact is lost."""
    if len(samples) <= _WAVEFORM:
        return samples.astype(np.float32)
    starts = np.linspace(0, len(samples), _WAVEFORM // 2, endpoint=False).astype(np.int64)
    extremes = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    return np.stack(extremes, axis=1, dtype=np.float32).ravel()
