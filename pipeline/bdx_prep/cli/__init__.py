"""The `bdx-prep` command. Each module holds options and words only, and imports its work when it runs."""

import click

from ..support.plugins import plugin_option
from ..support.terminal import Commands, version_option
from . import envelope, init, inspect, listing, trend
from .envelope import bearing_options, parse_orders
from .preview import preview
from .stores import build, verify

__all__ = ["bearing_options", "main", "parse_orders"]


class _Prep(Commands):
    """Any word that is not a subcommand is the name of a data set."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or (None if cmd_name.startswith("-") else build)


@click.group(
    cls=_Prep,
    commands=[listing.list_datasets, init.init, inspect.inspect, preview, verify, envelope.envelope, trend.trend],
    subcommand_metavar="DATASET|COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@version_option
def main() -> None:
    """Turn vibration recordings into an image store.

    \b
      bdx-prep cwru --transform cwt    a public data set (see: bdx-prep list)
      bdx-prep init FOLDER             describe your own recordings, then: bdx-prep NAME
      bdx-prep DATASET --help          the options of a build
    """


for _command in main.commands.values():
    if _command not in (listing.list_datasets, verify):  # these read no recording and draw no image
        plugin_option(_command)
