import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
# Prints where the package was imported from, and then runs the command line.
PROGRAM = "import vsr_htk.cli.main as cli; print(cli.__file__); cli.main()"


def test_wheel_includes_package_data_and_runs_outside_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site_directory = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site_directory)
    for path in (ROOT / "src").rglob("*.*"):
        if "__pycache__" not in path.parts:
            assert (site_directory / path.relative_to(ROOT / "src")).exists()
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM, "audit", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site_directory)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.startswith(str(site_directory / "vsr_htk"))
    assert (tmp_path / "runs/demo-audit/htk/run.sh").exists()
    for directory_name in ("htk_templates", "recipes"):
        packaged_directory = site_directory / "vsr_htk" / directory_name
        expected_names = {path.name for path in (ROOT / directory_name).iterdir()}
        assert {path.name for path in packaged_directory.iterdir()} == expected_names
