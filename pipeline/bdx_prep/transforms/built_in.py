"""The transforms that come with bdx. Each imports its module only to make images: Numba takes long to load."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..bearings import FAULTS
from .base import Axis, Drawing, Transform

if TYPE_CHECKING:
    import numpy as np

FLOOR_DB = -60.0


def time_axis(*, rate: float, window: int) -> Axis:
    return Axis("Time (ms)", 0, 1000 * window / rate)


class _TimeFrequency(Transform):
    shape = (256, 256)
    dtype = "uint8"
    options = ("scale",)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        time = time_axis(rate=rate, window=window)
        nyquist = rate / 2000
        # The 64 filters are centred on 64/64 down to 1/64 of the Nyquist frequency.
        frequency = Axis("Frequency (kHz)", nyquist * 64.5 / 64, nyquist * 0.5 / 64)
        if self.parameters["scale"] == "db":
            return Drawing(time, frequency, "dB below the peak", (FLOOR_DB, 0))
        return Drawing(time, frequency, "Share of the peak", (0, 1))


class Cwt(_TimeFrequency):
    name = "cwt"
    parameters: Mapping[str, Any] = {"wavelet": "cmor3-3", "precision": 16, "floor_db": FLOOR_DB, "scale": "db"}

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .cwt import cwt

        return cwt(windows, scale=self.parameters["scale"])


class Stft(_TimeFrequency):
    name = "stft"
    parameters: Mapping[str, Any] = {"frame": 128, "floor_db": FLOOR_DB, "scale": "db"}

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .stft import stft

        return stft(windows, scale=self.parameters["scale"])


class Gadf(Transform):
    name = "gadf"
    shape = (224, 224)
    dtype = "uint8"
    colours = "RdBu_r"  # the field is signed, with zero in the middle

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .gadf import gadf

        return gadf(windows)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        time = time_axis(rate=rate, window=window)
        return Drawing(time, time, "Angular difference", (-1, 1))


class Orders(Transform):
    name = "orders"
    version = 2
    versions = (1, 2)  # the first takes the stated speed as exact
    parameters: Mapping[str, Any] = {
        "splits": [1, 2, 4],
        "harmonics": 4,
        "slips": 9,
        "largest_slip": 0.016,
        "range_db": 40,
    }
    shape = (28, 36)
    dtype = "uint8"
    needs = ("rpm", "orders")
    seconds = 16_384 / 12_000
    turns = 8

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .orders import orders

        return orders(windows, lines=lines)

    def speed(
        self, samples: "np.ndarray", *, rate: float, rpm: float | None, orders: Mapping[str, float] | None
    ) -> float | None:
        if self.version == 1 or not rpm:
            return rpm
        from ..dsp.shaft import shaft_rpm

        return shaft_rpm(samples, rate=rate, rpm=rpm)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        count = self.parameters["harmonics"]
        harmonics = Axis("Harmonic", 0.5, count + 0.5, {number: str(number) for number in range(1, count + 1)})
        faults = Axis("Fault line", -0.5, len(FAULTS) - 0.5, dict(enumerate(FAULTS)))
        return Drawing(harmonics, faults, "dB above the median", (0, self.parameters["range_db"]))


class Angles(Transform):
    name = "angles"
    parameters: Mapping[str, Any] = {
        "quarters": [[0, 1], [1, 2], [0, 2], [0, 4]],
        "degrees": [2, 161],
        "whitening_bins": 17,
    }
    shape = (4, 160)
    dtype = "uint8"
    needs = ("rpm",)
    seconds = 0.32
    turns = 2

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .angles import angles

        return angles(windows, lines=lines)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        first, last = self.parameters["degrees"]
        quarter = rate / 8000  # of the Nyquist frequency, in kHz
        bands = [f"{low * quarter:.2g}-{high * quarter:.2g}" for low, high in self.parameters["quarters"]]
        lag = Axis("Shaft angle (degrees)", first - 0.5, last + 0.5)
        band = Axis("Band (kHz)", -0.5, len(bands) - 0.5, dict(enumerate(bands)))
        return Drawing(lag, band, "Envelope correlation", (-1, 1))


class Spectrum(Transform):
    name = "spectrum"
    parameters: Mapping[str, Any] = {"frame": 256, "steps_per_db": 2}
    shape = (1, 116)
    dtype = "uint8"

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .spectrum import spectrum

        return spectrum(windows)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        band = rate / 1000 / self.parameters["frame"]
        steps = self.parameters["steps_per_db"]
        frequency = Axis("Frequency (kHz)", 0.5 * band, (self.shape[1] + 0.5) * band)
        return Drawing(frequency, None, "dB about the mean", (-128 / steps, 127 / steps))


class Raw(Transform):
    name = "raw"

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .waveform import raw

        return raw(windows)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        return Drawing(time_axis(rate=rate, window=window), meaning="Standard deviations")


class Fft(Transform):
    name = "fft"

    def images(self, windows: "np.ndarray", lines: "np.ndarray") -> "np.ndarray":
        from .waveform import fft

        return fft(windows)

    def drawing(self, *, rate: float, window: int) -> Drawing:
        spacing = rate / window / 1000
        frequency = Axis("Frequency (kHz)", 0.5 * spacing, (window // 2 + 0.5) * spacing)
        return Drawing(frequency, meaning="Relative magnitude")


BUILT_IN = {
    transform.name: transform for transform in (Cwt(), Gadf(), Stft(), Raw(), Fft(), Orders(), Angles(), Spectrum())
}
