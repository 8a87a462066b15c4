"""Images on their true axes, a store's sheet of them, and the figure style that the reports share."""

import io
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from .support.errors import BdxError, choose
from .support.outputs import write_output
from .support.terminal import log
from .transforms import FAULTS

if TYPE_CHECKING:
    from .store import Store

FORMATS = ("pdf", "svg", "png")
MOST_CLASSES, MOST_CONDITIONS = 50, 12  # on one sheet
UNLABELLED = "(unlabelled)"

_PANEL = 1.5  # inches
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a class named $x^$ is text
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "bdx",
}


@contextmanager
def figure_style() -> Iterator[None]:
    """Draw and save within this: the user's matplotlibrc is set aside, and no name is read as TeX."""
    with matplotlib.style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def caption(name: str, width: int = 24) -> str:
    """Fit a name on one line of a figure. Its middle gives way, since names tend to differ at their ends."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= width else f"{name[: width // 2]}…{name[-((width - 1) // 2) :]}"


def render_figure(figure: Figure, path: str | os.PathLike[str], *, dpi: int = 300) -> bytes:
    """Return a figure's file in the format that the suffix of `path` names. It holds no date."""
    suffix = Path(path).suffix.lower()[1:]
    if suffix not in FORMATS:
        raise BdxError(f"Cannot write a figure to {path}. End the name in .png, .pdf or .svg.")
    content = io.BytesIO()
    figure.savefig(content, format=suffix, dpi=dpi, metadata=_UNDATED.get(suffix))
    return content.getvalue()


def save_figure(
    figure: Figure, path: str | os.PathLike[str], *, dpi: int = 300, kind: str = "figure", overwrite: bool = False
) -> Path:
    """Write a figure in the format that its suffix names. See `write_output`."""
    return write_output(path, render_figure(figure, path, dpi=dpi), kind=kind, overwrite=overwrite)


def colours(transform: Mapping[str, Any]) -> str:
    """Name the colour map of a transform's images. A GADF is signed, with zero in the middle."""
    return "RdBu_r" if transform["name"] == "gadf" else "magma"


def draw_image(axes: Axes, image: np.ndarray, *, transform: Mapping[str, Any], rate: float, window: int) -> AxesImage:
    """Draw one uint8 image, made from `window` samples at `rate` Hz, on the axes of its transform."""
    drawn = axes.imshow(image, cmap=colours(transform), vmin=0, vmax=255, aspect="auto")
    milliseconds, nyquist = 1000 * window / rate, rate / 2000
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    if transform["name"] in ("cwt", "stft"):
        # The 64 filters are centred on 1/64 to 64/64 of the Nyquist frequency.
        drawn.set_extent((0, milliseconds, nyquist * 0.5 / 64, nyquist * 64.5 / 64))
        axes.set(xlabel="Time (ms)", ylabel="Frequency (kHz)")
    elif transform["name"] == "gadf":
        drawn.set_extent((0, milliseconds, milliseconds, 0))
        axes.set(xlabel="Time (ms)", ylabel="Time (ms)")
    elif transform["name"] == "orders":
        drawn.set_extent((0.5, 4.5, len(FAULTS) - 0.5, -0.5))
        axes.set(xlabel="Harmonic", ylabel="Fault line", xticks=range(1, 5))
        axes.set_yticks(range(len(FAULTS)), FAULTS)
    return drawn


def _scale(transform: Mapping[str, Any]) -> tuple[str, float, float]:
    """Say what the grey levels measure, and what 0 and 255 stand for."""
    if transform.get("scale") == "db":
        return "dB below the peak", transform["floor_db"], 0
    if transform.get("scale") == "linear":
        return "Share of the peak", 0, 1
    if transform["name"] == "orders":
        from .transforms.orders import RANGE_DB

        return "dB above the median", 0, RANGE_DB
    return ("Angular difference", -1, 1) if transform["name"] == "gadf" else ("Grey level", 0, 255)


