"""Recordings in folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import BdxError
from ..names import natural

_NOT_RECORDINGS = re.compile(
    r"(\.|~\$).*|(readme|licen[cs]e|copying|changelog|citation|notes|makefile|(md5|sha\d*)sums|checksums)(\.\w+)?"
    r"|readme.*|thumbs\.db|.*~"
    r"|.*\.(png|jpe?g|gif|bmp|tiff?|svg|webp|heic|fig|mp4|mov|avi|pdf|docx?|pptx?|odt|rtf|md|rst|tex|html?|xml"
    r"|ya?ml|json|toml|ini|cfg|lock|py|pyc|ipynb|m|r|sh|bat|exe|dll|lnk|url|zip|rar|7z|tar|gz|tgz|bz2|xz"
    r"|tmp|bak|part|crdownload|md5|sha256|tdms_index|onnx|safetensors|pt|pth|pkl)",
    re.IGNORECASE | re.DOTALL,
)


def _is_ours_or_the_systems(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in ("__MACOSX", "__pycache__") or folder.suffix == ".zarr":
        return True
    return any((folder / marker).exists() for marker in ("zarr.json", "model.safetensors"))  # a store or a run


def _walk(folder: Path, seen: set[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in seen:  # a link that leads back
        return
    seen.add(real)
    for path in sorted(folder.iterdir(), key=lambda path: natural(path.name)):
        if path.is_dir():
            if not _is_ours_or_the_systems(path):
                yield from _walk(path, seen)
        elif not _NOT_RECORDINGS.fullmatch(path.name):
            yield path


def find_recordings(paths: Iterable[str | Path]) -> list[Path]:
    """Expand folders at any depth, in natural order. A file named outright is always kept, and each is listed once.

    Hidden files, lock files, stores, runs, documents and images are passed over; unknown extensions are kept.
    A folder without recordings adds nothing.
    """
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise BdxError(f"{path}: there is no such file or folder. Check the path.")
        found += _walk(path, set()) if path.is_dir() else [path]
    return list(dict.fromkeys(found))
