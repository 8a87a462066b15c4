"""Recordings in folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..support.errors import BdxError
from ..support.folders import walk
from .plugins import reader_for

_NOT_RECORDINGS = re.compile(
    r"(\.|~\$).*|(readme|licen[cs]e|copying|changelog|citation|notes|makefile|(md5|sha\d*)sums|checksums)(\.\w+)?"
    r"|readme.*|thumbs\.db|.*~"
    r"|.*\.(png|jpe?g|gif|bmp|tiff?|svg|webp|heic|fig|mp4|mov|avi|pdf|docx?|pptx?|odt|rtf|md|rst|tex|html?|xml"
    r"|ya?ml|toml|ini|cfg|lock|py|pyc|ipynb|m|r|sh|bat|exe|dll|lnk|url|zip|rar|7z|tar|gz|tgz|bz2|xz"
    r"|tmp|bak|part|crdownload|md5|sha256|tdms_index|onnx|safetensors|pt|pth|pkl)",
    re.IGNORECASE | re.DOTALL,
)

# Keys of the JSON that bdx writes: runs, stores, and what its commands print with --json.
_OUR_JSON = re.compile(
    rb'"(bdx_version|format_version|zarr_format|alarm_file|rate_source|image_shape|confusion|novelty|macro_f1|accuracy)"'
    rb'\s*:|"file"\s*:[^{}]*"(fault|label)"\s*:[^{}]*"(faults|error|confidence|scores)"\s*:'
)
_FEWEST_NUMBERS = 200  # near the start of a JSON recording; settings and notes have fewer


def _holds_samples(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(2**16)
    except OSError:
        return True  # reading it will say what is wrong
    return len(re.findall(rb"[\[,:]\s*-?\d", head)) >= _FEWEST_NUMBERS and not _OUR_JSON.search(head)


def _is_passed_over(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir():
        if reader_for(entry.name) and not entry.name.startswith("."):
            return False
        if _NOT_RECORDINGS.fullmatch(entry.name):
            return True
        return entry.name.lower().endswith(".json") and not (entry.is_file() and _holds_samples(entry.path))
    if entry.name.startswith(".") or entry.name in ("__MACOSX", "__pycache__") or entry.name.endswith(".zarr"):
        return True
    markers = ("zarr.json", "model.safetensors")  # of a store and of a run
    return any(os.path.exists(os.path.join(entry, marker)) for marker in markers)


def recordings_under(folder: str | Path) -> Iterator[str]:
    """Yield what `find_recordings` finds in one folder, as plain strings, which cost less in a very large one."""
    return walk(folder, skip=_is_passed_over)


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """Expand folders at any depth, in natural order. A file named outright is always kept, and each is listed once.

    Hidden files, lock files, stores, runs, documents and images are passed over; unknown extensions are kept.
    A JSON file is kept if it holds many numbers and is not our own. A folder without recordings adds nothing.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise BdxError(f"{path}: there is no such file or folder. Check the path.")
        found += map(Path, recordings_under(path)) if path.is_dir() else [path]
    return list(dict.fromkeys(found))
