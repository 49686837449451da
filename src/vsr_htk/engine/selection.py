"""Selection of an engine by name, and its transfer to worker processes."""

import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Self

from vsr_htk.engine import protocol
from vsr_htk.engine.builtin.engine import BuiltinEngine
from vsr_htk.engine.subprocess_engine import HtkEngine, find_programs
from vsr_htk.utils.errors import UsageError


def _create_available_engine() -> protocol.Engine:
    """Return the HTK engine if every tool is installed, and otherwise the built-in engine."""
    programs = find_programs()
    missing_tools = [tool for tool in protocol.TOOLS if tool not in programs]
    if not missing_tools:
        return HtkEngine()
    if programs:
        return BuiltinEngine(f"HTK is incomplete: {', '.join(missing_tools)} not found")
    if htk_directory := os.environ.get("HTK_BIN"):
        return BuiltinEngine(f"no HTK in HTK_BIN ({htk_directory}) or on the path")
    return BuiltinEngine("no HTK was found")


_FACTORIES: dict[str, Callable[[], protocol.Engine]] = {
    "auto": _create_available_engine,
    "htk": HtkEngine,
    "builtin": BuiltinEngine,
}


class SelectedEngine:
    """A picklable handle to the engine that `choice` selects.

    Leaving its `with` block terminates any command that is still running.
    """

    def __init__(self, choice: str = "auto") -> None:
        if choice not in _FACTORIES:
            raise UsageError(f"Unknown engine {choice!r}; expected one of {', '.join(_FACTORIES)}.")
        self._implementation = _FACTORIES[choice]()
        self.name = self._implementation.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._implementation.close()

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle as the worker's own engine, whose caches persist between commands."""
        return _get_worker_engine, (self.name,)

    def run(self, argv: Sequence[str], cwd: Path, log: Path) -> None:
        self._implementation.run(argv, cwd, log)

    @cached_property
    def checksums(self) -> dict[str, str]:
        return self._implementation.compute_checksums()

    def describe(self) -> str:
        return self._implementation.describe()

    def get_versions(self) -> dict[str, str]:
        return self._implementation.get_versions()


@cache
def _get_worker_engine(name: str) -> SelectedEngine:
    return SelectedEngine(name)
