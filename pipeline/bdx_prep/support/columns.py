"""The columns that tell a file's recordings apart, as the user names them in `read_all`, an entry or a command."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

from .errors import BdxError

FACTS = ("label", "condition", "rpm", "bearing")  # what a column can say of its recording
WHERE = "under `columns:` in the data set's entry or with --columns"


@dataclass(frozen=True)
class Columns:
    """Columns by name, or by position from 0. Those that are not named are still recognised.

    Args:
        label: Holds the class.
        condition: Holds the operating point.
        rpm: Holds the shaft's speed.
        bearing: Names the physical bearing.
        run: Only tells one recording from the next.
        channel: Says which axis or sensor a row is of.
        samples: Holds a whole waveform in each cell, or is a matrix with one in each row.
        ignore: Columns that part no recordings, whatever they look like.
    """

    label: str | None = None
    condition: str | None = None
    rpm: str | None = None
    bearing: str | None = None
    run: str | None = None
    channel: str | None = None
    samples: str | None = None
    ignore: tuple[str, ...] = ()

    def stated(self) -> dict[str, Any]:
        """Return the fields that are given, as an entry's `columns:` holds them."""
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        return given | ({"ignore": list(self.ignore)} if self.ignore else {})


def _parse(_context: click.Context, _option: click.Parameter, text: str | None) -> Columns | None:
    if text is None:
        return None
    kinds = [field.name for field in fields(Columns)]
    given: dict[str, Any] = {}
    for item in text.split(","):
        kind, _, name = (word.strip() for word in item.partition("="))
        if kind not in kinds or not name:
            raise BdxError(f"Cannot read --columns {text}. Write KIND=NAME, where KIND is one of: {', '.join(kinds)}.")
        given[kind] = (*given.get(kind, ()), name) if kind == "ignore" else name
    return Columns(**given)


columns_option: Callable[[Callable[..., Any]], Callable[..., Any]] = click.option(
    "--columns",
    metavar="KIND=NAME,...",
    callback=_parse,
    help="Files with several recordings: the columns that part them, as label=fault,run=id,channel=axis.",
)
