"""The `bdx-prep` command. Each module holds options and words only, and imports its work when it runs."""

import click

from ..support.terminal import Commands, deferred, version_option

_BUILD = deferred("build", "Build the store of a data set.", f"{__name__}.stores:build")
_COMMANDS = [
    deferred("envelope", "Look for bearing fault lines, with no model.", f"{__name__}.envelope:envelope"),
    deferred("init", "Describe a folder of recordings in datasets.yaml.", f"{__name__}.init:init"),
    deferred("inspect", "Show how a recording is read, or what a store holds.", f"{__name__}.inspect:inspect"),
    deferred("preview", "Draw one image of each class and condition.", f"{__name__}.preview:preview"),
    deferred("trend", "Watch a folder of snapshots for a machine that gets worse.", f"{__name__}.trend:trend"),
    # These read no recording and draw no image.
    deferred("list", "Show the data sets that can be built.", f"{__name__}.listing:list_datasets", plugins=False),
    deferred("verify", "Read a whole store, and name every damaged shard.", f"{__name__}.stores:verify", plugins=False),
]


class _Prep(Commands):
    """Any word that is not a subcommand is the name of a data set."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, cmd_name) or (None if cmd_name.startswith("-") else _BUILD)


@click.group(
    cls=_Prep,
    commands=_COMMANDS,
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
