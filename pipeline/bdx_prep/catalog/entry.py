"""What an entry of a datasets.yaml may say, as validated models."""

import difflib
import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .. import bearings
from ..support.columns import Columns
from ..support.errors import BdxError
from ..support.text_layout import TextLayout
from .datafile import channel_facts

FAULTS = ("normal", *bearings.FAULTS)
FIELDS = ("label", "condition", "rpm", "bearing")


def _rate(value: Any) -> Any:
    if not (found := re.fullmatch(r"([\d_.e+]+) *(k|khz|hz)?", str(value).lower())):
        raise ValueError(f"{value!r} is not a rate; write it like 25600 or 25.6 kHz")
    number, unit = float(found[1]), found[2]
    if number < 100 and not unit:
        raise ValueError(f"{value} is too low for a rate in Hz; add the unit, as in 25.6 kHz")
    return round(number * 1000, 6) if unit in ("k", "khz") else number


def _rpm(value: Any) -> Any:
    if re.fullmatch(r"\d{1,2}[.,]\d{3}", text := str(value).lower().removesuffix("rpm").strip()):
        raise ValueError(f"{value} could be thousands or a fraction; write the speed like 1200 or 12.5")
    return text


def _length(value: Any) -> str:
    found = re.fullmatch(r"(\d+)|(\d*\.?\d+) *(s|ms)", str(value))
    if not found or not 0 < float(found[1] or found[2]) < 1e9:
        raise ValueError(f"{value!r} is not a length; write samples (1024) or seconds (0.08 s)")
    return str(value)


