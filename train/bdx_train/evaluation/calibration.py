"""How far to trust a network: a temperature for its confidence, and limits on what it has seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.spectra import spectrum_shape
from ..data.splits import Domain, spread
from . import inference, passages
from .familiarity import distances, is_portable, levels
from .passages import Passages

QUANTILE = 0.99  # of the run's own distances
MARGIN = 1.5  # on that quantile: a later recording lies further off than the next second of the same one

_WINDOWS = (240, 160)  # observed of the labelled windows: training, validation
_WINDOWS_OF_LARGE = (80, 48)
_LARGE = 5_000_000  # parameters
_PASSAGES = 96  # at most, of each side, unless there are more classes
_PASSAGE_LENGTH = 32  # windows, at least, where the recording has as many
_SAME_SPECTRUM = 1e-3  # dB; windows closer than this are copies, as where two files share a channel
_TEMPERATURES = np.geomspace(1, 16, 81)


@dataclass(frozen=True)
class _Observed:
    windows: Domain
    features: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, model: Any, windows: Domain) -> "_Observed":
        return cls(windows, *inference.observe(model, windows))

    def __getitem__(self, which: np.ndarray) -> "_Observed":
        return _Observed(self.windows[which], self.features[which], self.logits[which])


def calibrate(
    model: Any, training: Sequence[Domain], validation: Sequence[Domain], *, knows_its_chances: bool = False
) -> dict[str, np.ndarray]:
    """Return the temperature, the passages, and each view's reference windows and threshold.

    Give one `Domain` per domain, the labelled one first. Unlabelled windows join the reference only where their passage
    matches a labelled class. A model that knows its chances is the judge of that.
    """
    large = sum(parameter.numel() for parameter in model.parameters()) > _LARGE
    most_training, most_validation = _WINDOWS_OF_LARGE if large else _WINDOWS
    labelled = [training[0].labelled(), validation[0].labelled()]
    unlabelled = [domain for domain in (*training, *validation) if len(domain) and (domain.labels < 0).all()]
    portable = is_portable(training[0].store.transform)
    share = 1 if unlabelled and not portable else 2  # without a target, the labelled windows get its room
    groups = [_Observed.of(model, labelled[0].sample(share * most_training))]
    calibration = {"temperature": np.ones(1, np.float32), "vetted": np.ones(1, bool)}
    if len(labelled[1]):
        held_out = _Observed.of(model, labelled[1].sample(share * most_validation))
        groups.append(held_out)
        calibration["temperature"][0] = fit_temperature(held_out.logits, held_out.windows.labels)
    if not portable:
        most = most_training + most_validation
        kept, matching = _survey(model, labelled, unlabelled, most=most, knows_its_chances=knows_its_chances)
        calibration |= kept.arrays()
        groups += matching

    views = {"features": [group.features for group in groups]}
    if not portable:
        views["spectrum"] = [spectrum_shape(group.windows.store.signals(group.windows.indices)) for group in groups]
    related = _same_bearing if portable else _overlaps
    shared = np.block([[related(group.windows, other.windows) for other in groups] for group in groups])
    for view, parts in views.items():
        reference = np.concatenate(parts)
        if view == "spectrum":
            by_channel = np.hsplit(reference, training[0].store.channels)
            thresholds = [_threshold(spectra, shared, least=_SAME_SPECTRUM) for spectra in by_channel]
        else:
            thresholds = [_threshold(reference, shared)]
        calibration[f"{view}_reference"] = reference
        calibration[f"{view}_threshold"] = np.array(thresholds, np.float32)
    return calibration


def _threshold(reference: np.ndarray, shared: np.ndarray, *, least: float = 0.0) -> float:
    """Return the distance beyond which a window is unfamiliar.

    The pairs that `shared` marks, and those closer than `least`, are no true neighbours.
    """
    between = distances(reference, reference)
    nearest = np.where(shared | (between < least), np.inf, between).min(axis=1)
    nearest = nearest[np.isfinite(nearest)]
    usual = float(np.quantile(nearest, QUANTILE)) if len(nearest) else 0.0
    return max(MARGIN * usual, 1e-6)


def _survey(
    model: Any, labelled: Sequence[Domain], unlabelled: Sequence[Domain], *, most: int, knows_its_chances: bool
) -> tuple[Passages, list[_Observed]]:
    """Return the vetted passages, and about `most` observed windows of the unlabelled ones that match a class."""
    known = _cut(labelled)
    unsure = _cut(unlabelled)
    each = max(most // max(len(unsure), 1), 3)
    labels = [int(part.labels[0]) for part in known]
    agreement = [1.0] * len(known)
    chances = [1.0] * len(known)
    if unsure:
        sampled = [part.sample(each) for part in unsure]
        observed = _Observed.of(model, _joined(sampled))
        passage = np.repeat(np.arange(len(unsure)), [len(part) for part in sampled])
        for number in range(len(unsure)):
            votes = np.bincount(observed.logits[passage == number].argmax(axis=1))
            labels.append(int(votes.argmax()))
            agreement.append(votes.max() / votes.sum())
            chances.append(_chance(observed.logits[passage == number]))
    parts = [*known, *unsure]
    summaries = [*_summarise(known), *_summarise(unsure)]
    kept = Passages(
        signature=np.array([signature for signature, _ in summaries], np.float32),
        level=np.array([level for _, level in summaries], np.float32),
        label=np.array(labels),
        labelled=np.arange(len(parts)) < len(known),
        condition=np.array([part.store.condition[part.indices[0]] for part in parts], np.int64),
        recording=np.array([part.store.recording[part.indices[0]] for part in parts], np.int64),
        unsure=np.array(agreement) < passages.AGREED,
        unknown=np.zeros(len(parts), bool),
    )
    kept = kept.judged(np.array(chances)) if knows_its_chances else kept.vetted()
    if kept.unknown[len(known) :].all():
        return kept, []
    return kept, [observed[~kept.unknown[len(known) + passage]]]


def _chance(logits: np.ndarray) -> float:
    """Return the median window's highest probability, on a scale from 0 for a guess to 1."""
    guess = 1 / logits.shape[1]
    highest = inference.probabilities(logits, np.ones(1)).max(axis=1)
    return float(np.median(highest) - guess) / (1 - guess)


