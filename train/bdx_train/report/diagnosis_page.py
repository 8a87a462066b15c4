"""The page of `bdx-train predict --report`: each recording's diagnosis, and what it rests on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bdx_prep.bearings import FAULTS
from bdx_prep.plots.images import draw_image
from bdx_prep.plots.page import embed_figure, write_page
from bdx_prep.support.figures import caption, figure_style
from bdx_prep.support.terminal import log, progress
from bdx_prep.transforms import Transform

from .figures import shorten

if TYPE_CHECKING:
    from bdx_prep.evidence import Evidence

    from ..diagnosis.result import Diagnosis
    from ..runs import RunFolder

MOST_DRAWN = 200  # recordings; the table lists them all
_MOST_CLASSES = 10  # rows in the chart of class over time
_MARKS = dict(zip(FAULTS, [("#d55e00", "-"), ("#0072b2", "--"), ("#009e73", "-."), ("#cc79a7", ":")], strict=True))


def _chart(*, left: float = 0.14, top: float = 0.95) -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would double the time of each chart.
    figure = Figure((4.8, 2.3))
    return figure, figure.add_axes((left, 0.2, 0.97 - left, top - 0.2))


def _waveform(diagnosis: "Diagnosis") -> Figure:
    (figure, axes), samples, seconds = _chart(top=0.92), diagnosis.waveform, diagnosis.seconds or 0
    axes.plot(np.linspace(0, seconds, len(samples)), samples, linewidth=0.4, color="#08519c", rasterized=True)
    axes.set(xlabel="Time (s)", ylabel="Amplitude", xlim=(0, seconds))
    axes.ticklabel_format(axis="y", scilimits=(-2, 4))
    return figure


def _image(diagnosis: "Diagnosis", run: "RunFolder | None") -> Figure:
    figure, axes = _chart()
    transform = run.config.input.preprocessor.transform if run else Transform()
    window = run.config.input.window if run else 1
    draw_image(axes, diagnosis.image, transform=transform, rate=diagnosis.rate or 1, window=window)
    axes.images[0].set_interpolation("none")  # the file then holds the image's own pixels
    if not run:
        axes.set_axis_off()
    return figure


def _classes_over_time(diagnosis: "Diagnosis") -> Figure:
    shown = np.sort(np.argsort(-diagnosis.probabilities.mean(axis=0), kind="stable")[:_MOST_CLASSES])
    names = [*(caption(diagnosis.classes[i], 14) for i in shown), "unfamiliar"]
    (figure, axes), seconds = _chart(left=0.22), diagnosis.seconds or 0
    rows = [
        (diagnosis.probabilities[:, shown], "Blues" if diagnosis.familiar else "Greys", 0),
        (diagnosis.novelties[:, None] > 1, "Oranges", len(shown)),
    ]
    for values, colours, first in rows:
        extent = (0, seconds, first + values.shape[1] - 0.5, first - 0.5)
        cells = shorten(values, 400).T
        axes.imshow(cells, cmap=colours, vmin=0, vmax=1.2, extent=extent, aspect="auto", interpolation="none")
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set(xlabel="Time (s)", ylim=(len(names) - 0.5, -0.5))
    return figure


def _spectrum(evidence: "Evidence") -> Figure:
    figure, axes = _chart(top=0.86)
    axes.plot(evidence.order, np.maximum(evidence.spectrum, 0), linewidth=0.6, color="#1c2430", zorder=3)
    for fault, orders in evidence.lines.items():
        (colour, dashes), width = _MARKS[fault], 2.2 if fault in evidence.faults else 0.7
        span = axes.get_xaxis_transform()
        axes.vlines(orders, 0, 1, transform=span, color=colour, linestyle=dashes, linewidth=width, label=fault)
    axes.axhline(evidence.threshold or 0, color="#8792a2", linewidth=0.8, label="threshold")
    axes.set(xlabel=f"Shaft order at {evidence.rpm:g} rpm", ylabel="dB above the median")
    axes.set(xlim=(0, evidence.order[-1]), ylim=(0, None))
    axes.legend(ncols=5, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=8, columnspacing=1, handletextpad=0.4)
    return figure


@figure_style()
def draw_charts(diagnosis: "Diagnosis", run: "RunFolder | None" = None) -> dict[str, Figure]:
    """Draw a recording's waveform, image, class over time and, where there is one, envelope spectrum."""
    charts = {"Waveform": _waveform(diagnosis)}
    if len(diagnosis.offsets):  # none where the signal check stopped it
        charts["Image of the middle window"] = _image(diagnosis, run)
        charts["Class over time (darker is more probable)"] = _classes_over_time(diagnosis)
    if diagnosis.evidence and len(diagnosis.evidence.spectrum):
        charts["Envelope spectrum (thick lines were found)"] = _spectrum(diagnosis.evidence)
    return charts


def write_diagnosis_report(
    diagnoses: Sequence["Diagnosis"],
    path: str | os.PathLike[str],
    *,
    run: "RunFolder | None" = None,
    overwrite: bool = False,
) -> Path:
    """Write one page for the results of `Run.predict`. With `run`, it names the model and gives the images axes."""
    drawn = [number for number, diagnosis in enumerate(diagnoses) if not diagnosis.error]
    left_out = max(0, len(drawn) - MOST_DRAWN)
    if left_out:
        log.warning(f"The page draws the first {MOST_DRAWN} of {len(drawn)} recordings. Give fewer to see the others.")
    charts = {}
    with progress("Drawing", len(drawn) - left_out) as advance:
        for number in drawn[:MOST_DRAWN]:
            figures = draw_charts(diagnoses[number], run)
            charts[number] = {title: embed_figure(figure) for title, figure in figures.items()}
            advance()
    title = f"Diagnosis of {len(diagnoses)} recording{'' if len(diagnoses) == 1 else 's'}"
    values = {"title": title, "diagnoses": diagnoses, "charts": charts, "left_out": left_out, "run": run}
    doubts = list(dict.fromkeys(doubt for diagnosis in diagnoses for doubt in diagnosis.doubts))
    return write_page("diagnosis.html", path, package=__package__, overwrite=overwrite, doubts=doubts, **values)
