"""Exact t-SNE (van der Maaten and Hinton, 2008) for a few hundred points.

Importing scikit-learn's takes longer than the whole report may, so this one is ours, and is tested against it.
"""

import numpy as np

_EXAGGERATED, _STEPS = 80, 300


def affinities(features: np.ndarray, *, perplexity: float) -> np.ndarray:
    """Return the joint probabilities (n, n) that two points are neighbours: equation 1, made symmetric."""
    norms = np.square(features).sum(axis=1)
    distances = norms[:, None] + norms - 2 * features @ features.T
    others = ~np.eye(len(features), dtype=bool)
    distances -= distances.min(axis=1, where=others, initial=np.inf, keepdims=True)
    distances = (others * distances / (distances.max() or 1)).astype(np.float32)
    # Bisect each point's log precision until its neighbours have the entropy asked for.
    precision = np.full((len(features), 1), 12, np.float32)
    for halving in range(15):
        energy = np.minimum(distances * np.exp(precision), 30)  # beyond this, float32 products turn slow and subnormal
        weights = np.exp(-energy) * others
        total = weights.sum(axis=1, keepdims=True)
        entropy = np.log(total) + (weights * energy).sum(axis=1, keepdims=True) / total
        precision += np.sign(entropy - np.log(perplexity)) * 8 / 2**halving
    conditional = weights / total
    return (conditional + conditional.T) / (2 * len(features))


def tsne(features: np.ndarray, *, perplexity: float = 30) -> np.ndarray:
    """Lay features (n, d) out in a plane: (n, 2). It starts from their principal components, so it needs no seed."""
    centred = features - features.mean(axis=0, dtype=np.float64)
    count, points = len(features), np.zeros((len(features), 2), np.float32)
    if count < 2 or not centred.any():
        return points
    components = np.linalg.svd(centred, full_matrices=False).U[:, :2]
    points[:, : components.shape[1]] = 1e-3 * components
    joint = affinities(centred, perplexity=max(1, min(perplexity, (count - 1) / 3)))
    ones, velocity, gain = np.ones((count, 1), np.float32), np.zeros_like(points), np.ones_like(points)
    for step in range(_STEPS):
        exaggeration, momentum = (12, 0.5) if step < _EXAGGERATED else (1, 0.8)
        norms = np.square(points).sum(axis=1, keepdims=True)
        kernel = np.hstack([points, norms + 1, ones]) @ np.hstack([-2 * points, ones, norms]).T
        np.reciprocal(kernel, out=kernel)
        np.fill_diagonal(kernel, 0)
        weighted = np.hstack([points, ones])
        forces = exaggeration * ((joint * kernel) @ weighted) - (np.square(kernel) @ weighted) / kernel.sum()
        gradient = forces[:, 2:] * points - forces[:, :2]  # a quarter of equation 5
        gain = np.where(gradient * velocity < 0, gain + 0.2, np.maximum(0.8 * gain, 0.01))
        velocity = momentum * velocity - count / exaggeration * gain * gradient
        points += velocity
    return points
