"""The engine that runs the user's HTK executables as subprocesses."""

import os
import shlex
import shutil
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vsr_htk.engine.htk_errors import describe_failure
from vsr_htk.engine.protocol import TOOLS
from vsr_htk.runtime.hashing import hash_file
from vsr_htk.utils.errors import VsrError

HTK_INSTALLATION_HINT = (
    "HTK is free after registration at https://htk.eng.cam.ac.uk. Set HTK_BIN to the directory of "
    "its executables, or use --engine builtin."
)


def find_programs() -> dict[str, Path]:
    """Return the absolute path of each HTK tool that is in HTK_BIN or, failing that, on PATH."""
    directories = [os.environ.get("HTK_BIN", ""), os.environ.get("PATH", os.defpath)]
    search_path = os.pathsep.join(filter(None, directories))
    programs = {tool: shutil.which(tool, path=search_path) for tool in TOOLS}
    return {tool: Path(program).absolute() for tool, program in programs.items() if program}


class HtkEngine:
    """Implements `protocol.Engine`. No command that it runs outlives this process."""

    name = "htk"

    def __init__(self) -> None:
        self._programs = find_programs()
        if missing_tools := [tool for tool in TOOLS if tool not in self._programs]:
            htk_directory = os.environ.get("HTK_BIN")
            location = f"HTK_BIN ({htk_directory})" if htk_directory else "HTK_BIN"
            raise VsrError(
                f"Cannot find {', '.join(missing_tools)} in {location} or on the path. "
                f"{HTK_INSTALLATION_HINT}"
            )
        # The user's HCONFIG would change results without appearing in the plan.
        self._environment = {key: value for key, value in os.environ.items() if key != "HCONFIG"}
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._watchdog_lock = threading.Lock()

    def run(self, argv: Sequence[str], cwd: Path, log: Path) -> None:
        with log.open("wb") as log_file:
            process = self._run_program(
                argv, cwd=cwd, stdout=log_file, process_group=self._get_process_group()
            )
            log_file.write(process.stderr)
        error_output = process.stderr.decode(errors="replace")
        # The exit status is the error number modulo 256, so it can be 0 after an error.
        if process.returncode or "ERROR [" in error_output:
            raise VsrError(
                f"{argv[0]} failed: {describe_failure(error_output, process.returncode)}\n"
                f"  Command:   {shlex.join(argv)}\n  Directory: {cwd}\n  Log:       {log}"
            )

    def compute_checksums(self) -> dict[str, str]:
        """Return the SHA-256 of each executable."""
        return {tool: hash_file(program) for tool, program in self._programs.items()}

    def get_versions(self) -> dict[str, str]:
        output = self._run_program(["HERest", "-V"], stdout=subprocess.PIPE).stdout
        rows = (line.split() for line in output.decode(errors="replace").splitlines())
        return {"htk": next((row[1] for row in rows if row[:1] == ["HERest"]), "unknown")}

    def describe(self) -> str:
        return f"{self.name} ({self._programs['HERest'].parent})"

    def close(self) -> None:
        with self._watchdog_lock:
            if self._watchdog is not None:
                self._watchdog.communicate()
                self._watchdog = None

    def _run_program(self, argv: Sequence[str], **options: Any) -> subprocess.CompletedProcess:
        """Call `subprocess.run` with `options`, capturing standard error."""
        program = self._programs[argv[0]]
        try:
            return subprocess.run(
                argv,
                executable=program,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                **options,
            )
        except OSError as error:
            raise VsrError(
                f"{program} cannot be started ({error.strerror}). A 32-bit HTK needs the "
                "system's 32-bit C library (Debian and Ubuntu: libc6-i386)."
            ) from error

    def _get_process_group(self) -> int:
        """Return the id of a process group whose leader kills it when a pipe from us closes.

        The kernel closes the pipe however this process ends, even on SIGKILL.
        """
        with self._watchdog_lock:
            if self._watchdog is None:
                self._watchdog = subprocess.Popen(
                    ["/bin/sh", "-c", "read _; kill -KILL 0"],
                    stdin=subprocess.PIPE,
                    process_group=0,
                )
            return self._watchdog.pid
