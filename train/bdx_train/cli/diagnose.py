"""`bdx-train predict` and `bdx-train export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bdx_prep.cli.envelope import bearing_options, parse_orders
from bdx_prep.support.columns import Columns, columns_option
from bdx_prep.support.errors import BdxError
from bdx_prep.support.outputs import check_output
from bdx_prep.support.tables import write_csv
from bdx_prep.support.terminal import json_option, log, overwrite_option, print_json, print_table
from bdx_prep.support.text_layout import TextLayout, layout_options

if TYPE_CHECKING:
    from ..diagnosis.predictor import Predictor
    from ..diagnosis.result import Diagnosis

_RECORDING = "file label confidence familiar agreement closest novelty windows envelope verdict error"
_RECORDING += " outcome reason start stop orders doubts"
_WINDOW = "file offset predicted confidence familiar"
_TABLE = "diagnosis table"


@click.command()
@click.argument("run", metavar="RUN_OR_ONNX", type=click.Path())
@click.argument("inputs", metavar="FILE_OR_FOLDER...", nargs=-1, required=True)
@click.option("--rate", type=float, help="Sampling rate in Hz, where files state none.")
@click.option("--channel", help="The channel's name, or its column counted from 0.")
@click.option("--channels", metavar="A,B,C", help="The same for a run on several channels, in its order.")
@layout_options
@columns_option
@bearing_options
@click.option("--config", type=click.Path(), help="The catalogue that --orders names an entry of.")
@click.option("--windows", is_flag=True, help="Give the result of every window.")
@click.option("--grad-cam", is_flag=True, help="Add the middle window's Grad-CAM to --json. --report always has it.")
@click.option("--csv", "csv_path", type=click.Path(dir_okay=False), help="Also write the table to this file.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False),
    is_flag=False,
    flag_value="diagnosis.html",
    help="Write one HTML page with the evidence.  [default name: diagnosis.html]",
)
@overwrite_option
@json_option
def predict(
    run: str,
    inputs: tuple[str, ...],
    rate: float | None,
    channel: str | None,
    channels: str | None,
    layout: TextLayout | None,
    columns: Columns | None,
    rpm: float | None,
    orders: str | None,
    geometry: str | None,
    config: str | None,
    windows: bool,
    grad_cam: bool,
    csv_path: str | None,
    report: str | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Diagnose recordings with a trained run, or with its exported .onnx file, which needs no torch.

    A recording that earns no label is shown as unfamiliar, unknown or "cannot tell", with the reason. Where the speed
    and the bearing are known, the envelope spectrum is checked against the diagnosis.
    """
    if grad_cam and not (as_json or report):
        raise click.UsageError("--grad-cam goes with --json or --report.")
    bearing = parse_orders(orders, geometry, config=config)
    check_output(csv_path, kind=_TABLE, overwrite=overwrite)
    check_output(report, kind="diagnosis page", overwrite=overwrite)
    loaded = _load(Path(run))
    diagnoses = loaded.predict(
        inputs,
        rate=rate,
        channel=None if channel is None else _column(channel),
        channels=None if channels is None else [_column(name.strip()) for name in channels.split(",")],
        rpm=rpm,
        orders=bearing,
        layout=layout,
        columns=columns,
    )
    if grad_cam:
        diagnoses = list(map(loaded.explain, diagnoses))

    header = [*_WINDOW.split(), *(f"p_{name}" for name in loaded.classes)] if windows else _RECORDING.split()
    if as_json:
        print_json([diagnosis.summary(windows=windows) for diagnosis in diagnoses])
    elif windows and not csv_path:
        print_table(header, (list(map(_rounded, row)) for row in _rows(diagnoses, header)))
        for diagnosis in diagnoses:
            if diagnosis.reason:
                log.warning("%s (%s): %s", diagnosis.file, diagnosis.outcome, diagnosis.reason)
    else:
        print_table(["file", "diagnosis", "confidence", "agreement", "envelope", "note"], map(_words, diagnoses))
        for orders_used in dict.fromkeys(diagnosis.bearing for diagnosis in diagnoses if diagnosis.bearing):
            count = sum(diagnosis.bearing == orders_used for diagnosis in diagnoses)
            click.echo(f"Bearing of {count} of {len(diagnoses)}, in shaft orders: {orders_used}")
    for doubt in dict.fromkeys(doubt for diagnosis in diagnoses for doubt in diagnosis.doubts):
        log.warning("The run warns: %s", doubt)
    if csv_path:
        write_csv(csv_path, header, _rows(diagnoses, header), kind=_TABLE, overwrite=overwrite)
    if report:
        from ..report.diagnosis_page import write_diagnosis_report

        write_diagnosis_report(diagnoses, report, run=loaded, overwrite=overwrite)
        log.info("Wrote %s.", report)
    failed = [diagnosis for diagnosis in diagnoses if diagnosis.error]
    if failed:
        first = f"{failed[0].file}: {failed[0].error}"
        raise BdxError(f"{len(failed)} of {len(diagnoses)} files could not be diagnosed. {first}")


