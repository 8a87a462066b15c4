"""What both commands show: results on stdout; notices, progress and errors on stderr.

Notices go through the "bdx" logger, so a notebook sees warnings only, until it sets that logger to INFO.
"""

import atexit
import gc
import io
import json
import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from itertools import zip_longest
from typing import Any

import click

from .errors import BdxError

log = logging.getLogger("bdx")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
version_option = click.version_option(package_name="bdx", message="bdx %(version)s")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace an output file even if it was edited, or bdx did not write it."
)

_GAP, _NARROWEST = 3, 20  # characters between columns, and in a wrapped column
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out what a terminal would obey or fail on, such as an escape in a file's name. Line breaks stay."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _stdout_is_unicode() -> bool:
    return (sys.stdout.encoding or "utf-8").lower().startswith("utf")


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # sys.stderr is looked up each time, because a progress bar swaps it.
        print(
            ("Warning: " if record.levelno >= logging.WARNING else "") + printable(record.getMessage()), file=sys.stderr
        )


class Deferred(click.Command):
    """A subcommand that is imported only when it is asked for, so that no command waits for the others' options.

    `load` returns the command itself, and `summary` is its line in the group's help.
    """

    def __init__(self, name: str, summary: str, load: Callable[[], click.Command]) -> None:
        super().__init__(name, short_help=summary)
        self._load = load

    def make_context(self, *args: Any, **options: Any) -> click.Context:
        return self._load().make_context(*args, **options)


def deferred(name: str, summary: str, place: str, *, plugins: bool = True) -> Deferred:
    """Return the subcommand at `place`, written "module:name", with --plugin unless `plugins` is False."""

    @cache  # the option is added once
    def load() -> click.Command:
        from .plugins import plugin_option

        module, _, attribute = place.partition(":")
        command = getattr(import_module(module), attribute)
        return plugin_option(command) if plugins else command

    return Deferred(name, summary, load)


class Commands(click.Group):
    """A command group that shows notices and turns a user's mistake into one message without a traceback."""

    def main(self, *args: Any, **options: Any) -> Any:
        # Windows gives a redirected stream a code page such as cp1252, which lacks arrows and most scripts.
        if isinstance(sys.stdout, io.TextIOWrapper) and not _stdout_is_unicode():
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        # Imports make many lasting objects, and searching them for garbage would take a fifth of a short command.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        log.handlers, log.propagate = [_Stderr()], False
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (BdxError, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        finally:
            log.handlers, log.propagate = [], True
            log.setLevel(logging.NOTSET)


@contextmanager
def progress(description: str, total: int, *, done: int = 0) -> Iterator[Callable[[], None]]:
    """Show a bar with the time left, and yield the function that advances it by one."""
    if not log.isEnabledFor(logging.INFO):
        yield lambda: None
        return
    from rich import progress as bars
    from rich.console import Console

    label = bars.TextColumn("{task.description}", markup=False)
    clock = bars.TimeRemainingColumn(elapsed_when_finished=True)
    columns = label, bars.BarColumn(), bars.MofNCompleteColumn(), clock
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4) as bar:
        task = bar.add_task(description, total=total, completed=done)
        yield lambda: bar.advance(task)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table on stdout. Cells are plain text, none is cut short, and a terminal wraps the last column.

    rich's tables take longer to lay out a row than bdx takes to diagnose it.
    """
    from rich.cells import cell_len

    if not _stdout_is_unicode():
        header = [_spelled_out(cell) for cell in header]
        rows = [[_spelled_out(cell) for cell in row] for row in rows]
    table = [
        ["" if cell is None else printable(_CONTROL.sub(" ", str(cell))) for cell in row] for row in (header, *rows)
    ]
    *widths, last = (max(map(cell_len, column)) for column in zip_longest(*table, fillvalue=""))
    indent = sum(widths) + _GAP * len(widths)
    room = shutil.get_terminal_size().columns - indent
    wraps = sys.stdout.isatty() and _NARROWEST <= room < last
    lines = []
    for row in table:
        start = "".join(cell + " " * (width + _GAP - cell_len(cell)) for cell, width in zip(row, widths, strict=False))
        end = "".join(row[len(widths) :])
        lines.append((start + (f"\n{' ' * indent}".join(textwrap.wrap(end, room)) if wraps else end)).rstrip())
    rule = "─" if _stdout_is_unicode() else "-"
    lines.insert(1, rule * (indent + (room if wraps else last)))
    click.echo("\n".join(lines))


def _spelled_out(cell: object) -> str:
    """Return a cell as a stream with a legacy code page will show it, so that its width is known."""
    text = "" if cell is None else str(cell).replace("→", "->")
    return text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))
