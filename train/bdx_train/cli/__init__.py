"""The `bdx-train` command. Each module holds options and words only, and imports its work when it runs."""

from typing import Any

import click

from bdx_prep.support.plugins import plugin_option
from bdx_prep.support.terminal import Commands, version_option

from ..methods.registry import METHODS
from . import diagnose, experiments, report, training

_COMMANDS = (
    training.evaluate,
    experiments.sweep,
    experiments.reproduce,
    report.report,
    diagnose.predict,
    diagnose.export,
)
# The command is installed with the pipeline alone, too.
_TRAIN_EXTRA = ("torch", "timm", "safetensors", "jinja2", "PIL", "sklearn")


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@plugin_option
def _plugins() -> None:
    """Parsing a command's arguments with this loads their plug-ins, one of which may define that very command."""


class _Train(Commands):
    """Each registered method is a command, and every command takes --plugin."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*METHODS, *self.commands]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in self.commands:
            return self.commands[name]
        return plugin_option(training.method_command(name)) if name in METHODS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        _plugins.make_context(None, list(args))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            if error.name not in _TRAIN_EXTRA:
                raise
            raise click.ClickException(
                f'This needs {error.name}. In the checkout, run: pip install ".[train]"'
            ) from error


@click.group(
    cls=_Train,
    commands=[plugin_option(command) for command in _COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@version_option
def main() -> None:
    """Train bearing fault models on a store, and diagnose new recordings.

    \b
      bdx-train adapt --src 0 --tgt 3   adapt from one condition to another
      bdx-train predict RUN FILE        diagnose a recording
    """
