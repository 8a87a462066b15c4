"""`predict`, written once for everything that holds a network. It imports no torch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bdx_prep.bearings import check_orders, check_rpm
from bdx_prep.support.columns import Columns
from bdx_prep.support.errors import BdxError
from bdx_prep.support.text_layout import TextLayout

from .knowledge import Knowledge
from .result import Diagnosis, NetworkOutputs

if TYPE_CHECKING:
    from .inputs import Channels, Input, Stated


class Predictor(ABC):
    """A network with what its run knows: enough to diagnose recordings."""

    path: Path
    classes: list[str]

    @property
    @abstractmethod
    def knowledge(self) -> Knowledge:
        """What the decision needs beside the network."""

    @abstractmethod
    def _ready(self) -> AbstractContextManager[int]:
        """Load the network, and give the number of threads that it may use. Leaving restores the process."""

    @abstractmethod
    def _apply(self, windows: np.ndarray, lines: np.ndarray, *, threads: int) -> NetworkOutputs:
        """Take windows through the transform and the network."""

    def _heat(self, image: np.ndarray) -> np.ndarray:
        """Return an image's Grad-CAM, or raise a BdxError that says why there is none."""
        raise BdxError("Grad-CAM needs gradients, which an exported model lacks. Predict with the run's folder.")

    def explain(self, diagnosis: Diagnosis) -> Diagnosis:
        """Return a diagnosis with the Grad-CAM of its middle window as `heat`, or else with a `heat_note`.

        Args:
            diagnosis: One that this model's `predict` gave.
        """
        if diagnosis.heat is not None or not diagnosis.image.size:
            return diagnosis
        try:
            return replace(diagnosis, heat=self._heat(diagnosis.image), heat_note=None)
        except BdxError as error:
            return replace(diagnosis, heat_note=str(error))

    def predict(
        self,
        inputs: "Input | Iterable[Input]",
        *,
        rate: float | None = None,
        channel: str | int | None = None,
        channels: Sequence[str | int] | None = None,
        rpm: float | None = None,
        orders: Mapping[str, float] | None = None,
        layout: TextLayout | None = None,
        columns: Columns | None = None,
    ) -> list[Diagnosis]:
        """Diagnose recordings. docs/diagnosis.md says how a label is earned.

        Args:
            inputs: A file, a folder, an array of samples, a `Signal`, or a list of those. For a run on several
                channels, an array is (channels, samples), and a list of signals is one recording.
            rate: The sampling rate in Hz, for arrays and for files that state none.
            channel: A channel's name, a glob, or a column counted from 0. Default: the run's, or a file's only one.
            channels: The same for a run on several channels, in the run's order. Default: the run's.
            rpm: The shaft's speed, in place of a file's own.
            orders: The bearing's fault frequencies in shaft orders, such as `{"inner": 5.4, "outer": 3.6}`, in place
                of a file's own.
            layout: How text files are laid out, where that cannot be worked out.
            columns: Which columns tell the recordings in one file apart, where that cannot be worked out.

        Returns:
            One diagnosis for each recording, in order. One that cannot be read has an `error`, and the others are
            unaffected.
        """
        from bdx_prep.support.parallel import Workers, at_once

        from .inputs import Stated, expand

        _check_options(
            rate=rate, channel=channel, channels=channels, rpm=rpm, orders=orders, layout=layout, columns=columns
        )
        known = self.knowledge  # a damaged run is one error, not one for each file
        preprocessor = known.input.preprocessor
        preprocessor.transform.require()
        stated = Stated(
            rate=rate,
            channels=_asked(channel, channels, count=preprocessor.channels),
            rpm=None if rpm is None else check_rpm(rpm),
            orders=None if orders is None else check_orders(orders),
            layout=layout,
            columns=columns,
        )
        items = expand(inputs, rate=rate, channels=preprocessor.channels)
        with self._ready() as threads:
            workers = at_once(items)
            diagnose = partial(self._diagnose, known, stated, max(threads // workers, 1))
            if len(items) == 1:
                return diagnose(items[0])
            by_item = Workers(workers).map(diagnose, [(item,) for item in items], description="Diagnosing", apart=True)
        return [diagnosis for diagnoses in by_item for diagnosis in diagnoses]

    def _diagnose(self, known: Knowledge, stated: "Stated", threads: int, item: "str | Channels") -> list[Diagnosis]:
        """Diagnose each recording of one input."""
        from .examine import examine
        from .inputs import read

        def failed(name: str, error: Exception) -> Diagnosis:
            return Diagnosis(name, classes=known.classes, error=str(error).removeprefix(f"{name}: "))

        try:
            recordings = read(item, stated, known) if isinstance(item, str) else [item]
        except (BdxError, OSError) as error:
            return [failed(str(item), error)]
        network = partial(self._apply, threads=threads)
        diagnoses = []
        for signals in recordings:
            first = signals[0]
            try:
                diagnoses.append(
                    examine(known, network, signals, rpm=stated.rpm or first.rpm, orders=stated.orders or first.orders)
                )
            except BdxError as error:
                diagnoses.append(failed(first.name, error))
        return diagnoses


_KINDS = {
    "rate": (Real, "a number of Hz"),
    "channel": (str | Integral, "a name, or a column counted from 0"),
    "channels": (list | tuple, "a list of names or columns"),
    "rpm": (Real, "a number"),
    "orders": (Mapping, 'a mapping such as {"inner": 5.4, "outer": 3.6}'),
    "layout": (TextLayout, "a bdx_prep.TextLayout"),
    "columns": (Columns, "a bdx_prep.Columns"),
}


def _check_options(**options: object) -> None:
    for name, value in options.items():
        kind, expected = _KINDS[name]
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):  # type: ignore[arg-type]
            raise BdxError(f"`{name}` must be {expected}, not {value!r:.40}.")
    rate = options.get("rate")
    if isinstance(rate, Real) and not 0 < float(rate) < math.inf:
        raise BdxError(f"The rate must be a positive number of Hz, not {float(rate):g}.")


def _asked(channel: str | int | None, channels: Sequence[str | int] | None, *, count: int) -> tuple[str | int, ...]:
    """Return the channels that the caller names, which must be as many as the run's recordings have."""
    if channel is not None and channels is not None:
        raise BdxError("Give --channel or --channels, not both.")
    names = channels or ([] if channel is None else [channel])
    for name in names:
        _check_options(channel=name)
    if names and len(names) != count:
        takes = "one channel. Name it with --channel" if count == 1 else f"{count} channels. Name them with --channels"
        raise BdxError(f"The run takes {takes}.")
    return tuple(name if isinstance(name, str) else int(name) for name in names)
