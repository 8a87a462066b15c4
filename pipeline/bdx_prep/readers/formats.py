"""From a path or URL to the reader for its format. A file is known by its first bytes, whatever its extension."""

import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import IO

from ..support.errors import BdxError
from ..support.text_layout import TextLayout
from .contents import SHORTEST_WAVEFORM, Contents, check_size, check_width
from .plugins import reader_for

# Reader module -> how its files begin. Any other file goes to `text`.
READERS = {
    "hdf5": rb"MATLAB 7\.3|\x89HDF",
    "matlab": rb"MATLAB \d\.\d MAT|.{124}(\x00\x01IM|\x01\x00MI)",
    "matlab4": rb"[\x00-\x34]\x00{3}.{8}[\x00\x01]\x00{3}[\x02-\x40]\x00{3}[A-Za-z]"  # little-endian
    rb"|\x00\x00[\x03\x04].{9}\x00{3}[\x00\x01]\x00{3}[\x02-\x40][A-Za-z]",
    "arrow": rb"PAR1\x15|ARROW1",
    "jsonfile": rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{]|\[\s*-?\d[-+.\deE]*\s*,\s*-?\d[-+.,\deE\s]*(\]\s*)?\Z)',
    "npy": rb"\x93NUMPY|PK\x03\x04.{26}[^\x00]{1,255}\.npy",
    "spreadsheet": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "wav": rb"(RIFF|RIFX|RF64).{4}WAVE",
    "tdms": rb"TDSm",
    "uff": rb"\s* {4}-1 *\r?\n +\d{2,4}(b | *\r?\n).*[A-Za-z]",
}
# What a failed download or a wrong click leaves under a recording's name.
IMPOSTORS = {
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|!--|html|head|body|\?xml)": (
        "it is a web page (HTML or XML), not a recording. Download the file itself, from its raw link."
    ),
    rb"version https://git-lfs": "it is a Git LFS pointer, not a recording. Run `git lfs pull` in its repository.",
    rb"\x1f\x8b|Rar!|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY": "it is a compressed archive. Unpack it first.",
    rb"FEA1": "it is in the first version of Feather, which is out of use. Save it again as Feather or Parquet.",
    rb"\x00*\Z": "the file is empty, or begins with nothing but zeros. Download or copy it again.",
}


@contextmanager
def _local(name: str) -> Iterator[Path]:
    if not re.match(r"[A-Za-z][\w+.-]+(://|::)", name):
        yield Path(name)
        return
    import fsspec

    system, remote = fsspec.url_to_fs(name)
    check_size(system.size(remote) or 0)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, PurePosixPath(remote).name or "recording")  # a plug-in may go by the name
        system.get_file(remote, str(copy))
        yield copy


def _has_user_block(file: IO[bytes], size: int) -> bool:
    """Whether an HDF5 file begins further on. It may stand behind 512, 1024, 2048... bytes of anything."""
    for power in range(9, size.bit_length()):
        file.seek(2**power)
        if file.read(8) == b"\x89HDF\r\n\x1a\n":
            return True
    return False


def _format(start: bytes) -> str:
    for pattern, message in IMPOSTORS.items():
        if re.match(pattern, start):
            raise BdxError(message)
    return next((name for name, pattern in READERS.items() if re.match(pattern, start, re.DOTALL)), "text")


def _read(module: str, reader: ModuleType, path: Path, start: bytes, layout: TextLayout | None) -> Contents:
    if module not in ("text", "spreadsheet"):
        return reader.read(path)
    has_long_lines = max(map(len, start.splitlines())) > 4 * SHORTEST_WAVEFORM or b'"[' in start
    if module == "text" and (has_long_lines or layout):
        from .rowwise import read_stream

        if contents := read_stream(lambda: path.open("rb"), layout):
            return contents
    return reader.read(path, layout)


def _built_in(path: Path, size: int, layout: TextLayout | None) -> Contents:
    with path.open("rb", buffering=0) as file:
        start = file.read(4096)
        module = "hdf5" if _has_user_block(file, size) else _format(start[:512])
    try:
        reader = import_module(f".{module}", __package__)
    except ModuleNotFoundError as error:
        raise BdxError(f'reading it needs {error.name}. In the checkout, run: pip install ".[formats]"') from error
    return _read(module, reader, path, start, layout)


def _contents(name: str, path: Path, layout: TextLayout | None) -> Contents:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BdxError("it is a folder or a device, not a file. Name one recording.")
    check_size(status.st_size)
    plugin = reader_for(name)
    contents = plugin.contents(path) if plugin else _built_in(path, status.st_size, layout)
    if not contents.columns:
        raise BdxError(f"it holds no series of real numbers ({contents.how}). Save the signal as a vector or a column.")
    check_width(len(contents.columns))
    return contents


@contextmanager
def opened(name: str, layout: TextLayout | None = None) -> Iterator[Contents]:
    """Yield a file's contents. Whatever goes wrong until the block ends becomes one error that names the file."""
    try:
        with _local(name) as path:
            yield _contents(name, path, layout)
    except BdxError as error:
        raise BdxError(f"{name}: {error}") from error
    except FileNotFoundError as error:
        raise BdxError(f"{name}: there is no such file. Check the path.") from error
    except (PermissionError, ImportError, MemoryError) as error:
        raise BdxError(f"{name}: it cannot be opened here ({str(error) or 'not enough memory'}).") from error
    except Exception as error:  # each library has its own exceptions for damaged input
        cause = f"{type(error).__name__}: {str(error).strip()[:200]}"
        raise BdxError(f"{name}: it is truncated or damaged ({cause}). Download or copy it again.") from error
