"""The page of `bdx-prep trend`: the verdict, a health chart, a waterfall and the evidence."""

import os
from pathlib import Path
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..bearings import FAULTS
from ..history import Trend
from ..history.alarm import LEARNING
from ..history.findings import HEADER, growth_in_words, rows
from ..history.operation import RUNNING, STOPPED
from ..history.snapshots import read_evidence
from ..support.figures import caption, figure_style
from .envelope import envelope_figure
from .page import embed_figure, write_page

_MOST_POINTS = 1000  # along a chart; a longer history is drawn as medians
_MOST_CHANNELS = 8  # in the health chart
_SIZE = (5.0, 2.8)  # inches
_SMALL = (5.0, 2.1)
_RED = "#b3300a"
_BLUE = "#08519c"
_OTHERS = ("#5b8db8", "#8792a2", "#6aa58a", "#c2a15a", "#9a86b8", "#59aab5", "#b58a8a")


@figure_style()
def write_trend_page(trend: Trend, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the findings as one HTML file that needs nothing else."""
    values: dict[str, Any] = {"lead": None}
    if trend.channels:
        at = _leading_channel(trend)
        values = {
            "lead": trend.channels[at],
            "growth": growth_in_words(trend.channels[at]),
            "standing": trend.courses[at].standing,
            "health": embed_figure(_health(trend, at)),
            "waterfall": embed_figure(_waterfall(trend, at)),
            "details": {name: embed_figure(figure) for name, figure in _details(trend, at).items()},
            "envelope": _envelope(trend, at),
        }
    title = f"Vibration trend: {trend.folder.resolve().name}"
    values |= {"title": title, "trend": trend, "header": HEADER, "rows": rows(trend)}
    return write_page("trend.html", path, overwrite=overwrite, **values)


def _leading_channel(trend: Trend) -> int:
    """Return the channel to show in detail: a source, else the one nearest its limit."""
    ranks = [(channel.is_source, channel.latest == RUNNING, channel.severity or 0) for channel in trend.channels]
    return ranks.index(max(ranks))


def _health(trend: Trend, lead: int) -> Figure:
    axes = _chart(trend, _SIZE, label="Severity (1 is the limit)")
    x = _time_axis(trend)
    others = sorted(set(range(len(trend.channels))) - {lead}, key=lambda at: -(trend.channels[at].severity or 0))
    lines = []
    shown = sorted([lead, *others[: _MOST_CHANNELS - 1]])
    colours = iter(_OTHERS)
    for at in shown:
        severity = _thin(trend.courses[at].severity)
        if at == lead:
            lines += axes.plot(_thin(x), severity, color=_RED if trend.alarm else _BLUE, linewidth=1.6, zorder=3)
        else:
            lines += axes.plot(_thin(x), severity, color=next(colours), linewidth=0.9)
    names = [caption(trend.channels[at].channel, 12) for at in shown]
    axes.axhline(1, color="#1c2430", linewidth=0.8, linestyle=":")
    for episode in trend.courses[lead].episodes:
        axes.axvspan(x[episode.raised], x[episode.cleared or -1], color=_RED, alpha=0.07, linewidth=0)
    standing = trend.courses[lead].standing
    if standing:
        for place, word, side in ((standing.onset, "onset\u00a0", "right"), (standing.raised, "\u00a0alarm", "left")):
            axes.axvline(x[place], color=_RED, linewidth=0.8, linestyle="--" if side == "right" else "-")
            axes.text(x[place], 0.98, word, color=_RED, ha=side, va="top", transform=axes.get_xaxis_transform())

    idle = trend.operation[:, lead] != RUNNING
    for marked, name, marker in (
        (trend.operation[:, lead] == STOPPED, "stopped", "s"),
        (idle & (trend.operation[:, lead] != STOPPED), "no usable signal", "x"),
    ):
        if marked.any():
            places = x[marked][:: max(marked.sum() // _MOST_POINTS, 1)]
            lines += axes.plot(places, np.zeros(len(places)), marker, color="#1c2430", markersize=3, clip_on=False)
            names.append(name)
    axes.set_ylim(bottom=-0.25, top=max(axes.get_ylim()[1], 1.3))
    axes.legend(lines, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=5, columnspacing=1, borderaxespad=0.2)
    return _figure(axes)


def _waterfall(trend: Trend, lead: int) -> Figure:
    axes = _chart(trend, _SIZE, label="Frequency (kHz)")
    spectra = trend.series.indicators["waterfall"][:, lead].astype(np.float32)
    running = trend.operation[:, lead] == RUNNING
    spectra[~running] = np.nan
    compared = np.flatnonzero(np.isfinite(trend.courses[lead].severity))
    learnt = np.flatnonzero(running[: compared[0] if len(compared) else None])[-LEARNING:]
    if len(learnt):
        spectra -= np.median(spectra[learnt], axis=0)
    x = _thin(_time_axis(trend))
    bands = spectra.shape[1]
    kilohertz = (np.arange(bands) + 0.5) * trend.series.rate / 2 / bands / 1000
    mesh = axes.pcolormesh(x, kilohertz, _thin(spectra).T, cmap="RdBu_r", vmin=-15, vmax=15, rasterized=True)
    axes.set_facecolor("#c9ced6")
    _figure(axes).colorbar(mesh, label="dB above the start", extend="both", pad=0.02)
    return _figure(axes)


def _details(trend: Trend, lead: int) -> dict[str, Figure]:
    indicators = trend.series.indicators[:, lead]
    running = trend.operation[:, lead] == RUNNING
    curves = {
        "RMS, in the sensor's unit": {"": indicators["rms"]},
        "Velocity RMS from 10 to 1000 Hz, in mm/s": {"": indicators["velocity_rms"]},
        "Kurtosis: 3 for smooth running, more with impacts": {"": indicators["kurtosis"]},
        "Repeated impacts, in dB: noise gives about 7": {"": indicators["impacts"].max(axis=1)},
        "Fault scores, in dB: above 0, the fault's lines show": dict(zip(FAULTS, indicators["scores"].T, strict=True)),
    }
    x = _time_axis(trend)
    standing = trend.courses[lead].standing
    figures = {}
    for title, named in curves.items():
        measured = {name: values for name, values in named.items() if np.isfinite(values[running]).any()}
        if not measured:
            continue
        axes = _chart(trend, _SMALL)
        for name, values in measured.items():
            colour = _BLUE if not name else _RED if name == trend.channels[lead].fault else _OTHERS[FAULTS.index(name)]
            axes.plot(_thin(x), _thin(np.where(running, values, np.nan)), label=name, color=colour, linewidth=1)
        if "" not in measured:
            axes.axhline(0, color="#1c2430", linewidth=0.8, linestyle=":")
            axes.legend(loc="upper left", ncols=2)
        if standing:
            axes.axvline(x[standing.raised], color=_RED, linewidth=0.8)
        figures[title] = _figure(axes)
    return figures


def _envelope(trend: Trend, lead: int) -> tuple[str, str] | None:
    """Return a snapshot's name and envelope spectrum: the clearest one of a named fault, else the latest."""
    channel = trend.channels[lead]
    scores = trend.series.indicators["scores"][:, lead]
    places = np.flatnonzero(np.isfinite(scores).any(axis=1) & (trend.operation[:, lead] == RUNNING))
    if not len(places):
        return None
    place = places[-1]
    if channel.fault:
        alarmed = places[trend.courses[lead].in_alarm[places]]
        place = max(alarmed, key=lambda place: scores[place, FAULTS.index(channel.fault or "")], default=place)
    series = trend.series
    evidence = read_evidence(trend.folder, series.snapshots[place], series.own_place(place, lead), trend.reading)
    if not evidence or not evidence.scores:
        return None
    return series.when(place), embed_figure(envelope_figure(evidence, wide=True))


def _chart(trend: Trend, size: tuple[float, float], *, label: str = "") -> Axes:
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set_ylabel(label)
    x = _time_axis(trend)
    if x[-1] > x[0]:
        axes.set_xlim(x[0], x[-1])
    if trend.series.times:
        ticks = matplotlib.dates.AutoDateLocator(minticks=3, maxticks=8)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(ticks))
    else:
        axes.set_xlabel("Snapshot" if trend.series.elapsed is None else "Hours since the first snapshot")
    return axes


def _figure(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure


def _time_axis(trend: Trend) -> np.ndarray:
    series = trend.series
    if series.elapsed is None:
        return np.arange(1.0, len(series.files) + 1)
    if series.times:
        return matplotlib.dates.date2num(series.times[0]) + series.elapsed / 86_400
    return series.elapsed / 3600


def _thin(values: np.ndarray) -> np.ndarray:
    """Return at most `_MOST_POINTS` rows, each the median of its share of the snapshots."""
    if len(values) <= _MOST_POINTS:
        return values
    size = -(-len(values) // _MOST_POINTS)
    padding = np.full((-len(values) % size, *values.shape[1:]), np.nan)
    blocks = np.concatenate([values, padding]).reshape(-1, size, *values.shape[1:])
    return np.ma.median(np.ma.masked_invalid(blocks), axis=1).filled(np.nan)
