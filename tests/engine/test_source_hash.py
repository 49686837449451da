"""Invalidation of cached steps and cached machine code when the source changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vsr_htk
from vsr_htk.engine.builtin.engine import list_source_files
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.runtime.source_hash import read_imported_sources

PACKAGE_DIRECTORY = Path(vsr_htk.__file__).parent
RUN_EVERY_TOOL = """
import json, shlex, sys
from pathlib import Path
from vsr_htk.engine.builtin.engine import BuiltinEngine

for line, _ in json.loads(Path("commands.json").read_text()):
    BuiltinEngine().run(shlex.split(line), Path.cwd(), Path("log"))
for name, module in sys.modules.items():
    if name.partition(".")[0] == "vsr_htk":
        print(module.__file__)
"""
PRINT_CHECKSUM = """
from vsr_htk.engine.builtin.engine import BuiltinEngine

print(BuiltinEngine().compute_checksums()["builtin"])
"""
KERNEL_MODULE = """
from vsr_htk.runtime.jit import compile_cached
from vsr_htk.example_callee import get_value

@compile_cached()
def call_other_module():
    return get_value()
"""
CALLEE_MODULE = """
from vsr_htk.runtime.jit import compile_cached

@compile_cached()
def get_value():
    return {}
"""
CALL_KERNEL = """
from vsr_htk.example_kernel import call_other_module

print(call_other_module(), "hit" if call_other_module.stats.cache_hits else "miss")
"""


def run_python(code, cwd, package_directory=PACKAGE_DIRECTORY):
    """Return the output lines of `code`, run in a new interpreter."""
    environment = os.environ | {"PYTHONPATH": str(package_directory.parent)}
    argv = [sys.executable, "-B", "-c", code]
    return subprocess.check_output(argv, cwd=cwd, env=environment, text=True).splitlines()


@pytest.fixture
def package_copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__", "*.npz", "*.onnx", "*.vsr")
    return shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "src/vsr_htk", ignore=ignore)


def test_checksum_covers_every_module_that_the_engine_loads(task_directory):
    loaded_files = set(map(Path, run_python(RUN_EVERY_TOOL, task_directory)))
    assert PACKAGE_DIRECTORY / "htk/labels.py" in loaded_files
    assert loaded_files - read_imported_sources(list_source_files()).keys() == set()


def test_checksum_changes_only_with_imported_modules(package_copy, tmp_path):
    original = [SelectedEngine("builtin").checksums["builtin"]]
    with (package_copy / "cli/main.py").open("a") as file:
        file.write("# Edited.\n")
    assert run_python(PRINT_CHECKSUM, tmp_path, package_copy) == original
    with (package_copy / "htk/labels.py").open("a") as file:
        file.write("# Edited.\n")
    assert run_python(PRINT_CHECKSUM, tmp_path, package_copy) != original


def test_checksum_imports_neither_the_tools_nor_numba(tmp_path):
    code = PRINT_CHECKSUM + "import sys; print(*sys.modules, sep='\\n')"
    assert not {"numba", "vsr_htk.engine.builtin.tools"} & set(run_python(code, tmp_path))


@pytest.mark.parametrize(
    "statement",
    [
        "import vsr_htk.htk.scoring as scoring",
        "from vsr_htk.htk import labels, scoring",
        "from vsr_htk.htk import (\n    labels,\n    scoring,\n)",
        "def load():\n    from vsr_htk.htk.scoring import score",
    ],
)
def test_each_import_form_is_followed(tmp_path, statement):
    (file := tmp_path / "module.py").write_text(statement)
    expected = {PACKAGE_DIRECTORY / "htk" / name for name in ("__init__.py", "scoring.py")}
    assert read_imported_sources([file]).keys() >= expected


def test_kernel_is_recompiled_when_a_callee_in_another_file_changes(package_copy, tmp_path):
    (package_copy / "example_kernel.py").write_text(KERNEL_MODULE)
    outputs = []
    for value in (1, 1, 2):
        (package_copy / "example_callee.py").write_text(CALLEE_MODULE.format(value))
        outputs += run_python(CALL_KERNEL, tmp_path, package_copy)
    assert outputs == ["1 miss", "1 hit", "2 miss"]


def test_no_engine_module_uses_the_numba_cache_directly():
    assert [file for file in list_source_files() if "cache=True" in file.read_text()] == []
