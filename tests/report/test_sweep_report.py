import re
from itertools import product

import pytest

from support.report_fixtures import (
    capture_sweep_summary,
    extract_body_text,
    find_figure_names,
    write_cell,
    write_sweep,
)
from vsr_htk.analysis.sweep import TaskResult, select_best_above_chance, select_best_on_dev
from vsr_htk.htk.scoring import score
from vsr_htk.report.export import export_sweep

PUBLISHED = ["cappelletta2012_jeffers", "cappelletta2012_neti", "ramage2013"]
# Test noise falls with the state count, so dev and test rank the settings in opposite orders.
DEV_NOISE = {"1": 0.05, "9": 0.9}


@pytest.fixture(scope="module")
def grid_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("sweep")


@pytest.fixture(scope="module")
def grid_report(grid_directory):
    """The rows of sweep.csv by map and state count, and the page, of a sweep with no dev set."""
    failures = {("4", "phonemes", 2), ("4", "neti", 1), ("4", "neti", 2)}
    cells = [
        write_cell(
            grid_directory,
            {"states": states, "map": units},
            fold,
            error="<b>crashed</b>" * ((states, units, fold) in failures),
            published=PUBLISHED,
        )
        for states, units, fold in product("34", ("neti", "jeffers", "phonemes"), (1, 2))
    ]
    rows, page = write_sweep(grid_directory, cells)
    return {(row["map"], row["states"]): row for row in rows}, page


def extract_first_column(page, table_id):
    table = re.search(rf'<table id="{table_id}">.*?</table>', page, re.DOTALL)[0]
    return re.findall(r"<tr><td[^>]*>([^<]*)", table)


def test_folds_are_pooled_with_intervals(grid_report, grid_directory):
    row = grid_report[0]["phonemes", "3"]
    assert (row["Status"], row["Utterances"], row["N"]) == ("done", "20", "400")
    low, value, high = (float(row[f"Accuracy{suffix}"]) for suffix in (" 95% low", "", " 95% high"))
    assert low < value < high
    pooled_table = capture_sweep_summary(grid_directory).partition("pooled over folds")[2]
    assert re.search(rf"states 3, phonemes +{value:.1f} +{low:.1f} to {high:.1f}", pooled_table)


def test_failed_cells_are_listed(grid_report):
    rows, page = grid_report
    assert rows["phonemes", "4"]["Status"] == "only 1 of 2 folds"
    failed_row = rows["neti", "4"]
    assert [failed_row[key] for key in ("Status", "N", "Error")] == ["failed", "", "<b>crashed</b>"]
    assert "3 of 12 cells failed" in page and "<b>crashed" not in page


def test_map_is_compared_with_chance_and_phoneme_models(grid_report):
    rows, _ = grid_report
    jeffers = rows["jeffers", "3"]
    assert jeffers["Classes"] == "11"
    assert float(jeffers["Chance correct"]) > float(rows["phonemes", "3"]["Chance correct"])
    # The viseme hypotheses are the phoneme hypotheses, mapped.
    assert (jeffers["Phoneme models accuracy"], float(jeffers["Gain"])) == (jeffers["Accuracy"], 0)
    assert rows["jeffers", "4"]["Gain"] == ""  # one fold of its phoneme models failed


def test_page_has_score_and_mixture_figures(grid_report):
    _, page = grid_report
    assert {"phones_1_correct", "phones_1_accuracy", "phones_2_mixtures"} <= find_figure_names(page)
    assert "Accuracy by map" in page


def test_published_result_is_followed_by_settings_with_same_units(grid_report, grid_directory):
    _, page = grid_report
    assert extract_first_column(page, "published") == [
        "cappelletta2012_neti",
        "Ours: states 3, neti",
        "cappelletta2012_jeffers",
        "Ours: states 3, jeffers",
        "Ours: states 4, jeffers",
        "ramage2013",
        "Ours: states 3, phonemes",
        "Ours: states 4, phonemes (folds missing)",
    ]
    assert page.index('id="published"') < page.index('class="tiles"')
    assert capture_sweep_summary(grid_directory).startswith("Comparison with published results")


def test_nothing_is_selected_or_ranked_without_dev_set(grid_report):
    rows, page = grid_report
    assert "No best setting is selected: there is no dev set" in page
    assert "best on dev" not in page.lower()
    assert float(rows["jeffers", "3"]["Accuracy"]) > float(rows["neti", "3"]["Accuracy"])
    assert extract_first_column(page, "phones_maps") == ["neti", "jeffers", "phonemes"]
    # Only Neti has a single setting, whose confusions need no selection.
    assert re.findall(r"<h3>Confusions: ([^<]*)", page) == ["neti, states 3"]


def test_best_setting_is_selected_on_dev(tmp_path):
    cells = [
        write_cell(tmp_path, {"states": states}, dev_noise=noise)
        for states, noise in DEV_NOISE.items()
    ]
    (dev_best, test_best), page = write_sweep(tmp_path, cells)
    assert float(dev_best["Dev accuracy"]) > float(test_best["Dev accuracy"])
    assert float(dev_best["Accuracy"]) < float(test_best["Accuracy"])
    accuracy = f"{float(dev_best['Accuracy']):.1f}%"
    assert f"Best on dev, phonemes {accuracy} states 1" in extract_body_text(page)
    assert re.findall(r"<h3>Confusions: ([^<]*)", page) == ["states 1 (best on dev)"]
    summary = capture_sweep_summary(tmp_path)
    assert f"Best on dev, phonemes: {accuracy} (states 1;" in summary
    assert re.search(rf"9-None +{float(test_best['Dev accuracy']):.1f} ", summary)


def test_maps_are_ranked_by_dev_accuracy_above_chance(tmp_path):
    cells = [
        write_cell(tmp_path, {"map": units, "states": states}, dev_noise=noise)
        for units, states, noise in (("jeffers", "9", 0.9), ("phonemes", "1", 0.01))
    ]
    _, page = write_sweep(tmp_path, cells)
    assert extract_first_column(page, "phones_maps") == ["phonemes", "jeffers"]


def test_highest_dev_accuracy_and_largest_margin_can_be_different_maps():
    # Every hypothesis of the first map is right, but so is any other utterance's.
    trivial = {f"u{index}": ["a"] for index in range(4)}
    references = {f"u{index}": [label] for index, label in enumerate("abcd")}
    dev_scores = {
        "trivial": score(trivial, trivial),
        "informative": score(references, references | {"u0": ["b"]}),
    }
    results = [
        TaskResult({}, "phones", "visemes", name, 4, "test", [], [dev], [], {}, [], False, True)
        for name, dev in dev_scores.items()
    ]
    assert select_best_on_dev(results).map_name == "trivial"
    assert select_best_above_chance(results).map_name == "informative"


def test_numeric_axis_has_curves_and_exported_csv_equals_sweep_csv(tmp_path):
    _, page = write_sweep(tmp_path, [write_cell(tmp_path, {"states": states}) for states in "312"])
    assert "phones_1_errors" in find_figure_names(page)
    export_sweep(tmp_path, tmp_path / "out")
    assert (tmp_path / "out/tables/sweep.csv").read_text() == (tmp_path / "sweep.csv").read_text()


def test_table_is_written_when_all_cells_failed(tmp_path):
    rows, page = write_sweep(tmp_path, [write_cell(tmp_path, {"states": "3"}, error="no video")])
    assert rows[0]["Error"] == "no video" and not find_figure_names(page)
    assert "Failed: 3-None: no video" in capture_sweep_summary(tmp_path)
