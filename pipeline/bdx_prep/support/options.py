"""Settings are frozen dataclasses. Each field carries its help text and limits, for the function and the command."""

import math
from collections.abc import Callable, Collection
from dataclasses import Field, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, TypeVar, get_args, get_type_hints

import click

from .errors import BdxError

F = TypeVar("F", bound=Callable[..., Any])

_KINDS: dict[type, tuple[type, str]] = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


def setting(
    default: Any, help: str, *, choices: Collection[str] = (), within: tuple[float, float] = (-math.inf, math.inf)
) -> Any:
    """Declare one field. `within` bounds a number, both ends included."""
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


def _about(item: Field[Any]) -> dict[str, Any]:
    """A plug-in's fields need not be declared with `setting`."""
    return {"help": None, "choices": (), "within": (-math.inf, math.inf), **item.metadata}


def value_types(settings: type) -> dict[str, type]:
    """Return the type of each field of a settings class, None apart."""
    hints = get_type_hints(settings)
    return {
        item.name: next(kind for kind in get_args(hints[item.name]) or [hints[item.name]] if kind is not NoneType)
        for item in fields(settings)
    }


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def check(settings: Any) -> None:
    """Refuse a value outside its field's choices or bounds."""
    for item in fields(settings):
        value = getattr(settings, item.name)
        choices = _about(item)["choices"]
        low, high = _about(item)["within"]
        if value is not None and choices and value not in choices:
            raise BdxError(f"Unknown {flag(item.name)} {value!r}. Choose from: {', '.join(choices)}.")
        if isinstance(value, Real) and not low <= value <= high:
            raise BdxError(f"{flag(item.name)} must be from {low:,} to {high:,}, not {value}.")


def check_types(settings: Any) -> None:
    """Refuse a value of another type than its field's, and turn NumPy's numbers into Python's, which JSON takes."""
    kinds = value_types(type(settings))
    for item in fields(settings):
        value = getattr(settings, item.name)
        kind = kinds[item.name]
        if (value is None and item.default is None) or kind not in _KINDS:
            continue
        accepted, words = _KINDS[kind]
        if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
            raise BdxError(f"`{item.name}` must be {words}, not {value!r}.")
        object.__setattr__(settings, item.name, kind(value))


def options(settings: Any, *, without: Collection[str] = ()) -> Callable[[F], F]:
    """Give a click command one option for each field of a settings class."""
    kinds = value_types(settings)

    def decorate(command: F) -> F:
        for item in reversed([item for item in fields(settings) if item.name not in without]):
            kind = kinds[item.name]
            choices = _about(item)["choices"]
            command = click.option(
                f"{flag(item.name)}/{flag('no_' + item.name)}" if item.default is True else flag(item.name),
                item.name,
                type=click.Choice(list(choices)) if choices else kind,
                is_flag=kind is bool,
                default=item.default,
                show_default=kind is not bool,
                help=_about(item)["help"],
            )(command)
        return command

    return decorate
