"""Walking folders, and the folder of the cache."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from .errors import BdxError
from .names import natural

_ZEROED = bytes.maketrans(b"123456789", b"0" * 9)


def cache_folder() -> Path:
    """Return where downloads and trends' indicators are kept: $BDX_CACHE, or the user's cache folder."""
    import platformdirs

    return Path(os.environ.get("BDX_CACHE") or platformdirs.user_cache_dir("bdx")).expanduser().absolute()


def walk(top: str | Path, *, skip: Callable[[os.DirEntry[str]], bool]) -> Iterator[str]:
    """Yield the path of each file under `top`, at any depth, in natural order.

    Files and folders for which `skip` is true are passed over. Links are followed, but no folder is listed twice.
    """
    real_top = os.path.realpath(top)
    seen = {real_top}
    open_folders = [(real_top, _listing(top))]
    while open_folders:
        real_parent, entries = open_folders[-1]
        entry = next(entries, None)
        if entry is None:
            open_folders.pop()
        elif skip(entry):
            continue
        elif not entry.is_dir():
            yield entry.path
        else:
            may_lead_elsewhere = entry.is_symlink() or os.name == "nt"  # a Windows junction is no symlink
            real = os.path.realpath(entry) if may_lead_elsewhere else os.path.join(real_parent, entry.name)
            if real not in seen:
                seen.add(real)
                open_folders.append((real, _listing(entry.path)))


def _listing(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            entries = {entry.name: entry for entry in found}
    except OSError as error:
        raise BdxError(f"Cannot list {folder}: {error.strerror}. Give a readable folder of recordings.") from None
    # A logger's many names differ only in numbers of fixed width, so their plain order is the natural one.
    forms = {os.fsencode(name).translate(_ZEROED) for name in entries}
    return (entries[name] for name in sorted(entries, key=natural if len(forms) > 1 else None))
