"""Read text and JSON files, and write files atomically."""

import codecs
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vsr_htk.utils.errors import InputError

_EMPTY_CONTENTS = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_text(path: Path) -> str:
    """Read a text file in any encoding that `decode_text` accepts."""
    try:
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise InputError(path, f"cannot be read ({error.strerror})") from error


def decode_text(content: bytes, path: Path) -> str:
    """Decode the `content` of the file `path`, and convert its line endings to `\\n`.

    A byte-order mark decides the encoding. Without one, it is UTF-8 if valid, else Windows-1252.
    """
    from bs4.dammit import UnicodeDammit

    if content in _EMPTY_CONTENTS:  # The library treats empty text as a failure to decode.
        return ""
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    # Any other encoding would be the library's statistical guess.
    is_supported = encoding.startswith(("utf-", "cp1252"))
    if not is_supported or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(path, "is not UTF-8, UTF-16 or Windows-1252 text; save it again as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".part-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        # Report the destination, since a failed write names no file or only the temporary one.
        if error.filename in (None, str(temporary_path)):
            error.filename = str(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomic(path: Path, content: str | bytes) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_atomic(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(path, f"is not valid JSON ({error.msg})", error.lineno) from error
