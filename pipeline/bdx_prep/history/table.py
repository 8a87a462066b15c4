"""The indicators as a table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..bearings import FAULTS
from ..support.tables import as_text
from .alarm import Course
from .indicators import BANDS
from .series import Series

_AMPLITUDES = ("rms", "peak", "velocity_rms_mm_s")  # they have no natural scale, so they are not rounded


def indicator_table(series: Series, operation: np.ndarray, courses: Sequence[Course]) -> pl.DataFrame:
    """Return one row for each snapshot and channel. What was not measured or not compared is null."""
    found = series.indicators.ravel()
    snapshot, channel = np.indices(series.indicators.shape).reshape(2, -1)
    clearest = np.nan_to_num(found["impacts"]).argmax(axis=1)
    edges = np.linspace(0, series.rate / 2, BANDS + 1)
    numbers = {
        "severity": np.array([course.severity for course in courses], np.float32).T.ravel(),
        "rpm": found["rpm"],
        "rms": found["rms"],
        "peak": found["peak"],
        "crest_factor": found["crest_factor"],
        "kurtosis": found["kurtosis"],
        "velocity_rms_mm_s": found["velocity_rms"],
        **{f"db_{edges[at]:.0f}_{edges[at + 1]:.0f}_hz": found["bands"][:, at] for at in range(BANDS) if series.rate},
        "impact_db": found["impacts"][np.arange(len(found)), clearest],
        "impact_hz": found["impact_hz"][np.arange(len(found)), clearest],
        **{f"{fault}_score": found["scores"][:, at] for at, fault in enumerate(FAULTS)},
    }
    return pl.DataFrame(
        [
            _texts("file", series.files).gather(snapshot),
            pl.Series("time", series.times or [None] * len(series.files), pl.Datetime("us")).gather(snapshot),
            _texts("channel", series.channels).gather(channel),
            pl.Series("operation", operation.ravel().tolist(), pl.String),
            pl.Series("alarm", np.array([course.in_alarm for course in courses], bool).T.ravel()),
            *(_numbers(name, values) for name, values in numbers.items()),
        ]
    )


def table_csv(table: pl.DataFrame) -> str:
    """Return the table as CSV, with names that a spreadsheet cannot take for formulas."""
    for name in ("file", "channel"):
        changes = {text: as_text(text) for text in set(table[name].to_list()) if as_text(text) != text}
        if changes:
            table = table.with_columns(table[name].replace(changes))
    return table.write_csv(datetime_format="%Y-%m-%d %H:%M:%S")


def _texts(name: str, texts: Sequence[str]) -> pl.Series:
    # A file's name need not be valid Unicode.
    return pl.Series(name, [text.encode(errors="backslashreplace").decode() for text in texts], pl.String)


def _numbers(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(name, values if name in _AMPLITUDES else values.round(2), nan_to_null=True)
