"""The commands that train or score one model."""

from typing import TYPE_CHECKING, Any

import click

import bdx_prep
from bdx_prep.support.options import options
from bdx_prep.support.terminal import json_option, print_json, print_table, printable

from ..training.settings import TrainSettings, checked, foreign_settings

if TYPE_CHECKING:
    from ..evaluation.metrics import Metrics

_HELP = {
    "lmmd": "Adapt to an unlabelled target, class by class.",
    "dan": "Adapt by the MMD between the whole domains.",
    "daan": "Adapt against global and per-class discriminators.",
    "mran": "Adapt four representations by class-conditional MMD.",
    "spdsan": "LMMD on ResNeSt-50, with its paper's recipe.",
    "rdsan": "The same on ResNet-50: that paper's baseline.",
    "source-only": "The control: train on the source, test on the target.",
    "fit": "Train and test on one condition.",
    "finetune": "Pre-train on a source, then fine-tune on a few target windows.",
}


def _command(method: str) -> click.Command:
    @click.command(method, help=_HELP[method])
    @options(TrainSettings, without=foreign_settings(method))
    @json_option
    def command(as_json: bool, **settings: Any) -> None:
        store = checked(method, TrainSettings(**settings)).store
        bdx_prep.open_store(str(store))  # these mistakes need not wait for torch to load
        from ..experiments.single import train

        run = train(method, **settings)
        if as_json:
            print_json({"run": str(run.path), "preset": run.config.settings.preset, **run.metrics})
        else:
            _print_metrics(run.metrics)
            click.echo(f"Run: {run.path}")

    return command


commands = [_command(method) for method in _HELP]


@click.command()
@click.argument("run")
@click.option("--store", help="A store with the run's transform, window and rate. Default: the run's own.")
@click.option("--cond", help="A condition, or several with commas. Default: the run's own target.")
@click.option("--snr", type=float, help="Add Gaussian noise to the raw test windows at this SNR, in dB.")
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
