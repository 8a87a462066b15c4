"""`bdx-train report`."""

from pathlib import Path

import click

from bdx_prep.support.terminal import json_option, log, overwrite_option, print_json, print_table, printable


@click.command()
@click.argument("paths", metavar="RUN...", nargs=-1, required=True)
@click.option("--out", type=click.Path(file_okay=False), help="The folder to write into. Default: beside the runs.")
@overwrite_option
@json_option
def report(paths: tuple[str, ...], out: str | None, overwrite: bool, as_json: bool) -> None:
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

    tables = compare(runs)
    page, csv = write_comparison(tables, out or runs[0].path.resolve().parent, overwrite=overwrite)
    if as_json:
        print_json([record for table in tables for record in table.records()])
    else:
        for table in tables:
            click.echo(printable(f"{table.title}. Accuracy: mean ± standard deviation (seeds)."))
            print_table(["task", *table.methods], table.grid("accuracy"))
            if table.has("forecast"):
                click.echo(f"{table.headings['forecast']}:")
                print_table(["task", *table.methods], table.grid("forecast"))
            for note in table.notes:
                click.echo(printable(f"! {note}"))
            click.echo()
    log.info("Wrote %s and %s.", page, csv.name)
