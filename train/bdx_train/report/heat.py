"""Grad-CAM drawn over images, on the axes of their transform."""

import math

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bdx_prep.plots.images import draw_image
from bdx_prep.support.figures import caption, figure_style
from bdx_prep.transforms import Transform

from ..runs import RunFolder

_COLUMNS = 5
_PANEL = 1.9  # inches, each way
_MARGIN = 0.7  # inches for an axis
_TITLE = 0.3  # inches


def draw_heat(
    axes: Axes, image: np.ndarray, heat: np.ndarray, *, transform: Transform, rate: float, window: int
) -> None:
    """Draw an image in grey, and over it in colour the heat (rows, columns), which is from 0 to 1."""
    drawn = draw_image(axes, image, transform=transform, rate=rate, window=window)
    if drawn:
        drawn.set(cmap="gray", interpolation="none")
    colours = matplotlib.colormaps["autumn"](heat)
    colours[..., 3] = 0.75 * heat
    extent = (*axes.get_xlim(), *axes.get_ylim())
    axes.imshow(colours, extent=extent, aspect="auto", origin="upper", interpolation="bilinear")


@figure_style()
def draw_grad_cam(run: RunFolder) -> Figure | None:
    """Draw a typical test window of each predicted class under its Grad-CAM. None if the run has kept none."""
    samples = run.samples()
    if not len(samples.get("heat", ())):
        return None
    predictions = run.predictions()
    windows = [predictions[row] for row in samples["heat_rows"]]
    made = run.config.input.preprocessor
    known_rates = {recording.file: made.rate_for(recording.original_rate) for recording in run.config.recordings}
    rates = [known_rates.get(window["recording"], made.rate) for window in windows]
    are_curves = made.image_shape[-2] == 1  # each has its own range
    # Ticks take most of the time, so inner ones are left out where they repeat.
    shares_axes = len(set(rates)) == 1 and not are_curves

    columns = min(len(windows), _COLUMNS)
    rows = math.ceil(len(windows) / columns)
    gap = 0.1 if shares_axes else _MARGIN
    width = _MARGIN + columns * (_PANEL + gap) - gap + 0.1
    height = _MARGIN + rows * (_PANEL + _TITLE + gap) - gap
    figure = Figure((width, height))
    for place, (window, rate) in enumerate(zip(windows, rates, strict=True)):
        row, column = divmod(place, columns)
        left = _MARGIN + column * (_PANEL + gap)
        bottom = _MARGIN + (rows - 1 - row) * (_PANEL + _TITLE + gap)
        axes = figure.add_axes((left / width, bottom / height, _PANEL / width, _PANEL / height))
        image = samples["heat_images"][place]
        draw_heat(axes, image, samples["heat"][place], transform=made.transform, rate=rate, window=made.window)
        is_wrong = window["label"] not in ("", window["predicted"])
        title = caption(window["predicted"], 14) + (f", truly {caption(window['label'], 10)}" if is_wrong else "")
        axes.set_title(title, size=9, y=1)
        axes.yaxis.set_visible(not shares_axes or column == 0)
        axes.xaxis.set_visible(not shares_axes or place + columns >= len(windows))
    return figure
