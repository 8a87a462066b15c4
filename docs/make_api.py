"""Write docs/api.md from the docstrings of the public names: python docs/make_api.py"""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import bdx_prep
import bdx_train

PAGE = Path(__file__).with_name("api.md")
PACKAGES = (bdx_prep, bdx_train)
HEAD = "# API reference\n\n`python docs/make_api.py` writes this page from the docstrings.\n"


def signature(function: Any) -> str:
    """Return the parameters with their defaults. The annotations stay in the source, for editors and mypy."""
    parameters = inspect.signature(function).parameters.values()
    bare = [item.replace(annotation=item.empty) for item in parameters if item.name not in ("self", "cls")]
    text = str(inspect.Signature(bare))
    return re.sub(r"<class '(?:\w+\.)*(\w+)'>", r"\1", text)


def prose(item: Any) -> str:
    """Return a docstring as Markdown: each section such as "Args:" becomes a list."""
    text = inspect.getdoc(item) or ""
    text = re.sub(r"^(Args|Attributes|Returns|Raises):$", r"\1:\n", text, flags=re.MULTILINE)
    text = re.sub(r"^ {4}(\**\w+(?:, \w+)*): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)


def members(kind: type) -> Iterator[tuple[str, Any]]:
    """Yield the documented methods and properties of a class, and those that it inherits from bdx's own."""
    found: dict[str, Any] = {}
    for base in kind.__mro__:
        if base.__module__.startswith("bdx_"):
            found |= {name: member for name, member in vars(base).items() if name not in found}
    for name, member in found.items():
        is_code = inspect.isroutine(member) or isinstance(member, property | cached_property)
        if is_code and member.__doc__ and not name.startswith("_"):
            yield name, member


def describe(package: ModuleType, name: str) -> Iterator[str]:
    item = getattr(package, name)
    yield f"### `{package.__name__}.{name}`"
    if not inspect.isclass(item):
        yield f"`{name}{signature(item)}`"
    yield prose(item)
    if not inspect.isclass(item):
        return
    if dataclasses.is_dataclass(item) and "Attributes:" not in prose(item):
        fields = [f"`{field.name}`" for field in dataclasses.fields(item) if not field.name.startswith("_")]
        yield f"Fields: {', '.join(fields)}." if fields else ""
    for member_name, member in members(item):
        is_property = isinstance(member, property | cached_property)
        yield f"**`{name}.{member_name}{'' if is_property else signature(getattr(item, member_name))}`**"
        yield prose(member)


def reference() -> str:
    parts = []
    for package in PACKAGES:
        names = [name for name in package.__all__ if not inspect.ismodule(getattr(package, name))]
        parts.append(f"## `{package.__name__}`")
        for name in sorted(names, key=lambda name: (name[0].isupper(), name)):
            parts += describe(package, name)
    return HEAD + "".join(f"\n{part}\n" for part in parts if part)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
