"""datasets.yaml -> validated, typed entries."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .errors import BdxError

CONFIG = "datasets.yaml"
COMMANDS = ("build", "envelope", "init", "inspect", "list", "preview", "verify")
FAULTS = ("normal", "inner", "outer", "ball", "cage")
FIELDS = ("label", "condition", "rpm", "bearing")
MAX_BYTES, MAX_DEPTH, MAX_VALUES = 16 << 20, 16, 2_000_000
_YAML_REMEDIES = {
    rb"(?m)^ *\t": "It is indented with tabs: use spaces.",
    rb"\xc2\xa0": "It has no-break spaces, as text copied from a web page does: type plain ones.",
    rb"(?m)^```": "Remove the ``` lines.",
    rb"": "Check the indentation, and put single quotes round a value that has any of { * : # \\",
}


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


class Facts(_Model):
    """What may be said of a whole entry, a condition, a class or a file. The later in that list wins."""

    channel: Text | None = None  # the readers take "2" for a column's name if one has it, else for its position
    rate: Rate | None = None
    rpm: Annotated[Positive, BeforeValidator(_rpm)] | None = None
    bearing: Text | None = None
    fault: Annotated[Literal["normal", "inner", "outer", "ball", "cage"], _lower] | None = None
    severity: Text | None = None
    orders: Orders | None = None
    geometry: Geometry | None = None

    @model_validator(mode="after")
    def _check_facts(self) -> Self:
        if self.orders and self.geometry:
            raise ValueError("give 'orders' or 'geometry', not both")
        if self.geometry and self.geometry.ball_diameter >= self.geometry.pitch_diameter:
            raise ValueError("in 'geometry', ball_diameter must be less than pitch_diameter, in the same unit")
        return self

    def stated(self) -> dict[str, Any]:
        """Return the facts given here, under the names that `Source` has for them."""
        facts = {key: getattr(self, key) for key in Facts.model_fields if key in self.model_fields_set}
        if self.orders:
            facts["orders"] = self.orders.model_dump(exclude_none=True)
        if geometry := facts.pop("geometry", None):
            from .bearings import fault_orders

            facts["orders"] = fault_orders(**geometry.model_dump())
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
        counts = Counter((item.file.casefold(), item.channel) for item in self.files)
        if twice := [file for (file, _), n in counts.items() if n > 1]:
            raise ValueError(f"'files' names {twice[0]!r} twice; remove one, or give each its own channel")
        return self


def shipped_path() -> Path:
    """Return the catalogue that comes with bdx: beside the package in a wheel, at the root in a checkout."""
    package = Path(__file__).parent
    return package / CONFIG if (package / CONFIG).exists() else package.parents[1] / CONFIG


def load_entry(name: str, *, config: str | Path | None = None) -> Entry:
    """Return the entry `name` of `config` (by default ./datasets.yaml), or else of the shipped catalogue."""
    names: list[str] = []
    for path in _paths(config):
        nodes = read_nodes(path)
        if name in nodes:
            return _validate(path, name, nodes[name])
        names += nodes
    raise BdxError(
        f"No data set {name!r} in {config or CONFIG} or bdx's catalogue. "
        f"Choose from: {', '.join(dict.fromkeys(names))}. For your own recordings, run `bdx-prep init FOLDER`."
    )


def load_entries(config: str | Path | None = None) -> dict[str, Entry]:
    """Return every entry that `load_entry` can find, by name."""
    entries: dict[str, Entry] = {}
    for path in _paths(config):
        entries |= {n: _validate(path, n, node) for n, node in read_nodes(path).items() if n not in entries}
    return entries


def check_name(name: str) -> None:
    """Refuse a name that cannot follow `bdx-prep` or name a store."""
    if name in COMMANDS:
        raise BdxError(f"A data set cannot be called {name!r}, which is a command of bdx-prep. Rename it.")
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise BdxError(f"A data set cannot be called {name!r}. Use letters, digits, '_', '-' and '.'.")


def _paths(config: str | Path | None) -> Iterator[Path]:
    if config is not None and not Path(config).is_file():
        raise BdxError(f"--config {config} is not a file. Give the path of a {CONFIG}.")
    if config is not None or Path(CONFIG).is_file():
        yield Path(config or CONFIG)
    yield shipped_path()


def read_nodes(path: Path) -> dict[str, yaml.Node]:
    """Parse a catalogue into one YAML node for each data set, without validating any."""
    if path.stat().st_size > MAX_BYTES:
        raise BdxError(f"{path} is larger than {MAX_BYTES >> 20} MiB. Use name patterns in place of long lists.")
    data, depth = path.read_bytes(), 0
    try:
        for event in yaml.parse(data, yaml.CSafeLoader):  # the C composer recurses without a limit
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise BdxError(f"{path} is nested more than {MAX_DEPTH} deep. See docs/datasets.md for its form.")
        root = yaml.compose(data, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        remedy = next(text for sign, text in _YAML_REMEDIES.items() if re.search(sign, data))
        raise BdxError(f"{path}{line}: not valid YAML ({error.problem}). {remedy}") from None
    except yaml.YAMLError:
        raise BdxError(f"{path} is not UTF-8 text, or holds a control character. Save it as UTF-8.") from None
    if root is None or root.value == "":
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise BdxError(f"{path} holds no entries. Start each with 'name:' on a line, and indent its keys below.")
    nodes, keys = _pairs(path, root), [field.alias or name for name, field in Entry.model_fields.items()]
    for name, node in nodes.items():
        if name in keys and not (isinstance(node, yaml.MappingNode) and "files" in _pairs(path, node)):
            raise BdxError(f"{path}: the key {name!r} belongs to no data set. Indent it under a data set's name.")
    return nodes


def _pairs(path: Path, node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = {}
    for key, value in node.value:
        where = f"{path}, line {key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise BdxError(f"{where}: a key must be plain text. Put quotes round a value that starts with {{ or [.")
        if key.value in pairs:
            raise BdxError(f"{where}: the key {key.value!r} stands twice. Remove or rename one.")
        pairs[key.value] = value
    return pairs


def _plain(path: Path, root: yaml.Node) -> Any:
    """Turn nodes into lists, dictionaries and text. YAML's own typing would make 007 seven and `no` false."""
    left = MAX_VALUES

    def convert(node: yaml.Node, depth: int, *, nullable: bool = False) -> Any:
        nonlocal left
        if (left := left - 1) < 0 or depth > MAX_DEPTH:
            raise BdxError(f"{path}: its aliases loop, or expand past {MAX_VALUES:,} values. Write them out.")
        if isinstance(node, yaml.ScalarNode):
            return None if nullable and node.tag.endswith(":null") else node.value.strip()
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        pairs = {key: convert(value, depth + 1, nullable=True) for key, value in _pairs(path, node).items()}
        merged = pairs.pop("<<") if isinstance(pairs.get("<<"), dict) else {}
        return merged | pairs

    return convert(root, 0)


def _validate(path: Path, name: str, node: yaml.Node) -> Entry:
    check_name(name)
    data = _plain(path, node)
    try:
        entry = Entry.model_validate(data | {"name": name} if isinstance(data, dict) else data)
    except ValidationError as errors:
        error = errors.errors()[0]
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
        cause = {
            "value_error": error["msg"].removeprefix("Value error, "),
            "missing": "this key is missing; add it",
        }.get(error["type"], f"{error['msg'].lower()}, not {error['input']!r:.80}")
        raise BdxError(f"{path}: {name}{key}: {cause}{'' if cause.endswith('?') else '.'}") from None
    if entry.raw is None or "://" in entry.raw:
        return entry
    raw = os.path.expanduser(entry.raw.replace("\\", "/"))
    return entry.model_copy(update={"raw": str(path.absolute().parent / raw)})
