"""What a clock or a counter says of the order of a table's rows."""

from collections.abc import Sequence

import numpy as np

from ..support.columns import WHERE, Columns
from ..support.errors import BdxError
from ..support.text_layout import option
from . import channels, keys
from .contents import SHORTEST_PART, Column

_MOST_TOTALS = 8  # rows
_WRAPS = (255, 65_535)  # where a counter of one or two bytes begins again by itself


def counter_of(columns: Sequence[Column]) -> list[Column]:
    """Return the first column if it counts a table's rows, or else nothing."""
    first = columns[0]
    return [first] if first.preview is not None and channels.role(first, columns) == "index" else []


def runs_backwards(times: np.ndarray) -> bool:
    """Whether the newest row comes first, as in many exports from databases."""
    return len(times) > 2 and times[-1] < times[0] and not (times[1:] > times[:-1]).any()


def refuse_restarts(column: Column, values: np.ndarray, stated: Columns | None) -> None:
    """Refuse rows that may be several recordings, one below the other, or the blocks of one."""
    rows = keys.restarts(values)
    if not len(rows) or values[rows[0] - 1] in _WRAPS:
        return
    ignored = {str(name).strip().casefold() for name in stated.ignore} if stated else set()
    if ignored.isdisjoint(map(str.casefold, (column.name, *column.aliases))):
        raise BdxError(
            f"its column {column.name!r} begins again at sample {rows[0] + 1:,}, so it seems to hold several "
            f"recordings ({len(rows) + 1:,}). To part them, give run={column.name} {WHERE}. If it is one unbroken "
            f"recording, give ignore={column.name}."
        )


def refuse_totals(column: Column, values: np.ndarray, samples: np.ndarray) -> None:
    """Refuse a few values below the end of the clock or counter, where a spreadsheet has its sums."""
    extra = len(samples) - len(values)
    if 0 < extra <= _MOST_TOTALS and len(values) >= SHORTEST_PART:
        raise BdxError(
            f"its last rows ({extra}) have a value but nothing in the column {column.name!r}, so they may be totals. "
            f"Correct or remove them, or pass over them with {option('skip_footer')}."
        )
