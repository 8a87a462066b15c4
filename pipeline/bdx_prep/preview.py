"""A store's sheet of images, one for each class and condition."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .plots.images import draw_image, draw_scale, value_range
from .store import Store
from .support.errors import choose
from .support.figures import caption, figure_style, save_figure
from .support.terminal import log

MOST_CLASSES = 50  # on one sheet
MOST_ROWS = 12  # each shows one channel of one condition
UNLABELLED = "(unlabelled)"

# In inches. A layout engine would take longer than all the drawing.
_PANEL = 1.5
_LEFT = 0.75
_RIGHT = 1.3
_TOP = 0.65
_BOTTOM = 0.55


def _examples(store: Store) -> dict[tuple[str, str], tuple[int, float]]:
    """Return the middle window of the middle recording of each (class, condition), and its rate."""
    cells: dict[tuple[str, str], list[tuple[int, float]]] = {}
    start = 0
    for recording in store.recordings:
        if recording.windows:
            cell = cells.setdefault((recording.label or UNLABELLED, recording.condition), [])
            cell.append((start + recording.windows // 2, recording.rate))
        start += recording.windows
    return {key: cell[len(cell) // 2] for key, cell in cells.items()}


def _pick(kind: str, option: str, names: list[str], asked: Sequence[str] | None, most: int) -> list[str]:
    known = {name: name for name in names}
    picked = [choose(kind, name, known) for name in asked] if asked else names
    if len(picked) > most:
        log.warning(f"A sheet holds {most} of these {len(picked)} {kind} names. Choose others with {option}.")
    return picked[:most]


@figure_style()
def draw_sheet(
    store: Store, *, classes: Sequence[str] | None = None, conditions: Sequence[str] | None = None
) -> Figure:
    """Draw one image for each class (columns) and condition (rows)."""
    examples = _examples(store)
    names = [*store.classes, *{label for label, _ in examples} - set(store.classes)]
    columns = _pick("class", "--classes", names, classes, MOST_CLASSES)
    conditions = _pick("condition", "--cond", store.conditions, conditions, max(MOST_ROWS // store.channels, 1))
    channels = store.recordings[0].channels[:MOST_ROWS]
    rows = [(condition, channel) for condition in conditions for channel in range(len(channels))]
    shown = [(label, condition) for label in columns for condition in conditions if (label, condition) in examples]
    images = store.images([examples[cell][0] for cell in shown]).reshape(-1, store.channels, *store.image_shape[-2:])
    by_cell = dict(zip(shown, images, strict=True))
    limits = value_range(images)

    # Recordings left at their own rates have different axes, so every panel then shows its own.
    own_axes = len({rate for _, rate in examples.values()}) > 1
    gap = 0.42 if own_axes else 0.12
    width = max(_LEFT + len(columns) * (_PANEL + gap) - gap + _RIGHT, 5)
    height = _TOP + len(rows) * (_PANEL + gap) - gap + _BOTTOM
    figure = Figure((width, height))
    title = f"{caption(store.dataset)}: {store.transform.name} images of {store.window} samples"
    figure.text(_LEFT / width, 1 - 0.25 / height, title, weight="bold")

    def place(x: float, row: int, wide: float) -> Axes:
        y = height - _TOP - row * (_PANEL + gap) - _PANEL
        return figure.add_axes((x / width, y / height, wide / width, _PANEL / height))

    blank = np.full(images.shape[1:], np.nan)
    for row, (condition, channel) in enumerate(rows):
        for column, label in enumerate(columns):
            axes = place(_LEFT + column * (_PANEL + gap), row, _PANEL)
            _, rate = examples.get((label, condition), (None, store.rate))
            image = by_cell.get((label, condition), blank)[channel]
            drawn = draw_image(axes, image, transform=store.transform, rate=rate, window=store.window, limits=limits)
            if (label, condition) not in by_cell:
                axes.text(0.5, 0.5, "no recording", ha="center", color="grey", transform=axes.transAxes)
            if row == 0:
                axes.set_title(caption(label, 20))
            if column == len(columns) - 1:
                name = caption(f"condition {condition}" if len(condition) <= 10 else condition, 20)
                if store.channels > 1:
                    name += f"\n{caption(channels[channel], 20)}"
                axes.text(1.04, 0.5, name, rotation=270, va="center", transform=axes.transAxes)
            for axis, outer in ((axes.xaxis, row == len(rows) - 1), (axes.yaxis, column == 0)):
                axis.label.set_visible(outer)
                axis.set_visible(outer or own_axes)
    if drawn:
        axes = place(width - _RIGHT + 0.45, 0, 0.1)
        draw_scale(axes, drawn, transform=store.transform, rate=store.rate, window=store.window)
    return figure


@figure_style()
def save_preview(
    store: Store | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    classes: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a store's class × condition sheet as PNG, PDF or SVG, by default to `<store's name>-preview.png`."""
    store = store if isinstance(store, Store) else Store(store)
    out = out or f"{Path(store.url).name.removesuffix('.zarr')}-preview.png"
    sheet = draw_sheet(store, classes=classes, conditions=conditions)
    return save_figure(sheet, out, dpi=170, kind="preview", overwrite=overwrite)  # 255 pixels a panel
