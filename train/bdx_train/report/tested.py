"""How much signal stands behind some scores. Windows overlap and runs share them, so counting windows overstates it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bdx_prep import BdxError

from ..runs import RunFolder

_MEANINGS = {
    "blocked": "the last 20% in time of each recording",
    "recording": "files that were never trained on",
    "paper": "the papers' split, which is optimistic: training may see the test windows or their neighbours",
    "bearing": "bearings whose labels were never trained on",
}


@dataclass(frozen=True)
class Tested:
    """The signal that labelled test windows cover, with each sample counted once."""

    seconds: float
    recordings: int


def tested_by(runs: Iterable[RunFolder]) -> Tested | None:
    """Return what these runs were scored on, or None if their predictions are gone."""
    spans = defaultdict(set)  # by a recording's hash: the start and stop of each window, in seconds
    for run in {_test_key(run): run for run in runs}.values():
        try:
            rows = run.predictions()
        except BdxError:
            return None
        made = run.config.input.preprocessor
        recordings = {recording.file: recording for recording in run.config.recordings}  # the target's come last
        for row in rows:
            if row.get("split") == "test" and row["label"] and row["recording"] in recordings:
                recording = recordings[row["recording"]]
                rate = made.rate_for(recording.original_rate)
                start = int(row["offset"])
                spans[recording.sha256].add((start / rate, (start + made.window) / rate))
    return Tested(sum(map(_covered, spans.values())), len(spans))


def protocol_sentence(runs: Iterable[RunFolder], tested: Tested | None) -> str:
    """State which windows were tested, and how much signal they are."""
    settings = [run.config.settings for run in runs]
    protocols = sorted({each.protocol for each in settings})
    sentences = [f"Protocol {protocol} tests {_MEANINGS[protocol]}." for protocol in protocols]
    if {each.match for each in settings} == {"fault"}:  # otherwise the rows' names tell
        sentences.append("Classes are fault types.")
    if tested is None:
        sentences.append("The tested seconds are unknown, because a run's predictions.csv cannot be read.")
    elif tested.recordings:
        recordings = f"{tested.recordings} recording{'' if tested.recordings == 1 else 's'}"
        sentences.append(
            f"The scores rest on {tested.seconds:.{1 if tested.seconds >= 1 else 3}f} independent seconds of "
            f"{recordings}: a sample counts once, however many windows and runs hold it."
        )
    return " ".join(sentences)


def _test_key(run: RunFolder) -> tuple[object, ...]:
    """Runs with one key were scored on the same windows, so only one of them is read."""
    config = run.config
    settings = config.settings
    draw = (config.regime, settings.seed) if settings.protocol == "paper" else ()
    where = (config.tgt_store.identity, settings.tgt or settings.cond, settings.protocol, settings.fold)
    return (*where, *draw, settings.match, *run.classes)


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    """Return the length of the union of some spans."""
    starts, stops = np.array(sorted(spans)).T
    reached = np.maximum.accumulate(stops)
    return float((reached - np.maximum(starts, np.r_[0, reached[:-1]])).sum())
