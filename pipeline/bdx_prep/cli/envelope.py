"""`bdx-prep envelope`, and the options that describe a bearing to any command."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..bearings import FAULTS, check_orders, check_rpm, fault_orders
from ..catalog.source import Source
from ..support.columns import Columns, columns_option
from ..support.errors import BdxError
from ..support.outputs import check_output
from ..support.tables import write_csv
from ..support.terminal import json_option, overwrite_option, print_json, print_table
from ..support.text_layout import TextLayout, layout_options

if TYPE_CHECKING:
    from ..readers import Signal

F = TypeVar("F", bound=Callable[..., Any])

_GEOMETRY = ("balls", "ball_diameter", "pitch_diameter", "contact_angle")
_ORDERS_FORM = "inner=5.42,outer=3.58,ball=4.71,cage=0.398"
_GEOMETRY_FORM = "balls=9,ball_diameter=7.94,pitch_diameter=39.04,contact_angle=0"
_NAME = r"\w[\w.-]*"
_HIGHEST_CAGE = 3  # orders; above 1 in a planet gear's bearing, and far above this in Hz

_TABLE = "envelope table"


def bearing_options(command: F) -> F:
    """Add --rpm, --orders and --geometry. `parse_orders` turns the last two into fault orders."""
    orders = f"Fault frequencies in shaft orders, as {_ORDERS_FORM}, or the name of a catalogue entry that has them."
    for option in (
        click.option("--geometry", help=f"The bearing's geometry, in place of --orders, as {_GEOMETRY_FORM}."),
        click.option("--orders", help=orders),
        click.option("--rpm", type=float, callback=_rpm, help="Shaft speed, where files state none or a wrong one."),
    ):
        command = option(command)
    return command


def parse_orders(
    orders: str | None, geometry: str | None, *, config: str | Path | None = None
) -> dict[str, float] | None:
    """Return the fault orders that --orders or --geometry states, or None when neither was given."""
    if orders is not None and geometry is not None:
        raise BdxError("--orders and --geometry say the same thing. Give one of them.")
    if geometry is not None:
        values: dict[str, Any] = _numbers("--geometry", geometry, names=_GEOMETRY, least=3, form=_GEOMETRY_FORM)
        if missing := [name for name in _GEOMETRY[:3] if name not in values]:
            raise BdxError(f"--geometry {geometry} lacks {' and '.join(missing)}. Write it as {_GEOMETRY_FORM}.")
        return fault_orders(**values)
    if orders is None:
        return None
    if re.fullmatch(_NAME, orders) and not re.fullmatch(r"[\d.]+", orders):
        from ..catalog.loading import load_entry

        if stated := load_entry(orders, config=config).stated().get("orders"):
            return stated
        raise BdxError(f"The entry {orders} has no 'orders' or 'geometry' of its own. Give --orders {_ORDERS_FORM}.")
    stated = check_orders(_numbers("--orders", orders, names=FAULTS, least=4, form=_ORDERS_FORM))
    if stated.get("cage", 0) >= _HIGHEST_CAGE or stated.get("outer", 0) > stated.get("inner", float("inf")):
        raise BdxError(
            f"No bearing has --orders {orders}: the inner order is above the outer, and the cage's is below "
            f"{_HIGHEST_CAGE}. Give multiples of the shaft's speed, not Hz, as in {_ORDERS_FORM}."
        )
    return stated


def _rpm(_context: click.Context, _option: click.Parameter, rpm: float | None) -> float | None:
    return None if rpm is None else check_rpm(rpm)


def _numbers(option: str, text: str, *, names: Sequence[str], least: int, form: str) -> dict[str, float]:
    """Read name=number pairs, or at least `least` bare numbers in the order of `names`."""
    items = [re.split("[=:]", item.lower()) for item in text.split(",")]
    if least <= len(items) <= len(names) and all(len(item) == 1 for item in items):
        items = [[name, *item] for name, item in zip(names, items, strict=False)]
    try:
        values = {name.strip(): float(number) for name, number in items}
    except ValueError:
        values = {}
    if len(values) < len(items) or not set(values) <= set(names):
        raise BdxError(f"Cannot read {option} {text}. Write it as {form}, with decimal points.")
    return values


@click.command()
@click.argument("targets", metavar="FILE_OR_FOLDER... | DATASET", nargs=-1, required=True)
@bearing_options
@click.option("--rate", type=float, help="Sampling rate in Hz, where files state none.")
@click.option("--channel", help="The channel's name, or its column counted from 0.")
@layout_options
@columns_option
@click.option("--raw", help="The folder that holds the data set's files.")
@click.option("--config", type=click.Path(), help="The catalogue, in place of ./datasets.yaml.")
@click.option("--csv", "csv_path", type=click.Path(dir_okay=False), help="Also write the table to this file.")
@overwrite_option
@json_option
def envelope(
    targets: tuple[str, ...],
    rpm: float | None,
    orders: str | None,
    geometry: str | None,
    rate: float | None,
    channel: str | None,
    layout: TextLayout | None,
    columns: Columns | None,
    raw: str | None,
    config: str | None,
    csv_path: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Look for bearing fault lines in the envelope spectrum, with no model.

    Scores are dB above the threshold: a fault is named when its score is above 0.
    """
    given: dict[str, Any] = {
        "rpm": rpm,
        "orders": parse_orders(orders, geometry, config=config),
        "rate": rate,
        "channel": int(channel) if channel and channel.isdecimal() else channel,
        "layout": layout,
        "columns": columns,
    }
    given = {key: value for key, value in given.items() if value is not None}
    sources = _sources(targets, raw=raw, config=config, has_orders="orders" in given)
    header = ["file", "rpm", "fault", *FAULTS, "note"]
    check_output(csv_path, kind=_TABLE, overwrite=overwrite)

    from ..support.parallel import Workers, at_once

    workers = Workers(at_once([source.url for source in sources]))
    found = workers.map(_examine, [(source, given) for source in sources], description="Envelope spectra", apart=True)
    results = [result for of_file in found for result in of_file]
    rows = [_row(result) for result in results]
    if as_json:
        print_json(results)
    else:
        print_table(header, ([f"{c:g}" if isinstance(c, float) else c for c in row] for row in rows))
    if csv_path:
        write_csv(csv_path, header, rows, kind=_TABLE, overwrite=overwrite)
    if errors := [result for result in results if "error" in result]:
        file, error = errors[0]["file"], errors[0]["error"]
        first = error if file in error else f"{file}: {error}"
        raise BdxError(f"{len(errors)} of {len(results)} files could not be examined. {first}")


