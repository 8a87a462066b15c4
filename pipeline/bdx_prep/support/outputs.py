"""The one way to write a file: whole or not at all, never through a link, and never over someone's work.

bdx knows its own untouched outputs by a seal. The fraction of a second in a file's modification time is set to a hash
of its content and of its kind, so an edit breaks the seal and no side file is needed. A lost seal (a checkout, a disk
with coarse times) errs on the safe side: the file counts as the user's.
"""

import errno
import hashlib
import os
import secrets
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import BdxError

Content = bytes | str
FilePath = str | os.PathLike[str]

_SECOND = 10**9  # in nanoseconds
_TICK = 100  # nanoseconds, the finest time that Windows keeps
_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/null")
_TEMPORARY = ".bdx-{}.tmp"


def write_output(path: FilePath, content: Content, *, kind: str, overwrite: bool = False) -> Path:
    """Write a file that the user asked for, and make its folder. Text is written as UTF-8.

    `kind` names the output in a message, as in "diagnosis table". Without `overwrite`, only an untouched output of
    the same kind is replaced.
    """
    return write_outputs({Path(path): content}, kind=kind, overwrite=overwrite)[0]


def write_outputs(contents: Mapping[Path, Content], *, kind: str, overwrite: bool = False) -> list[Path]:
    """Write files that belong together. If one of them is refused, none is written."""
    encoded = {path: _encode(content) for path, content in contents.items()}
    for path, content in encoded.items():
        if not _holds(path, content):
            check_output(path, kind=kind, overwrite=overwrite)
    for path, content in encoded.items():
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, content, kind=kind)
    return list(encoded)


def check_output(path: FilePath | None, *, kind: str, overwrite: bool = False) -> None:
    """Raise if `write_output` could lose something at `path`. Call it before long work; None passes."""
    if path is None or _is_stream(Path(path)) or not os.path.lexists(path):
        return
    path = Path(path)
    if not path.is_symlink() and not path.is_file():
        raise BdxError(f"{path} exists and is not a file. Give another name.")
    if overwrite:
        return
    remedy = "Give another name, or replace it with --overwrite."
    if path.is_symlink():
        raise BdxError(f"{path} is a link, and bdx never writes through one. {remedy}")
    if path.stat().st_size and not is_untouched(path, kind=kind):
        raise BdxError(f"{path} exists, and is not an unedited {kind} that bdx wrote. {remedy}")


def is_untouched(path: Path, *, kind: str) -> bool:
    """Say whether a file is an output of this kind, just as bdx wrote it."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return path.stat().st_mtime_ns % _SECOND == _seal(digest, kind)


def replace_file(path: FilePath, content: Content, *, kind: str | None = None) -> None:
    """Put `content` at `path` whatever is there, so that a crash or a full disk leaves the old file or the new.

    A link is replaced, not followed. With a `kind`, the file is sealed as an output.
    """
    path = Path(path)
    content = _encode(content)
    temporary = path.with_name(_TEMPORARY.format(secrets.token_hex(6)))
    try:
        with temporary.open("xb") as file:
            if path.is_file() and not path.is_symlink():
                temporary.chmod(stat.S_IMODE(path.stat().st_mode))  # a private file stays private
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if kind:
            _set_seal(temporary, _seal(hashlib.sha256(content).digest(), kind))
        temporary.replace(path)
    except OSError as error:
        raise BdxError(f"Cannot write {path}: {error.strerror}. Mend that and repeat the command.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    flush(path.parent)


def seal(path: Path, *, kind: str) -> None:
    """Make `is_untouched` true of a file as it is now."""
    _set_seal(path, _seal(hashlib.sha256(path.read_bytes()).digest(), kind))


def is_temporary(path: Path) -> bool:
    """Say whether a file is what a killed `replace_file` left behind."""
    return path.match(_TEMPORARY.format("*"))


def flush(path: FilePath) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    is_folder = os.path.isdir(path)
    if is_folder and (os.name == "nt" or not os.access(path, os.R_OK)):
        return  # such a folder cannot be opened
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network file systems have no flush
            raise
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: FilePath, busy: BdxError) -> Iterator[None]:
    """Hold a lock file, or raise `busy`. The system frees the lock when the process dies."""
    from filelock import FileLock, Timeout

    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "a") as file:
        try:
            held = FileLock(path).acquire(blocking=False)
        except Timeout:
            raise busy from None
        with held:
            # A holder deletes the file before it lets go, and a lock on a deleted file would keep nobody out.
            if not os.fstat(file.fileno()).st_nlink:
                raise busy
            try:
                yield
            finally:
                with suppress(OSError):
                    os.unlink(path)


def _encode(content: Content) -> bytes:
    # A file's name need not be valid Unicode.
    return content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content


def _holds(path: Path, content: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    return path.stat().st_size == len(content) and path.read_bytes() == content


def _is_stream(path: Path) -> bool:
    return str(path) in _STREAMS or str(path.parent) == "/dev/fd"


def _seal(digest: bytes, kind: str) -> int:
    """Return nanoseconds within a second. They are never a whole millisecond, as the times of coarse clocks are."""
    number = int.from_bytes(hashlib.sha256(digest + kind.encode()).digest())
    nanoseconds = number % (_SECOND // _TICK) * _TICK
    return nanoseconds if nanoseconds % 10**6 else nanoseconds + _TICK


def _set_seal(path: Path, nanoseconds: int) -> None:
    now = time.time_ns()
    latest_past = now - (now - nanoseconds) % _SECOND
    with suppress(OSError):  # some shared folders let nobody set a time
        os.utime(path, ns=(now, latest_past))
