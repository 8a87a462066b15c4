"""`bdx-prep list`."""

import click

from ..support.terminal import json_option, print_json


@click.command("list")
@click.argument("names", nargs=-1)
@click.option("--config", metavar="FILE", help="A catalogue of your own.  [default: ./datasets.yaml]")
@json_option
def list_datasets(names: tuple[str, ...], config: str | None, as_json: bool) -> None:
    """Show the data sets that can be built, or those in NAMES, with their citations and terms."""
    from ..catalog.loading import load_entries, load_entry

    entries = [load_entry(name, config=config) for name in names] or load_entries(config).values()
    rows = [
        {
            "name": entry.name,
            "title": entry.title,
            "files": entry.raw or ("downloaded" if entry.downloadable else "from --raw FOLDER"),
            "classes": entry.classes,
            "conditions": entry.conditions,
            "citation": entry.citation,
            "terms": entry.terms,
        }
        for entry in entries
    ]
    if as_json:
        print_json(rows)
        return
    for row in rows:
        click.echo(f"{click.style(row.pop('name'), bold=True)}  {row.pop('title')}".rstrip())
        for key, value in row.items():
            if value:
                click.echo(f"  {key:<12}{value if isinstance(value, str) else ', '.join(value)}")
        click.echo()
