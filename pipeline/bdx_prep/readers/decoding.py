"""Bytes to text, for every reader of text."""

import io
from typing import IO

from charset_normalizer import from_bytes

_SAMPLE_BYTES = 1 << 17
# GB2312 and not its supersets, which take the "µs" and "²]" of Windows-1252 for rare Chinese characters.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb2312", "cp1252", "latin_1"]


def as_text(file: IO[bytes]) -> io.TextIOWrapper:
    """Return a file as text, in the encoding that charset-normalizer finds for its first lines."""
    sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
    file.seek(0)
    whole_characters = sample[: len(sample) // 2 * 2]  # in UTF-16 a line end has a second byte
    match = from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=100.0).best()
    if match is None or (match.bom and match.encoding == "utf_8"):
        return io.TextIOWrapper(file, "utf_8_sig", "replace")
    return io.TextIOWrapper(file, match.encoding, "replace")
