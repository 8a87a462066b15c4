"""A short hash of a plug-in's code, so that an edited loss or network does not pass for the one that was run."""

import dis
import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, NoneType
from typing import Any

_CONSTANTS = (bool, int, float, complex, str, bytes, NoneType)


def fingerprint(*definitions: Any) -> str | None:
    """Hash classes and functions, with the functions, classes and constants of their own packages that they name.

    It is the compiled code that counts: a notebook has no file, and a script is edited in many other places.
    """
    if not definitions:
        return None
    packages = {_package(definition) for definition in definitions}
    parts = _parts(definitions, packages, set())
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:8]


def _package(item: Any) -> str:
    return str(getattr(item, "__module__", "")).partition(".")[0]


def _parts(item: Any, packages: set[str], visited: set[int]) -> Iterator[object]:
    if isinstance(item, _CONSTANTS):
        yield item
    elif isinstance(item, frozenset):  # its order changes from one process to the next
        yield sorted(map(repr, item))
    elif isinstance(item, tuple):
        for member in item:
            yield from _parts(member, packages, visited)
    elif isinstance(item, CodeType):
        yield item.co_code, item.co_names
        yield from _parts(item.co_consts, packages, visited)
    elif isinstance(item, type | FunctionType) and _package(item) in packages and id(item) not in visited:
        visited.add(id(item))
        yield from _parts(_members(item), packages, visited)


def _members(item: type | FunctionType) -> tuple[Any, ...]:
    if isinstance(item, type):
        own = [value for name, value in sorted(vars(item).items()) if callable(value) or not name.startswith("__")]
        unwrapped = [getattr(value, "__func__", None) or getattr(value, "fget", value) for value in own]
        return tuple(base.__name__ for base in item.__bases__), item.__bases__, *unwrapped
    named = tuple(item.__globals__.get(name) for name in _names(item.__code__))
    enclosed = tuple(cell.cell_contents for cell in item.__closure__ or ())
    return item.__code__, item.__defaults__, tuple((item.__kwdefaults__ or {}).values()), named, enclosed


def _names(code: CodeType) -> Iterator[str]:
    """Yield the global names that some code reads, also in its inner functions."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
