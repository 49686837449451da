"""The engine that executes HTK command lines in process."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from vsr_htk.engine.builtin.caches import EngineCaches
from vsr_htk.engine.protocol import TOOLS
from vsr_htk.runtime.source_hash import hash_imported_sources
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_atomic


def list_source_files() -> list[Path]:
    """Return the built-in engine's own modules, including the tools that it imports by name."""
    return list(Path(__file__).parent.rglob("*.py"))


class BuiltinEngine:
    """Implements `protocol.Engine`, and caches parsed files between commands."""

    name = "builtin"

    def __init__(self, fallback_reason: str = "") -> None:
        """`fallback_reason` states why automatic selection did not choose HTK."""
        self._fallback_reason = fallback_reason
        self._caches = EngineCaches()

    def run(self, argv: Sequence[str], cwd: Path, log: Path) -> None:
        tool, *arguments = argv
        if tool not in TOOLS:
            raise VsrError(f"the built-in engine has no {tool}; it has {', '.join(TOOLS)}")
        # These imports are slow (the tools load numba), and unnecessary if no step is out of date.
        from vsr_htk.engine.builtin.job import Job

        tool_module = import_module(f"vsr_htk.engine.builtin.tools.{tool.lower()}")
        job = Job(tool, cwd, self._caches)
        try:
            tool_module.run_tool(job, arguments)
        except VsrError as error:
            job.log_line(f"  ERROR  {error}")
            raise
        finally:
            write_atomic(cwd / log, "".join(job.log_lines))

    def compute_checksums(self) -> dict[str, str]:
        """Return one hash of the engine's source and of every vsr_htk module that it imports."""
        return {self.name: hash_imported_sources(list_source_files())}

    def get_versions(self) -> dict[str, str]:
        return {}

    def describe(self) -> str:
        return f"{self.name} ({self._fallback_reason})" if self._fallback_reason else self.name

    def close(self) -> None:
        """Do nothing: this engine starts no processes."""
