"""The hashes that tell whether a store, or a draft of one, is current. No release may change them for a given build."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from ..catalog.entry import Entry
from ..catalog.inventory import Inventory
from ..readers.plugins import READERS, reader_names
from ..records import Skipped
from ..transforms import TRANSFORMS, Transform
from ..transforms.migration import for_identity
from .settings import BuildSettings


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def inputs_hash(entry: Entry, inventory: Inventory, settings: BuildSettings, transform: Transform) -> str:
    """A hash of the files and settings. It needs no file parsed."""
    files = [file.stated() | {"url": None} for file in inventory.files]
    # An entry's lengths may be seconds or samples: two rates tell which.
    lengths = [settings.window, settings.hop, settings.max_windows, entry.lengths(1e6), entry.lengths(2e6)]
    inputs: list[Any] = [
        entry.name,
        files,
        inventory.classes,
        inventory.conditions,
        entry.store_rate,
        settings.native_rate,
    ]
    if any(file.columns for file in inventory.files):  # these facts reach a recording only once it is read
        late = {"class_facts", "condition_facts", "unlabelled"}
        inputs.append(entry.model_dump(mode="json", include=late, exclude_unset=True))
        inputs += [entry.classes, entry.conditions]
    # The author of a plug-in edits it many times, and seldom raises its version.
    if transform.origin:
        inputs.append(TRANSFORMS.code_hash(transform.name))
    inputs += map(READERS.code_hash, reader_names(file.url for file in inventory.files))
    return short_hash([inputs, lengths, for_identity(transform.definition())])


def identity(inputs: str, skipped: Sequence[Skipped]) -> str:
    """A hash of all that decides the store's content. A file may be unreadable today and readable tomorrow."""
    return short_hash([inputs, [item.file for item in skipped]]) if skipped else inputs
