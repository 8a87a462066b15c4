"""What `envelope` calls a channel's fault. Its full examination is dear, so it sees only a few of the snapshots.

They are chosen so that a longer history keeps them, and a repeat finds their names remembered.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .alarm import LEARNING, Course
from .indicators import PLAIN_COMB

_RANKS = (0, 1, 2, 4, 16, 64, 256, 1024)  # among the snapshots over the limit
_LEAD = 2.0  # times as often as any other fault


def since_alarm(course: Course, eligible: np.ndarray) -> list[int]:
    """Return the snapshots that are to name a standing alarm's fault."""
    if not course.standing:
        return []
    over = np.flatnonzero(eligible & (course.severity >= 1))
    # Begin with the run of snapshots that raised the alarm, not with lone ones before it.
    over = over[max(over.searchsorted(course.standing.raised) - 2, 0) :]
    return [int(over[rank]) for rank in _RANKS if rank < len(over)]


def in_baseline(indicators: np.ndarray, eligible: np.ndarray) -> list[int]:
    """Return the snapshots that are to say whether the baseline has a fault: none, unless it shows impacts."""
    first = np.flatnonzero(eligible)[:LEARNING]
    striking = first[indicators["impacts"][first].max(axis=1) > PLAIN_COMB]
    return striking[:3].tolist() if 2 * len(striking) > len(first) else []


def agreed(names: Sequence[str | None]) -> str | None:
    """Return the fault that at least two snapshots name, well ahead of any other."""
    votes = Counter(filter(None, names)).most_common(2)
    if not votes:
        return None
    fault, count = votes[0]
    runner_up = votes[1][1] if len(votes) > 1 else 0
    return fault if count >= max(2, _LEAD * runner_up) else None
