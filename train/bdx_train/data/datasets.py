"""A run's splits as torch Datasets, for a training loop of one's own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from bdx_prep import open_store

from ..settings import Conditions, Place, Regime, TrainSettings, checked
from .images import read_images
from .splits import Domain
from .task import make_task


class Windows(Dataset[tuple[Tensor, int]]):
    """Some windows of a store as (input, label), each read when it is asked for.

    Attributes:
        indices: Each window's place in the store.
        labels: Each window's class, or -1.
    """

    def __init__(self, domain: Domain, *, as_stored: bool) -> None:
        self._domain = domain
        self._as_stored = as_stored
        self.indices = domain.indices
        self.labels = domain.labels

    def __len__(self) -> int:
        return len(self._domain)

    def __getitem__(self, place: int) -> tuple[Tensor, int]:
        return self.__getitems__([place])[0]

    def __getitems__(self, places: Sequence[int]) -> list[tuple[Tensor, int]]:
        """A DataLoader reads a whole batch through this."""
        windows = self._domain[np.array([int(place) for place in places], dtype=int)]
        inputs = torch.from_numpy(read_images(windows))
        if not self._as_stored:
            inputs = inputs if inputs.is_floating_point() else inputs / 255
            inputs = inputs[:, None] if inputs.ndim == 3 else inputs
        return list(zip(inputs, windows.labels.tolist(), strict=True))


@dataclass(frozen=True)
class Datasets:
    """The splits of one transfer task.

    Attributes:
        source: The labelled windows that a run trains on.
        target: The windows that it adapts to. Every label is -1.
        validation: The source's held-out windows, for choosing a model. Empty under the paper protocol.
        test: The target's windows that it is scored on. A label is -1 where the source has no such class.
        classes: The name of each label.
    """

    source: Windows
    target: Windows
    validation: Windows
    test: Windows
    classes: list[str]


def datasets(
    store: Place,
    *,
    src: Conditions,
    tgt: Conditions,
    protocol: str = "blocked",
    fold: int = 0,
    match: str = "name",
    tgt_store: Place = None,
    as_stored: bool = False,
) -> Datasets:
    """Return exactly the windows that an adaptation run with these settings trains on and is scored on.

    An input is float32 (channels, y, x), as a registered network gets it: grey levels are 0 to 1.

    Args:
        store: A store, or its folder or URL.
        src: The labelled condition, or a list of them.
        tgt: The target condition, or a list of them.
        protocol: Which windows are held out: "blocked", "recording", "paper" or "bearing".
        fold: Under the bearing protocol, which bearing of each fault type to hold out.
        match: Match classes by "name", or by "fault" type.
        tgt_store: The target's store, if it is another one.
        as_stored: Give the images as the store holds them, which is what `run.model` takes.
    """
    settings = checked("datasets", Regime.ADAPTATION, TrainSettings.among(locals()))
    source_store = open_store(str(settings.store))
    target_store = open_store(settings.tgt_store) if settings.tgt_store else source_store
    task = make_task(Regime.ADAPTATION, settings, source_store, target_store)
    source, target = task.training
    return Datasets(
        source=Windows(source, as_stored=as_stored),
        target=Windows(target, as_stored=as_stored),
        validation=Windows(task.validation[0], as_stored=as_stored),
        test=Windows(task.test, as_stored=as_stored),
        classes=task.classes,
    )
