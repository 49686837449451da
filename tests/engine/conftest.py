import shlex
import shutil

import pytest

from support.engine_task import HTK_OUTPUT_DIRECTORY
from vsr_htk.engine.builtin.engine import BuiltinEngine


@pytest.fixture
def task_directory(tmp_path):
    """A temporary copy of a small task and of HTK's outputs for it."""
    return shutil.copytree(HTK_OUTPUT_DIRECTORY, tmp_path / "task")


@pytest.fixture
def run_command(task_directory):
    """A function that runs a command line in `task_directory` and returns its log."""
    engine = BuiltinEngine()

    def run_command(line, log="log"):
        engine.run(shlex.split(line), task_directory, task_directory / log)
        return (task_directory / log).read_text()

    return run_command
