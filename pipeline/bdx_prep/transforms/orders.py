"""The order image: the envelope spectrum, read only where the bearing's geometry puts fault lines.

Rows are the faults (inner, outer, ball, cage), each in 7 frequency bands. Columns are 4 harmonics, each at 9 slips.
The same fault therefore lights the same pixels whatever the bearing, the speed and the level. Sidebands are left out:
a model that sees them comes to need them, and many faults have none.
"""

import numpy as np

from ..dsp.demodulation import envelope_spectra
from ..support.errors import BdxError

SPLITS = (1, 2, 4)
HARMONICS = np.arange(1, 5)
SLIPS = np.linspace(-0.016, 0.016, 9)
RANGE_DB = 40  # above the running median, mapped to 0..255
AXES = (4, sum(SPLITS), len(HARMONICS), len(SLIPS))  # fault, band; harmonic, slip
SHAPE = (AXES[0] * AXES[1], AXES[2] * AXES[3])


def orders(windows: np.ndarray, *, lines: np.ndarray) -> np.ndarray:
    """Transform windows of 30 or more turns of the shaft: (n, length) -> uint8 (n, 28, 36).

    `lines` is (n, 5): the shaft, inner race, outer race, ball and cage frequencies in cycles per sample. Lines above
    an eighth of the sampling rate, the width of the narrowest band, read as 0.
    """
    windows, lines = np.asarray(windows), np.asarray(lines, dtype=np.float64)
    if windows.ndim != 2 or windows.shape[1] < 1024:
        raise BdxError(f"Order images need windows of shape (n, 1024 or more), not {windows.shape}.")
    if lines.shape != (len(windows), 5) or not (np.isfinite(lines) & (lines > 0)).all():
        raise BdxError(
            "Order images need five positive frequencies for each window: shaft, inner, outer, ball and cage. "
            "Give every recording its rpm and all four fault orders."
        )
    if not len(windows):
        return np.empty((0, *SHAPE), np.uint8)
    count, length = windows.shape
    ratio = envelope_spectra(windows, splits=SPLITS, bins=length // (2 * SPLITS[-1]))
    # Bins 0 and 1 hold the envelope's mean, and the last stands for everything beyond it.
    ratio[..., :2] = ratio[..., -1:] = 0
    levels = np.rint(np.clip(np.log10(np.maximum(ratio, 1)) * (10 * 255 / RANGE_DB), 0, 255)).astype(np.uint8)
    columns = lines[:, 1:, None] * np.outer(HARMONICS, 1 + SLIPS).ravel()
    below = np.minimum(columns * length, ratio.shape[-1] - 1).astype(int)
    either_side = np.maximum(levels, np.roll(levels, -1, axis=-1))
    return np.take_along_axis(either_side[:, None], below[:, :, None], axis=-1).reshape(count, *SHAPE)
