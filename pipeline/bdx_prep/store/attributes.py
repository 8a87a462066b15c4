"""What a store says of itself."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from .. import records
from ..records import Recording, Skipped
from ..support.errors import BdxError
from ..support.schema import NUMBER, first_flaw
from ..transforms import Preprocessor
from ..transforms.base import DTYPES

FORMAT_VERSION = 2  # the newest. Format 1 has one channel and uint8 images, and such stores are still written in it

_POSITIVE = range(1, 2**62)
_SCHEMA = {
    "format_version": int,
    "bdx_version": str,
    "dataset": str,
    "citation": str,
    "identity": str,
    "classes": [str],
    "conditions": [str],
    "transform": {"name": str},
    "image_shape": [_POSITIVE],
    "rate": NUMBER,
    "window": _POSITIVE,
    "hop": _POSITIVE,
    "recordings": [records.SCHEMA],
    "absent": [str],
    "differing": [str],
    "skipped": [{"file": str, "sha256": str, "problem": str}],
}


@dataclass(frozen=True, kw_only=True)
class Attributes:
    """The attributes of a store's Zarr group. docs/stores.md describes their JSON."""

    bdx_version: str
    dataset: str
    citation: str
    identity: str
    classes: list[str]
    conditions: list[str]
    preprocessor: Preprocessor
    image_dtype: str
    recordings: list[Recording]
    absent: list[str]  # files that the entry names, and that were not found
    differing: list[str]  # files that were used, though their checksum is not the entry's
    skipped: list[Skipped]

    def to_json(self) -> dict[str, Any]:
        is_plain = self.preprocessor.channels == 1 and self.image_dtype == "uint8"
        made = self.preprocessor.to_json()
        del made["rates"]  # the recordings have them
        return {
            "creator": "bdx",
            "format_version": 1 if is_plain else 2,
            "dataset": self.dataset,
            "bdx_version": self.bdx_version,
            "citation": self.citation,
            "classes": self.classes,
            "conditions": self.conditions,
            **made,
            **({} if is_plain else {"image_dtype": self.image_dtype}),
            "recordings": [recording.to_json() for recording in self.recordings],
            "absent": self.absent,
            "differing": self.differing,
            "skipped": [asdict(skipped) for skipped in self.skipped],
            "identity": self.identity,
        }

    @classmethod
    def from_json(cls, recorded: Mapping[str, Any]) -> Self:
        """The reverse of `to_json`. An error names the first flaw."""
        flaw = first_flaw(recorded, _SCHEMA)
        if flaw:
            raise BdxError(flaw)
        image_dtype = recorded.get("image_dtype", "uint8")
        if image_dtype not in DTYPES:
            raise BdxError(f"image_dtype cannot be {image_dtype!r:.40}")
        if len(recorded["image_shape"]) not in (2, 3):
            raise BdxError(f"image_shape cannot be {recorded['image_shape']!r:.40}")
        try:
            recordings = [Recording.from_json(row) for row in recorded["recordings"]]
        except (TypeError, ValueError) as error:
            raise BdxError(f"in recordings: {str(error).rstrip('.')}") from error
        rates = sorted({recording.rate for recording in recordings})
        same = ("bdx_version", "dataset", "citation", "identity", "classes", "conditions", "absent", "differing")
        return cls(
            **{key: recorded[key] for key in same},
            preprocessor=Preprocessor.from_json({**recorded, "rates": rates}),
            image_dtype=image_dtype,
            recordings=recordings,
            skipped=[Skipped(row["file"], row["sha256"], row["problem"]) for row in recorded["skipped"]],
        )
