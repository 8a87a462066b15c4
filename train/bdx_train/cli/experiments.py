"""The commands that train many models."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from bdx_prep.support.options import options, value_types
from bdx_prep.support.terminal import json_option, overwrite_option, print_json, print_table, printable

from ..methods.registry import METHODS
from ..settings import TrainSettings, names
from .report import baseline_option, intervals_option, print_summary

if TYPE_CHECKING:
    from ..experiments.tables import Table

_PER_RUN = ("src", "tgt", "cond", "seed", "out", "overwrite", "report")


def _pairs(_context: click.Context, _option: click.Parameter, text: str | None) -> list[tuple[str, str]]:
    pairs = [(source.strip(), target.strip()) for source, _, target in (pair.partition(":") for pair in names(text))]
    if not all(source and target for source, target in pairs):
        raise click.BadParameter(f"{text!r} is not like 0:3,3:0.")
    return pairs


def _grid(axes: Sequence[str], methods: Sequence[str]) -> dict[str, list[Any]]:
    """Read each NAME=A,B as values of that setting's or option's type."""
    kinds = value_types(TrainSettings)
    for method in methods:
        kinds |= value_types(METHODS.choose(method).options)
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        name, _, listed = axis.partition("=")
        name = name.replace("-", "_")
        if not names(listed):
            raise click.BadParameter(f"{axis!r} is not like weight=0.1,1.", param_hint="--grid")
        convert = click.types.convert_type(kinds.get(name, str))
        grid.setdefault(name, []).extend(convert(value) for value in names(listed))
    return grid


def _many(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        overwrite_option,
        intervals_option,
        baseline_option,
        options(TrainSettings, without=_PER_RUN),
        click.option("--pairs", callback=_pairs, help="As in 0:3,3:0, or 0+1:3 for several sources. Default: all."),
        click.option("--report", is_flag=True, help="Write report.html for each run."),
        click.option("--scheduler", help="Run on the workers of this dask.distributed scheduler."),
        click.option("--workers", type=click.IntRange(1), help="Runs at a time. Default: one a GPU, or one a core."),
    ):
        command = option(command)
    return command


@click.command()
@click.option("--methods", default="source-only,lmmd", show_default=True, help="With commas.")
@click.option("--seeds", type=click.IntRange(1, 1000), default=3, show_default=True, help="How many.")
@click.option(
    "--grid", "axes", metavar="NAME=A,B", multiple=True, help="Try these values of an option. May be repeated."
)
@click.option("--hold-out", help="Targets with commas, or 'each'. Every other condition is then the source.")
@click.option("--out", default="runs/sweep", show_default=True, help="The folder of runs and tables.")
@_many
def sweep(methods: str, axes: Sequence[str], as_json: bool, **settings: Any) -> None:
    """Run methods × condition pairs × seeds, skipping finished runs."""
    varied = _grid(axes, names(methods))
    from ..experiments import grid

    _print([grid.sweep(methods, grid=varied, **settings)], settings["out"], as_json)


@click.command()
@click.argument("paper", type=click.Choice(["spdsan", "sa-msdscnn"]))
@click.argument("experiments", nargs=-1)
@click.option("--trials", type=click.IntRange(1, 1000), help="Seeds. Default: 3 for spdsan, 10 for sa-msdscnn.")
@click.option("--conditions", help="With commas. Default: all for spdsan, the first three for sa-msdscnn.")
@click.option("--out", help="The folder of runs and tables. Default: runs/PAPER.")
@_many
def reproduce(paper: str, experiments: tuple[str, ...], conditions: str | None, as_json: bool, **settings: Any) -> None:
    """Run a paper's experiments beside its published figures.

    \b
    spdsan:     paper, blocked
    sa-msdscnn: learning-rates, kernels, constant, few-shot, scratch,
                baselines, noise, transforms, ablation
    """
    from ..experiments import papers

    tables = papers.reproduce(paper, experiments, conditions=names(conditions), **settings)
    _print(tables, settings["out"] or f"runs/{paper}", as_json)


def _as_json(table: "Table") -> dict[str, Any]:
    keys = ("name", "title", "caption", "header", "rows", "warnings", "failures")
    totals = {method: table.totals(method) for method in table.methods}
    return {key: getattr(table, key) for key in keys} | {"totals": totals}


def _print(tables: Sequence["Table"], out: str, as_json: bool) -> None:
    if as_json:
        print_json([_as_json(table) for table in tables])
    else:
        for table in tables:
            click.echo(printable(table.caption))
            print_table(table.header, table.rows)
            print_summary(table)
            for note in table.notes:
                click.echo(printable(f"Warning: {note}"))
            click.echo(f"Saved as {out}/{table.name}.md, .csv and .tex\n")
    failures = sum(len(table.failures) for table in tables)
    if failures:
        raise click.ClickException(f"{failures} runs failed. Repeat the command to try them again.")
