"""The commands that train or score one model."""

from typing import TYPE_CHECKING, Any

import click

import bdx_prep
from bdx_prep.support.options import options
from bdx_prep.support.terminal import json_option, print_json, print_table, printable

from ..methods.registry import METHODS
from ..settings import FOREIGN, MATCHES, TrainSettings, checked

if TYPE_CHECKING:
    from ..evaluation.metrics import Metrics


def method_command(name: str) -> click.Command:
    """Return the command that trains with a registered method."""
    method = METHODS[name]

    @click.command(name, help=method.summary)
    @options(TrainSettings, without=FOREIGN[method.regime])
    @options(method.options)
    @json_option
    def command(as_json: bool, **given: Any) -> None:
        # These mistakes need not wait for torch to load.
        method.checked_options(name, {key: given[key] for key in method.option_names})
        settings = checked(name, method.regime, TrainSettings.among(given))
        bdx_prep.open_store(str(settings.store))
        from bdx_prep.support.parallel import keep_freed_memory

        from ..experiments.single import train

        keep_freed_memory()
        run = train(name, **given)
        if as_json:
            print_json({"run": str(run.path), "preset": run.config.settings.preset, **run.metrics})
        else:
            _print_metrics(run.metrics)
            click.echo(f"Run: {run.path}")

    return command


@click.command()
@click.argument("run")
@click.option("--store", help="A store with the run's transform, window and rate. Default: the run's own.")
@click.option("--cond", help="A condition, or several with commas. Default: the run's own target.")
@click.option("--snr", type=float, help="Add Gaussian noise to the raw test windows at this SNR, in dB.")
@click.option("--match", type=click.Choice(MATCHES), help="Match classes by name or fault type. Default: the run's.")
@click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps.")
@json_option
def evaluate(run: str, as_json: bool, **settings: Any) -> None:
    """Score a run on any matching store and condition."""
    from ..run import load_run

    metrics = load_run(run).evaluate(**settings)
    if as_json:
        print_json(dict(metrics))
    else:
        _print_metrics(metrics)


def _print_metrics(metrics: "Metrics") -> None:
    click.echo(printable(metrics.headline))
    recalls = ["" if value is None else f"{value:.1%}" for value in metrics.recall]
    shares = [f"{value:.1%}" for value in metrics.predicted_share]
    rows = zip(metrics.classes, recalls, metrics.support, shares, strict=True)
    print_table(["class", "recall", "labelled windows", "share of predictions"], rows)
    if metrics.auroc:
        listed = ", ".join(f"{name} {area:.2f}" for name, area in metrics.auroc.items())
        click.echo(printable(f"AUROC over recordings: {listed}"))
    for warning in metrics.warnings:
        click.echo(printable(f"Warning: {warning}"))
