"""Making a run's folder. One trainer holds it at a time, and a finished run gives way only to a whole successor."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bdx_prep import BdxError
from bdx_prep.support.outputs import flush, is_temporary, is_untouched, locked, replace_file
from bdx_prep.support.tables import csv_text
from bdx_prep.support.terminal import log

from ..evaluation.metrics import Results
from . import layout
from .config import RunConfig
from .folder import RunFolder, folder_name
from .layout import CHECKPOINT, CONFIG, LOCK, LOG, METRICS, MODEL, PREDICTIONS, PRETRAINED, SAMPLES, SUCCESSOR
from .records import parse

if TYPE_CHECKING:
    from ..models.network import Network

_FILES = (CONFIG, MODEL, LOG, PREDICTIONS, SAMPLES, METRICS)  # of a finished run, in the order of writing


@contextmanager
def begin(config: RunConfig) -> Iterator[RunFolder]:
    """Lock the run's folder, and yield the run to train: a new one, or an unfinished one with the same settings."""
    config = parse(RunConfig, asdict(config))  # as it will be read again
    path = Path(config.settings.out or _default_path(config))
    _check_folder(path)
    path.mkdir(parents=True, exist_ok=True)
    busy = BdxError(f"Another process is training {path}. Wait for it to end, or choose another --out.")
    with locked(path / LOCK, busy):
        _promote(path)
        overwrite = config.settings.overwrite
        is_finished = (path / METRICS).exists()
        if is_finished and not overwrite:
            raise BdxError(f"{path} holds a finished run. Replace it with --overwrite, or choose another --out.")
        workplace = path / SUCCESSOR if is_finished else path
        _check_folder(workplace)
        if (workplace / CONFIG).exists() and not _resumes(workplace, config):
            if not overwrite:
                raise BdxError(
                    f"{path} holds an unfinished run with other settings. "
                    "Replace it with --overwrite, or choose another --out."
                )
            _remove(workplace, keep=CONFIG)
        workplace.mkdir(exist_ok=True)
        for leftover in filter(is_temporary, workplace.iterdir()):
            leftover.unlink()
        layout.write_config(workplace, config)
        yield RunFolder(workplace, config)


def finish(run: RunFolder, model: "Network", history: Mapping[str, np.ndarray], results: Results) -> Path:
    """Write a run that `begin` yielded, and return its final folder. Each file is flushed before the next."""
    import torch

    calibration = {layout.CALIBRATION + name: torch.tensor(value) for name, value in results.calibration.items()}
    layout.save_tensors(run.path / MODEL, {**model.state_dict(), **calibration})
    replace_file(run.path / LOG, csv_text(list(history), zip(*history.values(), strict=True)))
    replace_file(run.path / PREDICTIONS, csv_text(results.header, results.predictions))
    samples = io.BytesIO()
    np.savez(samples, allow_pickle=False, **results.samples)
    replace_file(run.path / SAMPLES, samples.getvalue())
    home = run.path.parent if run.path.name == SUCCESSOR else run.path
    if home != run.path:
        _remove(home / PRETRAINED)
    _retire_outputs(home)
    layout.write_metrics(run.path / METRICS, results.metrics)
    (run.path / CHECKPOINT).unlink(missing_ok=True)
    _promote(home)
    flush(home.resolve().parent)
    return home


def _default_path(config: RunConfig) -> Path:
    settings = config.settings
    words = config.store.dataset, config.method, settings.src, settings.tgt or settings.cond
    name = folder_name(words, config.identity)
    paths = (Path("runs", f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(path for path in paths if not (path / METRICS).exists())


def _check_folder(path: Path) -> None:
    """Refuse a folder that is neither empty nor a run's, and links that training would write through."""
    for link in (path / LOCK, path / SUCCESSOR, path / PRETRAINED):
        if link.is_symlink():
            raise BdxError(f"{link} is a link, and bdx never writes through one. Remove it, or choose another --out.")
    try:
        is_free = not path.exists() or layout.read_config(path) is not None
    except layout.DamagedRunError:
        is_free = True
    if not is_free and (not path.is_dir() or not all(f.name == LOCK or is_temporary(f) for f in path.iterdir())):
        raise BdxError(f"{path} holds files that bdx did not make. Choose another --out.")


def _resumes(folder: Path, config: RunConfig) -> bool:
    with suppress(layout.DamagedRunError):
        earlier = layout.read_config(folder)
        return earlier is not None and earlier.identity == config.identity
    return False


def _promote(folder: Path) -> None:
    """Move a whole successor up into the run's place. Readers find each file on either side: see `layout.locate`."""
    successor = folder / SUCCESSOR
    if (successor / METRICS).is_file():
        _move(successor, folder)


def _move(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    if (source / PRETRAINED).is_dir() and not (source / PRETRAINED).is_symlink():
        _move(source / PRETRAINED, target / PRETRAINED)
    (source / CHECKPOINT).unlink(missing_ok=True)
    for name in _FILES:
        if name == METRICS:  # while it stays, a crash is made good by moving the rest again
            flush(target)
        with suppress(FileNotFoundError):
            (source / name).replace(target / name)
    flush(target)
    with suppress(OSError):  # a user's file is in it
        source.rmdir()


def _remove(folder: Path, *, keep: str | None = None) -> None:
    """Delete a run's own files, and nothing that a user has put beside them."""
    if folder.is_symlink() or not (folder / CONFIG).is_file():
        return
    _remove(folder / PRETRAINED)
    _retire_outputs(folder)
    for name in (CHECKPOINT, *reversed(_FILES)):
        if name != keep:
            (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _retire_outputs(folder: Path) -> None:
    """Clear away what was made from the outgoing model, so that none of it passes for the new one's."""
    for noisy in folder.glob(layout.NOISY.format("*")):
        noisy.unlink()
    figures = folder / layout.FIGURES
    if figures.is_dir() and not figures.is_symlink():
        for name in ("confusion", "embedding", "losses", "grad-cam"):
            for figure in figures.glob(f"{name}.*"):
                if is_untouched(figure, kind=layout.FIGURE_KIND):
                    figure.unlink()
        with suppress(OSError):
            figures.rmdir()
    for name, kind in ((layout.PAGE, layout.PAGE_KIND), (layout.EXPORT, layout.EXPORT_KIND)):
        path = folder / name
        if path.is_symlink() or is_untouched(path, kind=kind):
            path.unlink()
        elif path.exists():
            names = (path.with_stem(f"{path.stem}-replaced-{number}") for number in count(1))
            aside = next(name for name in names if not name.exists())
            path.rename(aside)
            log.warning("%s belongs to the run that was replaced, and may have been edited. It is now %s.", path, aside)