def _sources(targets: Sequence[str], *, raw: str | None, config: str | None, has_orders: bool) -> list[Source]:
    """List the recordings. A bare name is a catalogue entry's, unless it is a file, or a folder given with orders."""
    path = Path(targets[0])
    is_path = path.is_file() or (path.is_dir() and has_orders) or (path.suffix and not path.exists() and has_orders)
    if len(targets) == 1 and re.fullmatch(_NAME, targets[0]) and (raw or not is_path):
        from ..catalog.inventory import locate
        from ..catalog.loading import load_entries

        if entry := load_entries(config).get(targets[0]):
            return locate(entry, raw=raw).sources
        if not path.exists():
            raise BdxError(f"{path} is no file, folder or data set. `bdx-prep list` shows the data sets.")
    if raw:
        raise BdxError("--raw goes with the name of one data set. Give files and folders without it.")
    from ..readers import find_recordings

    # A file that is absent stays in the list, so that it fails alone.
    files = [file for path in map(Path, targets) for file in (find_recordings([path]) if path.is_dir() else [path])]
    if not files:
        raise BdxError(f"There are no recordings in {', '.join(targets)}. Check the folder.")
    return [Source(str(file), str(file), sha256="", label=None, condition="") for file in dict.fromkeys(files)]


def _examine(source: Source, given: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a result for each recording in a file. What the user gives wins over the entry and the file."""
    try:
        recordings = replace(source, **given).recordings()
    except (BdxError, OSError) as error:
        return [{"file": source.file, "fault": None, "error": str(error)}]
    return [{"file": part.file, **_evidence(replace(part, **given), signal)} for part, signal in recordings]


def _evidence(source: Source, signal: "Signal") -> dict[str, Any]:
    from ..evidence import envelope

    try:
        if not source.orders:
            raise BdxError(
                f"The bearing of {source.file} is not known: it has no fault orders. Give --orders {_ORDERS_FORM}, "
                f"or --geometry {_GEOMETRY_FORM}, or put one in its entry."
            )
        if not source.rpm:
            raise BdxError(f"{source.file} does not state the shaft's speed. Give --rpm.")
        rate = source.rate or signal.known_rate()
        return envelope(signal.samples, rate=rate, rpm=source.rpm, orders=source.orders).summary()
    except BdxError as error:
        return {"fault": None, "error": str(error)}


def _row(result: dict[str, Any]) -> list[object]:
    scores = result.get("scores", {})
    finding = "error" if "error" in result else result["fault"] or ("none" if scores else "cannot tell")
    cells = (round(scores[fault], 1) if fault in scores else None for fault in FAULTS)
    return [result["file"], result.get("rpm"), finding, *cells, result.get("error") or result["note"]]
