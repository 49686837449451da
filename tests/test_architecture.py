import ast
import subprocess
import sys
from pathlib import Path

import vsr_htk

PACKAGE = Path(vsr_htk.__file__).parent
# Each package may import only those before it.
IMPORT_ORDER = [
    "utils",
    "runtime",
    "htk",
    "lang",
    "corpus",
    "video",
    "nn",
    "lips",
    "features",
    "engine",
    "plan",
    "config",
    "storage",
    "transcription",
    "analysis",
    "fitting",
    "report",
    "pipeline",
    "cli",
]


def find_imported_packages(file):
    modules = []
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            modules += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
    return {module.split(".")[1] for module in modules if module.startswith("vsr_htk.")}


def test_every_package_has_a_position_in_the_import_order():
    names = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert names == {*IMPORT_ORDER, "__init__.py", "__main__.py"}


def test_each_package_imports_only_earlier_packages():
    violations = [
        f"{file.relative_to(PACKAGE)} imports {imported}"
        for index, package in enumerate(IMPORT_ORDER)
        for file in (PACKAGE / package).rglob("*.py")
        for imported in find_imported_packages(file) - set(IMPORT_ORDER[: index + 1])
    ]
    assert violations == []


def test_the_pipeline_package_is_flat():
    assert not list((PACKAGE / "pipeline").glob("*/*.py"))


def test_the_command_line_loads_nothing_heavy_until_a_command_runs():
    code = "import sys, vsr_htk.cli.main; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pydantic", "jinja2", "cv2", "av"} & set(loaded.stdout.split())


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(vsr_htk, name)) for name in vsr_htk.__all__)