def _cut(domains: Sequence[Domain]) -> list[Domain]:
    """Cut the domains of one store into passages, and return some of every class."""
    if not domains:
        return []
    domain = _joined(domains)
    domain = domain[np.argsort(domain.indices)]
    classes = np.unique(domain.labels)
    passages_of_all = []
    for label in classes:
        places = np.flatnonzero(domain.labels == label)
        recordings = np.split(places, np.flatnonzero(np.diff(domain.store.recording[domain.indices[places]])) + 1)
        room = max(_PASSAGES // len(classes), 2)
        chosen = [recordings[number] for number in spread(len(recordings), room)]
        for recording in chosen:
            count = min(max(len(recording) // _PASSAGE_LENGTH, 1), room // len(chosen))
            passages_of_all += [domain[part] for part in np.array_split(recording, count)]
    return passages_of_all


def _joined(domains: Sequence[Domain]) -> Domain:
    indices = np.concatenate([domain.indices for domain in domains])
    return replace(domains[0], indices=indices, labels=np.concatenate([domain.labels for domain in domains]))


def _summarise(parts: Sequence[Domain]) -> list[tuple[np.ndarray, float]]:
    """Return the signature and the level of each passage of one store."""
    if not parts:
        return []
    store = parts[0].store
    sampled = [part.sample(passages.WINDOWS) for part in parts]
    indices = _joined(sampled).indices
    marks = []
    loudness = []
    for block in np.array_split(indices, len(indices) * store.window * store.channels // 2**21 + 1):
        windows = store.signals(block)
        by_image = passages.uses_images(store.transform)
        marks.append(store.images(block).reshape(len(block), -1) if by_image else spectrum_shape(windows))
        loudness.append(levels(windows).mean(axis=1))
    ends = np.cumsum([len(part) for part in sampled])[:-1]
    pairs = zip(np.split(np.concatenate(marks), ends), np.split(np.concatenate(loudness), ends), strict=True)
    return [(rows.mean(axis=0), float(np.median(decibels))) for rows, decibels in pairs]


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> float:
    """Return the temperature with the least cross-entropy, or 1 where there are no labels.

    It is never below 1. Validation windows come from the training recordings, so their errors are a reason for doubt,
    but their success is no reason to be surer of a new recording. As in Platt scaling, n labels are each trusted only
    to (n + 1) / (n + 2), so that a few windows without an error do not vouch for certainty.
    """
    count, classes = logits.shape
    if not count or classes < 2:
        return 1.0
    targets = np.where(np.arange(classes) == labels[:, None], count + 1, 1 / (classes - 1)) / (count + 2)
    scaled = (logits - logits.max(axis=1, keepdims=True)) / _TEMPERATURES[:, None, None]
    losses = np.log(np.exp(scaled).sum(axis=2)) - (targets * scaled).sum(axis=2)
    return float(_TEMPERATURES[losses.mean(axis=1).argmin()])


def _same_bearing(these: Domain, those: Domain) -> np.ndarray:
    """Mark the pairs of windows from one bearing, or from one file where the bearing is not stated.

    An entry may give all its files one `bearing`, meaning the type. The classes are then what tells bearings apart.
    """
    rows = these.store.recordings
    bearings = [(row.bearing, row.label) if row.bearing else row.sha256 for row in rows]
    numbers = {bearing: number for number, bearing in enumerate(dict.fromkeys(bearings))}
    by_window = np.array([numbers[bearing] for bearing in bearings])[these.store.recording]
    return by_window[these.indices, None] == by_window[those.indices]


def _overlaps(these: Domain, those: Domain) -> np.ndarray:
    """Mark the pairs of windows that share samples: they are closer than any new window could be."""
    store = these.store
    rows = these.indices[:, None]
    columns = those.indices
    if store.identity != those.store.identity:
        return np.zeros((len(rows), len(columns)), bool)
    apart = np.abs(store.offset[rows].astype(np.int64) - store.offset[columns].astype(np.int64))
    return (store.recording[rows] == store.recording[columns]) & (apart < store.window)
