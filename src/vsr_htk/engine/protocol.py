"""The interface that every engine implements."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

TOOLS = ("HParse", "HCompV", "HERest", "HHEd", "HVite", "HResults")
"""The HTK tools that a plan can invoke."""


class Engine(Protocol):
    """Executes HTK command lines. Implementations are thread-safe and cheap to construct."""

    @property
    def name(self) -> str:
        """The value of `--engine` that selects this implementation."""

    def run(self, argv: Sequence[str], cwd: Path, log: Path) -> None:
        """Run one command in `cwd` and write its output to `log`. Raise VsrError if it fails."""

    def compute_checksums(self) -> dict[str, str]:
        """Return hashes of all the code that determines results, for use in cache keys."""

    def get_versions(self) -> dict[str, str]:
        """Return the version of each external software package that the engine runs."""

    def describe(self) -> str:
        """Return a one-line description for the user."""

    def close(self) -> None:
        """Terminate any process that is still running. The engine remains usable."""