def _pattern(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    value = value.replace("\\", "/").removeprefix("./")
    if value.startswith("/") or ".." in value.split("/"):
        raise ValueError(f"{value!r} leaves the raw folder; put the folder in 'raw' and the rest of the name here")
    if re.search(r"[{}]", re.sub(rf"\{{({'|'.join(FIELDS)})\}}", "", value, flags=re.IGNORECASE)):
        raise ValueError(f"{value!r} has an unknown field; use {{label}}, {{condition}}, {{rpm}}, {{bearing}} or *")
    if len(re.findall(r"[{*]", value)) > 16:
        raise ValueError(f"{value!r} has more than 16 fields and wildcards; use fewer")
    return value


def _several(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _named(value: Any) -> Any:
    """Take a list of names, or names with what is known of each."""
    if not isinstance(value, dict | list | tuple) or not all(isinstance(name, str) for name in value):
        raise ValueError("write a list of names, as in [a, b], or one 'name: {key: value}' a line")
    if twice := [name for name, n in Counter(name.casefold() for name in value).items() if n > 1]:
        raise ValueError(f"{twice[0]!r} is named twice (letter case does not count); remove one")
    return {name: (value[name] if isinstance(value, dict) else None) or {} for name in value}


def _files(value: Any) -> Any:
    return [{"file": item} if isinstance(item, str) else item for item in _several(value)]


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Text = Annotated[str, Field(min_length=1)]
Rate = Annotated[Positive, BeforeValidator(_rate)]
Length = Annotated[str, BeforeValidator(_length)]
Pattern = Annotated[Text, BeforeValidator(_pattern)]
_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Take keys in any letter case, drop empty ones, and suggest the nearest for an unknown one."""
        if not isinstance(data, dict):
            raise ValueError("expected 'key: value' lines here; check the indentation and the space after each colon")
        known, seen = [field.alias or name for name, field in cls.model_fields.items()], {}
        for key, value in data.items():
            if key.lower() not in known:
                near = difflib.get_close_matches(key.lower(), known, n=1)
                remedy = f"did you mean {near[0]!r}?" if near else f"the keys here are {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {remedy}")
            if key.lower() in seen:
                raise ValueError(f"the key {key.lower()!r} stands twice; remove one")
            seen[key.lower()] = value
        return {key: value for key, value in seen.items() if value is not None}


class Orders(_Model):
    """Fault frequencies in shaft orders; `ball` is twice the spin."""

    inner: Positive | None = None
    outer: Positive | None = None
    ball: Positive | None = None
    cage: Positive | None = None


class Geometry(_Model):
    balls: Annotated[int, Field(ge=3)]
    ball_diameter: Positive
    pitch_diameter: Positive
    contact_angle: Annotated[float, Field(ge=0, le=90)] = 0.0


class Layout(_Model):
    """How a text file is laid out; see `TextLayout`."""

    skip_lines: Annotated[int, Field(ge=0)] | None = None
    skip_footer: Annotated[int, Field(ge=0)] | None = None
    separator: Text | None = None
    decimal: Text | None = None
    names: tuple[str, ...] | Text | None = None

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        try:
            TextLayout(**self.model_dump())
        except BdxError as error:
            raise ValueError(str(error).removesuffix(".")) from error
        return self


class KeyColumns(_Model):
    """The columns that tell a file's recordings apart; see `Columns`."""

    label: Text | None = None
    condition: Text | None = None
    rpm: Text | None = None
    bearing: Text | None = None
    run: Text | None = None
    channel: Text | None = None
    samples: Text | None = None
    ignore: Annotated[tuple[Text, ...], BeforeValidator(_several)] = ()


class Facts(_Model):
    """What may be said of a whole entry, a condition, a class or a file. The later in that list wins."""

    channel: Text | None = None  # the readers take "2" for a column's name if one has it, else for its position
    channels: Annotated[tuple[Text, ...], Field(min_length=1), BeforeValidator(_several)] | None = None
    rate: Rate | None = None
    rpm: Annotated[Positive, BeforeValidator(_rpm)] | None = None
    bearing: Text | None = None
    fault: Annotated[Literal["normal", "inner", "outer", "ball", "cage"], _lower] | None = None
    severity: Text | None = None
    orders: Orders | None = None
    geometry: Geometry | None = None
    layout: Layout | None = None
    columns: KeyColumns | None = None

    @model_validator(mode="after")
    def _check_facts(self) -> Self:
        if self.channel and self.channels:
            raise ValueError("give 'channel' or 'channels', not both")
        if self.orders and self.geometry:
            raise ValueError("give 'orders' or 'geometry', not both")
        if self.geometry and self.geometry.ball_diameter >= self.geometry.pitch_diameter:
            raise ValueError("in 'geometry', ball_diameter must be less than pitch_diameter, in the same unit")
        return self

    def stated(self) -> dict[str, Any]:
        """Return the facts given here, under the names that `DataFile` has for them."""
        facts = {key: getattr(self, key) for key in Facts.model_fields if key in self.model_fields_set}
        if self.orders:
            facts["orders"] = self.orders.model_dump(exclude_none=True)
        if self.layout:
            facts["layout"] = TextLayout(**self.layout.model_dump())
        if self.columns:
            facts["columns"] = Columns(**self.columns.model_dump())
        if self.geometry:
            del facts["geometry"]
            facts["orders"] = bearings.fault_orders(**self.geometry.model_dump())
        if self.channel or self.channels:  # either one replaces both of an earlier level
            facts |= channel_facts(self.channels or [self.channel])
        return facts


class File(Facts):
    """One item of `files`: a file's name, or a pattern of names."""

    file: Pattern
    label: Text | None = None
    condition: Text | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$"), _lower] | None = None
    url: Text | None = None

    @property
    def is_pattern(self) -> bool:
        return any(mark in self.file for mark in "{*?")

    @model_validator(mode="after")
    def _check_file(self) -> Self:
        if self.is_pattern and (self.sha256 or self.url):
            raise ValueError(f"{self.file!r} is a pattern; 'sha256' and 'url' belong to single files")
        for field in FIELDS:
            if getattr(self, field) and f"{{{field}}}" in self.file.lower():
                raise ValueError(f"{field!r} is both a key and a field of {self.file!r}; remove one")
        return self


class Entry(Facts):
    """One data set. docs/datasets.md describes every key."""

    name: str
    files: Annotated[tuple[File, ...], Field(min_length=1), BeforeValidator(_files)]
    exclude: Annotated[tuple[Pattern, ...], BeforeValidator(_several)] = ()
    raw: Text | None = None
    url: Text | None = None
    class_facts: Annotated[dict[Text, Facts], BeforeValidator(_named)] = Field({}, alias="classes")
    condition_facts: Annotated[dict[Text, Facts], BeforeValidator(_named)] = Field({}, alias="conditions")
    unlabelled: Annotated[tuple[Text, ...], BeforeValidator(_several)] = ()
    store_rate: Rate | None = Field(None, alias="resample")
    transform: Annotated[Text, _lower] = "cwt"
    window: Length | None = None
    hop: Length | None = None
    title: str = ""
    citation: str = ""
    terms: str = ""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.class_facts)

    @property
    def conditions(self) -> tuple[str, ...]:
        return tuple(self.condition_facts)

    @property
    def downloadable(self) -> bool:
        return all(item.sha256 and (item.url or self.url) for item in self.files)

    def lengths(self, rate: float) -> tuple[int | None, int | None]:
        """Return the window and the hop in samples at `rate` Hz; None for one that the entry does not state."""

        def samples(length: str | None) -> int | None:
            if length is None or length.isdecimal():
                return int(length) if length else None
            return max(1, round(float(length.rstrip("ms")) * rate / (1000 if length.endswith("ms") else 1)))

        return samples(self.window), samples(self.hop)

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        counts = Counter((item.file.casefold(), item.channel or item.channels) for item in self.files)
        if twice := [file for (file, _), n in counts.items() if n > 1]:
            raise ValueError(f"'files' names {twice[0]!r} twice; remove one, or give each its own channel")
        return self
