"""Output directories. A command writes only in one that is new, empty, or has its marker."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vsr_htk.storage.formats import Document, read_document
from vsr_htk.utils.errors import UsageError, VsrError
from vsr_htk.utils.files import write_json

MARKER_FILE = "vsr-htk.json"
_LOCK_FILE = ".lock"
_TEMPORARY_PREFIX = ".part-"


class Marker(Document):
    kind: str
    """The command that owns the directory."""
    recipe: str | None = None
    """The name of a shipped recipe, or the path of the recipe file relative to the directory."""


def read_marker(directory: Path) -> Marker | None:
    path = directory / MARKER_FILE
    return read_document(path, "marker", Marker) if path.is_file() else None


def write_marker(directory: Path, marker: Marker) -> None:
    write_json(directory / MARKER_FILE, marker.model_dump())


@contextmanager
def lock_output_directory(directory: Path, kind: str) -> Iterator[None]:
    """Lock `directory` for the command `kind`. The lock ends with the process, however it ends."""
    _check_owner(directory, kind)
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / _LOCK_FILE).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise VsrError(
                f"{directory} is in use by another vsr-htk command. Wait for it, or use another "
                "--out."
            ) from error
        _check_owner(directory, kind)
        if not (directory / MARKER_FILE).exists():
            write_marker(directory, Marker(kind=kind))
        for temporary_path in directory.glob(f"{_TEMPORARY_PREFIX}*"):
            if temporary_path.is_dir(follow_symlinks=False):
                shutil.rmtree(temporary_path)
            else:
                temporary_path.unlink()
        try:
            yield
        finally:
            if is_new and {path.name for path in directory.iterdir()} == {MARKER_FILE, _LOCK_FILE}:
                shutil.rmtree(directory)


def _check_owner(directory: Path, kind: str) -> None:
    if marker := read_marker(directory):
        if (owner := marker.kind) != kind:
            raise UsageError(
                f"{directory} holds the output of `{owner}`, not of `{kind}`, and is left as it "
                "is. Choose another --out."
            )
    elif directory.exists() and (
        not directory.is_dir() or not all(map(_is_startup_file, directory.iterdir()))
    ):
        raise UsageError(
            f"{directory} is not a directory that `{kind}` made, and is left as it is. "
            "Choose a new or empty --out."
        )


def _is_startup_file(path: Path) -> bool:
    """Return whether a command that was killed before it wrote its marker can have left `path`."""
    return path.name == _LOCK_FILE or path.name.startswith(_TEMPORARY_PREFIX)
