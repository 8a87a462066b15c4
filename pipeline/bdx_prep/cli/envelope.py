"""`bdx-prep envelope`, and the options that describe a bearing to any command."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..bearings import FAULTS, check_orders, check_rpm, fault_orders
from ..support.columns import columns_option
from ..support.errors import BdxError
from ..support.outputs import check_output
from ..support.tables import write_csv
from ..support.terminal import json_option, log, overwrite_option, print_json, print_table
from ..support.text_layout import layout_options

if TYPE_CHECKING:
    from ..evidence import Examined

__all__ = ["bearing_options", "envelope", "parse_orders"]

F = TypeVar("F", bound=Callable[..., Any])

_GEOMETRY = ("balls", "ball_diameter", "pitch_diameter", "contact_angle")
_ORDERS_FORM = "inner=5.42,outer=3.58,ball=4.71,cage=0.398"
_GEOMETRY_FORM = "balls=9,ball_diameter=7.94,pitch_diameter=39.04,contact_angle=0"
_NAME = r"\w[\w.-]*"
_HIGHEST_CAGE = 3  # orders; above 1 in a planet gear's bearing, and far above this in Hz

_TABLE = "envelope table"
_HEADER = ["file", "rpm", "fault", *FAULTS, "note"]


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


def _channel(_context: click.Context, _option: click.Parameter, text: str | None) -> str | int | None:
    return int(text) if text and text.isdecimal() else text


@click.command()
@click.argument("targets", metavar="FILE_OR_FOLDER... | DATASET", nargs=-1, required=True)
@bearing_options
@click.option(
    "--rpm-tolerance",
    type=click.FloatRange(0, 20),
    default=4.0,
    show_default=True,
    metavar="PERCENT",
    help="How far the true speed may be from the stated one.",
)
@click.option("--speed-channel", callback=_channel, metavar="NAME", help="A channel of rpm or of tacho pulses.")
@click.option("--pulses-per-turn", type=click.FloatRange(0, min_open=True), metavar="N", help="Of the tacho.")
@click.option("--rate", type=float, help="Sampling rate in Hz, where files state none.")
@click.option("--channel", callback=_channel, help="One channel's name, or its column counted from 0.  [default: all]")
@layout_options
@columns_option
@click.option("--raw", help="The folder that holds the data set's files.")
@click.option("--config", type=click.Path(), help="The catalogue, in place of ./datasets.yaml.")
@click.option("--csv", "csv_path", type=click.Path(dir_okay=False), help="Also write the table to this file.")
@click.option("--report", type=click.Path(dir_okay=False), help="Also write one HTML page with the evidence.")
@overwrite_option
@json_option
def envelope(
    targets: tuple[str, ...],
    orders: str | None,
    geometry: str | None,
    config: str | None,
    csv_path: str | None,
    report: str | None,
    overwrite: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Look for bearing fault lines in the envelope spectrum, with no model.

    Scores are dB above the threshold: a fault is named when its score is above 0. Without --orders or --geometry,
    repeated impacts are listed by their order.
    """
    bearing = parse_orders(orders, geometry, config=config)
    if report and csv_path and Path(report).resolve() == Path(csv_path).resolve():
        raise BdxError(f"--csv and --report both name {report}. Give each its own file.")
    check_output(csv_path, kind=_TABLE, overwrite=overwrite)
    check_output(report, kind="envelope page", overwrite=overwrite)

    from ..support.parallel import tune_for_files

    tune_for_files()
    from ..evidence import envelope_files

    results = envelope_files(targets, orders=bearing, config=config, traces=bool(report), **options)
    rows = [_row(result) for result in results]
    if as_json:
        print_json([result.summary() for result in results])
    else:
        print_table(_HEADER, ([f"{cell:g}" if isinstance(cell, float) else cell for cell in row] for row in rows))
    if csv_path:
        write_csv(csv_path, _HEADER, rows, kind=_TABLE, overwrite=overwrite)
    if report:
        from ..plots.envelope import write_envelope_report

        log.info("Wrote %s.", write_envelope_report(results, report, overwrite=overwrite))
    failed = [result for result in results if result.error]
    if failed:
        error = str(failed[0].error)
        first = error if failed[0].file in error else f"{failed[0].file}: {error}"
        raise BdxError(f"{len(failed)} of {len(results)} files could not be examined. {first}")


def _row(result: "Examined") -> list[object]:
    evidence = result.evidence
    if evidence is None:
        return [result.file, None, result.finding, *(None for _ in FAULTS), result.error]
    scores = (round(evidence.scores[fault], 1) if fault in evidence.scores else None for fault in FAULTS)
    return [result.file, round(evidence.rpm, 1), result.finding, *scores, evidence.note]
