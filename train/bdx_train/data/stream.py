"""Shuffled batches from the shards to the device, in bounded memory.

An epoch is cut into pools. A pool is many short runs of windows from all over the domain, so reads stay sequential
and every batch still mixes classes. A thread reads the next pool while this one is trained on. A domain that fits is
one pool, which stays on the device. The order is a function of the seed and the step, so a run resumes exactly.
"""

import math
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .images import Augmentation, read_images
from .splits import Domain

_LONGEST_RUN = 16
_RUNS_IN_POOL = 64
_LARGEST_POOL = 2048  # windows; a larger one mixes no better and delays the first step


class Batch(NamedTuple):
    """Of an unlabelled domain, the labels and the conditions are empty."""

    images: Tensor
    labels: Tensor
    conditions: Tensor


class Stream:
    def __init__(
        self,
        domain: Domain,
        *,
        batch: int,
        seed: tuple[int, ...],
        device: torch.device,
        buffer: int,
        augmentation: Augmentation | None = None,
        balance: bool = False,
        conditions: np.ndarray | None = None,
    ) -> None:
        """`buffer` bounds the bytes of images held, except that a pool holds at least one batch.

        With `balance`, each class of a labelled domain is drawn equally often, however few windows it has. A window's
        condition is given as its place in `conditions`, which are by default those of the domain.
        """
        self._is_labelled = bool((domain.labels >= 0).all())
        self._balance = balance and self._is_labelled
        self._conditions = np.unique(domain.conditions) if conditions is None else conditions
        self._domain = domain
        self._seed = seed
        self._device = device
        self._augmentation = augmentation
        self._batch = min(batch, len(domain))
        room = buffer // (math.prod(domain.image_shape) * domain.image_dtype.itemsize)
        self.resident = len(domain) <= room and not augmentation
        pool = len(domain) if self.resident else min(room // 3, _LARGEST_POOL, len(domain))
        self._batches = max(pool // self._batch, 1)  # in one pool
        self._pools = len(domain) // (self._batches * self._batch)  # in one epoch
        self._plan: tuple[int, np.ndarray] = (-1, np.empty(0))
        self._transfer = torch.cuda.Stream(device) if device.type == "cuda" else None

    def batches(self, start: int = 0) -> Generator[Batch, None, None]:
        """Yield batches on the device, without end, from step `start` on."""
        first, skip = divmod(start, self._batches)
        spent: Tensor | None = None
        with ThreadPoolExecutor(1, initializer=self._enter_device) as reader:
            coming = reader.submit(self._load, first, None)
            for number in count(first):
                windows, pool = coming.result()
                if self._transfer:  # made on the transfer stream: its memory must outlive our use of it
                    for tensor in pool:
                        tensor.record_stream(torch.cuda.current_stream(self._device))
                if not self.resident:
                    coming = reader.submit(self._load, number + 1, spent)
                    spent = pool.images if pool.images.is_cpu else None
                order = self._order(windows, number)
                picks = self._to_device(torch.from_numpy(order[: self._batches * self._batch]))
                for pick in picks.view(self._batches, -1)[skip:]:
                    known = pick if self._is_labelled else pick[:0]
                    yield Batch(_take(pool.images, pick), pool.labels[known], pool.conditions[known])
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
        epoch, place = divmod(number, self._pools)
        size = self._batches * self._batch
        if self._plan[0] != epoch:
            rng = np.random.default_rng((*self._seed, 1, epoch))
            total = len(self._domain)
            run = min(max(size // _RUNS_IN_POOL, 1), _LONGEST_RUN)
            places = (rng.permutation(-(-total // run))[:, None] * run + np.arange(run)).ravel()
            self._plan = epoch, places[places < total]
        return self._domain[np.sort(self._plan[1][place * size : (place + 1) * size])]

    def _load(self, number: int, spent: Tensor | None) -> tuple[Domain, Batch]:
        """Read a pool, over a spent one if there is one: new memory takes as long to clear as to fill."""
        windows = self._windows(number)
        seed = (*self._seed, 2, number)
        if not self._transfer:
            out = None if spent is None else spent.numpy()
            images = torch.from_numpy(read_images(windows, self._augmentation, seed=seed, out=out))
            return windows, self._pool(windows, images)
        with torch.cuda.stream(self._transfer):
            dtype = getattr(torch, windows.image_dtype.name)
            images = torch.empty((len(windows), *windows.image_shape), dtype=dtype, pin_memory=True)
            read_images(windows, self._augmentation, seed=seed, out=images.numpy())
            pool = self._pool(windows, images)
        self._transfer.synchronize()  # only this thread waits
        return windows, pool

    def _pool(self, windows: Domain, images: Tensor) -> Batch:
        labels = torch.from_numpy(windows.labels)
        conditions = torch.from_numpy(np.searchsorted(self._conditions, windows.conditions))
        return Batch(self._to_device(images), self._to_device(labels), self._to_device(conditions))

    def _to_device(self, tensor: Tensor) -> Tensor:
        return tensor.pin_memory().to(self._device, non_blocking=True) if self._transfer else tensor.to(self._device)


def _take(images: Tensor, picks: Tensor) -> Tensor:
    # On the CPU, NumPy copies whole images at the speed of memory and leaves torch's threads asleep.
    return torch.from_numpy(images.numpy().take(picks.numpy(), axis=0)) if images.is_cpu else images[picks]
