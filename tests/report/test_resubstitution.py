"""Every output of a run that scored its training data starts by saying so."""

import pytest

from support.planted import draw_planted_transcripts, write_run
from support.report_fixtures import (
    FAST_SETTINGS,
    capture_output,
    capture_sweep_summary,
    extract_body_text,
    write_cell,
    write_sweep,
)
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.export import write_report
from vsr_htk.report.run_summary import print_run_summary
from vsr_htk.report.terminal import print_analysis_summary
from vsr_htk.utils.files import read_json

NOTICE = "Resubstitution: this run scored its training data"
WORD_TASKS = {"words": ({"s/a": ["bin", "blue"], "s/b": ["lay"]}, {"s/a": ["bin"]})}


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    tasks = {"phones": draw_planted_transcripts({}, 0.3, 30)}
    run_directory = write_run(
        tmp_path_factory.mktemp("run"), tasks, resubstitution=True, published=["ramage2013"]
    )
    return analyse(run_directory, settings=FAST_SETTINGS)


@pytest.fixture(scope="module")
def report_directory(analysis, tmp_path_factory):
    return write_report(analysis, tmp_path_factory.mktemp("report")).parent


def test_summaries_and_page_start_with_notice_and_rename_test_set(analysis, report_directory):
    results = read_json(analysis.run.directory / "results.json")
    for text in (
        capture_output(print_analysis_summary, analysis),
        capture_output(print_run_summary, analysis.run.directory, results),
        extract_body_text((report_directory / "report.html").read_text()),
    ):
        assert text.startswith(NOTICE)
        assert "(resubstitution)" in text and "test set of" not in text
    assert next(iter(read_json(report_directory / "analysis.json").items())) == (
        "resubstitution",
        True,
    )


def test_every_exported_table_and_figure_has_notice(report_directory):
    csv_texts, latex_texts, svg_texts = (
        [path.read_text() for path in report_directory.glob(pattern)]
        for pattern in ("tables/*.csv", "tables/*.tex", "figures/*.svg")
    )
    assert len(csv_texts) == len(latex_texts) > 10 and len(svg_texts) > 5
    assert all(text.startswith("Resubstitution") for text in csv_texts)
    assert all(NOTICE in text.splitlines()[1] for text in latex_texts)
    assert all(NOTICE in text for text in svg_texts)


def test_exported_confusion_csv_round_trips_with_notice(analysis, report_directory):
    reloaded = analyse(report_directory / "tables/confusion.csv", settings=FAST_SETTINGS)
    assert reloaded.scores["phonemes"].counts == analysis.scores["phonemes"].counts
    assert capture_output(print_analysis_summary, reloaded).startswith(NOTICE)


@pytest.mark.parametrize(
    ("flags", "clause"),
    [
        ((True, False), "this run scored"),
        ((False, True), "the other run scored"),
        ((True, True), "both runs scored"),
    ],
)
def test_comparison_names_run_that_scored_training_data(tmp_path, flags, clause):
    first, second = (
        write_run(tmp_path / name, WORD_TASKS, resubstitution=flag)
        for name, flag in zip("ab", flags, strict=True)
    )
    comparison = analyse(first, against=second, settings=FAST_SETTINGS)
    page = write_report(comparison, tmp_path / "out").read_text()
    assert capture_output(print_analysis_summary, comparison).startswith(
        f"Resubstitution: {clause}"
    )
    assert extract_body_text(page).startswith(f"Resubstitution: {clause}")
    assert (tmp_path / "out/tables/comparison.csv").read_text().splitlines()[1].startswith(clause)


def test_held_out_run_has_no_notice(tmp_path):
    held_out = analyse(write_run(tmp_path / "run", WORD_TASKS), settings=FAST_SETTINGS)
    page = write_report(held_out, tmp_path / "out").read_text()
    assert "resubstitution" not in (page + capture_output(print_analysis_summary, held_out)).lower()
    assert (tmp_path / "out/tables/scores.csv").read_text().startswith("Unit,")


def test_sweep_with_one_resubstitution_cell_starts_with_notice(tmp_path):
    cells = [write_cell(tmp_path, {"states": s}, resubstitution=s == "4") for s in "34"]
    rows, page = write_sweep(tmp_path, cells)
    assert [next(iter(row.items())) for row in rows] == [
        ("Resubstitution", "no"),
        ("Resubstitution", "this run scored its training data"),
    ]
    assert extract_body_text(page).startswith("Resubstitution: ")
    assert capture_sweep_summary(tmp_path).startswith("Resubstitution: ")


def test_identical_folds_do_not_narrow_intervals(tmp_path):
    rows = []
    for fold_count in (1, 4):
        directory = tmp_path / str(fold_count)
        folds = range(1, fold_count + 1)
        cells = [write_cell(directory, {"states": "3"}, f, resubstitution=True) for f in folds]
        rows += write_sweep(directory, cells)[0]
    single, repeated = rows
    assert int(repeated["N"]) == 4 * int(single["N"])
    bounds = [key for key in single if "95%" in key]
    assert len(bounds) == 4
    assert [repeated[key] for key in bounds] == [single[key] for key in bounds]
