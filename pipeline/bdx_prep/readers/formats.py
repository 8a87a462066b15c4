"""From a path or URL to the reader for its format. A file is known by its first bytes, whatever its extension."""

import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ..errors import BdxError
from ..text_layout import TextLayout
from .contents import Contents, check_size, check_width

# Reader module -> how its files begin. Any other file goes to `text`.
READERS = {
    "hdf5": rb"MATLAB 7\.3|\x89HDF",
    "matlab": rb"MATLAB \d\.\d MAT|.{124}(\x00\x01IM|\x01\x00MI)",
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
        copy = Path(folder, "recording")
        system.get_file(remote, str(copy))
        yield copy


def _contents(path: Path, layout: TextLayout | None) -> Contents:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise BdxError("it is a folder or a device, not a file. Name one recording.")
    check_size(status.st_size)
    with path.open("rb") as file:
        start = file.read(512)
    for pattern, message in IMPOSTORS.items():
        if re.match(pattern, start):
            raise BdxError(message)
    module = next((name for name, pattern in READERS.items() if re.match(pattern, start, re.DOTALL)), "text")
    try:
        reader = import_module(f".{module}", __package__)
    except ModuleNotFoundError as error:
        raise BdxError(f'reading it needs {error.name}. In the checkout, run: pip install ".[formats]"') from error
    contents: Contents = reader.read(path, layout) if module in ("text", "spreadsheet") else reader.read(path)
    if not contents.columns:
        raise BdxError(f"it holds no series of real numbers ({contents.how}). Save the signal as a vector or a column.")
    check_width(len(contents.columns))
    return contents


@contextmanager
def opened(name: str, layout: TextLayout | None = None) -> Iterator[Contents]:
    """Yield a file's contents. Whatever goes wrong until the block ends becomes one error that names the file."""
    try:
        with _local(name) as path:
            yield _contents(path, layout)
    except BdxError as error:
        raise BdxError(f"{name}: {error}") from error
    except FileNotFoundError as error:
        raise BdxError(f"{name}: there is no such file. Check the path.") from error
    except (PermissionError, ImportError, MemoryError) as error:
        raise BdxError(f"{name}: it cannot be opened here ({str(error) or 'not enough memory'}).") from error
    except Exception as error:  # each library has its own exceptions for damaged input
        cause = f"{type(error).__name__}: {str(error).strip()[:200]}"
        raise BdxError(f"{name}: it is truncated or damaged ({cause}). Download or copy it again.") from error
