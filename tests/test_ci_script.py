""".ci/run is tested in a temporary checkout whose tools are stubs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CI_SCRIPT = Path(__file__).parents[1] / ".ci/run"
CHECKS = ["ruff check .", "ruff format --check .", "mypy", "pytest -n auto"]
# Prints its command line, and fails if that equals $FAILING_CHECK.
STUB = '#!/bin/sh\nset -- "${0##*/}" "$@"\necho "$*"\n[ "$*" != "$FAILING_CHECK" ]\n'


@pytest.mark.parametrize("failing_check", ["", *CHECKS])
def test_every_check_runs_and_any_failure_sets_exit_status(tmp_path, failing_check):
    bin_directory = tmp_path / ".venv/bin"
    bin_directory.mkdir(parents=True)
    for name in ("python3.14", "pip", "uv", "pytest", "ruff", "mypy", "vsr-htk"):
        (bin_directory / name).write_text(STUB)
        (bin_directory / name).chmod(0o755)
    (tmp_path / ".ci").mkdir()
    result = subprocess.run(
        [shutil.copy(CI_SCRIPT, tmp_path / ".ci")],
        env={"PATH": f"{bin_directory}:{os.environ['PATH']}", "FAILING_CHECK": failing_check},
        capture_output=True,
        text=True,
    )
    assert set(CHECKS) <= set(result.stdout.splitlines())
    assert result.returncode == (1 if failing_check else 0)
