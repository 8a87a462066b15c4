"""How fast the vibration has grown lately."""

import numpy as np

_FEWEST = 10  # snapshots
_MOST = 200
_SHARE = 0.1  # of the history that counts as recent


def recent(rise: np.ndarray) -> np.ndarray:
    """Return the places of the latest snapshots that have a rise, or none where there are too few."""
    places = np.flatnonzero(np.isfinite(rise))
    count = min(max(round(_SHARE * len(places)), _FEWEST), _MOST)
    return places[-count:] if len(places) >= _FEWEST else places[:0]


def slope(x: np.ndarray, y: np.ndarray) -> tuple[float, bool] | None:
    """Return the median slope between all pairs of points (Theil and Sen), and whether it is more than scatter.

    That is Mann and Kendall's test, at two standard deviations.
    """
    earlier, later = np.triu_indices(len(x), 1)
    apart = x[later] > x[earlier]
    if not apart.any():
        return None
    slopes = (y[later] - y[earlier])[apart] / (x[later] - x[earlier])[apart]
    count = len(x)
    deviation = np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    return float(np.median(slopes)), bool(abs(np.sign(slopes).sum()) > 2 * deviation)
