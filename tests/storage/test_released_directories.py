"""Run and sweep directories of earlier releases can be audited, analysed and resumed."""

import csv
import json
import shlex
import shutil

import pytest

from vsr_htk import analyse, sweep, train
from vsr_htk.config.load import load_recipe
from vsr_htk.runtime import cache

EXECUTION = {"engine": "builtin", "jobs": 1}


def read_json(path):
    return json.loads(path.read_text())


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def run_directory(release_directory, tmp_path):
    """A copy of a run that includes its plan and step directories."""
    shutil.unpack_archive(release_directory / "planned_run.tar.xz", tmp_path)
    return tmp_path / "planned_run"


@pytest.fixture
def sweep_directory(release_directory, tmp_path):
    """A copy of a sweep over two values of hmm.states and two folds."""
    shutil.unpack_archive(release_directory / "sweep.tar.xz", tmp_path)
    return tmp_path / "sweep"


@pytest.fixture(scope="module")
def corpus_overrides(tmp_path_factory):
    """Replaces the corpus root in the stored recipes, which lies outside the test's directory."""
    return {"corpus.root": str(tmp_path_factory.mktemp("corpus"))}


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def test_analyse_reproduces_scores_of_run(release_directory):
    expected = read_json(release_directory / "run/results.json")["scores"]["test"]["phones"]
    actual = analyse(release_directory / "run").scores["phonemes"].counts.to_dict()
    assert expected.items() <= actual.items()


def test_run_without_steps_can_be_retrained_from_its_recipe(
    release_directory, empty_pages, tmp_path
):
    assert load_recipe(release_directory / "run").hmm.contexts == "word-internal"
    run_directory = shutil.copytree(release_directory / "run", tmp_path / "run")
    results = train(run_directory, run_directory, **EXECUTION).results
    assert results["utterances"] == read_json(release_directory / "run/results.json")["utterances"]


def test_retraining_over_released_steps_gives_released_hypotheses(
    run_directory, corpus_overrides, cache_directory
):
    expected = {path: path.read_text() for path in run_directory.glob("hypotheses/*.txt")}
    assert len(expected) == 4
    for path in expected:
        path.unlink()
    train(run_directory, run_directory, corpus_overrides, cache=cache_directory, **EXECUTION)
    assert {path: path.read_text() for path in expected} == expected


def test_audit_shows_commands_and_files_of_released_plan(run_directory, cli, tmp_path):
    result = cli("audit", run_directory, "--out", tmp_path / "audit")
    assert result.status == 0, result.err
    steps = read_json(run_directory / "htk/plan.json")["steps"]
    commands = [argv for step in steps for phase in step["phases"] for argv in phase.values()]
    assert commands
    assert [argv for argv in commands if shlex.join(argv) not in result.out] == []
    for path in (path for step in steps for path in step["files"]):
        expected = (run_directory / "htk" / path).read_text()
        assert (tmp_path / "audit/htk" / path).read_text() == expected


def test_analyse_exports_released_sweep(sweep_directory, cli, tmp_path):
    result = cli("analyse", sweep_directory, "--out", tmp_path / "report")
    assert result.status == 0, result.err
    assert (tmp_path / "report/report.html").is_file()
    expected_rows = read_csv(sweep_directory / "sweep.csv")
    rows = read_csv(tmp_path / "report/tables/sweep.csv")
    assert [{key: row[key] for key in expected_rows[0]} for row in rows] == expected_rows


@pytest.mark.parametrize("version_increment", [0, 1])
def test_resumed_sweep_keeps_cell_directory_names(
    sweep_directory, corpus_overrides, cache_directory, monkeypatch, version_increment
):
    monkeypatch.setattr(cache, "CACHE_VERSION", cache.CACHE_VERSION + version_increment)
    cells = read_json(sweep_directory / "sweep.json")["cells"]
    expected_names = {cell["name"]: cell["folder"] for cell in cells}
    result = sweep(
        sweep_directory / cells[0]["folder"],
        sweep_directory,
        corpus_overrides,
        vary={"hmm.states": [2, 3]},
        folds=2,
        cache=cache_directory,
        **EXECUTION,
    )
    assert result.errors == {}
    cells = read_json(sweep_directory / "sweep.json")["cells"]
    assert {cell["name"]: cell["folder"] for cell in cells} == expected_names
    directory_names = {path.name for path in sweep_directory.iterdir() if path.is_dir()}
    assert directory_names == set(expected_names.values())
