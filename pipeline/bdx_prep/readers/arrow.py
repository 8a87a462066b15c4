"""Parquet and Feather files, with polars. A column is read when it is needed."""

from pathlib import Path

import polars as pl

from ..support.errors import BdxError
from .contents import CUT_SHORT, Contents, check_size
from .frames import columns_of_table


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        parquet = file.read(4) == b"PAR1"
        file.seek(max(path.stat().st_size - 6, 0))
        if not file.read().endswith(b"PAR1" if parquet else b"ARROW1"):
            raise BdxError(CUT_SHORT)
    scan = pl.scan_parquet if parquet else pl.scan_ipc
    table = scan(path, glob=False, hive_partitioning=False)
    check_size(8 * len(table.collect_schema()) * table.select(pl.len()).collect().item())
    return Contents("Parquet" if parquet else "Feather", columns_of_table(table))
