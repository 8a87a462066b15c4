"""A finished run and what can be done with it. Opening one loads no torch; each method imports what it needs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bdx_prep import BdxError

from .diagnosis.knowledge import Knowledge
from .diagnosis.predictor import Predictor
from .diagnosis.result import NetworkOutputs
from .evaluation.metrics import Metrics
from .models.registry import entry_of
from .runs import RunConfig, RunFolder, is_remote, layout

if TYPE_CHECKING:
    from bdx_prep import Store

    from .models.network import Network


class Run(RunFolder, Predictor):
    """One trained model with its results. The folder alone is enough to predict. Open one with `load_run`."""

    def __init__(self, path: Path, config: RunConfig, *, trained_here: bool = False) -> None:
        super().__init__(path, config)
        self._trained_here = trained_here  # and so the paths in its configuration are the caller's own

    @cached_property
    def model(self) -> "Network":
        """The network, on the CPU and ready to predict."""
        from .models.building import restore_model

        entry_of(self.config.model)  # a plug-in that is not loaded is no damage to the run
        weights = self.weights
        with layout.reading(self.path):
            if not len(self.classes) == len(self.config.faults) == len(self.config.model.faults):
                raise ValueError("its classes and faults differ in number")
            return restore_model(self.config.model, weights)

    @property
    def knowledge(self) -> Knowledge:
        return Knowledge.of(self)

    def evaluate(
        self,
        *,
        store: "str | os.PathLike[str] | Store | None" = None,
        cond: str | float | Sequence[str | float] | None = None,
        snr: float | None = None,
        match: str | None = None,
        device: str = "auto",
    ) -> Metrics:
        """Score the model on the windows that the run's own protocol holds out.

        Args:
            store: A store with the run's transform, window and rate. Default: the run's own, unless that is remote.
            cond: A condition, or several. Default: the run's own target.
            snr: Add Gaussian noise to the raw test windows at this signal-to-noise ratio, in dB.
            match: Match classes by "name", or by "fault" type. Default: as the run did.
            device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        """
        from .rescoring import rescore

        if store is None:
            store = self.config.tgt_store.path
            if is_remote(store) and not self._trained_here:
                raise BdxError(
                    f"{self.path} names the remote store {store}, and bdx contacts only an address that you give. "
                    "To use that one, pass it as --store."
                )
        return rescore(self, self.model, store=store, cond=cond, snr=snr, match=match, device=device)

    def metrics_at(self, snr: float | None, *, store: str | None = None, device: str = "auto") -> Metrics:
        """Return the scores on the run's own test windows. Under noise, they are measured once and kept.

        Args:
            snr: Of the added noise, in dB. None gives `metrics`.
            store: Where the run's own store is, if that is remote.
            device: As for `evaluate`.
        """
        if snr is None:
            return self.metrics
        metrics = self.noisy_metrics(snr)
        if metrics is None:
            metrics = self.evaluate(store=store, snr=snr, device=device)
            self.keep_noisy_metrics(metrics)
        return metrics

    def export(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write one ONNX file that goes from raw windows to class probabilities, and return its path.

        Args:
            path: The file, whose name ends in .onnx.
            overwrite: Replace a file that bdx did not write, or that was edited since.
        """
        from .export.onnx_file import export

        return export(self.model, self.knowledge, path, overwrite=overwrite)

    def _apply(self, windows: np.ndarray, lines: np.ndarray, *, threads: int) -> NetworkOutputs:
        import torch

        from .evaluation import inference

        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        images = self.config.input.preprocessor.images(windows, lines)
        features, logits = inference.infer(self.model, images)
        return NetworkOutputs(images, features, inference.probabilities(logits, self.calibration["temperature"]))

    def _heat(self, image: np.ndarray) -> np.ndarray:
        from .evaluation.gradcam import grad_cam

        heat = grad_cam(self.model, image[None])
        if heat is None:
            name = self.config.model.name
            raise BdxError(f"The network {name} has no feature map that lies over the image, and so no Grad-CAM.")
        return heat[0]

    @contextmanager
    def _ready(self) -> Iterator[int]:
        import torch

        _ = self.model
        threads = torch.get_num_threads()
        try:
            yield threads
        finally:
            if threads > 1:  # the workers' share would be the default of every later thread
                torch.set_num_threads(threads)


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a finished run.

    Args:
        path: The run's folder.
    """
    run = Run.peek(Path(path))
    if run is None:
        raise BdxError(f"{path} is not a run folder: it has no config.json of ours. Runs go under runs/ by default.")
    if not run.finished:
        raise BdxError(f"The run {path} has not finished. Repeat its command to resume it.")
    _ = run.metrics  # a damaged run is refused at once
    return run


def find_runs(paths: Iterable[str | os.PathLike[str]]) -> list[Run]:
    """Open runs, and the finished runs directly inside a folder such as a sweep's.

    Args:
        paths: Run folders, or folders of runs.
    """
    found = []
    for path in map(Path, paths):
        folders = [] if Run.peek(path) else [file.parent for file in sorted(path.glob(f"*/{layout.METRICS}"))]
        inside = [run for run in map(Run.peek, folders) if run]
        found += inside or [load_run(path)]
    return found
