"""The settings of a build."""

from dataclasses import dataclass

from ..support.errors import BdxError
from ..support.limits import LONGEST, SHORTEST
from ..support.options import check, check_types, setting
from ..transforms import TRANSFORMS

WINDOW = 1024
HOP = 500


@dataclass(frozen=True)
class BuildSettings:
    transform: str | None = setting(
        None, f"{', '.join(TRANSFORMS.built_in)} or a plug-in's. Default: the entry's, else cwt."
    )
    raw: str | None = setting(None, "A folder or URL that holds the files, at any depth. Nothing is downloaded.")
    out: str | None = setting(None, "The store, a folder or URL. Default: data/DATASET-TRANSFORM.zarr.")
    config: str | None = setting(None, "The catalogue. Default: ./datasets.yaml, then the public data sets.")
    channels: str | None = setting(None, "The channels of each recording, as x,y,z. Default: the entry's.")
    window: int | None = setting(None, f"Samples. Default: the entry's, else {WINDOW}.", within=(SHORTEST, LONGEST))
    hop: int | None = setting(None, f"Samples. Default: the entry's, else {HOP} per {WINDOW}.", within=(1, 10**12))
    max_windows: int | None = setting(None, "Keep only the first N windows of each recording.", within=(1, 10**12))
    scale: str | None = setting(None, "Grey scale of cwt and stft. Default: db.", choices=("db", "linear"))
    resample: float | None = setting(None, "Hz. Default: the entry's, else the lowest rate.", within=(1, 10**9))
    native_rate: bool = setting(False, "Leave each recording at its own rate. The rate may then give a class away.")
    skip_bad: bool = setting(False, "Leave out unreadable, short, non-finite, flat and duplicate files.")
    overwrite: bool = setting(False, "Replace an existing store.")
    workers: int | None = setting(None, "Threads. Default: every core.", within=(1, 1024))
    scheduler: str | None = setting(None, "Run on the dask.distributed scheduler at this address.")

    def __post_init__(self) -> None:
        check_types(self)
        check(self)
        if self.transform is not None:
            TRANSFORMS.choose(self.transform)
        if not all(self.channel_names):
            raise BdxError(f"--channels {self.channels!r} has an empty name. Write them as x,y,z.")

    @property
    def channel_names(self) -> tuple[str, ...]:
        return () if self.channels is None else tuple(name.strip() for name in self.channels.split(","))
