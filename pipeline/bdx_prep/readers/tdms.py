"""National Instruments TDMS files, with their scaling applied."""

import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from nptdms import TdmsFile

from ..support.errors import BdxError
from .contents import CUT_SHORT, Column, Contents
from .metadata import facts
from .orders import stated_orders

_NEVER_CLOSED = "it was never closed, so the recording may have been cut off. Every sample in it was read."


def _load(path: Path, group: str, channel: str) -> np.ndarray:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        values = file[group][channel][:]
    return (values - values[0]) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values


def _was_never_closed(path: Path) -> bool:
    """Whether the last segment still has the length that a writer leaves until it closes the file."""
    with path.open("rb") as stream:
        while len(lead_in := stream.read(28)) == 28:
            if lead_in[12:20] == b"\xff" * 8:
                return True
            is_big_endian = lead_in[4] & 0x40
            stream.seek(int.from_bytes(lead_in[12:20], "big" if is_big_endian else "little"), os.SEEK_CUR)
    return False


def read(path: Path) -> Contents:
    with path.open("rb") as stream:  # given a path, npTDMS would trust an index file that may be stale
        file = TdmsFile.read_metadata(stream)
    statuses = (file.file_status.channel_statuses or {}).values()
    unfinished = file.file_status.incomplete_final_segment or any(s.read_length < s.expected_length for s in statuses)
    if unfinished and not _was_never_closed(path):
        raise BdxError(CUT_SHORT)
    columns = []
    for group in file.groups():
        for channel in group.channels():
            if not len(channel) or channel.dtype.kind not in "fiuM":
                continue
            properties = file.properties | group.properties | channel.properties
            if properties.get("wf_increment") == 1:  # LabVIEW's default, where no timing was given
                del properties["wf_increment"]
            items = [(k, v.item() if isinstance(v, np.number) else v) for k, v in properties.items()]
            stated = facts(items)
            stated = replace(stated, orders=stated_orders(items, stated.rpm))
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
    return Contents("TDMS", columns, warnings=[_NEVER_CLOSED] if unfinished else [])
