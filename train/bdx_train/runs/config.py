"""config.json as types: all that a run was made from, and all that predicting with it needs."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bdx_prep.support.columns import Columns
from bdx_prep.support.limits import LONGEST
from bdx_prep.support.text_layout import TextLayout
from bdx_prep.transforms import Preprocessor

from ..data.provenance import Seen
from ..models.spec import ModelSpec
from ..settings import Regime, TrainSettings, run_identity

if TYPE_CHECKING:
    from bdx_prep import Recording, Store

FORMAT_VERSION = 2


@dataclass(frozen=True)
class StoreReference:
    path: str
    dataset: str
    identity: str

    @classmethod
    def of(cls, store: "Store") -> "StoreReference":
        return cls(store.url, store.dataset, store.identity)


@dataclass(frozen=True)
class InputSpec:
    """How the tested store made images of its recordings."""

    transform: dict[str, Any]  # its name, version and parameters
    rate: float  # Hz
    window: int
    hop: int
    image_shape: list[int]
    rates: list[float]  # at which a recording is taken as it is
    channel: str | int | None  # the one that all recordings asked for, if they agree
    orders: dict[str, float] | None  # likewise
    channels: tuple[str | int, ...] | None = None  # likewise, where a recording has several

    def __post_init__(self) -> None:
        if not 0 < self.rate < math.inf:
            raise ValueError(f"the rate cannot be {self.rate}")
        if not isinstance(self.transform.get("name"), str) or len(self.image_shape) not in (2, 3):
            raise ValueError("it names no transform, or no shape of an image")
        if not (1 <= self.window <= LONGEST and 1 <= self.hop < 2**62):
            raise ValueError(f"the window and the hop cannot be {self.window} and {self.hop}")

    @classmethod
    def of(cls, store: "Store") -> "InputSpec":
        return cls(
            **store.preprocessor.to_json(),
            channel=_common([row.asked_channel for row in store.recordings]),
            channels=_common([row.asked_channels for row in store.recordings]) if store.channels > 1 else None,
            orders=_common([_orders(row) for row in store.recordings]),
        )

    @cached_property
    def preprocessor(self) -> Preprocessor:
        return Preprocessor.from_json(vars(self))


def _orders(recording: "Recording") -> dict[str, float] | None:
    return dict(recording.orders) if recording.orders else None


def _common(values: list[Any]) -> Any:
    return values[0] if all(value == values[0] for value in values) else None


@dataclass(frozen=True)
class KnownRecording:
    """How one recording of the run's data was read, so that `predict` can read its file in the same way."""

    file: str
    sha256: str
    original_rate: float  # Hz
    asked_channel: str | int | None
    rpm: float | None
    orders: dict[str, float] | None
    asked_channels: tuple[str | int, ...] = ()  # read only where there are several
    file_sha256: str | None = None  # where the file holds several recordings
    layout: TextLayout | None = None
    columns: Columns | None = None

    @classmethod
    def of(cls, recording: "Recording") -> "KnownRecording":
        facts = {fact.name: getattr(recording, fact.name) for fact in fields(cls)}
        facts["orders"] = _orders(recording)
        return cls(**facts)


@dataclass(frozen=True)
class LabelledConditions:
    """All that format 1 recorded of the labels that a run saw."""

    dataset: str
    condition: list[str]


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    """What a run was made from.

    Attributes:
        format_version: Of the run folder.
        method: The name of the training objective.
        regime: Which windows had labels.
        options: The method's own.
        plugins: What --plugin takes to load the user's code behind the run. It is shown, and never imported.
        code: A hash of the code of the user's method and network.
        settings: With the preset's values filled in.
        classes: The network's outputs, in order.
        faults: Each class's fault type, "normal" included, where it is known.
        labels_seen: The samples whose labels shaped the model. Read them as `Run.labels_seen`, for any format.
        labelled: What format 1 has in their place.
        model: What rebuilds the network.
        input: What turns a recording into the network's input.
        recordings: Those of the source's store, then those of the target's.
        store: The source's store.
        tgt_store: The target's store, which may be the same one.
        recipe: The preset's values, for the record.
        versions: Of bdx and its libraries.
    """

    format_version: int = FORMAT_VERSION
    method: str
    regime: Regime
    options: dict[str, bool | int | float | str | None] = field(default_factory=dict)
    plugins: list[str] = field(default_factory=list)
    code: str | None = None
    settings: TrainSettings
    classes: list[str]
    faults: list[str | None]
    labels_seen: list[Seen] | None = None
    labelled: LabelledConditions | None = None
    model: ModelSpec
    input: InputSpec
    recordings: list[KnownRecording]
    store: StoreReference
    tgt_store: StoreReference
    recipe: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str]

    def __post_init__(self) -> None:
        if self.format_version < 1:
            raise ValueError(f"format_version cannot be {self.format_version}")
        if (self.labelled if self.format_version == 1 else self.labels_seen) is None:
            raise ValueError("it does not say which labels the run saw")
        if "bdx" not in self.versions:
            raise ValueError("versions.bdx is missing")

    @property
    def identity(self) -> dict[str, Any]:
        """All that tells a run from another one."""
        stores = {"store": self.store.identity, "tgt_store": self.tgt_store.identity}
        return run_identity(self.method, self.settings, self.options, code=self.code, **stores)
