"""What every transform is. It imports NumPy only to make images, so that a command's help can list transforms."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ..bearings import FAULTS
from ..support.errors import BdxError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

NEEDS = ("rpm", "orders")
DTYPES = ("uint8", "float32")

_TRIAL_TURNS = 40  # of the shaft, in the window from which `image_shape` learns the shape
_TRIAL_ORDERS = {"inner": 5.4, "outer": 3.6, "ball": 4.7, "cage": 0.4}


@dataclass(frozen=True)
class Axis:
    """One side of an image, from the outer edge of its first column or row to that of its last."""

    label: str
    start: float
    stop: float
    ticks: Mapping[float, str] | None = None


@dataclass(frozen=True)
class Drawing:
    """How to read an image. An axis that is None counts pixels."""

    x: Axis | None = None
    y: Axis | None = None
    meaning: str = "Value"  # of a pixel
    levels: tuple[float, float] = (0, 255)  # what the grey levels 0 and 255 of a uint8 image stand for


class Transform:
    """Turns windows into the images that a network sees. Subclass it, set `name`, and write `images`.

    Attributes:
        name: What `--transform` takes.
        version: Raise it with any change to the images that the parameters do not show.
        versions: All those that it can still make, where there are several. They must suit the same networks.
        parameters: Plain JSON values, which a store records and its identity depends on.
        options: The parameters that may differ from one store to the next. The others are fixed.
        shape: (rows, columns) of one image. None lets `image_shape` find it by a trial.
        dtype: "float32", or "uint8" for grey levels, which take a quarter of the room.
        needs: What must be known of each recording: "rpm", or "rpm" and "orders". See `lines`.
        seconds: The default length of a window, where 1024 samples are too few.
        turns: How many turns of the shaft a window must cover.
        colours: The Matplotlib colour map in which images are drawn.
    """

    name: str
    version: int = 1
    versions: Sequence[int] = ()
    parameters: Mapping[str, Any] = {}
    options: Sequence[str] = ()
    shape: tuple[int, int] | None = None
    dtype: str = "float32"
    needs: Sequence[str] = ()
    seconds: float | None = None
    turns: float = 0
    colours: str = "magma"

    origin: str | None = None  # of a user's transform: what --plugin takes. Registering sets it

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        """Turn the windows (n, length) of one channel into images (n, rows, columns), or (n, columns) for one row.

        `lines` has a row for each window; see `Transform.lines`. Several threads call this at once.
        """
        raise NotImplementedError

    def drawing(self, *, rate: float, window: int) -> Drawing:
        """Say what the axes and values mean in an image of `window` samples at `rate` Hz."""
        return Drawing()

    def onnx_twin(self, window: int) -> Any:
        """Return a `torch.nn.Module` that does what `images` does, for the export, or None.

        It takes `windows`, and `lines` as well if the transform has `needs`. The built-in transforms' twins are
        in `bdx_train.export`, since this package imports no torch.
        """
        return None

    def speed(
        self, samples: "np.ndarray", *, rate: float, rpm: float | None, orders: Mapping[str, float] | None
    ) -> float | None:
        """Return the rpm that `lines` is given. `samples` is a whole recording's first channel, at its own rate."""
        return rpm

    def problem(self, *, window: int, rate: float, rpm: float | None) -> str | None:
        """Say why a recording does not suit windows of this many samples, or return None."""
        from ..dsp.quality import too_few_turns

        return too_few_turns(window, rate=rate, rpm=rpm, least=self.turns) if rpm else None

    def lines(self, *, rate: float, rpm: float | None, orders: Mapping[str, float] | None) -> tuple[float, ...]:
        """Return a recording's frequencies in cycles per sample, or refuse one that lacks what the transform needs.

        They are the shaft's with the need "rpm", and then BPFI, BPFO, twice BSF and FTF with the need "orders".
        """
        if not self.needs:
            return ()
        if not rpm:
            raise BdxError(
                f"The {self.name} transform needs the shaft speed. Give `rpm` in the entry, or --rpm to predict."
            )
        multiples = [1.0]
        if "orders" in self.needs:
            if not (orders and all(fault in orders for fault in FAULTS)):
                raise BdxError(
                    f"The {self.name} transform needs the {', '.join(FAULTS)} fault orders. "
                    "Give `orders` or `geometry` in the entry, or --orders or --geometry to predict."
                )
            multiples += [orders[fault] for fault in FAULTS]
        return tuple(multiple * rpm / 60 / rate for multiple in multiples)

    def apply(self, windows: "ArrayLike", lines: "ArrayLike | None" = None) -> "np.ndarray":
        """Make checked images: (n, length) -> (n, y, x), or (n, channels, length) -> (n, channels, y, x).

        `lines` is one row for all the windows, or one for each.
        """
        import numpy as np

        windows = np.asarray(windows)
        if windows.ndim not in (2, 3):
            raise BdxError(f"Windows must have the shape (n, length) or (n, channels, length), not {windows.shape}.")
        rows = np.asarray(() if lines is None else lines, np.float64)
        rows = np.tile(rows, (len(windows), 1)) if rows.ndim == 1 else rows
        if windows.ndim == 2:
            return self._checked(self.images(windows, rows), len(windows))
        return np.stack([self.apply(channel, rows) for channel in windows.swapaxes(0, 1)], axis=1)

    def _checked(self, made: Any, count: int) -> "np.ndarray":
        import numpy as np

        images = np.asarray(made)
        if images.ndim == 2:
            images = images[:, None]
        has_shape = images.ndim == 3 and len(images) == count and all(images.shape[1:])
        if not has_shape or (self.shape and images.shape[1:] != tuple(self.shape)):
            wanted = ", ".join(map(str, self.shape or ("rows", "columns")))
            raise BdxError(f"The {self.name} transform returned the shape {np.shape(made)}, not ({count}, {wanted}).")
        if self.dtype == "uint8" and images.dtype == np.uint8:
            return images
        if self.dtype == "uint8" or images.dtype.kind not in "fiub":
            raise BdxError(f"The {self.name} transform returned {images.dtype} values, and its dtype is {self.dtype}.")
        with np.errstate(over="ignore"):
            images = images.astype(np.float32, copy=False)
        if not np.isfinite(images).all():
            raise BdxError(f"The {self.name} transform returned NaN or infinite values. Look for a log or a 1/0 in it.")
        return images

    def image_shape(self, window: int) -> tuple[int, ...]:
        """Return (rows, columns) of the image of `window` samples."""
        if self.shape:
            return tuple(self.shape)
        import numpy as np

        noise = np.random.default_rng(0).standard_normal((2, window), np.float32)
        lines = self.lines(rate=window, rpm=60 * max(_TRIAL_TURNS, self.turns), orders=_TRIAL_ORDERS)
        return self.apply(noise, lines).shape[1:]

    def with_options(self, **options: Any) -> Self:
        """Return a copy with other values for some of its `options`."""
        for key in options:
            if key not in self.options:
                raise BdxError(f"The {self.name} transform has no --{key}. Leave the option out.")
        changed = copy.copy(self)
        changed.parameters = {**self.parameters, **options}
        return changed

    def at_version(self, version: int) -> Self:
        """Return a copy at another of its `versions`, or itself if it cannot make that one."""
        if not {self.version, version} <= set(self.versions):
            return self
        changed = copy.copy(self)
        changed.version = version
        return changed

    def require(self) -> None:
        """Raise if the images cannot be made here. That befalls only a transform from `restore`."""

    def definition(self) -> dict[str, Any]:
        """Return the name, the version and the parameters. Transforms that agree in these are equal."""
        return json.loads(json.dumps({"name": self.name, "version": self.version, **self.parameters}))

    def to_json(self) -> dict[str, Any]:
        """Return what a store or a run records. Of a user's transform, that is enough to train without it."""
        if self.origin is None:
            return self.definition()
        plugin = {"origin": self.origin, "needs": list(self.needs), "dtype": self.dtype}
        return self.definition() | {"plugin": plugin}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and self.definition() == other.definition()

    def __hash__(self) -> int:
        return hash((self.name, self.version))

    def __repr__(self) -> str:
        return f"<Transform {self.definition()}>"
