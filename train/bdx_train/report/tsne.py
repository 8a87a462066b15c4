"""Features laid out in a plane by t-SNE (van der Maaten and Hinton, 2008)."""

from functools import lru_cache

import numpy as np

_PERPLEXITY = 30
_STEPS = 350  # scikit-learn's 1,000 take three times as long, and only tighten the clusters


def tsne(features: np.ndarray) -> np.ndarray:
    """Return the points (n, 2) of features (n, d). The same features give the same points."""
    if len(features) < 2 or (features == features[0]).all():
        return np.zeros((len(features), 2), np.float32)
    return _fitted(features.astype(np.float32).tobytes(), len(features))


@lru_cache(maxsize=1)  # a run's page and its figure for a paper show the same points
def _fitted(content: bytes, count: int) -> np.ndarray:
    from sklearn.manifold import TSNE

    features = np.frombuffer(content, np.float32).reshape(count, -1)
    if features.shape[1] == 1:  # it starts from two principal components
        features = np.pad(features, ((0, 0), (0, 1)))
    perplexity = min(_PERPLEXITY, (count - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=_STEPS, random_state=0).fit_transform(features)
