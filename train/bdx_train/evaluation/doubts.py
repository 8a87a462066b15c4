"""The ways in which a run doubts itself. People read a doubt's sentence, and the decision reads its kind."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Kind(StrEnum):
    """The values are part of the run format."""

    NOT_ADAPTED = auto()
    UNSCORED_CLASSES = auto()
    UNTRAINED = auto()
    COLLAPSED = auto()
    INACCURATE = auto()
    NEAR_BOUNDARY = auto()
    UNKNOWN_STATE = auto()
    FAILED = auto()
    LOW_FORECAST = auto()
    UNVETTED = auto()
    OTHER = auto()  # shown, and with no effect on a decision


_SENTENCES = {
    Kind.NOT_ADAPTED: (
        "One state seems to fill much of the target, where adaptation does harm, so this model was trained on the "
        "source alone. To adapt all the same, add --always-adapt."
    ),
    Kind.UNSCORED_CLASSES: "The model lacks the classes {}; their windows are not scored.{}",
    Kind.UNTRAINED: "No training window has the classes {}.",
    Kind.COLLAPSED: (
        "Almost no target window is predicted as {}. Unless the target really lacks that, classes have collapsed into "
        "others."
    ),
    Kind.INACCURATE: "Only {:.0%} of the labelled validation windows are right. Try more --steps.",
    Kind.NEAR_BOUNDARY: (
        "Many target windows lie much closer to a class boundary than the source's do: the transfer may have failed. "
        "Compare with source-only, or label a few windows and use finetune."
    ),
    Kind.UNKNOWN_STATE: "Part of the target matches no labelled class, and predict will call it unknown: {}.",
    Kind.FAILED: (
        "The transfer has probably failed: {:.0%} of the target matches no labelled class, or no single one. "
        "Label a few windows of the target and use finetune."
    ),
    Kind.LOW_FORECAST: (
        "The forecast is only {:.0%}, so do not rely on this run. Add the speeds in between to --tgt, or label a few "
        "windows of the target and use finetune."
    ),
    Kind.UNVETTED: (
        "This run is from bdx 0.1, which did not check its unlabelled target for states that the source lacks. "
        "Train it again."
    ),
}


@dataclass(frozen=True)
class Doubt:
    """One reason not to trust a run."""

    kind: Kind
    sentence: str

    @classmethod
    def of(cls, kind: Kind, *details: object) -> "Doubt":
        """Return a doubt in its kind's usual words, whose blanks the details fill."""
        return cls(kind, _SENTENCES[kind].format(*details))
