"""`bdx-prep init`."""

import os
import re
import shlex
from pathlib import Path

import click

from ..support.columns import Columns, columns_option
from ..support.errors import BdxError
from ..support.terminal import print_table
from ..support.text_layout import TextLayout, layout_options


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--name", help="What to call the data set.  [default: the folder's name]")
@click.option("--rate", type=click.FloatRange(100, 1e9), metavar="HZ", help="Sampling rate, if the files state none.")
@click.option("--channel", metavar="NAME", help="The channel's name or 0-based column, if there are several.")
@layout_options
@columns_option
@click.option("--speeds", is_flag=True, help="The conditions' names are shaft speeds, in rpm unless marked Hz.")
@click.option("--config", default="datasets.yaml", metavar="FILE", show_default=True, help="Where the entry is added.")
@click.option("--force", is_flag=True, help="Write the entry even if the names leave doubt.")
@click.option("--dry-run", is_flag=True, help="Show the entry and write nothing.")
def init(
    folder: Path,
    name: str | None,
    rate: float | None,
    channel: str | None,
    layout: TextLayout | None,
    columns: Columns | None,
    speeds: bool,
    config: str,
    force: bool,
    dry_run: bool,
) -> None:
    """Guess classes and conditions from the names in FOLDER, and add an entry for it to datasets.yaml."""
    from ..catalog.loading import COMMANDS, CONFIG, check_name, read_nodes, shipped_path
    from ..catalog.propose import add_entry, propose, recognise
    from ..support.names import natural

    if name is None:
        if known := recognise(folder):
            click.echo(f"These are files of {known}, which needs no entry (--name makes one all the same). Next:")
            click.echo(shlex.join(["bdx-prep", known, "--raw", str(folder)]))
            return
        name = re.sub(r"[^\w.]+", "-", Path(os.path.abspath(folder)).name).strip("-.") or "recordings"
        if name in COMMANDS or name in read_nodes(shipped_path()):
            name = f"my-{name}"
    check_name(name)
    proposal = propose(
        folder, config=Path(config), rate=rate, channel=channel, speeds=speeds, layout=layout, columns=columns
    )
    counts = proposal.counts
    conditions = sorted({condition for _, condition in counts}, key=natural)
    labels = [*proposal.keys.get("classes", ()), *{label for label, _ in counts if label is None}]
    rows = [[label or "(unlabelled)", *(counts[label, name] or "-" for name in conditions)] for label in labels]
    print_table(["files", *conditions], rows)
    click.echo(f"\n{proposal.text(name)}")
    if proposal.doubts and not force:
        causes = " ".join(proposal.doubts)
        raise BdxError(f"{causes} Nothing was written. Rename the files, or pass --force and correct the entry.")
    if proposal.missing:
        raise BdxError(f"{proposal.missing} Nothing was written.")
    if not dry_run:
        add_entry(Path(config), name, proposal.text(name))
        click.echo(f"Added to {config}. The classes and conditions are guesses: correct any that is wrong. Next:")
        click.echo(shlex.join(["bdx-prep", name, *(["--config", config] if config != CONFIG else [])]))
