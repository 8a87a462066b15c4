"""Cut a domain into pieces: neighbouring windows that are taken to share a state.

A piece is made only of the windows that it is given, so it never reaches into another part of a split.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ...data.splits import Domain, spread
from .views import Views, look, stack

_CONTEXT_SECONDS = 0.32
_CONTEXT_TURNS = 3
_MOST_PIECES = 2048


@dataclass(frozen=True)
class Pieces:
    views: Views
    places: list[np.ndarray]  # of each piece's windows in the domain
    sizes: np.ndarray  # the independent samples behind each piece's views
    recordings: np.ndarray  # with a span of 0, each piece counts as a recording of its own


def cut(domain: Domain, *, span: float, most_samples: int) -> Pieces:
    """Cut a domain into pieces of about `span` seconds, and look at each. With a span of 0, a piece is one window.

    Of a domain with more than `most_samples`, evenly spread pieces stand for the whole.
    """
    store = domain.store
    recordings = store.recording[domain.indices]
    breaks = (np.diff(domain.indices) != 1) | (np.diff(recordings) != 0)
    places = []
    for stretch in np.split(np.arange(len(domain)), np.flatnonzero(breaks) + 1):
        count = len(stretch)
        if span:
            length = max(span * store.rate, _context_length(domain[stretch]))
            count = min(count, max(round(_length(domain[stretch]) / length), 1))
        places += np.array_split(stretch, count)

    usual = np.mean([_length(domain[piece]) for piece in places])
    most = int(np.clip(most_samples // usual, 8, _MOST_PIECES))
    places = [places[number] for number in spread(len(places), most)]
    views = []
    sizes = []
    for piece in places:
        contexts = _contexts(domain[piece])
        views.append(look(contexts, shaft=_shaft(domain[piece])))
        # Tapered contexts are nearly independent, unless they overlap by more than half.
        sizes.append(min(contexts[:, 0].size, 2 * _length(domain[piece]) - contexts.shape[-1]))
    origins = recordings[[piece[0] for piece in places]] if span else np.arange(len(places))
    return Pieces(stack(views), places, np.array(sizes), origins)


def _contexts(piece: Domain) -> np.ndarray:
    """Return (n, channels, length): stretches of the piece that overlap by half, and are longer than a window."""
    store = piece.store
    if store.hop > store.window:  # the windows do not touch
        return _signals(piece)
    needed = np.unique([*range(0, len(piece), store.window // store.hop), len(piece) - 1])
    windows = _signals(piece[needed])
    samples = np.empty((windows.shape[1], _length(piece)), np.float32)
    for start, window in zip(needed * store.hop, windows, strict=True):
        samples[:, start : start + store.window] = window

    length = min(_context_length(piece), samples.shape[1])
    slack = samples.shape[1] - length
    starts = np.linspace(0, slack, int(np.ceil(2 * slack / length)) + 1).astype(int)
    return np.stack([samples[:, start : start + length] for start in starts])


def _signals(piece: Domain) -> np.ndarray:
    return piece.store.signals(piece.indices).reshape(len(piece), -1, piece.store.window)


def _length(piece: Domain) -> int:
    return (len(piece) - 1) * piece.store.hop + piece.store.window


def _context_length(piece: Domain) -> int:
    shaft = _shaft(piece)
    wanted = max(_CONTEXT_SECONDS * piece.store.rate, _CONTEXT_TURNS / shaft if shaft else 0, piece.store.window)
    return fft.next_fast_len(int(wanted), real=True)


def _shaft(piece: Domain) -> float | None:
    """Return the shaft's frequency in cycles per sample, where the recording states it."""
    recording = piece.store.recordings[piece.store.recording[piece.indices[0]]]
    return recording.rpm / 60 / recording.rate if recording.rpm else None
