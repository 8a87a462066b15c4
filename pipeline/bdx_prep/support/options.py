"""Settings are frozen dataclasses. Each field carries its help text and limits, for the function and the command."""

import math
from collections.abc import Callable, Collection
from dataclasses import field, fields
from types import NoneType
from typing import Any, TypeVar, get_args

import click

from .errors import BdxError

F = TypeVar("F", bound=Callable[..., Any])


def setting(
    default: Any, help: str, *, choices: Collection[str] = (), within: tuple[float, float] = (-math.inf, math.inf)
) -> Any:
    """Declare one field. `within` bounds a number, both ends included."""
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def check(settings: Any) -> None:
    """Refuse a value outside its field's choices or bounds."""
    for item in fields(settings):
        value, choices = getattr(settings, item.name), item.metadata["choices"]
        low, high = item.metadata["within"]
        if value is not None and choices and value not in choices:
            raise BdxError(f"Unknown {flag(item.name)} {value!r}. Choose from: {', '.join(choices)}.")
        if isinstance(value, int | float) and not low <= value <= high:
            raise BdxError(f"{flag(item.name)} must be from {low:,} to {high:,}, not {value}.")


def options(settings: Any, *, without: Collection[str] = ()) -> Callable[[F], F]:
    """Give a click command one option for each field of a settings class."""

    def decorate(command: F) -> F:
        for item in reversed([item for item in fields(settings) if item.name not in without]):
            kind = next(kind for kind in get_args(item.type) or [item.type] if kind is not NoneType)
            choices = item.metadata["choices"]
            command = click.option(
                f"{flag(item.name)}/{flag('no_' + item.name)}" if item.default is True else flag(item.name),
                item.name,
                type=click.Choice(list(choices)) if choices else kind,
                is_flag=kind is bool,
                default=item.default,
                show_default=kind is not bool,
                help=item.metadata["help"],
            )(command)
        return command

    return decorate
