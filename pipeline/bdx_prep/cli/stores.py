"""Build and check a store."""

from typing import Any

import click

from ..building.settings import BuildSettings
from ..support.options import options
from ..support.terminal import json_option
from .summary import print_store


@click.command()
@options(BuildSettings)
@json_option
@click.pass_context
def build(context: click.Context, /, as_json: bool, **settings: Any) -> None:
    """Build the store of this data set."""
    BuildSettings(**settings)  # a wrong value need not wait for the imports
    from ..support.parallel import tune_for_files

    tune_for_files()
    from ..building import builder

    print_store(builder.build(str(context.info_name), **settings), as_json=as_json)


@click.command()
@click.argument("store")
def verify(store: str) -> None:
    """Read a whole store, and name every damaged shard."""
    from ..store import open_store

    opened = open_store(store)
    problems = opened.verify()
    click.echo("\n".join(problems) or f"{store} is whole: {len(opened):,} windows match their checksums.")
    if problems:
        raise SystemExit(1)