def _examples(store: "Store") -> dict[tuple[str, str], tuple[int, float]]:
    """Return the middle window of the middle recording of each (class, condition), and its rate."""
    cells: dict[tuple[str, str], list[tuple[int, float]]] = {}
    start = 0
    for row in store.recordings:
        if row["windows"]:
            cell = cells.setdefault((row["label"] or UNLABELLED, row["condition"]), [])
            cell.append((start + row["windows"] // 2, row["rate"]))
        start += row["windows"]
    return {key: cell[len(cell) // 2] for key, cell in cells.items()}


def _pick(kind: str, option: str, names: list[str], asked: Sequence[str] | None, most: int) -> list[str]:
    known = {name: name for name in names}
    picked = [choose(kind, name, known) for name in asked] if asked else names
    if len(picked) > most:
        log.warning(f"A sheet holds {most} of these {len(picked)} {kind} names. Choose others with {option}.")
    return picked[:most]


@figure_style()
def draw_sheet(
    store: "Store", *, classes: Sequence[str] | None = None, conditions: Sequence[str] | None = None
) -> Figure:
    """Draw one image for each class (columns) and condition (rows)."""
    examples = _examples(store)
    names = [*store.classes, *{label for label, _ in examples} - set(store.classes)]
    columns = _pick("class", "--classes", names, classes, MOST_CLASSES)
    rows = _pick("condition", "--cond", store.conditions, conditions, MOST_CONDITIONS)
    # Recordings left at their own rates have different axes, so every panel then shows its own.
    own_axes = len({rate for _, rate in examples.values()}) > 1
    # Margins in inches: a layout engine would take longer than all the drawing.
    left, right, top, bottom, gap = 0.75, 1.3, 0.65, 0.55, 0.42 if own_axes else 0.12
    width = max(left + len(columns) * (_PANEL + gap) - gap + right, 5)
    height = top + len(rows) * (_PANEL + gap) - gap + bottom
    figure = Figure((width, height))
    title = f"{caption(store.dataset)}: {store.transform['name']} images of {store.window} samples"
    figure.text(left / width, 1 - 0.25 / height, title, weight="bold")

    def place(x: float, row: int, wide: float) -> Axes:
        y = height - top - row * (_PANEL + gap) - _PANEL
        return figure.add_axes((x / width, y / height, wide / width, _PANEL / height))

    for row, condition in enumerate(rows):
        for column, label in enumerate(columns):
            axes = place(left + column * (_PANEL + gap), row, _PANEL)
            index, rate = examples.get((label, condition), (None, store.rate))
            image = np.full((1, 1), np.nan) if index is None else store.images([index])[0]
            drawn = draw_image(axes, image, transform=store.transform, rate=rate, window=store.window)
            if index is None:
                axes.text(0.5, 0.5, "no recording", ha="center", color="grey", transform=axes.transAxes)
            if row == 0:
                axes.set_title(caption(label, 20))
            if column == len(columns) - 1:
                name = f"condition {condition}" if len(condition) <= 10 else condition
                axes.text(1.04, 0.5, caption(name, 20), rotation=270, va="center", transform=axes.transAxes)
            for axis, outer in ((axes.xaxis, row == len(rows) - 1), (axes.yaxis, column == 0)):
                axis.label.set_visible(outer)
                axis.set_visible(outer or own_axes)
    meaning, low, high = _scale(store.transform)
    bar = figure.colorbar(drawn, cax=place(width - right + 0.45, 0, 0.1), label=meaning)
    bar.set_ticks([0, 127.5, 255], labels=[f"{value:g}" for value in (low, (low + high) / 2, high)])
    return figure


@figure_style()
def save_preview(
    store: "Store | str | os.PathLike[str]",
    out: str | os.PathLike[str] | None = None,
    *,
    classes: Sequence[str] | None = None,
    conditions: Sequence[str] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a store's class × condition sheet as PNG, PDF or SVG, by default to `<store's name>-preview.png`."""
    from .store import Store

    store = store if isinstance(store, Store) else Store(store)
    out = out or f"{Path(store.url).name.removesuffix('.zarr')}-preview.png"
    sheet = draw_sheet(store, classes=classes, conditions=conditions)
    return save_figure(sheet, out, dpi=170, kind="preview", overwrite=overwrite)  # 255 pixels a panel
