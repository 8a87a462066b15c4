"""The one way from a domain to a network's inputs: images as stored, or made anew from the stored windows."""

from dataclasses import dataclass

import numpy as np

from bdx_prep.dsp.windows import add_noise

from .splits import Domain

NOISE_RANGE_DB = 20


@dataclass(frozen=True)
class Augmentation:
    snr: float | None = None  # dB
    spread: bool = False  # draw each window's SNR from `snr` up to NOISE_RANGE_DB above it, lower ones more often
    shift: bool = False  # a random circular shift and polarity

    def __bool__(self) -> bool:
        return self.snr is not None or self.shift


def read_images(
    domain: Domain,
    augmentation: Augmentation | None = None,
    *,
    seed: tuple[int, ...] = (),
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Return (n, *domain.image_shape), in `out` if it is given."""
    store = domain.store
    if not augmentation or not len(domain):
        return store.images(domain.indices, out=out)
    rng = np.random.default_rng(seed)
    out = np.empty((len(domain), *domain.image_shape), domain.image_dtype) if out is None else out
    for start in range(0, len(domain), 256):
        indices = domain.indices[start : start + 256]
        windows = store.signals(indices)
        if augmentation.shift:
            for window in windows:
                window[:] = np.roll(window, rng.integers(window.shape[-1]), axis=-1) * rng.choice((-1, 1))
        if augmentation.snr is not None:
            above = NOISE_RANGE_DB * rng.random(len(windows)) ** 2 if augmentation.spread else 0
            windows = add_noise(windows, snr=augmentation.snr + above, rng=rng)
        out[start : start + 256] = store.preprocessor.images(windows, store.lines(indices))
    return out
