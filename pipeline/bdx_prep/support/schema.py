"""A quick check that JSON from a store or a run has the keys and types that bdx relies on."""

from collections.abc import Mapping
from types import UnionType
from typing import Any

NUMBER = int | float


def first_flaw(value: Any, schema: Any, where: str = "") -> str | None:
    """Return the first way in which `value` departs from `schema`, or None.

    A schema is a type, a range of integers, a list with the schema of every item, or a dictionary with the schema of
    each required key. A tuple offers several of these.
    """
    if isinstance(schema, (type, UnionType)) and isinstance(value, schema):  # nearly every call
        return None
    if isinstance(schema, Mapping) and isinstance(value, dict):
        for key, inner in schema.items():
            name = f"{where}.{key}" if where else key
            flaw = first_flaw(value[key], inner, name) if key in value else f"{name} is missing"
            if flaw:
                return flaw
        return None
    if isinstance(schema, list) and isinstance(value, list):
        flaws = (first_flaw(item, schema[0], where) for item in value)
        return next(filter(None, flaws), None)
    if isinstance(schema, tuple):
        fits = not all(first_flaw(value, choice) for choice in schema)
    elif isinstance(schema, range):
        fits = isinstance(value, int) and value in schema
    else:
        fits = not isinstance(schema, Mapping | list) and isinstance(value, schema)
    return None if fits else f"{where or 'its content'} cannot be {value!r:.40}"
