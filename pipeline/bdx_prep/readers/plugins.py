"""Readers that users add: a function from a path to the file's channels, chosen by the end of the file's name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..bearings import check_orders, check_rpm
from ..support.errors import BdxError
from ..support.plugins import Registry
from .contents import Column, Contents, Facts, Rate, in_memory
from .rates import check_rate
from .results import Signal

F = TypeVar("F", bound=Callable[[Path], Any])


@dataclass(frozen=True)
class Reader:
    name: str
    read: Callable[[Path], Any]
    suffixes: tuple[str, ...]  # in small letters

    def contents(self, path: Path) -> Contents:
        how = f"by the plug-in reader {self.name}"
        try:
            found = self.read(path)
        except (BdxError, OSError, MemoryError):
            raise
        except Exception as error:  # the user's own code
            raise BdxError(f"the reader {self.name} failed on it ({type(error).__name__}: {error}).") from error
        if isinstance(found, Mapping):
            found = [Signal(samples, None, str(name)) for name, samples in found.items()]
        signals = [found] if isinstance(found, Signal) else found
        if not (isinstance(signals, Sequence) and all(isinstance(signal, Signal) for signal in signals)):
            raise BdxError(
                f"the reader {self.name} returned {type(found).__name__}. "
                "Return a bdx_prep.Signal, a list of them, or a dictionary of arrays by channel."
            )
        return Contents(how, [self._column(signal) for signal in signals])

    def _column(self, signal: Signal) -> Column:
        samples = np.asarray(signal.samples)
        if samples.ndim != 1 or samples.dtype.kind not in "fiu":
            raise BdxError(
                f"the reader {self.name} returned {samples.dtype} of shape {samples.shape} for the channel "
                f"{signal.channel}. Return a vector of real numbers for each channel."
            )
        check_rate(signal.rate)
        facts = Facts(
            rates=(Rate(float(signal.rate), f"the reader {self.name}"),) if signal.rate else (),
            rpm=None if signal.rpm is None else check_rpm(signal.rpm),
            time=None if signal.time is None else str(signal.time),
            orders=tuple(check_orders(signal.orders).items()) if signal.orders else (),
        )
        return Column(str(signal.channel), in_memory(samples), len(samples), unit=signal.unit, facts=facts)


READERS: Registry[Reader] = Registry("reader", {})


def register_reader(read: F, *, suffix: str | Sequence[str], name: str | None = None) -> F:
    """Have every command and function of bdx read some files with a function of your own, and return that function.

    Args:
        read: Takes a local `Path`. Returns a `Signal`, a list with one for each channel, or a dictionary of arrays by
            channel where the file states no rate. To refuse a file, it raises `BdxError`.
        suffix: How the files' names end, as ".vib", in any letter case; or several of these. It wins over the built-in
            formats.
        name: What messages call the reader. Default: the first suffix. A second registration replaces the first.
    """
    suffixes = (suffix,) if isinstance(suffix, str) else tuple(suffix)
    if not (suffixes and all(isinstance(end, str) and end.startswith(".") and end[1:] for end in suffixes)):
        raise BdxError(f"A reader's suffix starts with a full stop, as in '.vib', unlike {suffix!r}.")
    if not callable(read):
        raise BdxError(f"A reader is a function from a path to signals, not {read!r}.")
    name = name or suffixes[0][1:].lower().replace(".", "-")
    READERS.add(name, Reader(name, read, tuple(end.lower() for end in suffixes)), defined_by=read)
    return read


def reader_for(file: str) -> Reader | None:
    """Return the last registered reader that takes a file of this name, or None."""
    for reader in reversed(READERS.added.values()):
        if file.lower().endswith(reader.suffixes):
            return reader
    return None


def reader_names(files: Iterable[str]) -> list[str]:
    """Return the registered readers that some of these files need."""
    return sorted({reader.name for reader in map(reader_for, files) if reader}) if READERS else []