def _load(path: Path) -> "Predictor":
    from bdx_prep.support.parallel import keep_freed_memory

    keep_freed_memory()
    if path.suffix.lower() == ".onnx" and not path.is_dir():
        from ..export.onnx_model import load_onnx

        return load_onnx(path)
    from ..run import load_run

    return load_run(path)


def _column(name: str) -> str | int:
    return int(name) if name.isdecimal() else name


def _rounded(cell: object) -> object:
    return f"{cell:.4f}" if isinstance(cell, float) else cell


def _rows(diagnoses: Sequence["Diagnosis"], header: Sequence[str]) -> list[list[Any]]:
    """Return one row for each window where the header has an offset, else one for each recording."""
    if "offset" in header:
        rows = [{"file": d.file, **row} for d in diagnoses for row in d.per_window()]
    else:
        rows = [diagnosis.summary() | _cells(diagnosis) for diagnosis in diagnoses]
    return [[row[name] for name in header] for row in rows]


def _cells(diagnosis: "Diagnosis") -> dict[str, Any]:
    """Return as plain cells what the summary nests."""
    start, stop = diagnosis.stretch or (None, None)
    return {
        "envelope": diagnosis.evidence and diagnosis.evidence.fault,
        "start": start,
        "stop": stop,
        "orders": diagnosis.bearing,
        "doubts": " ".join(diagnosis.doubts),
    }


def _words(diagnosis: "Diagnosis") -> list[str | None]:
    if diagnosis.error:
        return [diagnosis.file, "error", None, None, None, diagnosis.error]
    lines = None
    notes = [diagnosis.reason]
    evidence = diagnosis.evidence
    if evidence:
        found = f"{evidence.finding} lines" if evidence.faults or evidence.combs else None
        lines = ": ".join(filter(None, [diagnosis.verdict, found])) or "shows nothing"
        lines = "cannot tell" if evidence.finding == "cannot tell" else lines
        if evidence.note and evidence.note not in (diagnosis.reason or ""):
            notes.append(evidence.note)
    elif diagnosis.familiar is False:
        notes.append("Give --orders and the rpm to examine its envelope.")
    confidence = f"{diagnosis.confidence:.1%}" if diagnosis.label else None
    agreement = f"{diagnosis.agreement:.0%}" if diagnosis.label else None
    return [diagnosis.file, diagnosis.outcome, confidence, agreement, lines, " ".join(filter(None, notes))]


@click.command()
@click.argument("run", type=click.Path())
@click.option("--out", type=click.Path(dir_okay=False), help="The file to write.  [default: RUN/model.onnx]")
@overwrite_option
def export(run: str, out: str | None, overwrite: bool) -> None:
    """Write a run as one ONNX file, for `predict` without torch or for your own program."""
    from ..run import load_run

    click.echo(load_run(run).export(out or Path(run, "model.onnx"), overwrite=overwrite))
