"""Exceptions that the command line reports as a message, without a traceback."""

from pathlib import Path


class VsrError(Exception):
    """The base class of expected failures. The command line exits with `exit_status`."""

    exit_status = 1


class UsageError(VsrError):
    """The recipe or the command line is invalid. Raised before any work starts."""

    exit_status = 2


class UnsupportedError(VsrError):
    """The built-in engine lacks a feature of HTK."""


class InputError(VsrError):
    """The file at `path` is unreadable or invalid. `line` is counted from 1."""

    def __init__(self, path: Path | str, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path = path
        self.cause = cause
        self.line = line

    def __str__(self) -> str:
        location = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{location}: {self.cause}"
