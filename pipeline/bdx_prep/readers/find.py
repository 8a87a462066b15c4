"""Recordings in folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import BdxError
from ..folders import walk

_NOT_RECORDINGS = re.compile(
    r"(\.|~\$).*|(readme|licen[cs]e|copying|changelog|citation|notes|makefile|(md5|sha\d*)sums|checksums)(\.\w+)?"
    r"|readme.*|thumbs\.db|.*~"
    r"|.*\.(png|jpe?g|gif|bmp|tiff?|svg|webp|heic|fig|mp4|mov|avi|pdf|docx?|pptx?|odt|rtf|md|rst|tex|html?|xml"
    r"|ya?ml|json|toml|ini|cfg|lock|py|pyc|ipynb|m|r|sh|bat|exe|dll|lnk|url|zip|rar|7z|tar|gz|tgz|bz2|xz"
    r"|tmp|bak|part|crdownload|md5|sha256|tdms_index|onnx|safetensors|pt|pth|pkl)",
    re.IGNORECASE | re.DOTALL,
)


def _is_passed_over(entry: os.DirEntry[str]) -> bool:
    if not entry.is_dir():
        return bool(_NOT_RECORDINGS.fullmatch(entry.name))
    if entry.name.startswith(".") or entry.name in ("__MACOSX", "__pycache__") or entry.name.endswith(".zarr"):
        return True
    markers = ("zarr.json", "model.safetensors")  # of a store and of a run
    return any(os.path.exists(os.path.join(entry, marker)) for marker in markers)


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """Expand folders at any depth, in natural order. A file named outright is always kept, and each is listed once.

    Hidden files, lock files, stores, runs, documents and images are passed over; unknown extensions are kept.
    A folder without recordings adds nothing.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise BdxError(f"{path}: there is no such file or folder. Check the path.")
        found += map(Path, walk(path, skip=_is_passed_over)) if path.is_dir() else [path]
    return list(dict.fromkeys(found))
