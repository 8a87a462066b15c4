"""`report.html`: one run on one page."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import Any

from bdx_prep.plots.page import embed_figure, embed_image, write_page

from ..runs import RunFolder
from ..runs.layout import PAGE
from .comparison import task_name
from .figures import draw_embeddings, draw_losses
from .heat import draw_grad_cam
from .table import data_name

_OVERRIDDEN = ("network", "steps", "batch", "learning_rate")  # the settings hold what was really used
_PATHS = ("path", "store", "tgt_store", "out", "from_", "weights")


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value and name in _PATHS:
            yield f"{prefix}{name}", _last_name(value)
        elif value is not None:
            yield f"{prefix}{name}", ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _last_name(path: str) -> str:
    """A page is made to be sent on, so it tells nothing of the folders around a file."""
    return PureWindowsPath(path).name  # splits at either kind of slash


def write_report(run: RunFolder, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> Path:
    """Write `report.html`, by default into the run's folder. It needs neither the store nor torch."""
    config = run.config
    samples = run.samples()
    predictions = run.predictions()
    doubtful = [
        predictions[row] | {"image": embed_image(image, config.input.preprocessor.transform)}
        for image, row in zip(samples["doubtful_images"], samples["doubtful_rows"], strict=True)
    ]
    target = None if config.tgt_store == config.store else asdict(config.tgt_store)
    settings = {
        "Training": asdict(config.settings),
        "Data": {"store": asdict(config.store), "tgt_store": target, **asdict(config.input)},
        "Recipe and versions": {name: value for name, value in config.recipe.items() if name not in _OVERRIDDEN}
        | config.versions,
    }
    heat = draw_grad_cam(run)
    never_sealed = folder is None and config.format_version == 1  # the page that such a run came with
    return write_page(
        "run.html",
        Path(folder or run.path) / PAGE,
        package=__package__,
        overwrite=overwrite or never_sealed,
        title=f"{run.method_name} on {data_name(run)}, {task_name(run)}",
        metrics=run.metrics,
        classes=run.classes,
        transform=config.input.transform["name"],
        adapted=len(set(samples["domain"])) > 1,
        embedding=embed_figure(draw_embeddings({"": run})),
        losses=embed_figure(draw_losses(run)),
        doubtful=doubtful,
        heat=heat and embed_figure(heat),
        heat_inches=heat and heat.get_figwidth(),
        heat_was_tried="heat" in samples,
        network=config.model.name,
        settings={group: list(_flatten(values)) for group, values in settings.items()},
    )
