"""A run's figures, for its page and for a paper."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bdx_prep.support.errors import BdxError
from bdx_prep.support.figures import FORMATS, caption, figure_style, render_figure, save_figure
from bdx_prep.support.outputs import write_outputs

from ..runs import RunFolder
from ..runs.layout import FIGURE_KIND, FIGURES
from .heat import draw_grad_cam
from .tsne import tsne

_MOST_KEYS = 10  # colours that a reader can tell apart; more classes are named where they lie
_GREY = "#777777"
_CELL = 0.32  # inches of a confusion matrix for each class
_LARGEST_MATRIX = 8  # inches: a page's width. More classes get smaller cells.
_SMALLEST_TEXT = 2.5  # points
_DOMAINS: dict[str, dict[str, Any]] = {
    "source": {"marker": "o", "markersize": 5, "markeredgewidth": 0, "alpha": 0.45},
    "target": {"marker": "x", "markersize": 4, "markeredgewidth": 0.9},
}


def shorten(values: np.ndarray, most: int) -> np.ndarray:
    """Average neighbouring rows until at most `most` are left."""
    starts = np.linspace(0, len(values), min(most, len(values)), endpoint=False).astype(int)
    return (np.add.reduceat(values, starts, dtype=np.float64).T / np.diff(starts, append=len(values))).T


def _palette(names: Sequence[str]) -> dict[str, Any]:
    if len(names) > _MOST_KEYS:
        return {name: matplotlib.colormaps["turbo"](i / (len(names) - 1)) for i, name in enumerate(names)}
    # Grey stands for unlabelled windows, so the eighth class is black.
    return {name: "black" if i == 7 else f"C{i}" for i, name in enumerate(names)}


def _scatter(axes: Axes, run: RunFolder, palette: Mapping[str, Any]) -> set[str]:
    """Draw one run's features, and return which of "source", "target" and "unlabelled" appear."""
    samples = run.samples()
    points = tsne(samples["features"])
    labels = samples["label"]
    shown = set()
    for label in np.unique(labels):
        colour = palette[run.classes[label]] if label >= 0 else _GREY
        for number, (domain, style) in enumerate(_DOMAINS.items()):
            own = (labels == label) & (samples["domain"] == number)
            if own.any():
                axes.plot(*points[own].T, linestyle="", color=colour, **style)
                shown.add(domain if label >= 0 else "unlabelled")
        if label >= 0 and len(palette) > _MOST_KEYS:
            members = points[labels == label]
            x, y = members[np.abs(members - np.median(members, axis=0)).sum(axis=1).argmin()]
            axes.text(x, y, caption(run.classes[label], 14), size=6, ha="center", va="bottom", zorder=3)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#bbbbbb")
    return shown


@figure_style()
def draw_embeddings(runs: Mapping[str, RunFolder]) -> Figure:
    """Draw one t-SNE panel for each titled run. A class has the same colour in all of them."""
    if not runs:
        raise BdxError("There are no runs to draw. Give at least one.")
    palette = _palette(list(dict.fromkeys(name for run in runs.values() for name in run.classes)))
    columns = len(runs) if len(runs) <= 3 else math.ceil(math.sqrt(len(runs)))
    rows = math.ceil(len(runs) / columns)
    side = 3.4 if len(runs) == 1 else 2.6  # inches
    figure = Figure((columns * side + 1.4, rows * side), layout="constrained")
    shown = set()
    for number, (title, run) in enumerate(runs.items(), 1):
        shown |= _scatter(figure.add_subplot(rows, columns, number, title=caption(title, 40)), run, palette)
    marks = [(name, "#333333", style) for name, style in _DOMAINS.items() if name in shown and shown != {name}]
    marks += [("unlabelled", _GREY, _DOMAINS["target"])] if "unlabelled" in shown else []
    marks += [(name, colour, {"marker": "s"}) for name, colour in palette.items() if len(palette) <= _MOST_KEYS]
    if marks:
        keys = [Line2D([], [], linestyle="", color=colour, **style) for _, colour, style in marks]
        figure.legend(keys, [caption(mark[0], 18) for mark in marks], loc="outside right upper", handletextpad=0.1)
    return figure


@figure_style()
def draw_losses(run: RunFolder) -> Figure:
    """Draw each loss term over the steps."""
    log = run.log()
    figure = Figure((4.8, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel="Step", ylabel="Loss")
    for name, values in log.items():
        if name not in ("step", "learning_rate"):
            marker = "." if len(values) < 10 else ""
            axes.plot(shorten(log["step"], 300), shorten(values, 300), linewidth=1, marker=marker, label=name)
    if axes.lines:
        axes.legend(loc="upper right")
    return figure


@figure_style()
def draw_confusion(run: RunFolder) -> Figure:
    """Draw the confusion matrix: counts of test windows, shaded by their share of the true class."""
    counts = np.array(run.metrics.confusion)
    names = [caption(name) for name in run.classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    matrix_side = min(max(2.4, _CELL * len(names)), _LARGEST_MATRIX)
    cell_points = 72 * matrix_side / len(names)
    side = matrix_side + 0.5 + 0.07 * max(map(len, names))
    figure = Figure((side + 0.7, side), layout="compressed")
    axes = figure.add_subplot(xlabel="Predicted class", ylabel="True class")
    drawn = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, interpolation="none", interpolation_stage="data")
    name_points = min(max(0.9 * cell_points, _SMALLEST_TEXT), 9)
    named = range(0, len(names), math.ceil(name_points / cell_points))
    labels = [names[number] for number in named]
    slant: dict[str, Any] = {"rotation": 45} if cell_points > 13 else {"rotation": 90, "va": "center"}
    axes.set_xticks(named, labels, size=name_points, ha="right", rotation_mode="anchor", **slant)
    axes.set_yticks(named, labels, size=name_points)
    axes.spines[:].set_visible(True)
    size = min(8 if counts.max() < 10_000 else 5, 1.6 * cell_points / len(str(counts.max())), 0.7 * cell_points)
    for row, column in np.argwhere(counts) if size >= _SMALLEST_TEXT else []:
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, counts[row, column], color=colour, size=size, ha="center", va="center", in_layout=False)
    figure.colorbar(drawn, label="Share of the true class (%)", aspect=10 * side)
    return figure


@figure_style()
def save_embeddings(runs: Mapping[str, RunFolder], path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
    """Write one t-SNE panel for each titled run, as PNG, PDF or SVG."""
    return save_figure(draw_embeddings(runs), path, overwrite=overwrite)


@figure_style()
def save_figures(
    run: RunFolder, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> list[Path]:
    """Write a run's figures as PDF, SVG and PNG, into `figures` within `folder` or the run's own."""
    folder = Path(folder or run.path, FIGURES)
    if folder.is_symlink():
        raise BdxError(f"{folder} is a link, and bdx never writes through one. Remove it, or choose another --out.")
    figures = {"embedding": draw_embeddings({"": run}), "losses": draw_losses(run)}
    if run.metrics.confusion is not None:
        figures["confusion"] = draw_confusion(run)
    heat = draw_grad_cam(run)
    if heat:
        figures["grad-cam"] = heat
    paths = [folder / f"{name}.{suffix}" for name in figures for suffix in FORMATS]
    contents = {path: render_figure(figures[path.stem], path) for path in paths}
    return write_outputs(contents, kind=FIGURE_KIND, overwrite=overwrite)
