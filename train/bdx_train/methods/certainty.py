"""The weight that CDAN and MCC give to a window for how sure its prediction is."""

from torch import Tensor


def certainty(probabilities: Tensor) -> Tensor:
    """1 + exp(-entropy) of each row, from 1 to 2. It carries no gradient."""
    entropy = -probabilities.xlogy(probabilities).sum(dim=1).detach()
    return 1 + (-entropy).exp()
