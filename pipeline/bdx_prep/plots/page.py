"""What makes a page self-contained: escaped text, and pictures held in the file itself."""

import base64
import io
import os
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ..support.figures import figure_style
from ..support.outputs import write_output
from ..transforms import Transform
from .images import value_range

_PLOTS = "bdx_prep.plots"


def _address(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


@figure_style()
def embed_figure(figure: Figure) -> str:
    """Return a figure as an address for <img>. Its text stays text, so the browser's fonts cover every script."""
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return _address("svg+xml", content)


def embed_image(image: np.ndarray, transform: Transform) -> str:
    """Return an image, pixel for pixel and in its transform's colours, as an address for <img>.

    Several channels lie one above the other.
    """
    if image.dtype != np.uint8:
        image = np.rint(np.interp(image, value_range(image), (0, 255))).astype(np.uint8)
    content = io.BytesIO()
    picture = Image.fromarray(image.reshape(-1, image.shape[-1]))
    picture.putpalette(matplotlib.colormaps[transform.colours](np.arange(256), bytes=True)[:, :3].tobytes())
    picture.save(content, "png")
    return _address("png", content)


def percent(share: float | None, digits: int = 1) -> str:
    """Write a share as a percentage. Only a perfect score reads 100."""
    if share is None:
        return "n/a"
    return f"{share if share >= 1 else min(share, 1 - 0.01 / 10**digits):.{digits}%}"


@cache
def _templates(package: str) -> jinja2.Environment:
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(_PLOTS)])
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters["percent"] = percent
    return templates


def render_page(template: str, /, *, package: str = _PLOTS, **values: Any) -> str:
    """Fill a template from a package's folder `templates`. Any of them can extend "base.html"."""
    return _templates(package).get_template(template).render(values)


def write_page(template: str, path: str | os.PathLike[str], /, *, overwrite: bool = False, **values: Any) -> Path:
    """Write what `render_page` gives. Its kind of output is named after the template, as in "diagnosis page"."""
    return write_output(path, render_page(template, **values), kind=f"{Path(template).stem} page", overwrite=overwrite)
