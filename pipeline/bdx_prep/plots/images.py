"""An image on the axes that its transform states."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from ..transforms import Axis, Transform


def value_range(images: np.ndarray) -> tuple[float, float]:
    """Return the values at the two ends of a colour scale for these images."""
    if images.dtype == np.uint8 or not images.size:
        return 0, 255
    low = float(images.min())
    high = float(images.max())
    return low, high if high > low else low + 1


def draw_image(
    axes: Axes,
    image: np.ndarray,
    *,
    transform: Transform,
    rate: float,
    window: int,
    limits: tuple[float, float] | None = None,
) -> AxesImage | None:
    """Draw an image (y, x) that was made from `window` samples at `rate` Hz. Of several channels, draw the first.

    An image of one row becomes a curve, and None is returned. `limits` are as `value_range` gives them.
    """
    image = image[0] if image.ndim == 3 else image
    drawing = transform.drawing(rate=rate, window=window)
    low, high = limits or value_range(image)
    rows, columns = image.shape
    x = drawing.x or Axis("Column", -0.5, columns - 0.5)
    drawn = None
    if rows == 1:
        y = Axis(drawing.meaning, *(drawing.levels if transform.dtype == "uint8" else (low, high)))
        places = x.start + (np.arange(columns) + 0.5) * (x.stop - x.start) / columns
        axes.plot(places, np.interp(image[0], (low, high), (y.start, y.stop)), linewidth=0.6)
        axes.set(xlim=(x.start, x.stop), ylim=(y.start, y.stop))
    else:
        y = drawing.y or Axis("Row", -0.5, rows - 0.5)
        extent = (x.start, x.stop, y.stop, y.start)
        drawn = axes.imshow(image, cmap=transform.colours, vmin=low, vmax=high, aspect="auto", extent=extent)
    for side, axis in ((axes.xaxis, x), (axes.yaxis, y)):
        side.set_label_text(axis.label)
        if axis.ticks:
            side.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        else:
            side.set_major_locator(MaxNLocator(4))
    return drawn


def draw_scale(axes: Axes, drawn: AxesImage, *, transform: Transform, rate: float, window: int) -> None:
    """Draw the colour bar of an image, in the units of its transform."""
    drawing = transform.drawing(rate=rate, window=window)
    bar = axes.figure.colorbar(drawn, cax=axes, label=drawing.meaning)
    if transform.dtype == "uint8":
        bar.set_ticks([0, 127.5, 255], labels=[f"{value:g}" for value in np.linspace(*drawing.levels, 3)])
