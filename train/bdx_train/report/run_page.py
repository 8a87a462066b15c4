"""`report.html`: one run on one page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .figures import draw_embeddings, draw_losses
from .page import embed_figure, embed_image, write_page

if TYPE_CHECKING:
    from ..runs import Run


def task(run: "Run") -> str:
    """Name the conditions of a run: "0 → 3", or the one that it was fitted on."""
    settings = run.config["settings"]
    return " → ".join(settings[side] for side in ("src", "tgt") if settings.get(side))


def _flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def write_report(run: "Run") -> Path:
    """Write `report.html` into the run's folder, from that folder alone."""
    config, samples, predictions = run.config, run.samples(), run.predictions()
    doubtful = [
        predictions[row] | {"image": embed_image(image, config["input"]["transform"])}
        for image, row in zip(samples["doubtful_images"], samples["doubtful_rows"], strict=True)
    ]
    settings = {
        "Training": config["settings"],
        "Data": {"store": config["store"], "tgt_store": config.get("tgt_store"), **config["input"]},
        "Versions": config["versions"],
    }
    return write_page(
        "run.html",
        Path(run.path) / "report.html",
        title=f"{config['method']} on {config['store']['dataset']}, {task(run)}",
        metrics=run.metrics,
        classes=run.classes,
        transform=config["input"]["transform"]["name"],
        adapted=bool(samples["domain"].any()),
        embedding=embed_figure(draw_embeddings({"": run})),
        losses=embed_figure(draw_losses(run)),
        doubtful=doubtful,
        settings={group: list(_flatten(values)) for group, values in settings.items()},
    )
