"""Shuffled batches from the shards to the device, in bounded memory.

An epoch is cut into pools. A pool is many short runs of windows from all over the domain, so reads stay sequential
and every batch still mixes classes. A thread reads the next pool while this one is trained on. A domain that fits is
one pool, which stays on the device. The order is a function of the seed and the step, so a run resumes exactly.
"""

import math
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import torch
from torch import Tensor

from .images import Disturbance, read_images
from .splits import Domain

_LONGEST_RUN, _RUNS_IN_POOL = 16, 64
_LARGEST_POOL = 2048  # windows; a larger one mixes no better and delays the first step


class Stream:
    def __init__(
        self,
        domain: Domain,
        *,
        batch: int,
        seed: tuple[int, ...],
        device: torch.device,
        buffer: int,
        disturbance: Disturbance | None = None,
        balance: bool = False,
    ) -> None:
        """`buffer` bounds the bytes of images held, except that a pool holds at least one batch.

        With `balance`, each class of a labelled domain is drawn equally often, however few windows it has.
        """
        self._balance = balance and bool((domain.labels >= 0).all())
        self._domain, self._seed, self._device, self._disturbance = domain, seed, device, disturbance
        self._batch = min(batch, len(domain))
        room = buffer // math.prod(domain.store.image_shape)
        self.resident = len(domain) <= room and not disturbance
        pool = len(domain) if self.resident else min(room // 3, _LARGEST_POOL, len(domain))
        self._batches = max(pool // self._batch, 1)  # in one pool
        self._pools = len(domain) // (self._batches * self._batch)  # in one epoch
        self._plan: tuple[int, np.ndarray] = (-1, np.empty(0))
        self._transfer = torch.cuda.Stream(device) if device.type == "cuda" else None

    def batches(self, start: int = 0) -> Generator[tuple[Tensor, Tensor], None, None]:
        """Yield (uint8 images, labels) on the device, without end, from step `start` on."""
        first, skip = divmod(start, self._batches)
        spent: Tensor | None = None
        with ThreadPoolExecutor(1, initializer=self._enter_device) as reader:
            coming = reader.submit(self._load, first, None)
            for number in count(first):
                windows, images, labels = coming.result()
                if self._transfer:  # made on the transfer stream: its memory must outlive our use of it
                    for tensor in (images, labels):
                        tensor.record_stream(torch.cuda.current_stream(self._device))
                if not self.resident:
                    coming = reader.submit(self._load, number + 1, spent)
                    spent = images if images.is_cpu else None
                order = self._order(windows, number)
                picks = self._to_device(torch.from_numpy(order[: self._batches * self._batch]))
                for pick in picks.view(self._batches, -1)[skip:]:
                    yield _take(images, pick), labels[pick]
                skip = 0

    def _order(self, windows: Domain, number: int) -> np.ndarray:
        """Return the places in a pool from which its batches are taken, one after another."""
        rng = np.random.default_rng((*self._seed, 0, number))
        if not self._balance:
            return rng.permutation(len(windows))
        weights = 1 / np.bincount(windows.labels)[windows.labels]
        return rng.choice(len(windows), len(windows), p=weights / weights.sum())

    def _enter_device(self) -> None:
        """A new thread starts on GPU 0, and would open a context there during a run on another one."""
        if self._transfer:
            torch.cuda.set_device(self._device)

    def _windows(self, number: int) -> Domain:
        if self.resident:
            return self._domain
        (epoch, place), size = divmod(number, self._pools), self._batches * self._batch
        if self._plan[0] != epoch:
            rng, total = np.random.default_rng((*self._seed, 1, epoch)), len(self._domain)
            run = min(max(size // _RUNS_IN_POOL, 1), _LONGEST_RUN)
            places = (rng.permutation(-(-total // run))[:, None] * run + np.arange(run)).ravel()
            self._plan = epoch, places[places < total]
        return self._domain[np.sort(self._plan[1][place * size : (place + 1) * size])]

    def _load(self, number: int, spent: Tensor | None) -> tuple[Domain, Tensor, Tensor]:
        """Read a pool, over a spent one if there is one: new memory takes as long to clear as to fill."""
        windows = self._windows(number)
        shape = (len(windows), *windows.store.image_shape)
        if not self._transfer:
            out = None if spent is None else spent.numpy()
            pool = read_images(windows, self._disturbance, seed=(*self._seed, 2, number), out=out)
            return windows, self._to_device(torch.from_numpy(pool)), self._to_device(torch.from_numpy(windows.labels))
        with torch.cuda.stream(self._transfer):
            images = torch.empty(shape, dtype=torch.uint8, pin_memory=True)
            read_images(windows, self._disturbance, seed=(*self._seed, 2, number), out=images.numpy())
            loaded = windows, self._to_device(images), self._to_device(torch.from_numpy(windows.labels))
        self._transfer.synchronize()  # only this thread waits
        return loaded

    def _to_device(self, tensor: Tensor) -> Tensor:
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._transfer else tensor.to(self._device)


def _take(images: Tensor, picks: Tensor) -> Tensor:
    # On the CPU, NumPy copies whole images at the speed of memory and leaves torch's threads asleep.
    return torch.from_numpy(images.numpy().take(picks.numpy(), axis=0)) if images.is_cpu else images[picks]
