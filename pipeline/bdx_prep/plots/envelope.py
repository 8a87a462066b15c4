"""The page of `bdx-prep envelope --report`: a verdict, what to do next, and the charts that it rests on."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..evidence import Evidence, Examined, Trace
from ..evidence.result import FAINT
from ..evidence.survey import HARMONICS
from ..support.figures import figure_style
from ..support.terminal import progress
from .page import embed_figure, write_page

MOST_DRAWN = 30  # recordings, the most urgent first; the table lists them all

_INK = "#1c2430"
_GREY = "#8792a2"
_BLUE = "#08519c"
_MARKS = {  # the field's name, a colour and dashes
    "inner": ("BPFI", "#d55e00", "-"),
    "outer": ("BPFO", "#0072b2", "--"),
    "ball": ("2×BSF", "#009e73", "-."),
    "cage": ("FTF", "#cc79a7", ":"),
}
_PARTS = {"inner": "the inner race", "outer": "the outer race", "ball": "a ball or roller", "cage": "the cage"}


def write_envelope_report(
    results: Sequence[Examined], path: str | os.PathLike[str], *, overwrite: bool = False
) -> Path:
    """Write one page for the results of `envelope_files`. With its `traces=True` the page shows the signals too."""
    results = sorted(_without_folder(results), key=_urgency)
    drawn = [result for result in results if result.evidence][:MOST_DRAWN]
    charts = []
    with progress("Drawing", len(drawn)) as advance:
        for result in drawn:
            charts.append(_charts(result))
            advance()
    return write_page(
        "envelope.html",
        path,
        overwrite=overwrite,
        title=verdict(results[0]),
        results=results,
        counts=Counter(result.finding for result in results),
        articles=list(zip(drawn, charts, strict=True)),
        verdict=verdict,
        advice=advice,
        marks=_MARKS,
    )


def verdict(result: Examined) -> str:
    """Return the finding as a headline."""
    evidence = result.evidence
    if evidence is None:
        return "The recording could not be examined"
    if evidence.faults:
        parts = (" or " if evidence.ambiguous else " and ").join(_PARTS[fault] for fault in evidence.faults)
        is_faint = evidence.scores[evidence.faults[0]] < FAINT
        return f"{'Faint signs of damage' if is_faint else 'Damage'} to {parts}"
    return {
        "unexplained": "Repeated impacts that fit no stated fault",
        "cannot tell": "Cannot tell whether the bearing is damaged",
        "none": "No bearing fault shows",
    }[evidence.finding]


def advice(result: Examined) -> str:
    """Say what to do next."""
    evidence = result.evidence
    if evidence is None:
        return "Mend what the message names, and run the command again."
    if evidence.fault and evidence.scores[evidence.fault] < FAINT:
        return "Measure again soon, at the same place and load. Lines that grow from week to week are a fault."
    if evidence.fault:
        return (
            "Plan to inspect or replace the bearing, check its lubrication, and measure more often until then. "
            "The score says how clear the lines are, not how long the bearing will last."
        )
    if evidence.combs:
        return (
            "Find what strikes at this rate. Check the speed and this bearing's geometry first, then the other "
            "bearings, belts and gears nearby."
        )
    if evidence.finding == "cannot tell":
        return "Measure again: longer, at a steady speed or with a speed channel, with the sensor on the housing."
    return "Keep measuring as usual. This is no proof of health: ball faults and worn defects often show no lines."


def _without_folder(results: Sequence[Examined]) -> list[Examined]:
    """Drop the folder that all files share. A page is passed on, and need not show its maker's disk."""
    folders = (f"{parent}{os.sep}" for parent in Path(results[0].file).parents[:-1])
    folder = next((f for f in folders if all(result.file.startswith(f) for result in results)), "")
    return [
        replace(result, file=result.file.removeprefix(folder), error=result.error and result.error.replace(folder, ""))
        for result in results
    ]


def _urgency(result: Examined) -> tuple[int, float]:
    evidence = result.evidence
    if evidence is None:
        return 3, 0
    if evidence.fault:
        return 0, -evidence.scores[evidence.fault]
    if evidence.combs:
        return 1, -evidence.combs[0].score
    return (2 if evidence.finding == "cannot tell" else 4), -max(evidence.scores.values(), default=0)


