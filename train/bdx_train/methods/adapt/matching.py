"""Match the states of a target to known states, by how the states of each side differ from one another.

A new speed or load moves every state, but mostly in the same way, so the difference between two target states should
resemble the difference between their matches. With u and v those two differences in one view, the pair's concordance is
2 u.v / (u.u + v.v): 1 where they are equal, and 0 where they are unrelated. A beam search finds the matchings with the
highest concordance over all pairs and views. Nothing in this assumes even shares, or that every class is there.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit, softmax

from .states import nearest_distance
from .views import STEADY, Views, present

_WEIGHTS = {"spectrum": 0.5, "floor": 0.5, "ripple": 1.0, "coherence": 1.0, "angles": 1.0, "orders": 0.5}
_BEAM = 128
_EFFORT = 8_000_000  # pairs of choices weighed in one search; with scores of classes, the beam narrows to keep to it
_SHARPNESS = 20  # log odds for a unit of concordance
_SETTLED = 0.9  # the share of the odds behind a match that is not reconsidered
_BLANK = 10  # times its squared error: a view that shows next to nothing
_ANCHOR = 0.35  # the weight of the pair that a state forms with the known states' centre, as if nothing had moved
_STRANGER = 0.33  # the concordance credited to a state that matches nothing
_STRANGER_COST = 2.0  # in log odds
_SHARING_COST = 7.0  # likewise, for two clearly different states with one match
# As shares of the squared distance from a typical known state to the nearest of another class:
_NEGLIGIBLE = 0.2  # a difference that is mere scatter
_CLEAR = 1.0  # a clear difference

# The log odds that a match is right: a logistic regression on the development tasks of docs/adapt.md.
_ODDS_BASE = -7.8
_ODDS_PER_SUPPORT = 0.2
_ODDS_PER_FIT = 6.5
_ODDS_PER_LIKENESS = 10.0
_ODDS_PER_CROWDING = -2.0
_LEAST_CHANCE = 0.01


@dataclass(frozen=True)
class Matching:
    matches: np.ndarray  # for each target state, the closest known state
    chances: np.ndarray  # that its class is the right one


class _Pairs:
    """The concordances of target and known states in every view. Index -1 is, on both sides, the known centre."""

    def __init__(self, known: Views, labels: np.ndarray, target: Views) -> None:
        self.names = [name for name in target if present(known[name]).all() and present(target[name]).any()]
        products = []
        known_apart = []
        target_apart = []
        has_view = []
        for name in self.names:
            known_rows = known[name]
            target_rows = target[name]
            centre = known_rows.mean(axis=0)
            unit = np.sqrt(nearest_distance(known_rows, labels))
            known_rows = (np.vstack([known_rows, centre]) - centre) / unit
            target_rows = (np.vstack([target_rows, centre]) - centre) / unit
            has_view.append(present(target_rows))
            target_rows = np.nan_to_num(target_rows)
            products.append(target_rows @ known_rows.T)
            known_apart.append(cdist(known_rows, known_rows, "sqeuclidean"))
            target_apart.append(cdist(target_rows, target_rows, "sqeuclidean"))
        weights = np.array([_WEIGHTS[name] for name in self.names])
        self.weights = weights / weights.sum()
        self.states = len(has_view[0]) - 1
        self.stranger = len(labels)  # the choice after the last known state
        self.has_view = np.stack(has_view, axis=-1)
        self._products = np.stack(products, axis=-1)
        self._known_apart = np.stack(known_apart, axis=-1)
        self._target_apart = np.stack(target_apart, axis=-1)
        apart = np.average(self._target_apart, axis=-1, weights=weights * np.isin(self.names, STEADY))
        self.distinct = np.minimum(apart / _CLEAR, 1)  # from 0 for two target states that are the same

    def gains(self, state: int, others: np.ndarray, matches: np.ndarray) -> np.ndarray:
        """Return (matchings, choices, views): what each choice for `state` adds to `matches` (matchings, others)."""
        paired = self._concordance(state, others[:, None], matches[:, :, None])
        shared = matches[:, :, None] == np.arange(self.stranger + 1)
        paired = np.where(shared[..., None], 1 - self.distinct[others, state, None, None], paired)
        paired = np.where((matches == self.stranger)[:, :, None, None], _STRANGER, paired)
        paired[:, :, self.stranger] = _STRANGER
        anchored = self._concordance(state, -1, -1)
        anchored[self.stranger] = _STRANGER
        total = (paired * self.has_view[others, None]).sum(axis=1) / self.states + _ANCHOR * anchored
        return total * self.has_view[state]

    def _concordance(self, state: int, other: np.ndarray | int, other_match: np.ndarray | int) -> np.ndarray:
        choices = np.arange(self.stranger + 1)
        products = self._products
        inner = products[state, choices] - products[state, other_match]
        inner = inner - products[other, choices] + products[other, other_match]
        squares = self._target_apart[other, state] + self._known_apart[other_match, choices]
        return (2 * inner + _NEGLIGIBLE) / (squares + _NEGLIGIBLE)


def match(known: Views, labels: np.ndarray, target: Views, *, errors: Mapping[str, np.ndarray]) -> Matching:
    """Match each target state to one of the known states, whose classes are `labels`. Give large states first.

    `errors` holds, for some views, each target state's expected squared error.
    """
    pairs = _Pairs(known, labels, target)
    allowed = np.ones((pairs.states, pairs.stranger + 1), bool)
    matchings, odds, concordance = _search(pairs, allowed)
    best = matchings[0]
    named = np.flatnonzero(best != pairs.stranger)

    # Every state needs a closest class. So search again without strangers, and keep the matches that are settled.
    settled = (softmax(odds) @ (matchings == best) >= _SETTLED) & (best != pairs.stranger)
    allowed[settled] = np.arange(pairs.stranger + 1) == best[settled, None]
    allowed[:, pairs.stranger] = False
    matches = _search(pairs, allowed)[0][0]

    # A view is trusted by the slope of `_reward`, among those that the state has.
    trust = pairs.weights * (1 + 2 * np.maximum(concordance, 0)) * pairs.has_view[:-1]
    trust /= trust.sum(axis=1, keepdims=True)
    fit = np.stack([_fit(known[name], target[name], matches, named) for name in pairs.names], axis=1)
    # Two states that both show next to nothing in a view are alike in it.
    blanks = {name: _BLANK * errors.get(name, 0) for name in pairs.names}
    likeness = np.stack([_concordance(target[name], known[name][matches], blanks[name]) for name in blanks], axis=1)
    support = softmax(odds) @ (np.append(labels, -1)[matchings] == labels[matches])
    log_odds = (
        _ODDS_BASE
        + _ODDS_PER_SUPPORT * logit(support.clip(0.02, 0.98))
        + _ODDS_PER_FIT * np.nansum(fit * trust, axis=1)
        + _ODDS_PER_LIKENESS * np.nansum(likeness * trust, axis=1)
        + _ODDS_PER_CROWDING * _crowding(pairs, matches)
    )
    # Even a state that nothing speaks for keeps its closest class ahead of the others.
    return Matching(matches, np.maximum(expit(log_odds), _LEAST_CHANCE))


def _search(pairs: _Pairs, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the best matchings (n, states), their log odds, and the very best one's mean concordance in each view.

    `allowed` (states, choices) marks the choices that each state has.
    """
    choices = np.arange(pairs.stranger + 1)
    matchings = np.zeros((1, 0), int)
    sums = np.zeros((1, len(pairs.weights)))
    costs = np.zeros(1)
    pair_weight = 0.0
    beam = int(np.clip(_EFFORT // (pairs.states**2 * len(choices)), 4, _BEAM))
    for state in range(pairs.states):
        shared = matchings[:, :, None] == choices
        distinct = np.where(shared, pairs.distinct[:state, state, None], 1).min(axis=1, initial=1)
        added = _SHARING_COST * distinct * shared.any(axis=1)
        added[:, pairs.stranger] = _STRANGER_COST
        new_costs = np.where(allowed[state], costs[:, None] + added, np.inf)
        new_sums = sums[:, None] + pairs.gains(state, np.arange(state), matchings)
        pair_weight += _ANCHOR + state / pairs.states
        new_odds = _SHARPNESS * pair_weight * _reward(new_sums / pair_weight) @ pairs.weights - new_costs

        best = np.argsort(-new_odds, axis=None, kind="stable")[:beam]
        kept = np.unravel_index(best, new_odds.shape)
        matchings = np.column_stack([matchings[kept[0]], kept[1]])
        sums = new_sums[kept]
        costs = new_costs[kept]
    return matchings, new_odds[kept], sums[0] / pair_weight


def _reward(concordance: np.ndarray) -> np.ndarray:
    """Grow faster than the concordance, so that a view counts for more where it explains more."""
    return (concordance + np.square(np.maximum(concordance, 0))) / 2


def _fit(known: np.ndarray, target: np.ndarray, matches: np.ndarray, named: np.ndarray) -> np.ndarray:
    """Return each state's concordance with its match, both measured from the middle of the other named states."""
    others = np.zeros((len(matches), len(matches)))
    others[:, named] = (matches[:, None] != matches[named]) & present(target)[named]
    anchor = 0.5 * known.mean(axis=0)
    count = others.sum(axis=1, keepdims=True) + 0.5
    target_middle = (others @ np.nan_to_num(target) + anchor) / count
    known_middle = (others @ known[matches] + anchor) / count
    return _concordance(target - target_middle, known[matches] - known_middle)


def _crowding(pairs: _Pairs, matches: np.ndarray) -> np.ndarray:
    """Return how distinct each state is from the nearest other with the same match, or 0 where it has its own."""
    sharing = (matches[:, None] == matches) & ~np.eye(len(matches), dtype=bool)
    return np.where(sharing, pairs.distinct[:-1, :-1], 1).min(axis=1) * sharing.any(axis=1)


def _concordance(these: np.ndarray, those: np.ndarray, negligible: np.ndarray | float = 0) -> np.ndarray:
    squares = np.square(these).sum(axis=1) + np.square(those).sum(axis=1)
    return (2 * (these * those).sum(axis=1) + negligible) / (squares + negligible + 1e-12)
