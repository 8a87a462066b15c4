"""The layout of a text file as the user states it, for `read`, an entry and the commands alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any

import click

from .errors import BdxError
from .options import flag

_SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}
_DECIMAL_WORDS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class TextLayout:
    """How a delimited text file is laid out. Whatever is left as None is worked out from the file.

    Args:
        skip_lines: How many lines stand above the first row of samples, the header included.
        separator: The character between cells, or "tab", "space", "comma", "semicolon" or "bar".
        decimal: The decimal mark: "." or ",", or "point" or "comma".
        names: A name for each column, as a list or joined by commas. They replace the file's own.
        skip_footer: How many lines stand below the last row of samples. Blank lines at the end do not count.
    """

    skip_lines: int | None = None
    separator: str | None = None
    decimal: str | None = None
    names: Sequence[str] | None = None
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        for name in ("skip_lines", "skip_footer"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and count >= 0):
                raise BdxError(f"{option(name)} must be a number of lines, 0 or more, not {count!r}.")
        if self.separator is not None:
            separator = _SEPARATOR_WORDS.get(str(self.separator).lower(), str(self.separator))
            if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '".+-\r\n':
                raise BdxError(f"{option('separator')} must be one mark, 'tab' or 'space', not {self.separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.decimal is not None:
            decimal = _DECIMAL_WORDS.get(str(self.decimal).lower(), self.decimal)
            if decimal not in (".", ","):
                raise BdxError(f"{option('decimal')} must be 'point' or 'comma', not {self.decimal!r}.")
            object.__setattr__(self, "decimal", decimal)
        if self.names is not None:
            names = self.names.split(",") if isinstance(self.names, str) else self.names
            object.__setattr__(self, "names", tuple(str(name).strip() for name in names))

    def stated(self) -> dict[str, Any]:
        """Return the fields that are given, as an entry's `layout:` holds them."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | ({"names": list(self.names)} if self.names else {})


def option(name: str) -> str:
    """Name one field for a message: on the command line, and in an entry."""
    return f"{flag(name)} (`{name}:` under an entry's `layout:`)"


_OPTIONS = (
    click.option("--skip-lines", type=int, metavar="N", help="Text files: lines above the first row of samples."),
    click.option("--skip-footer", type=int, metavar="N", help="Text files: lines below the last row of samples."),
    click.option("--separator", metavar="MARK", help="Text files: the mark between cells, or 'tab' or 'space'."),
    click.option("--decimal", metavar="point|comma", help="Text files: the decimal mark."),
    click.option("--names", metavar="A,B,C", help="Text files: a name for each column."),
)


def layout_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command these options. It receives them as one argument, `layout`, None if none is given."""

    @wraps(command)
    def with_layout(*args: Any, **given: Any) -> Any:
        layout = TextLayout(**{field.name: given.pop(field.name) for field in fields(TextLayout)})
        return command(*args, layout=layout if layout.stated() else None, **given)

    for add in reversed(_OPTIONS):
        with_layout = add(with_layout)
    return with_layout
