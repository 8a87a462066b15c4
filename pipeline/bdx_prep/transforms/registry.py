"""Transforms by name, and again from what a store or a run has recorded."""

import copy
import inspect
import shlex
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ..support.errors import BdxError
from ..support.plugins import Registry, origin_of
from .base import DTYPES, NEEDS, Transform
from .built_in import BUILT_IN
from .migration import upgraded

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T", bound=Transform | type[Transform] | Callable[..., Any])

TRANSFORMS: Registry[Transform] = Registry("transform", BUILT_IN)
_OWN_KEYS = ("name", "version", "plugin")  # of a recorded transform; all the others are parameters


def register_transform(transform: T, *, name: str | None = None) -> T:
    """Make a transform available to `build` and `--transform`, and return it, so that this serves as a decorator.

    Args:
        transform: A subclass of `Transform`, an instance of one, or a function from windows (n, length) to float32
            images (n, rows, columns) or (n, columns).
        name: What to call it. Default: its `name`, or the function's. A second registration replaces the first.
    """
    added: Transform
    if isinstance(transform, Transform):
        added = copy.copy(transform)
    elif inspect.isclass(transform) and issubclass(transform, Transform):
        added = transform()
    elif callable(transform) and not inspect.isclass(transform):
        added = _Function(transform)
    else:
        raise BdxError(f"A transform is a subclass of bdx_prep.Transform or a function, not {transform!r}.")
    added.name = name or getattr(added, "name", "")
    added.origin = origin_of(transform)
    _check(added)
    TRANSFORMS.add(added.name, added, defined_by=transform)
    return transform


def _check(transform: Transform) -> None:
    what = f"The {transform.name or type(transform).__name__} transform"
    if not transform.name:
        raise BdxError(f"{what} has no name. Set `name` in its class, or give `name=`.")
    if type(transform).images is Transform.images:
        raise BdxError(f"{what} has no method `images(self, windows, lines)`. Write one.")
    if transform.dtype not in DTYPES:
        raise BdxError(f"{what} has the dtype {transform.dtype!r}. Choose from: {', '.join(map(repr, DTYPES))}.")
    if not set(transform.needs) <= set(NEEDS):
        raise BdxError(f"{what} needs {transform.needs!r}. Give (), ('rpm',) or ('rpm', 'orders').")
    if set(transform.parameters) & set(_OWN_KEYS):
        raise BdxError(f"{what} has a parameter named one of {', '.join(_OWN_KEYS)}. Rename it.")
    try:
        transform.definition()
    except (TypeError, ValueError) as error:
        raise BdxError(f"{what} has parameters that a store cannot record: {error}. Use numbers and text.") from error


class _Function(Transform):
    def __init__(self, function: Callable[["np.ndarray"], "np.ndarray"]) -> None:
        self.name = getattr(function, "__name__", "")
        self._function = function

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        return self._function(windows)


def get_transform(name: str, **options: Any) -> Transform:
    """Return a registered transform, as in `get_transform("cwt", scale="linear")`. An option of None is left out."""
    given = {key: value for key, value in options.items() if value is not None}
    return TRANSFORMS.choose(name).with_options(**given)


def restore(recorded: Mapping[str, Any]) -> Transform:
    """Return the transform that `Transform.to_json` recorded. No code is imported for it.

    One that is not registered, or is defined otherwise today, still has its name and parameters. Its `require` says
    what to do, and so does any attempt to make images.
    """
    stand_in = _Recorded(upgraded(recorded))
    try:
        return stand_in.registered()
    except BdxError:
        return stand_in


class _Recorded(Transform):
    """Stands in for a transform that is not at hand, and makes its images once it has been registered."""

    def __init__(self, recorded: Mapping[str, Any]) -> None:
        self.name = recorded["name"]
        self.version = recorded["version"]
        self.parameters = {key: value for key, value in recorded.items() if key not in _OWN_KEYS}
        plugin = recorded.get("plugin")
        if isinstance(plugin, Mapping):
            self.origin = str(plugin.get("origin"))
            self.needs = [need for need in NEEDS if need in str(plugin.get("needs"))]
            self.dtype = "uint8" if plugin.get("dtype") == "uint8" else "float32"
        elif self.name in BUILT_IN:
            self.needs = BUILT_IN[self.name].needs
            self.dtype = BUILT_IN[self.name].dtype

    def registered(self) -> Transform:
        if self.name not in TRANSFORMS:
            raise BdxError(f"The {self.name} transform is needed, and is not loaded. {self._how_to_load()}")
        ours = TRANSFORMS[self.name].at_version(self.version)
        ours = ours.with_options(**{key: self.parameters[key] for key in ours.options if key in self.parameters})
        today = ours.definition()
        recorded = self.definition()
        for key in recorded | today:
            if today.get(key) != recorded.get(key):
                raise BdxError(
                    f"The store or run has {self.name} images with {key} {recorded.get(key)}, and this bdx makes them "
                    f"with {today.get(key)}. Use the {'plug-in' if self.origin else 'release'} that made it, "
                    "or build the store and train again."
                )
        return ours

    def _how_to_load(self) -> str:
        if self.origin is None:
            return "It is not one of this release: upgrade bdx."
        if self.origin == "__main__":
            return "It was defined in a notebook or at a prompt. Register it again, or save it in a file for --plugin."
        return f"If you trust its code, add --plugin {shlex.quote(self.origin)}, or import it in Python."

    def require(self) -> None:
        self.registered()

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        return self.registered().images(windows, lines)

    def speed(self, samples: "np.ndarray", **facts: Any) -> float | None:
        return self.registered().speed(samples, **facts)

    def problem(self, **facts: Any) -> str | None:
        return self.registered().problem(**facts)

    def onnx_twin(self, window: int) -> Any:
        return self.registered().onnx_twin(window)
