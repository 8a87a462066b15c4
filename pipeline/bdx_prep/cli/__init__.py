"""The `bdx-prep` command. Each module holds options and words only, and imports its work when it runs."""

import click

from ..terminal import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Turn vibration recordings into an image store."""
