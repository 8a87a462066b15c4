"""Before any image is made: bring the recordings to one rate, count their windows, and name the unusable ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..catalog.entry import Entry
from ..dsp.windows import count_windows
from ..records import Recording, Skipped
from ..support.errors import BdxError
from ..support.limits import LONGEST, SHORTEST
from ..support.parallel import Workers
from ..support.terminal import log
from ..transforms import Preprocessor, Transform
from .settings import HOP, WINDOW, BuildSettings
from .staging import Candidate, Stage, Staged

WIDEST_RATE_RATIO = 16
_NAMED = 50


def screen(
    candidates: Sequence[Candidate], stage: Stage, workers: Workers, entry: Entry, settings: BuildSettings
) -> tuple[Preprocessor, list[Staged], list[Skipped]]:
    """Return how the store's images are made, the recordings with their `windows` and `lines`, and the others."""
    candidates = _without_duplicates(candidates)
    recordings = [item.recording for item in _usable(candidates, skip=True)]
    preprocessor = _preprocessor(recordings, entry, settings, stage.transform)

    if not settings.native_rate:
        rate = preprocessor.rate
        # A slower recording is too short for a window, unless the entry states the store's rate.
        stray = {
            place: (item, rate)
            for place, item in enumerate(candidates)
            if isinstance(item, Staged) and item.recording.rate != rate
            if item.recording.rate > rate or entry.store_rate
        }
        if stray:
            resampled = workers.map(stage.resample, list(stray.values()), description=f"Resampling to {rate:g} Hz")
            for place, item in zip(stray, resampled, strict=True):
                candidates[place] = item

    candidates = [
        _with_windows(item, preprocessor, settings.max_windows) if isinstance(item, Staged) else item
        for item in candidates
    ]
    good = _usable(candidates, skip=settings.skip_bad)
    remarked = [item.recording for item in good if item.recording.remark]
    for recording in remarked[:_NAMED]:
        log.warning("%s: %s", recording.file, recording.remark)
    preprocessor = replace(preprocessor, rates=tuple(sorted({item.recording.rate for item in good})))
    return preprocessor, good, [item for item in candidates if isinstance(item, Skipped)]


def _preprocessor(
    recordings: Sequence[Recording], entry: Entry, settings: BuildSettings, transform: Transform
) -> Preprocessor:
    def lengths(rate: float) -> tuple[int, int]:
        window, hop = entry.lengths(rate)
        usual = min(round(transform.seconds * rate), LONGEST) if transform.seconds else WINDOW
        window = settings.window or window or usual
        return window, settings.hop or hop or round(window * HOP / WINDOW)

    long = [recording for recording in recordings if recording.samples >= lengths(recording.rate)[0]]
    rate = entry.store_rate or _lowest_rate(long or recordings)  # a file that will be left out has no say
    window, hop = lengths(rate)
    if not SHORTEST <= window <= LONGEST:
        raise BdxError(
            f"The window of {entry.name} is {window} samples at {rate:g} Hz. Make it {SHORTEST} to {LONGEST}."
        )
    return Preprocessor(transform, rate, window, hop, channels=_channel_count(recordings))


def _with_windows(staged: Staged, preprocessor: Preprocessor, most: int | None) -> Candidate:
    recording = staged.recording
    transform = preprocessor.transform
    window = preprocessor.window
    count = count_windows(recording.samples, window=window, hop=preprocessor.hop)
    if not count:
        return staged.refused(f"It is too short: {recording.samples} samples, and one window takes {window}.")
    problem = transform.problem(window=window, rate=recording.rate, rpm=recording.rpm)
    if problem:
        return staged.refused(problem)
    try:
        lines = transform.lines(rate=recording.rate, rpm=staged.speed, orders=recording.orders)
    except BdxError as error:
        return staged.refused(str(error))
    return staged.changed(windows=min(count, most or count), lines=lines)


def _without_duplicates(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Refuse the copies of one signal. The first stays, unless the copies disagree about what it is."""
    groups = defaultdict(list)
    for place, item in enumerate(candidates):
        if isinstance(item, Staged):
            groups[item.digest].append((place, item))
    screened = list(candidates)
    for (first_place, first), *copies in groups.values():
        original = first.recording
        for place, copy in copies:
            screened[place] = copy.refused(f"It is a duplicate of {original.file}.")
            if (copy.recording.label, copy.recording.condition) != (original.label, original.condition):
                problem = f"Its duplicate {copy.recording.file} has another class or condition."
                screened[first_place] = first.refused(problem)
    return screened


def _usable(candidates: Sequence[Candidate], *, skip: bool) -> list[Staged]:
    """Return the good recordings, or stop and name the bad ones."""
    good = [item for item in candidates if isinstance(item, Staged)]
    if good and (skip or len(good) == len(candidates)):
        return good
    problems = [f"\n  {item.file}: {item.problem}" for item in candidates if isinstance(item, Skipped)]
    listed = "".join(problems[:_NAMED])
    more = f"\n  and {len(problems) - _NAMED} more" if len(problems) > _NAMED else ""
    remedy = "\nMend or remove them, or leave them out with --skip-bad." if good else ""
    raise BdxError(f"{len(problems)} of {len(candidates)} files cannot be used:{listed}{more}{remedy}")


def _lowest_rate(recordings: Sequence[Recording]) -> float:
    """At any higher rate, an empty top band would tell the slower recordings apart."""
    low = min(recordings, key=lambda recording: recording.rate)
    high = max(recordings, key=lambda recording: recording.rate)
    if high.rate > WIDEST_RATE_RATIO * low.rate:
        raise BdxError(
            f"{low.file} is at {low.rate:g} Hz and {high.file} at {high.rate:g} Hz. "
            "Remove the odd one, or state the store's rate with `resample` in the entry."
        )
    return low.rate


def _channel_count(recordings: Sequence[Recording]) -> int:
    first = recordings[0]
    for recording in recordings:
        if len(recording.channels) != len(first.channels):
            raise BdxError(
                f"{first.file} has the channels {', '.join(first.channels)}, and {recording.file} has "
                f"{', '.join(recording.channels)}. Give every file of the entry equally many."
            )
    return len(first.channels)
