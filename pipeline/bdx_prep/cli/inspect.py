"""`bdx-prep inspect`: what a recording or a store holds."""

import os
from dataclasses import asdict

import click

from ..support.columns import Columns, columns_option
from ..support.terminal import json_option, log, print_json, print_table, printable
from ..support.text_layout import TextLayout, layout_options

_SHOWN = 30  # of the lines set aside


@click.command()
@click.argument("path", metavar="FILE_OR_STORE")
@click.option("--channel", metavar="NAME", help="A channel's name, a glob, or a 0-based column.")
@click.option("--rate", type=float, metavar="HZ", help="The sampling rate. It wins over the file's own.")
@layout_options
@columns_option
@json_option
def inspect(
    path: str,
    channel: str | None,
    rate: float | None,
    layout: TextLayout | None,
    columns: Columns | None,
    as_json: bool,
) -> None:
    """Show the channels, length and rate of a recording and how it is read, or what a store holds."""
    if os.path.isdir(path) or path.rstrip("/").endswith(".zarr"):
        from ..store import open_store
        from .summary import print_store

        print_store(open_store(path), as_json=as_json)
        return

    from ..readers import describe

    found = describe(path, channel=channel, rate=rate, layout=layout, columns=columns)
    for warning in found.warnings:
        log.warning("%s: %s", path, warning)
    if as_json:
        print_json(asdict(found))
        return
    choices = f"{len(found.candidates)} candidates; choose one with --channel, or `channel:` in the entry"
    lines = {
        "File": found.file,
        "Read as": found.how,
        "Holds": found.recordings > 1 and f"{found.recordings:,} recordings; the first is shown",
        "Keys": ", ".join(f"{kind}={name}" for kind, name in found.columns.items()),
        "Channel": found.channel or choices,
        "Rate": f"{found.rate:.10g} Hz, from {found.rate_source}" if found.rate else f"unknown: {found.rate_source}",
        "Speed": found.rpm and f"{found.rpm:g} rpm",
        "Orders": ", ".join(f"{fault}={order:.4g}" for fault, order in (found.orders or {}).items()),
        "Started": found.time,
    }
    click.echo(printable("".join(f"{label:<9}{value}\n" for label, value in lines.items() if value)))
    rows = []
    for c in found.channels:
        hz = (rate or c.rate) if c.role == "signal" else None
        length, seconds = c.length and f"{c.length:,}", hz and c.length and f"{c.length / hz:.4g}"
        rows.append((c.column, c.name, c.role, length, c.unit, hz and f"{hz:.10g}", seconds))
    print_table(("Column", "Name", "Holds", "Samples", "Unit", "Hz", "Seconds"), rows)
    if found.set_aside:
        click.echo("\nSet aside")
        shown = list(found.set_aside)
        if len(shown) > _SHOWN:  # the lines nearest the table matter most
            shown = [f"{len(shown) - _SHOWN:,} more, which --json lists", *shown[-_SHOWN:]]
        click.echo(printable("\n".join(f"  {line}" for line in shown)))
