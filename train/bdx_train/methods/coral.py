"""Correlation alignment: the distance between the two domains' covariances of the features.

Sun and Saenko, "Deep CORAL: Correlation Alignment for Deep Domain Adaptation", ECCV Workshops 2016.
"""

from torch import Tensor

from .base import Method, Step


def covariance(features: Tensor) -> Tensor:
    """As `torch.cov`, which looks at a value on the device and so cannot be part of a CUDA graph."""
    centred = features - features.mean(dim=0)
    return centred.T @ centred / max(len(features) - 1, 1)


class Coral(Method):
    def penalties(self, step: Step) -> dict[str, Tensor]:
        difference = covariance(step.source_features) - covariance(step.target_features)
        distance = difference.square().sum() / (4 * self.width**2)
        return {"coral": self.options.weight * step.ramp * distance}
