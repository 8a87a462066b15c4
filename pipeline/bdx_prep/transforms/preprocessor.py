"""The one way from samples to images: check, resample, slice and transform. It serves building and predicting."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from ..support.errors import BdxError
from .base import Transform
from .registry import restore

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from ..dsp.quality import Quality


@dataclass(frozen=True, eq=False)
class Prepared:
    """A recording that is ready for `Preprocessor.images`."""

    windows: "np.ndarray"  # a float32 view: (n, window), or (n, channels, window)
    lines: tuple[float, ...]  # see `Transform.lines`
    rate: float  # Hz, of the windows
    offsets: "np.ndarray"  # each window's first sample
    seconds: "np.ndarray"  # (n, 2): when each window starts and stops
    usable: "np.ndarray"  # False for a window in which any channel is flat, stuck or silent
    qualities: tuple["Quality", ...]  # what the signal check found in each channel
    problem: str | None  # why the recording cannot be judged


@dataclass(frozen=True)
class Preprocessor:
    """How a store's images were made, and so how a run's must be.

    Samples are (length,) with one channel, and (channels, length) with several.
    """

    transform: Transform
    rate: float  # Hz
    window: int
    hop: int
    rates: tuple[float, ...] = ()  # at which a recording is left as it is; more than `rate` with --native-rate
    channels: int = 1
    image_shape: tuple[int, ...] = ()  # (y, x) or (channels, y, x). Left out, it is asked of the transform

    def __post_init__(self) -> None:
        if not self.image_shape:
            shape = (*self.signal_shape[:-1], *self.transform.image_shape(self.window))
            object.__setattr__(self, "image_shape", shape)

    @property
    def signal_shape(self) -> tuple[int, ...]:
        return (self.window,) if self.channels == 1 else (self.channels, self.window)

    def with_transform(self, transform: Transform) -> Self:
        """Return the preprocessor that makes other images of the same windows."""
        return replace(self, transform=transform, image_shape=())

    @staticmethod
    def check(samples: "np.ndarray", *, rate: float) -> tuple["np.ndarray", tuple["Quality", ...]]:
        """Return the samples with stray values mended, and what the signal check found in each channel."""
        import numpy as np

        from ..dsp.quality import check_signal

        if samples.ndim == 1:
            quality = check_signal(samples, rate=rate)
            return quality.samples, (quality,)
        qualities = tuple(check_signal(channel, rate=rate) for channel in samples)
        return np.stack([quality.samples for quality in qualities]), qualities

    def rate_for(self, original_rate: float) -> float:
        """Return the rate to which a recording is resampled."""
        return original_rate if original_rate in self.rates else self.rate

    def slice(self, samples: "np.ndarray") -> "np.ndarray":
        """Return a view of every whole window: (n, window), or (n, channels, window)."""
        from ..dsp.windows import slice_windows

        return slice_windows(samples, window=self.window, hop=self.hop)

    def images(self, windows: "ArrayLike", lines: "ArrayLike | None" = None) -> "np.ndarray":
        """Return the images (n, *image_shape). `lines` is one row for all the windows, or one for each."""
        images = self.transform.apply(windows, lines)
        if images.shape[1:] != self.image_shape:
            raise BdxError(
                f"The {self.transform.name} transform made images of shape {images.shape[1:]}, where the others "
                f"have {self.image_shape}. The shape may depend only on the window's length and the parameters."
            )
        return images

    def prepare(
        self, samples: "np.ndarray", *, rate: float, rpm: float | None = None, orders: Mapping[str, float] | None = None
    ) -> Prepared:
        """Check, resample and slice a recording that was sampled at `rate` Hz.

        One that is empty, flat, non-finite or too short, or lacks what the transform needs, is an error. One that
        merely cannot be judged has a `problem`.
        """
        import numpy as np

        from ..dsp.windows import check_samples, resample

        channels = np.atleast_2d(samples)
        if channels.ndim != 2 or len(channels) != self.channels:
            wanted = "one channel" if self.channels == 1 else f"{self.channels} channels, as (channels, samples)"
            raise BdxError(f"Its samples have the shape {samples.shape}, and the images are made from {wanted}.")
        for channel in channels:
            check_samples(channel)
        stored_rate = self.rate_for(rate)
        mended, qualities = self.check(channels[0] if self.channels == 1 else channels, rate=rate)
        speed = self.transform.speed(qualities[0].samples, rate=rate, rpm=rpm, orders=orders)
        lines = self.transform.lines(rate=stored_rate, rpm=speed, orders=orders)
        windows = self.slice(resample(mended, rate=rate, to=stored_rate))

        offsets = np.arange(len(windows)) * self.hop
        seconds = np.add.outer(offsets, [0, self.window]) / stored_rate
        usable = np.ones(len(windows), bool)
        for start, stop in np.divide([stretch for quality in qualities for stretch in quality.dead], rate):
            usable[seconds[:, 1].searchsorted(start, side="right") : seconds[:, 0].searchsorted(stop)] = False

        problems = [quality.problem for quality in qualities]
        if not usable.any():
            problems += [quality.doubt for quality in qualities if quality.dead]
        problems.append(self.transform.problem(window=self.window, rate=stored_rate, rpm=rpm))
        problem = next(filter(None, problems), None)
        return Prepared(windows, lines, stored_rate, offsets, seconds, usable, qualities, problem)

    def to_json(self) -> dict[str, Any]:
        return {
            "transform": self.transform.to_json(),
            "rate": self.rate,
            "window": self.window,
            "hop": self.hop,
            "image_shape": list(self.image_shape),
            "rates": list(self.rates),
        }

    @classmethod
    def from_json(cls, recorded: Mapping[str, Any]) -> Self:
        """The reverse of `to_json`. Other keys are passed over."""
        shape = tuple(recorded["image_shape"])
        return cls(
            restore(recorded["transform"]),
            recorded["rate"],
            recorded["window"],
            recorded["hop"],
            rates=tuple(recorded["rates"]),
            channels=shape[0] if len(shape) == 3 else 1,
            image_shape=shape,
        )
