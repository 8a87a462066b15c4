"""What a prediction says about one recording."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from bdx_prep.evidence import Evidence


def _empty() -> np.ndarray:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class NetworkOutputs:
    """What became of some windows. Each array has a row for each."""

    images: np.ndarray
    features: np.ndarray
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """One recording's result. A file that could not be diagnosed has only `file`, `classes` and `error`.

    A recording that earns no `label` has no `confidence` either, and a `reason`. `closest` keeps the network's choice.
    """

    file: str
    label: str | None = None
    confidence: float | None = None  # the label's calibrated probability, averaged over the windows
    familiar: bool | None = None
    agreement: float | None = None  # the share of windows whose own choice is `closest`
    closest: str | None = None  # the class with the highest mean probability
    novelty: float | None = None  # the median of the usable windows; above 1 is unfamiliar
    verdict: str | None = None  # of `evidence` on the label: "supports", "contradicts" or "shows nothing"
    error: str | None = None
    reason: str | None = None  # why there is no label, or what qualifies it
    stretch: tuple[float, float] | None = None  # seconds; where the fault shows, if only in a part of the recording
    unknown: bool = False  # like a part of the unlabelled target that matches no class; then not `familiar`
    orders: dict[str, float] | None = field(default=None, repr=False)  # of the bearing that it was judged as
    doubts: tuple[str, ...] = field(default=(), repr=False)  # the run's own warnings
    classes: list[str] = field(default_factory=list, repr=False)
    channels: tuple[str, ...] = field(default=(), repr=False)  # as the file names them
    rate: float | None = field(default=None, repr=False)  # Hz, after resampling: the unit of `offsets`
    seconds: float | None = field(default=None, repr=False)  # the recording's length
    offsets: np.ndarray = field(default_factory=_empty, repr=False)  # (windows,): each window's first sample
    probabilities: np.ndarray = field(default_factory=_empty, repr=False)  # (windows, classes)
    # (windows,): see `familiarity.novelty`. Infinite where the signal is dead, or like an unknown state.
    novelties: np.ndarray = field(default_factory=_empty, repr=False)
    # For drawing: at most 4,000 samples, evenly spread over `seconds`, with the peaks kept. A row for each channel
    # where there are several.
    waveform: np.ndarray = field(default_factory=_empty, repr=False)
    image: np.ndarray = field(default_factory=_empty, repr=False)  # of the middle window, as the network saw it
    # (rows, columns) from 0 to 1, evenly spread over `image`: what speaks for `heat_class`. See `Predictor.explain`.
    heat: np.ndarray | None = field(default=None, repr=False)
    heat_note: str | None = field(default=None, repr=False)  # why there is none, although it was asked for
    evidence: "Evidence | None" = field(default=None, repr=False)  # None without the rpm and the fault orders

    @property
    def outcome(self) -> str:
        """The label, or in its place "error", "unknown", "unfamiliar" or "cannot tell"."""
        if self.error or self.unknown:
            return "error" if self.error else "unknown"
        return self.label or ("unfamiliar" if self.familiar is False else "cannot tell")

    @property
    def channel(self) -> str | None:
        """The channel's name, or those of several with commas."""
        return ",".join(self.channels) or None

    @property
    def bearing(self) -> str | None:
        """`orders`, as --orders takes them."""
        return ",".join(f"{fault}={order:.5g}" for fault, order in self.orders.items()) if self.orders else None

    @property
    def heat_class(self) -> str | None:
        """The network's choice for the middle window, which `heat` explains. It need not be the label."""
        return None if self.heat is None else self.classes[self.probabilities[len(self.offsets) // 2].argmax()]

    def summary(self, *, windows: bool = False) -> dict[str, Any]:
        """Return the result ready for JSON. `windows` adds each window's own result, as `per_window`."""
        names = "file label confidence familiar agreement closest novelty channel rate seconds verdict error"
        names += " outcome reason stretch orders doubts"
        means = self.probabilities.mean(axis=0, dtype=np.float64).tolist() if len(self.offsets) else []
        return {
            **{name: getattr(self, name) for name in names.split()},
            "windows": len(self.offsets),
            "probabilities": dict(zip(self.classes, means, strict=False)),
            "evidence": self.evidence and self.evidence.summary(),
            **({"grad_cam": self._heat_summary()} if self.heat is not None or self.heat_note else {}),
            **({"per_window": self.per_window()} if windows else {}),
        }

    def _heat_summary(self) -> dict[str, Any]:
        if self.heat is None:
            return {"note": self.heat_note}
        offset = int(self.offsets[len(self.offsets) // 2])
        return {"class": self.heat_class, "offset": offset, "heat": self.heat.astype(float).round(2).tolist()}

    def per_window(self) -> list[dict[str, Any]]:
        """Return one row for each window, under the column names of `predictions.csv`."""
        rows = []
        for offset, shares, novelty in zip(self.offsets, self.probabilities.tolist(), self.novelties, strict=True):
            confidence = max(shares)
            predicted = self.classes[shares.index(confidence)]
            row = {
                "offset": int(offset),
                "predicted": predicted,
                "confidence": confidence,
                "familiar": bool(novelty <= 1),
            }
            rows.append(row | {f"p_{name}": share for name, share in zip(self.classes, shares, strict=True)})
        return rows
