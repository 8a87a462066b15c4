"""`bdx-train report`."""

from pathlib import Path

import click

from bdx_prep.terminal import json_option, log, print_json, print_table


@click.command()
@click.argument("paths", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", type=click.Path(file_okay=False), help="The folder to write into. Default: beside the runs.")
@json_option
def report(paths: tuple[str, ...], out: str | None, as_json: bool) -> None:
    """Write one run's page and its figures for a paper, or compare several runs or a sweep."""
    from ..runs import find_runs, peek

    # `runs/*` also matches the files of an earlier comparison.
    runs = find_runs([path for path in paths if not Path(path).is_file()] or paths)
    if len(paths) == 1 and peek(Path(paths[0])):
        from ..report.figures import save_figures
        from ..report.run_page import write_report

        files = [str(file) for file in (write_report(runs[0], out), *save_figures(runs[0], out))]
        if as_json:
            print_json(files)
        else:
            click.echo("\n".join(files))
        return

    from ..report.comparison import compare, write_comparison

    tables = compare(runs)
    page, csv = write_comparison(tables, out or runs[0].path.resolve().parent)
    if as_json:
        print_json([record for table in tables for record in table.records()])
    else:
        for table in tables:
            click.echo(f"{table.title}. Accuracy: mean ± standard deviation (seeds).")
            print_table(["task", *table.methods], table.grid("accuracy"))
            click.echo()
    log.info("Wrote %s and %s.", page, csv.name)
