"""datasets.yaml -> validated, typed entries."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ..support.errors import BdxError
from .entry import Entry

CONFIG = "datasets.yaml"
COMMANDS = ("build", "envelope", "init", "inspect", "list", "preview", "trend", "verify")
MAX_BYTES = 16 << 20
MAX_DEPTH = 16
_BYTES_PER_VALUE = 8  # the least that a value counts for once aliases are written out
_YAML_REMEDIES = {
    rb"(?m)^ *\t": "It is indented with tabs: use spaces.",
    rb"\xc2\xa0": "It has no-break spaces, as text copied from a web page does: type plain ones.",
    rb"(?m)^```": "Remove the ``` lines.",
    rb"": "Check the indentation, and put single quotes round a value that has any of { * : # \\",
}


def shipped_path() -> Path:
    """Return the catalogue that comes with bdx: beside the package in a wheel, at the root in a checkout."""
    package = Path(__file__).parents[1]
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
    return dict(_parsed(path, path.read_bytes()))


@lru_cache(maxsize=2)  # one command looks into the user's catalogue and the shipped one several times
def _parsed(path: Path, data: bytes) -> dict[str, yaml.Node]:
    try:
        _check_extent(path, data)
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


def _check_extent(path: Path, data: bytes) -> None:
    """Measure the depth, and the size with every alias written out, before anything is built."""
    size = 0
    anchored_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # the anchor of each, and the size at its start
    for event in yaml.parse(data, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            anchored_sizes[event.anchor] = MAX_BYTES + 1  # an alias of it, from within it, is a loop
            open_collections.append((event.anchor, size))
            size += _BYTES_PER_VALUE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            anchored_sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            anchored_sizes[event.anchor] = max(len(event.value), _BYTES_PER_VALUE)
            size += anchored_sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchored_sizes.get(event.anchor, 0)
            if size > MAX_BYTES:
                raise BdxError(f"{path}: its aliases loop, or expand past {MAX_BYTES >> 20} MiB. Use name patterns.")
        if len(open_collections) > MAX_DEPTH:  # the C composer recurses without a limit
            raise BdxError(f"{path} is nested more than {MAX_DEPTH} deep. See docs/datasets.md for its form.")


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

    def convert(node: yaml.Node, depth: int, *, nullable: bool = False) -> Any:
        if depth > MAX_DEPTH:
            raise BdxError(f"{path}: its aliases nest more than {MAX_DEPTH} deep. Write them out.")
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
