"""Writing files into a directory that can also hold the user's files."""

import contextlib
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from vsr_htk.runtime.backup import move_to_backup
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.utils.errors import UsageError

JOURNAL_FILE = ".vsr-htk-outputs"
"""One JSON array per line: a command, a relative path, and the SHA-256 that it wrote there."""


class OutputGuard:
    """Lets `command` replace only the unedited files that it wrote in `directory`.

    Any other file in the way raises `UsageError`. `inputs` are never replaced or deleted.
    Names are POSIX paths relative to `directory`.
    """

    def __init__(self, directory: Path, command: str, inputs: Iterable[Path] = ()) -> None:
        self.directory = directory
        self._command = command
        self._inputs = {path.resolve() for path in inputs}
        self._digests = _read_journal(directory / JOURNAL_FILE, command)

    def check_names(self, names: Iterable[str]) -> None:
        """Raise `UsageError` if one of `names` cannot be written. Call this before the work."""
        for name in names:
            if conflict := self._find_conflict(name):
                raise UsageError(
                    f"{conflict}, and is left as it is. Move it, or choose another --out."
                )

    def write_file(self, name: str, content: str | bytes) -> None:
        with self.stage_files() as staging_directory:
            path = staging_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    @contextlib.contextmanager
    def stage_files(self, remove_stale: bool = False) -> Iterator[Path]:
        """Yield an empty directory, whose files move to `directory` if the block succeeds.

        With `remove_stale`, the command's other unedited files are then deleted.
        """
        self.directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".part-", dir=self.directory) as temporary_name:
            yield Path(temporary_name)
            self.publish_files(Path(temporary_name), remove_stale)

    def publish_files(self, staging_directory: Path, remove_stale: bool = False) -> None:
        """Move the files of `staging_directory` to `directory`, except those that are equal."""
        names = list_files(staging_directory)
        digests = {name: hash_file(staging_directory / name) for name in names}
        changed_names = [name for name in names if self._hash_existing(name) != digests[name]]
        self.check_names(changed_names)
        # In this order, an interruption leaves no unrecorded file, and no stale one with new ones.
        for name in sorted(self._digests.keys() - names) if remove_stale else ():
            self.remove_file(name)
        self.record_digests(digests)
        for name in changed_names:
            self._set_aside_edit(name)
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staging_directory / name, self.directory / name)

    def remove_file(self, name: str) -> None:
        """Delete `name` and its empty parents, unless it is an input or has been edited."""
        path = self.directory / name
        is_inside = path.parent.resolve().is_relative_to(self.directory.resolve())
        if not is_inside or self.is_input(name):
            return
        self._set_aside_edit(name)
        if self.is_unedited(name):
            path.unlink()
            with contextlib.suppress(OSError):  # The parent is not empty.
                for parent in Path(name).parents[:-1]:
                    (self.directory / parent).rmdir()

    def record_digests(self, digests: Mapping[str, str]) -> None:
        lines = []
        for name, digest in digests.items():
            if digest not in self._digests[name]:
                self._digests[name].add(digest)
                # The newline is first, since an interrupted write leaves its line unterminated.
                lines.append("\n" + json.dumps([self._command, name, digest]))
        try:
            with (self.directory / JOURNAL_FILE).open("a", encoding="ascii") as journal:
                journal.write("".join(lines))
        except OSError as error:
            error.filename = str(self.directory / JOURNAL_FILE)
            raise

    def is_recorded(self, name: str) -> bool:
        return name in self._digests

    def is_unedited(self, name: str) -> bool:
        """Return whether `name` exists, with content that the command wrote."""
        return name in self._digests and self._hash_existing(name) in self._digests[name]

    def is_input(self, name: str) -> bool:
        """Return whether `name` is an input, or is in a subdirectory that is one."""
        paths = (Path(name), *Path(name).parents[:-1]) if self._inputs else ()
        return any((self.directory / path).resolve() in self._inputs for path in paths)

    def _hash_existing(self, name: str) -> str | None:
        path = self.directory / name
        return hash_file(path) if path.is_file(follow_symlinks=False) else None

    def _find_conflict(self, name: str) -> str | None:
        path = self.directory / name
        for parent in path.parents:
            if parent.exists(follow_symlinks=False) and not parent.is_dir():
                return f"{parent} is not a directory"
        if not path.exists(follow_symlinks=False):
            return None
        return (
            f"{path} is an input of this command" if self.is_input(name) else self._find_edit(name)
        )

    def _find_edit(self, name: str) -> str | None:
        if name not in self._digests:
            return f"{self.directory / name} is not a file that `{self._command}` wrote"
        if not self.is_unedited(name):
            return f"{self.directory / name} has changed since `{self._command}` wrote it"
        return None

    def _set_aside_edit(self, name: str) -> None:
        """Leave an edited file where it is."""


class BackupGuard(OutputGuard):
    """For a locked output directory: an edited or unknown file in the way becomes a backup.

    So does an edited file that is stale, which would be read as part of the new results.
    """

    @contextlib.contextmanager
    def rewrite_files(self, names: Sequence[str]) -> Iterator[None]:
        """Remove the outdated files `names`, and record those that the block writes again."""
        self.check_names(names)
        for name in names:
            self.remove_file(name)
        try:
            yield
        finally:
            self.record_digests({n: digest for n in names if (digest := self._hash_existing(n))})

    def _find_edit(self, name: str) -> None:
        return None

    def _set_aside_edit(self, name: str) -> None:
        path = self.directory / name
        if path.exists(follow_symlinks=False) and not self.is_unedited(name):
            move_to_backup(path)


def list_files(directory: Path) -> list[str]:
    """Return the sorted relative paths of the files and symbolic links below `directory`."""
    paths = (parent / name for parent, _, names in directory.walk() for name in names)
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def _read_journal(path: Path, command: str) -> defaultdict[str, set[str]]:
    digests = defaultdict(set)
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with contextlib.suppress(ValueError, TypeError):  # An interrupted write truncates a line.
            author, name, digest = json.loads(line)
            if author == command:
                digests[name].add(digest)
    return digests
