"""The `bdx-train` command. Each module holds options and words only, and imports its work when it runs."""

from functools import partial
from typing import Any

import click

from bdx_prep.support.plugins import plugin_option
from bdx_prep.support.terminal import Commands, Deferred, deferred, version_option

from ..methods.registry import METHODS

_COMMANDS = [
    deferred("evaluate", "Score a run on any matching store and condition.", f"{__name__}.training:evaluate"),
    deferred("sweep", "Run methods × condition pairs × seeds.", f"{__name__}.experiments:sweep"),
    deferred("reproduce", "Run a paper's experiments beside its figures.", f"{__name__}.experiments:reproduce"),
    deferred("report", "Write a run's page and figures, or compare runs.", f"{__name__}.report:report"),
    deferred("predict", "Diagnose recordings with a run or its .onnx file.", f"{__name__}.diagnose:predict"),
    deferred("export", "Write a run as one ONNX file, which needs no torch.", f"{__name__}.diagnose:export"),
]
# The command is installed with the pipeline alone, too.
_TRAIN_EXTRA = ("torch", "timm", "safetensors", "jinja2", "PIL", "sklearn")


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
@plugin_option
def _plugins() -> None:
    """Parsing a command's arguments with this loads their plug-ins, one of which may define that very command."""


def _method_command(name: str) -> click.Command:
    from .training import method_command

    return plugin_option(method_command(name))


class _Train(Commands):
    """Each registered method is a command, and every command takes --plugin."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*METHODS, *self.commands]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in self.commands:
            return self.commands[name]
        return Deferred(name, METHODS[name].summary, partial(_method_command, name)) if name in METHODS else None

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
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@version_option
def main() -> None:
    """Train bearing fault models on a store, and diagnose new recordings.

    \b
      bdx-train adapt --src 0 --tgt 3   adapt from one condition to another
      bdx-train predict RUN FILE        diagnose a recording
    """
