import json
import os
import subprocess

import pytest

from vsr_htk import sweep
from vsr_htk.config.load import load_recipe, read_recipe_layers
from vsr_htk.config.sweep_cells import expand_sweep
from vsr_htk.htk.results import parse_results
from vsr_htk.utils.errors import UsageError, VsrError

QUICK = {"hmm.contexts": "none", "hmm.mixtures": 1}


def run_sweep(toy, overrides=None, jobs=1, out="sweep", **options):
    settings = QUICK | (overrides or {})
    return sweep(
        toy.write_recipe(), toy.directory / out, settings, engine="builtin", jobs=jobs, **options
    )


def test_sweep_continues_after_a_failed_cell_and_a_rerun_resumes(toy):
    vary = {"hmm.states": [3, 20], "decode.phones.penalty": [-10, 0]}
    result = run_sweep(toy, vary=vary)
    assert len(result.results) == 2 and len(result.errors) == 2
    assert "too short" in result.errors["hmm.states=20, decode.phones.penalty=0"]
    decoding_only = result.results["hmm.states=3, decode.phones.penalty=0"]
    assert min(decoding_only["step_seconds"]).startswith("85_")
    cells = json.loads((result.directory / "sweep.json").read_text())["cells"]
    assert [cell["status"] for cell in cells] == ["done", "done", "failed", "failed"]
    assert "too short" in (result.directory / "report.html").read_text()
    assert run_sweep(toy, vary=vary).results == result.results


def test_cells_in_parallel_equal_single_runs(toy):
    result = run_sweep(toy, vary={"hmm.states": [2, 3]}, jobs=2)
    single_run = toy.train(QUICK | {"hmm.states": 2}).results
    assert (
        result.results["hmm.states=2"]["checksums"]["models"] == single_run["checksums"]["models"]
    )


def test_folds_test_each_speaker_once(toy):
    result = run_sweep(toy, {"split": {"train": None, "dev": 0, "test": 0.1}}, folds=3)
    tested = [
        {line.split("/")[0] for line in file.read_text().splitlines()}
        for file in result.directory.glob("*/hypotheses/test.words.txt")
    ]
    assert sorted(map(list, tested)) == [["speaker0"], ["speaker1"], ["speaker2"]]


def test_an_invalid_setting_in_any_cell_stops_the_sweep_before_it_starts(toy):
    with pytest.raises(UsageError, match=r"hmm.stats: .*did you mean hmm.states"):
        run_sweep(toy, vary={"hmm.stats": [2, 3]})
    assert not (toy.directory / "sweep").exists()


def test_an_error_common_to_all_cells_is_raised_once(toy):
    with pytest.raises(VsrError, match=r"Every cell failed: .*nowhere\.csv"):
        run_sweep(toy, {"corpus.root": "nowhere.csv"}, vary={"hmm.states": [2, 3]})


def test_labelled_groups_and_lists_cross_with_the_grid():
    grid = {"size": {"small": {"hmm.mixtures": 1}, "large": {"hmm": {"mixtures": 8}}}}
    section = {"grid": grid, "cells": [{"hmm.states": 2}, {"features": {"rate": 100}}]}
    cells = expand_sweep(read_recipe_layers("grid-dct", {"sweep": section}))
    settings = [
        (c.recipe.hmm.mixtures[-1], c.recipe.hmm.states, c.recipe.features.rate) for c in cells
    ]
    assert settings == [(1, 2, 50), (1, 3, 100), (8, 2, 50), (8, 3, 100)]
    assert cells[1].values == {"size": "small", "hmm.states": 3, "features.rate": 100}
    assert len({cell.directory_name for cell in cells}) == 4


@pytest.mark.parametrize("name", ["cappelletta2012", "cappelletta2012-grid"])
def test_the_papers_grid_has_its_thirty_cells(name):
    recipes = [cell.recipe for cell in expand_sweep(read_recipe_layers(name))]
    visemes = {(r.hmm.units, r.features.sets, r.hmm.states) for r in recipes}
    assert len({cell for cell in visemes if cell[0] != "phonemes"}) == 30


def list_cell_directories(result):
    return sorted(path.parent for path in result.directory.glob("*/results.json"))


def test_finished_cells_keep_only_the_tested_models_and_share_parameter_files(toy, cli):
    result = run_sweep(toy, {"hmm.mixtures": 2}, vary={"hmm.states": [2, 3]})
    first, second = list_cell_directories(result)
    models = sorted(path.parent.name for path in first.glob("htk/*/hmmdefs"))
    assert models == ["11_flat_start", "70_mix02_pass2"]
    assert (first / "htk/data/speaker0_clip0.fea").samefile(second / "htk/data/speaker0_clip0.fea")
    audited = cli("audit", first)
    assert audited.status == 0 and "which run.sh rebuilds" in audited.out


def test_a_damaged_cell_is_trained_again(toy):
    vary = {"hmm.states": [2, 3]}
    before = run_sweep(toy, vary=vary)
    model_path = list_cell_directories(before)[0] / "model.vsr"
    content = model_path.read_bytes()
    model_path.write_bytes(content[:100])
    after = run_sweep(toy, vary=vary)
    assert model_path.read_bytes() == content
    assert after.results["hmm.states=3"] == before.results["hmm.states=3"]


def test_run_sh_replays_a_cell(toy, htk_bin):
    overrides = {"hmm.mixtures": 2, "decode.mixtures": "best-per-class"}
    result = run_sweep(toy, overrides, vary={"hmm.states": [2, 3]})
    work_directory = list_cell_directories(result)[1] / "htk"
    log_path = work_directory / "95_score_test_phones/HResults.log"
    log_path.unlink()
    environment = {"HTK_BIN": str(htk_bin), "PATH": os.defpath}
    subprocess.run(["sh", work_directory / "run.sh"], env=environment, check=True)
    expected = result.results["hmm.states=3"]["scores"]["test"]["phones"]
    assert parse_results(log_path.read_text()).counts.to_dict() == expected


@pytest.mark.parametrize("base_units", ["phonemes", "words"])
def test_a_cell_has_the_defaults_that_depend_on_its_values(base_units):
    overrides = {"hmm.units": base_units, "sweep": {"grid": {"hmm.units": ["phonemes", "words"]}}}
    cells = expand_sweep(read_recipe_layers("demo", overrides))
    assert [cell.recipe.hmm.states for cell in cells] == [3, 8]
    for cell in cells:
        assert cell.recipe == load_recipe("demo", {"name": cell.name, **cell.values})
