"""`bdx-prep trend`."""

from typing import TYPE_CHECKING

import click

from ..support.columns import Columns, columns_option
from ..support.errors import BdxError
from ..support.outputs import check_output, replace_file, write_output
from ..support.terminal import json_option, log, overwrite_option, print_json, print_table, printable
from ..support.text_layout import TextLayout, layout_options
from .envelope import bearing_options, parse_orders

if TYPE_CHECKING:
    from ..history import Trend

ALARM_STATUS = 3

_TABLE = "trend table"
_PAGE = "trend page"


@click.command()
@click.argument("folder")
@click.option("--rate", type=float, help="Sampling rate in Hz, where files state none.")
@click.option("--channel", help="Watch only this channel: its name, or its column counted from 0.")
@bearing_options
@click.option("--unit", help="The samples' unit, such as g or m/s2, where files state none. It gives the velocity RMS.")
@click.option("--files", metavar="PATTERN", help="Use only the files that match, as in 'pump_*.csv'.")
@click.option("--baseline-from", metavar="FILE|TIME", help="Start a new baseline here, as after a repair.")
@click.option("--remember", is_flag=True, help="Keep in the history the snapshots whose files have been removed.")
@layout_options
@columns_option
@click.option("--csv", "csv_path", type=click.Path(dir_okay=False), help="Save the indicators here, not in the cache.")
@click.option("--report", type=click.Path(dir_okay=False), help="Write the findings as one HTML page.")
@overwrite_option
@json_option
def trend(
    folder: str,
    rate: float | None,
    channel: str | None,
    rpm: float | None,
    orders: str | None,
    geometry: str | None,
    unit: str | None,
    files: str | None,
    baseline_from: str | None,
    remember: bool,
    layout: TextLayout | None,
    columns: Columns | None,
    csv_path: str | None,
    report: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Watch a folder of snapshots: is the machine getting worse, since when, and in which channel?

    It needs no labels. The speed and the bearing are optional, and add the fault's name. A repeat reads only new
    files. The exit status is 0 with no alarm, 3 with one, and 1 on an error.
    """
    fault_orders = parse_orders(orders, geometry)
    check_output(csv_path, kind=_TABLE, overwrite=overwrite)
    check_output(report, kind=_PAGE, overwrite=overwrite)

    from ..support.parallel import tune_for_files

    tune_for_files()
    from .. import history
    from ..history.table import table_csv

    found = history.trend(
        folder,
        rate=rate,
        channel=int(channel) if channel and channel.isdecimal() else channel,
        rpm=rpm,
        orders=fault_orders,
        unit=unit,
        files=files,
        exclude=[csv_path] if csv_path else [],
        baseline_from=baseline_from,
        remember=remember,
        layout=layout,
        columns=columns,
    )
    for notice in found.notices:
        log.info("%s", notice)
    if as_json:
        print_json(found.summary())
    else:
        _show(found)

    if csv_path:
        write_output(csv_path, table_csv(found.table()), kind=_TABLE, overwrite=overwrite)
    elif found.channels:
        cached = found.memory / "indicators.csv"
        replace_file(cached, table_csv(found.table()))
        log.info("The indicators are in %s.", cached)
    if report:
        from ..plots.trend import write_trend_page

        write_trend_page(found, report, overwrite=overwrite)
        log.info("The page is %s.", report)
    if found.alarm:
        raise SystemExit(ALARM_STATUS)
    if found.series.blind:
        raise BdxError(found.series.blind)


def _show(found: "Trend") -> None:
    from ..history.findings import HEADER, rows

    click.echo(printable(found.verdict))
    if found.channels:
        click.echo()
        print_table(HEADER, rows(found))
