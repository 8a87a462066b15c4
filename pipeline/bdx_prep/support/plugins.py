"""Things that users add by name, such as transforms and models, and the one way in which their code is loaded.

Code is imported only because a user names it. A store or a run may say where a plug-in came from, and that is
only ever shown.
"""

import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import click

from .errors import BdxError

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_FROM_FILE = "bdx_plugin_"  # how the names of modules that were loaded from a file begin


@dataclass(frozen=True)
class _Added:
    item: Any
    origin: str
    code_hash: str | None


# By kind and name. All registries share it, so that it travels to a worker in one piece.
_ADDED: dict[str, dict[str, _Added]] = {}


class Registry(Mapping[str, T]):
    """The built-in things of one kind by name, and after them those that users have added."""

    def __init__(self, kind: str, built_in: Mapping[str, T]) -> None:
        self.kind = kind
        self.built_in = built_in

    @property
    def added(self) -> dict[str, T]:
        return {name: added.item for name, added in _ADDED.get(self.kind, {}).items()}

    def __getitem__(self, name: str) -> T:
        return self.built_in[name] if name in self.built_in else self.added[name]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self.added

    def __iter__(self) -> Iterator[str]:
        return iter([*self.built_in, *self.added])

    def __len__(self) -> int:
        return len(self.built_in) + len(self.added)

    def add(self, name: str, item: T, *, defined_by: object = None) -> None:
        """Add or replace a user's item. `defined_by` is the user's class or function, where `item` only wraps it."""
        if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name)):
            raise BdxError(f"A {self.kind} cannot be named {name!r}. Use small letters, digits, '_' and '-'.")
        if name in self.built_in:
            raise BdxError(f"bdx has a {self.kind} named {name!r} already. Choose another name.")
        code = defined_by or item
        _ADDED.setdefault(self.kind, {})[name] = _Added(item, origin_of(code), _code_hash(code))

    def remove(self, name: str) -> None:
        _ADDED.get(self.kind, {}).pop(name, None)

    def choose(self, name: str) -> T:
        """Look `name` up, or raise an error that lists the choices."""
        if name not in self:
            raise BdxError(
                f"Unknown {self.kind} {name!r}. Choose from: {', '.join(self)}. Load one of your own with --plugin."
            )
        return self[name]

    def origin(self, name: str) -> str | None:
        """Return what --plugin takes to load this item again; None for a built-in one."""
        added = _ADDED.get(self.kind, {})
        return added[name].origin if name in added else None

    def code_hash(self, name: str) -> str | None:
        """Return a hash of the class or function behind a user's item; None where Python does not keep its text."""
        return _ADDED[self.kind][name].code_hash


def _code_hash(item: Any) -> str | None:
    import hashlib

    try:
        text = inspect.getsource(item if inspect.isclass(item) or inspect.isfunction(item) else type(item))
    except (OSError, TypeError):
        return None
    return hashlib.sha256(text.encode()).hexdigest()


def origin_of(item: Any) -> str:
    """Return the file or the module in which a class, a function or an object's class is defined."""
    name = getattr(item, "__module__", None) or type(item).__module__
    is_script = name == "__main__" or name.startswith(_FROM_FILE)
    file = getattr(sys.modules.get(name), "__file__", None)
    return os.path.abspath(file) if is_script and file else name


def load_plugin(plugin: str | os.PathLike[str]) -> None:
    """Run a Python file, or import a module by its name, so that its registrations take effect. A repeat does nothing.

    A mistake inside the plug-in keeps its traceback, which its author needs.
    """
    plugin = os.fspath(plugin)
    if plugin.endswith(".py") or not all(part.isidentifier() for part in plugin.split(".")):
        _load_file(plugin)
        return
    try:
        importlib.import_module(plugin)
    except ModuleNotFoundError as error:
        if not f"{plugin}.".startswith(f"{error.name}."):  # one that the plug-in itself imports
            raise
        raise BdxError(f"There is no module {plugin}. Install it, or give the path of a .py file.") from None


def _load_file(file: str) -> None:
    import hashlib
    import importlib.util

    import cloudpickle

    path = os.path.realpath(os.path.expanduser(file))
    name = _FROM_FILE + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    if name in sys.modules:
        return
    spec = importlib.util.spec_from_file_location(name, path)
    if not (spec and spec.loader and os.path.isfile(path)):
        raise BdxError(f"The plug-in {file} is not a .py file that exists. Check the path.")
    module = importlib.util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    cloudpickle.register_pickle_by_value(module)  # a worker cannot import it by this name


def _load_each(_context: click.Context, _option: click.Parameter, plugins: tuple[str, ...]) -> None:
    for plugin in plugins:
        load_plugin(plugin)


def plugin_option(command: F) -> F:
    """Add --plugin to a click command or group. The plug-ins are loaded before any other option is read."""
    return click.option(
        "--plugin",
        metavar="FILE_OR_MODULE",
        multiple=True,
        is_eager=True,
        expose_value=False,
        callback=_load_each,
        help="Python code of your own to load first. May be repeated.",
    )(command)


def carrying(call: Callable[[], T]) -> Callable[[], T]:
    """Return `call` for another process, in which it first registers all that users have added in this one."""
    if not any(_ADDED.values()):
        return call
    import pickle

    import cloudpickle

    try:
        return partial(_unpack_and_call, cloudpickle.dumps((_ADDED, call)))
    except (pickle.PicklingError, TypeError) as error:
        raise BdxError(
            f"A plug-in cannot be sent to a worker: {error}. Open files and locks inside its functions."
        ) from error


def _unpack_and_call(packed: bytes) -> Any:
    import pickle

    added, call = pickle.loads(packed)
    for kind, items in added.items():
        _ADDED.setdefault(kind, {}).update(items)
    return call()
