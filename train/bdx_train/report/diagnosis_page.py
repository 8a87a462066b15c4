"""The page of `bdx-train predict --report`: each recording's diagnosis, and what it rests on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bdx_prep.plots.envelope import envelope_figure
from bdx_prep.plots.images import draw_image
from bdx_prep.plots.page import embed_figure, write_page
from bdx_prep.support.figures import caption, figure_style
from bdx_prep.support.terminal import log, progress
from bdx_prep.transforms import Transform

from .figures import shorten
from .heat import draw_heat

if TYPE_CHECKING:
    from ..diagnosis.predictor import Predictor
    from ..diagnosis.result import Diagnosis

MOST_DRAWN = 200  # recordings; the table lists them all
_MOST_CLASSES = 10  # rows in the chart of class over time
_MOST_CHANNELS = 4  # that get a waveform and an image


def _chart(*, left: float = 0.14, top: float = 0.95) -> tuple[Figure, Axes]:
    # Fixed margins: a layout engine would double the time of each chart.
    figure = Figure((4.8, 2.3))
    return figure, figure.add_axes((left, 0.2, 0.97 - left, top - 0.2))


def _waveform(samples: np.ndarray, seconds: float) -> Figure:
    figure, axes = _chart(top=0.92)
    axes.plot(np.linspace(0, seconds, len(samples)), samples, linewidth=0.4, color="#08519c", rasterized=True)
    axes.set(xlabel="Time (s)", ylabel="Amplitude", xlim=(0, seconds))
    axes.ticklabel_format(axis="y", scilimits=(-2, 4))
    return figure


def _image(image: np.ndarray, rate: float, run: "Predictor | None") -> Figure:
    figure, axes = _chart()
    transform = run.knowledge.input.preprocessor.transform if run else Transform()
    window = run.knowledge.input.window if run else 1
    drawn = draw_image(axes, image, transform=transform, rate=rate, window=window)
    if drawn:
        drawn.set_interpolation("none")  # the file then holds the image's own pixels
    if not run:
        axes.set_axis_off()
    return figure


def _heat(diagnosis: "Diagnosis", heat: np.ndarray, run: "Predictor") -> Figure:
    figure, axes = _chart()
    made = run.knowledge.input.preprocessor
    draw_heat(axes, diagnosis.image, heat, transform=made.transform, rate=diagnosis.rate or 1, window=made.window)
    return figure


def _classes_over_time(diagnosis: "Diagnosis") -> Figure:
    shown = np.sort(np.argsort(-diagnosis.probabilities.mean(axis=0), kind="stable")[:_MOST_CLASSES])
    names = [*(caption(diagnosis.classes[i], 14) for i in shown), "unfamiliar"]
    figure, axes = _chart(left=0.22)
    seconds = diagnosis.seconds or 0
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


@figure_style()
def draw_charts(diagnosis: "Diagnosis", run: "Predictor | None" = None) -> dict[str, Figure]:
    """Draw a recording's waveform, image, class over time and, where it has them, Grad-CAM and envelope spectrum."""
    waveforms = np.atleast_2d(diagnosis.waveform)
    of_channel = [f", channel {name}" for name in diagnosis.channels[:_MOST_CHANNELS]] if len(waveforms) > 1 else [""]
    charts = {}
    for suffix, samples in zip(of_channel, waveforms, strict=False):
        charts[f"Waveform{suffix}"] = _waveform(samples, diagnosis.seconds or 0)
    if len(diagnosis.offsets):  # none where the signal check stopped it
        images = diagnosis.image.reshape(-1, *diagnosis.image.shape[-2:])
        for suffix, image in zip(of_channel, images, strict=False):
            charts[f"Image of the middle window{suffix}"] = _image(image, diagnosis.rate or 1, run)
        if run and diagnosis.heat is not None:
            title = f"Grad-CAM: what in that window speaks for {diagnosis.heat_class} (yellow is most)"
            charts[title] = _heat(diagnosis, diagnosis.heat, run)
        charts["Class over time (darker is more probable)"] = _classes_over_time(diagnosis)
    if diagnosis.evidence and len(diagnosis.evidence.spectrum):
        charts["Envelope spectrum (thick lines were found)"] = envelope_figure(diagnosis.evidence)
    return charts


def write_diagnosis_report(
    diagnoses: Sequence["Diagnosis"],
    path: str | os.PathLike[str],
    *,
    run: "Predictor | None" = None,
    overwrite: bool = False,
) -> Path:
    """Write one page for the results of `predict`. Given the run or its export, it has axes and Grad-CAM."""
    diagnoses = list(diagnoses)
    drawn = [number for number, diagnosis in enumerate(diagnoses) if not diagnosis.error]
    left_out = max(0, len(drawn) - MOST_DRAWN)
    if left_out:
        log.warning(f"The page draws the first {MOST_DRAWN} of {len(drawn)} recordings. Give fewer to see the others.")
    charts = {}
    with progress("Drawing", len(drawn) - left_out) as advance:
        for number in drawn[:MOST_DRAWN]:
            if run:
                diagnoses[number] = run.explain(diagnoses[number])
            figures = draw_charts(diagnoses[number], run)
            charts[number] = {title: embed_figure(figure) for title, figure in figures.items()}
            advance()
    title = f"Diagnosis of {len(diagnoses)} recording{'' if len(diagnoses) == 1 else 's'}"
    values = {"title": title, "diagnoses": diagnoses, "charts": charts, "left_out": left_out, "run": run}
    doubts = list(dict.fromkeys(doubt for diagnosis in diagnoses for doubt in diagnosis.doubts))
    return write_page("diagnosis.html", path, package=__package__, overwrite=overwrite, doubts=doubts, **values)
