"""What the page and the summaries say about a run: published results, model size and skips."""

import re
import shutil
import subprocess
import sys

import pytest

from support.planted import write_run
from support.report_fixtures import (
    FAST_SETTINGS,
    capture_output,
    describe_units,
    draw_transcripts,
    extract_body_text,
    read_csv_rows,
)
from vsr_htk.analysis.published.matrices import MATRICES
from vsr_htk.analysis.published_results import PublishedResultReader
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.analysis_page import build_analysis_page
from vsr_htk.report.export import write_report
from vsr_htk.report.html import render_html
from vsr_htk.report.run_summary import print_run_summary
from vsr_htk.report.terminal import print_analysis_summary
from vsr_htk.storage.results import read_results
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_json, write_json

WORD_TASKS = {"words": ({"s/a": ["bin", "blue"], "s/b": ["lay"]}, {"s/a": ["bin"]})}


def write_unit_run(run_directory, units, published):
    tasks = {"phones": draw_transcripts(units, 0.2)}
    return write_run(run_directory, tasks, units=describe_units(units), published=published)


def capture_run_summary(run_directory):
    results = read_json(run_directory / "results.json")
    return capture_output(print_run_summary, run_directory, results)


def render_page(run_directory):
    return render_html(build_analysis_page(analyse(run_directory, settings=FAST_SETTINGS)))


def test_outputs_open_with_published_comparison(tmp_path):
    run_directory = write_unit_run(tmp_path / "run", "phonemes", ["ramage2013"])
    analysis = analyse(run_directory, settings=FAST_SETTINGS)
    page = write_report(analysis, tmp_path / "out").read_text()
    assert page.index("Table 5.2") < page.index('id="published"') < page.index('class="tiles"')
    ours, thesis = read_csv_rows(tmp_path / "out/tables/published.csv")
    assert float(ours["Correct 95% low"]) < float(ours["Correct"]) and ours["N"] == "200"
    assert [round(float(thesis[key]), 1) for key in ("Correct", "Accuracy")] == [26.7, 18.6]
    assert 15 < float(thesis["Chance correct"]) < 21
    assert sum(float(thesis[f"{outcome} %"]) for outcome in "HSD") == pytest.approx(100)
    assert read_json(tmp_path / "out/analysis.json")["published"][0]["N"] == 10339
    for summary in (
        capture_output(print_analysis_summary, analysis),
        capture_run_summary(run_directory),
    ):
        assert "Comparison with published results" in summary.splitlines()[:2]
        assert re.search(r"ramage2013 +26\.7 +1\d\.\d .*ramage2013 +18\.6", summary, re.DOTALL)


@pytest.mark.parametrize(
    ("units", "expected"),
    [
        ("phonemes", ["ramage2013", "ramage2013.csv"]),
        ("jeffers", ["cappelletta2012_jeffers", "cappelletta2012_jeffers.csv"]),
        ("neti", ["cappelletta2012_neti", "cappelletta2012_neti.csv"]),
        ("hazen", []),
    ],
)
def test_only_published_results_with_same_units_are_compared(tmp_path, units, expected):
    names = [*MATRICES, *(str(matrix.file) for matrix in MATRICES.values())]
    results = read_results(write_unit_run(tmp_path, units, names))
    published = PublishedResultReader().read_comparable_results(results)
    assert [result.name for result in published] == expected


def test_run_opens_after_published_csv_is_deleted(tmp_path):
    csv_path = shutil.copy(MATRICES["ramage2013"].file, tmp_path / "paper.csv")
    run_directory = write_unit_run(tmp_path / "run", "phonemes", [str(csv_path)])
    assert "Comparison with published results" in capture_run_summary(run_directory)
    csv_path.unlink()
    analysis = analyse(run_directory, settings=FAST_SETTINGS)
    assert analysis.published == ()
    for summary in (
        capture_output(print_analysis_summary, analysis),
        capture_run_summary(run_directory),
    ):
        assert re.search(r"omitted from the comparison: .*paper\.csv", summary)


@pytest.mark.parametrize(
    ("tree_count", "tied_state_count", "expects_warning"),
    [(117, 124, True), (117, 147, False), (None, None, False)],
)
def test_model_size_and_tying_warning(tmp_path, tree_count, tied_state_count, expects_warning):
    model = {"states": 150, "gaussians": 300, "trees": tree_count, "tied_states": tied_state_count}
    write_run(tmp_path, WORD_TASKS, model=model)
    for text in (capture_run_summary(tmp_path), render_page(tmp_path)):
        assert "150 distinct states, 300 Gaussians" in text
        assert ("almost monophones" in text) == expects_warning
        assert ("124 states from 117 trees" in text) == expects_warning


@pytest.mark.parametrize(
    ("results", "usage", "expects_warning"),
    [
        ({"training_data_used": {"utterances": 0.5, "phonemes": 0.4}}, "40.0% of phonemes", True),
        ({"training_data_used": {"utterances": 0.9, "phonemes": 0.9}}, "90.0% of phonemes", False),
        ({"utterances": {"train": {"given": 320, "used": 171}}}, "53.4% of utterances", True),
    ],
)
def test_training_usage_and_skip_warning(tmp_path, results, usage, expects_warning):
    write_run(tmp_path, WORD_TASKS, **results)
    for text in (capture_run_summary(tmp_path), extract_body_text(render_page(tmp_path))):
        assert usage in text
        assert ("Much of the training set was skipped" in text) == expects_warning


def test_summary_groups_skips_by_stage(tmp_path):
    skips = [
        {"id": f"u{index}", "set": "train", "stage": "length", "reason": f"has {index} frames"}
        for index in range(30)
    ]
    skips.append({"id": "v", "set": "test", "stage": "video", "reason": "no face"})
    summary = capture_run_summary(write_run(tmp_path, WORD_TASKS, skipped=skips))
    assert "Skipped 30 at the stage “length” (train 30)" in summary
    assert summary.count(" frames") == 1
    assert "Skipped v (test): no face" in summary


def test_page_links_to_existing_audit_by_relative_url(tmp_path):
    run_directory = write_run(tmp_path / "my #run", WORD_TASKS)
    assert "audit.html" not in render_page(run_directory)
    (run_directory / "audit.html").touch()
    assert 'href="audit.html"' in render_page(run_directory)
    page_path = write_report(analyse(run_directory, settings=FAST_SETTINGS), tmp_path / "out")
    assert 'href="../my%20%23run/audit.html"' in page_path.read_text()


def test_damaged_results_error_names_key(tmp_path):
    results = read_json(write_run(tmp_path, WORD_TASKS) / "results.json")
    write_json(tmp_path / "results.json", results | {"scores": []})
    with pytest.raises(InputError, match="the key scores"):
        analyse(tmp_path)


@pytest.mark.parametrize(
    ("module", "slow_package"),
    [("report.run_summary", "matplotlib"), ("pipeline.analyse", "pydantic")],
)
def test_module_does_not_import_slow_package(module, slow_package):
    code = f"import sys, vsr_htk.{module}; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert slow_package not in process.stdout.split()
