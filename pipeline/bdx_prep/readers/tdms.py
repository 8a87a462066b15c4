"""National Instruments TDMS files, with their scaling applied."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from nptdms import TdmsFile

from ..errors import BdxError
from .contents import CUT_SHORT, Column, Contents
from .metadata import facts


def _load(path: Path, group: str, channel: str) -> np.ndarray:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        values = file[group][channel][:]
    return (values - values[0]) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values


def read(path: Path) -> Contents:
    with path.open("rb") as stream:  # given a path, npTDMS would trust an index file that may be stale
        file = TdmsFile.read_metadata(stream)
    statuses = (file.file_status.channel_statuses or {}).values()
    if file.file_status.incomplete_final_segment or any(s.read_length < s.expected_length for s in statuses):
        raise BdxError(CUT_SHORT)
    columns = []
    for group in file.groups():
        for channel in group.channels():
            if not len(channel) or channel.dtype.kind not in "fiuM":
                continue
            properties = file.properties | group.properties | channel.properties
            if properties.get("wf_increment") == 1:  # LabVIEW's default, where no timing was given
                del properties["wf_increment"]
            stated = facts((k, v.item() if isinstance(v, np.number) else v) for k, v in properties.items())
            if str(start := properties.get("wf_start_time", "")) > "1905":  # 1904 is LabVIEW's zero
                stated = replace(stated, time=str(start))
            stamps, full_name = channel.dtype.kind == "M", f"{group.name}/{channel.name}"
            columns.append(
                Column(
                    full_name if len(file.groups()) > 1 else channel.name,
                    cache(partial(_load, path, group.name, channel.name)),
                    rows=len(channel),
                    aliases=(channel.name, full_name),
                    unit="s" if stamps else properties.get("unit_string") or None,
                    facts=stated,
                    role="time" if stamps else None,
                )
            )
    return Contents("TDMS", columns)
