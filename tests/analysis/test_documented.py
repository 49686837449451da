import re
from pathlib import Path

from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.lang.map_files import load_map

PAGE = (Path(__file__).parents[2] / "docs/analysis.md").read_text(encoding="utf-8")


def get_example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_python_example_runs(capsys):
    exec(get_example("python"), {})
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("no 18.") and lines[-1] == "['B', 'C']"


def test_the_example_files_are_parsed(tmp_path):
    (tmp_path / "matrix.csv").write_text(get_example("csv"))
    (tmp_path / "map.txt").write_text(get_example("text"))
    assert read_confusion_csv(tmp_path / "matrix.csv").counts.H == 303
    assert load_map(tmp_path / "map.txt").class_of("v") == "teeth"
