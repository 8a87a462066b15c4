"""The style that all figures share, and their files."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from .errors import BdxError
from .outputs import write_output

FORMATS = ("pdf", "svg", "png")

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
