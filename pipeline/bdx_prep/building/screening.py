"""Before any image is made: bring the recordings to one rate, count their windows, and name the unusable ones."""

from collections import defaultdict
from collections.abc import Sequence

from .. import transforms
from ..catalog.entry import Entry
from ..dsp.quality import too_few_turns
from ..dsp.windows import count_windows
from ..support.errors import BdxError
from ..support.parallel import Workers
from ..support.terminal import log
from .settings import HOP, WINDOW, BuildSettings
from .staging import Row, Stage

WIDEST_RATE_RATIO = 16
_NAMED = 50


def screen(
    rows: list[Row], stage: Stage, workers: Workers, entry: Entry, settings: BuildSettings, transform: str
) -> tuple[float, int, int]:
    """Give each staged row its `windows` or a `problem`, and return the store's rate, window and hop."""
    _mark_duplicates(rows)
    good = _usable(rows, skip=True)
    long = [row for row in good if row["samples"] >= _lengths(entry, settings, transform, row["rate"])[0]]
    rate = entry.store_rate or _lowest_rate(long or good)  # a file that will be left out has no say
    window, hop = _lengths(entry, settings, transform, rate)
    if not transforms.SHORTEST <= window <= transforms.LONGEST:
        raise BdxError(
            f"The window of {entry.name} is {window} samples at {rate:g} Hz. "
            f"Make it {transforms.SHORTEST} to {transforms.LONGEST}."
        )
    stray = [(row, rate) for row in good if row["rate"] > rate or (row["rate"] < rate and entry.store_rate)]
    if stray and not settings.native_rate:
        for row in workers.map(stage.resample, stray, description=f"Resampling to {rate:g} Hz"):
            rows[row["number"]] = row
    for row in _usable(rows, skip=True):
        row["windows"] = min(count_windows(row["samples"], window=window, hop=hop), settings.max_windows or 2**62)
        try:
            row["lines"] = transforms.lines(transform, rate=row["rate"], rpm=row["rpm"], orders=row["orders"])
        except BdxError as error:
            row["problem"] = str(error)
        least = transforms.TRANSFORMS[transform].turns
        if row["rpm"] and (problem := too_few_turns(window, rate=row["rate"], rpm=row["rpm"], least=least)):
            row["problem"] = problem
        if not row["windows"]:
            row["problem"] = f"It is too short: {row['samples']} samples, and one window takes {window}."
    remarked = [row for row in _usable(rows, skip=settings.skip_bad) if "remark" in row]
    for row in remarked[:_NAMED]:
        log.warning("%s: %s", row["file"], row["remark"])
    return rate, window, hop


def _mark_duplicates(rows: Sequence[Row]) -> None:
    """Give a `problem` to copies of one signal. The first stays, unless the copies disagree about what it is."""
    groups = defaultdict(list)
    for row in rows:
        if "problem" not in row:
            groups[row["digest"]].append(row)
    for first, *copies in groups.values():
        for copy in copies:
            copy["problem"] = f"It is a duplicate of {first['file']}."
            if (copy["label"], copy["condition"]) != (first["label"], first["condition"]):
                first["problem"] = f"Its duplicate {copy['file']} has another class or condition."


def _usable(rows: Sequence[Row], *, skip: bool) -> list[Row]:
    """Return the good rows, or stop and name the bad ones."""
    good = [row for row in rows if "problem" not in row]
    if good and (skip or len(good) == len(rows)):
        return good
    problems = [f"\n  {row['file']}: {row['problem']}" for row in rows if "problem" in row]
    more = f"\n  and {len(problems) - _NAMED} more" if len(problems) > _NAMED else ""
    remedy = "\nMend or remove them, or leave them out with --skip-bad." if good else ""
    raise BdxError(f"{len(problems)} of {len(rows)} files cannot be used:{''.join(problems[:_NAMED])}{more}{remedy}")


def _lowest_rate(rows: Sequence[Row]) -> float:
    """At any higher rate, an empty top band would tell the slower recordings apart."""
    low, high = min(rows, key=lambda row: row["rate"]), max(rows, key=lambda row: row["rate"])
    if high["rate"] > WIDEST_RATE_RATIO * low["rate"]:
        raise BdxError(
            f"{low['file']} is at {low['rate']:g} Hz and {high['file']} at {high['rate']:g} Hz. "
            "Remove the odd one, or state the store's rate with `resample` in the entry."
        )
    return low["rate"]


def _lengths(entry: Entry, settings: BuildSettings, transform: str, rate: float) -> tuple[int, int]:
    window, hop = entry.lengths(rate)
    seconds = transforms.TRANSFORMS[transform].seconds
    window = settings.window or window or (min(round(seconds * rate), transforms.LONGEST) if seconds else WINDOW)
    return window, settings.hop or hop or round(window * HOP / WINDOW)