@figure_style()
def _charts(result: Examined) -> dict[str, str]:
    assert result.evidence
    figures = {}
    if result.trace:
        figures["waveform"] = _waveform(result.trace)
        figures["spectrum"] = _spectrum(result.trace, band=result.evidence.band)
    if len(result.evidence.spectrum):
        figures["wide"] = envelope_figure(result.evidence, wide=True)
        figures["narrow"] = envelope_figure(result.evidence)
    return {name: embed_figure(figure) for name, figure in figures.items()}


def _chart(*, width: float = 4.8, height: float = 2.3, above: float = 0.2) -> tuple[Figure, Axes]:
    # Fixed margins, in inches: a layout engine would double the time of each chart.
    figure = Figure((width, height))
    return figure, figure.add_axes((0.65 / width, 0.46 / height, 1 - 0.9 / width, 1 - (0.46 + above) / height))


def _waveform(trace: Trace) -> Figure:
    figure, axes = _chart()
    times = np.linspace(0, trace.seconds, len(trace.lows))
    axes.fill_between(times, trace.lows, trace.highs, color=_BLUE, linewidth=0.3)
    axes.set(xlabel="Time (s)", ylabel=trace.unit or "Amplitude", xlim=(0, trace.seconds))
    axes.ticklabel_format(axis="y", scilimits=(-2, 4))
    return figure


def _spectrum(trace: Trace, *, band: tuple[float, float] | None) -> Figure:
    figure, axes = _chart()
    axes.plot(np.linspace(0, trace.rate / 2, len(trace.spectrum)), trace.spectrum, color=_INK, linewidth=0.6)
    if band:
        axes.axvspan(*band, color="#f0b429", alpha=0.3, linewidth=0)
    axes.set(xlabel="Frequency (Hz)", ylabel="dB below the peak", xlim=(0, trace.rate / 2))
    return figure


@figure_style()
def envelope_figure(evidence: Evidence, *, wide: bool = False) -> Figure:
    """Draw an envelope spectrum with each fault's harmonics, the sidebands found, and any unexplained comb.

    What was found is drawn in full, and the other faults as ticks along the top.
    """
    figure, axes = _chart(width=10.2, height=3.0, above=0.35) if wide else _chart(height=2.6, above=0.5)
    axes.plot(evidence.order, np.maximum(evidence.spectrum, 0), color=_INK, linewidth=0.6, zorder=3)
    span = axes.get_xaxis_transform()
    combs = []  # the lines of what was found, the spacing of their sidebands, and a colour
    for fault, lines in evidence.lines.items():
        name, colour, dashes = _MARKS[fault]
        found = fault in evidence.faults
        style = {"linewidth": 2.4, "alpha": 0.6} if found else {"linewidth": 1.1, "linestyle": dashes}
        orders = lines[0] * HARMONICS
        axes.vlines(orders, 0 if found else 0.86, 1, transform=span, color=colour, label=name, **style)
        if found:
            combs.append((orders, evidence.sidebands.get(fault), colour))
    for comb in evidence.combs:
        orders = comb.order * HARMONICS
        axes.vlines(orders, 0, 1, transform=span, color="#7b3294", linewidth=2.4, alpha=0.5, label=f"{comb.order:.2f}×")
        combs.append((orders, comb.sidebands, "#7b3294"))
    label: str | None = "sidebands"
    for orders, spacing, colour in combs:
        if spacing:
            places = np.add.outer(orders, [-spacing, spacing]).ravel()
            nearest = np.searchsorted(evidence.order, places)[:, None] + np.arange(-2, 2)
            tops = np.maximum(np.take(evidence.spectrum, nearest, mode="clip").max(axis=1), 0)
            axes.plot(places, tops + 1.5, "v", color=colour, markersize=4, label=label, zorder=4)
            label = None
    axes.axhline(evidence.threshold or 0, color=_GREY, linewidth=0.8, label="threshold")
    firsts = [lines[0] for lines in evidence.lines.values()] + [comb.order for comb in evidence.combs]
    last = (5 if wide else 3) * max(firsts, default=4) + 1.5
    tallest = max(evidence.spectrum.max(), evidence.threshold or 0)
    axes.set(xlim=(0, min(last, evidence.order[-1])), ylim=(0, 1.2 * tallest))
    axes.set(xlabel=f"Shaft order at {evidence.rpm:,.0f} rpm", ylabel="dB above the median")
    axes.legend(ncols=9 if wide else 4, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=8, borderaxespad=0.1)
    return figure
