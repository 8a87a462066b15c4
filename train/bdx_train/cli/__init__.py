"""The `bdx-train` command. Each module holds options and words only, and imports its work when it runs."""

from typing import Any

import click

from bdx_prep.support.terminal import Commands, version_option

from . import diagnose, experiments, report, training


class _Train(Commands):
    """The command is installed with the pipeline alone, too."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ModuleNotFoundError as error:
            raise click.ClickException(
                f'This needs {error.name}. In the checkout, run: pip install ".[train]"'
            ) from error


@click.group(
    cls=_Train,
    commands=[
        *training.commands,
        training.evaluate,
        experiments.sweep,
        experiments.reproduce,
        report.report,
        diagnose.predict,
        diagnose.export,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@version_option
def main() -> None:
    """Train bearing fault models on a store, and diagnose new recordings.

    \b
      bdx-train lmmd --src 0 --tgt 3    adapt from one condition to another
      bdx-train predict RUN FILE        diagnose a recording
    """
