"""`bdx-train report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bdx_prep.support.terminal import json_option, log, overwrite_option, print_json, print_table, printable

if TYPE_CHECKING:
    from ..report.table import ResultTable

baseline_option = click.option("--baseline", help="The method to test the others against. Default: source-only.")
intervals_option = click.option("--intervals", is_flag=True, help="Print ± as half the 95% interval over seeds.")


def print_summary(table: "ResultTable") -> None:
    from ..report.paper import summary

    sheet = summary(table)
    if sheet:
        click.echo(printable(f"\n{sheet.caption}"))
        print_table(sheet.header, sheet.rows)


@click.command()
@click.argument("paths", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", type=click.Path(file_okay=False), help="The folder to write into. Default: beside the runs.")
@baseline_option
@intervals_option
@overwrite_option
@json_option
def report(paths: tuple[str, ...], out: str | None, overwrite: bool, as_json: bool, **statistics: Any) -> None:
    """Write one run's page and its figures for a paper, or compare several runs or a sweep."""
    from ..run import Run, find_runs

    # `runs/*` also matches the files of an earlier comparison.
    runs = find_runs([path for path in paths if not Path(path).is_file()] or paths)
    if len(paths) == 1 and Run.peek(Path(paths[0])):
        from ..report.figures import save_figures
        from ..report.run_page import write_report

        page = write_report(runs[0], out, overwrite=overwrite)
        files = [str(file) for file in (page, *save_figures(runs[0], out, overwrite=overwrite))]
        if as_json:
            print_json(files)
        else:
            click.echo("\n".join(files))
        return

    from ..report.comparison import compare, write_comparison

    tables = compare(runs, **statistics)
    page, *others = write_comparison(tables, out or runs[0].path.resolve().parent, overwrite=overwrite)
    if as_json:
        print_json([record for table in tables for record in table.records()])
    else:
        for table in tables:
            click.echo(printable(f"{table.title}. Accuracy: mean ± {table.spread_name} (seeds). {table.evidence}"))
            print_table(["task", *table.methods], table.grid("accuracy"))
            if table.has("forecast"):
                click.echo(f"{table.headings['forecast']}:")
                print_table(["task", *table.methods], table.grid("forecast"))
            print_summary(table)
            for note in table.notes:
                click.echo(printable(f"! {note}"))
            click.echo()
    log.info("Wrote %s, and beside it %s.", page, ", ".join(file.name for file in others))
