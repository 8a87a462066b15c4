"""The edge between JSON and the run's typed records."""

import json
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def parse(kind: type[T], content: object) -> T:
    """Return decoded JSON as the dataclass `kind`. Raise a ValueError that names the first value which does not fit."""
    from pydantic import ValidationError

    try:
        # Strictly, or "7" would pass for a number. Only from JSON text does that mode take an object for a dataclass.
        return _adapter(kind).validate_json(json.dumps(content), strict=True)  # type: ignore[arg-type]
    except ValidationError as error:
        flaw = error.errors()[0]
        where = ".".join(map(str, flaw["loc"]))
        what = flaw["msg"].removeprefix("Value error, ")
        raise ValueError(f"{where}: {what}" if where else what) from None


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
