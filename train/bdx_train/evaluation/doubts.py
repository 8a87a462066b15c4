"""The sentences in which a run doubts itself. `health` writes them into its warnings, and the decision reads them."""

from collections.abc import Sequence

COLLAPSED = (
    "Almost no target window is predicted as {}. Unless the target really lacks that, classes have collapsed into "
    "others."
)
UNTRAINED = "No training window has the classes {}."
INACCURATE = "Only {:.0%} of the labelled validation windows are right. Try more --steps."
NEAR_BOUNDARY = (
    "Many target windows lie much closer to a class boundary than the source's do: the transfer may have failed. "
    "Compare with source-only, or label a few windows and use finetune."
)
UNKNOWN_STATE = "Part of the target matches no labelled class, and predict will call it unknown: {}."
FAILED = (
    "The transfer has probably failed: {:.0%} of the target matches no labelled class, or no single one. "
    "Label a few windows of the target and use finetune."
)
UNVETTED = (
    "This run is from bdx 0.1, which did not check its unlabelled target for states that the source lacks. "
    "Train it again."
)


def holds(doubts: Sequence[str], sentence: str) -> bool:
    """Whether one of the doubts is this sentence, with its blank filled in."""
    opening = sentence.partition("{")[0]
    return any(doubt.startswith(opening) for doubt in doubts)
