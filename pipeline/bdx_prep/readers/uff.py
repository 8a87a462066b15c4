"""Universal files: the time records among their data sets of type 58 and 58b."""

from pathlib import Path

import numpy as np
import pyuff

from ..support.errors import BdxError
from .contents import CUT_SHORT, Column, Contents, in_memory
from .metadata import SECONDS, facts, squeeze

_GENERAL, _TIME_RESPONSE = 0, 1  # function types
_TIME = 17  # abscissa data type


def _text(value: object) -> str | None:
    return None if str(value).strip().upper() in ("", "NONE") else str(value).strip()


def read(path: Path) -> Contents:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 256, 0))
        if not stream.read().rstrip().endswith(b"    -1"):  # pyuff passes over a data set that has no end
            raise BdxError(CUT_SHORT)
    file, columns = pyuff.UFF(str(path)), []
    for at in np.flatnonzero(file.get_set_types() == 58):
        record = file.read_sets(int(at))
        kind = record["func_type"]
        if not (kind == _TIME_RESPONSE or (kind == _GENERAL and record["abscissa_spec_data_type"] == _TIME)):
            continue
        values = np.asarray(record["data"])
        if len(values) < record["num_pts"]:
            raise BdxError(CUT_SHORT)
        if np.iscomplexobj(values):
            continue
        unit = squeeze(record["abscissa_axis_units_lab"])
        unit = unit if unit in SECONDS else "s"
        items: list[tuple[str, object]] = [("date", record["id3"])]
        if record["abscissa_spacing"]:
            items.append(("time increment", f"{record['abscissa_inc']:.5e} {unit}"))
        else:
            columns.append(Column("time", in_memory(np.asarray(record["x"])), len(values), unit=unit, role="time"))
        point = _text(record["rsp_ent_name"])
        name = _text(record["id1"]) or point or f"node {record['rsp_node']} direction {record['rsp_dir']}"
        ordinate = _text(record["ordinate_axis_units_lab"])
        columns.append(Column(name, in_memory(values), len(values), (point or name,), ordinate, facts(items)))
    if not columns:
        raise BdxError("it has no time record (data set 58 with a time axis). Export the time signal, not a spectrum.")
    return Contents("UFF 58", columns)
