"""The `bdx-train` command. Each module holds options and words only, and imports its work when it runs."""

import click

from bdx_prep.terminal import Commands

from . import diagnose, experiments, report, training


@click.group(
    cls=Commands,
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
def main() -> None:
    """Train bearing fault models on a store, and diagnose new recordings.

    \b
      bdx-train lmmd --src 0 --tgt 3    adapt from one condition to another
      bdx-train predict RUN FILE        diagnose a recording
    """
