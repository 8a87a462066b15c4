"""Which snapshots were taken at the same speed: from the speed that files state, else from how their tones move."""

import numpy as np

SAME_SPEED = 0.05  # snapshots within this share of one speed are compared with each other

_FIRST = 20  # snapshots from which the reference is chosen
_MATCH = 0.005  # tones agree on a ratio when they are this close to it
_WIDEST = np.log(2.6)  # ratio of two speeds; from about 3 on, a race's comb passes for the shaft's
_ENOUGH = 3  # tones that must move together
_LEVEL_SLACK = 5.0  # dB
_NEW_IMPACTS = 7.0  # dB; a comb that grows by this much is a fault's, whatever the tones do


def relative_speeds(indicators: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Return each snapshot's speed as a multiple of the usual one at the start, as far as its tones show a change.

    Both arguments are (snapshots, channels). To take a fault for a new speed would hide it, so in doubt this says 1.
    """
    shifts = np.stack([_shifts(indicators[:, at], running[:, at]) for at in range(running.shape[1])], axis=1)
    # Of the channels that have an opinion, the one that sees least change is believed: a fault misleads only its own.
    least = np.where(np.isnan(shifts), np.inf, np.abs(shifts)).argmin(axis=1)
    return np.exp(np.nan_to_num(shifts[np.arange(len(least)), least]))


def speed_groups(speeds: np.ndarray) -> np.ndarray:
    """Number the speeds in the order in which they are first met. A group spans `SAME_SPEED` about its first."""
    groups = np.full(len(speeds), -1)
    waiting = np.flatnonzero(speeds > 0)
    while len(waiting):
        near = np.abs(np.log(speeds[waiting] / speeds[waiting[0]])) <= SAME_SPEED
        groups[waiting[near]] = groups.max() + 1
        waiting = waiting[~near]
    return groups


def _shifts(indicators: np.ndarray, running: np.ndarray) -> np.ndarray:
    """Return the log of the speed ratio that one channel shows, or NaN where it shows none."""
    logs = np.log(np.where(running[:, None], indicators["tones"], np.nan))
    shifts = np.full(len(logs), np.nan)
    first = np.flatnonzero(running)[:_FIRST]
    if not len(first):
        return shifts
    typical, reference = _reference(logs[first])
    if not len(reference):
        return shifts

    ratios = logs[:, None, :] - reference[:, None]
    staying = (np.abs(ratios) < _MATCH).any(axis=2).sum(axis=1)
    shifts[staying > len(reference) / 2] = 0
    doubtful = np.flatnonzero(np.isnan(shifts))
    shift, moving = _most_common(ratios[doubtful].reshape(len(doubtful), len(reference) * logs.shape[1]))
    if len(reference) >= _ENOUGH:
        together = moving >= _ENOUGH
    else:
        together = (moving == len(reference)) & (np.isfinite(logs[doubtful]).sum(axis=1) == len(reference))
    # Vibration grows at most as the square of the speed. A greater rise has another cause.
    louder = indicators["level"][doubtful] - indicators["level"][first[typical]]
    explained = louder < 40 * np.log10(np.exp(np.maximum(shift, 0))) + _LEVEL_SLACK
    usual_impacts = np.median(indicators["impacts"][first], axis=0)
    strikes = (indicators["impacts"][doubtful] - usual_impacts).max(axis=1) > _NEW_IMPACTS
    moved = together & explained & ~strikes & (moving > staying[doubtful])
    shifts[doubtful[moved]] = shift[moved]
    return shifts


def _reference(logs: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the snapshot whose tones recur most in the others, and those tones."""
    recurring = (np.abs(logs[:, :, None, None] - logs) < _MATCH).any(axis=3).sum(axis=2)
    typical = int(recurring.sum(axis=1).argmax())
    is_tonal = np.median(np.isfinite(logs).sum(axis=1)) >= _ENOUGH
    least = 1 if is_tonal else 0.9 * len(logs)  # a few tones may be accidents, unless they recur
    return typical, logs[typical][recurring[typical] >= least]


def _most_common(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value that most entries of each row agree on, and how many do."""
    ratios = np.sort(np.where(np.abs(ratios) < _WIDEST, ratios, np.nan), axis=1)
    votes = np.isfinite(ratios).astype(int)
    for step in range(1, ratios.shape[1]):
        agree = ratios[:, step:] - ratios[:, :-step] < _MATCH
        if not agree.any():
            break
        votes[:, :-step] += agree
    best = votes.argmax(axis=1)[:, None]
    return np.take_along_axis(ratios, best, axis=1)[:, 0], votes.max(axis=1, initial=0)
