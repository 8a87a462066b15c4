"""Whether one state fills the target, judged from the signals alone.

Every adaptation method pulls the target's windows towards all the source's classes. Where most of them are of one
state, as in a plant that is mostly healthy, that tears the state apart.
"""

import numpy as np
import torch

from ..data.spectra import spectrum_shape
from ..data.splits import Domain

_WINDOWS = 256
_EXCESS = 0.15  # in the share of alike pairs; with ten even source classes, one state then fills about half the target


def alike_shares(source: Domain, target: Domain) -> tuple[float, float]:
    """Return the share of pairs of windows that are of one class in the source, and its estimate for the target.

    Two windows count as alike when their spectra are closer than the distance that gives the source its true share.
    """
    source = source.sample(_WINDOWS)
    expected = float(np.square(np.bincount(source.labels) / len(source)).sum())
    radius = np.quantile(_distances(source), expected)
    return expected, float(np.mean(_distances(target.sample(_WINDOWS)) <= radius))


def dominated(source: Domain, target: Domain) -> bool:
    expected, found = alike_shares(source, target)
    return found > expected + _EXCESS


def _distances(domain: Domain) -> np.ndarray:
    return torch.pdist(torch.from_numpy(spectrum_shape(domain.store.signals(domain.indices)))).numpy()
