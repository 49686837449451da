"""Transcripts, the comparison of two systems, wide tables and LaTeX."""

import re
import shutil
import subprocess

import pytest

from support.planted import write_run
from support.report_fixtures import FAST_SETTINGS, capture_output, extract_body_text
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.analysis_page import build_analysis_page
from vsr_htk.report.html import render_html
from vsr_htk.report.page import Table
from vsr_htk.report.table_formats import format_latex
from vsr_htk.report.table_layout import split_columns
from vsr_htk.report.terminal import print_analysis_summary

REFERENCES = {"s/good": ["lay", "red"], "s/half": ["bin", "<b>"], "s/bad": ["set", "blue"]}
HYPOTHESES = {"s/good": ["lay", "red"], "s/half": ["bin", "<i>"], "s/bad": []}
IPA_TABLE = Table("t", "", "", ["ʃ", "θ", "é", "中"], [["ð", "aː", "ŋ ±", "ç 😀"]])


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    directory = tmp_path_factory.mktemp("systems")
    first = write_run(directory / "dct/run", {"words": (REFERENCES, HYPOTHESES)})
    second = write_run(directory / "pca/run", {"words": (REFERENCES, REFERENCES)})
    return analyse(first, against=second, settings=FAST_SETTINGS)


def test_page_lists_transcripts_worst_first_as_text(analysis):
    page = render_html(build_analysis_page(analysis))
    assert re.findall(r">s/(\w+)<", page) == ["bad", "half", "good"] * 2
    assert "bin <em>&lt;b&gt;</em>" in page and "<i>" not in page
    text = extract_body_text(page)
    assert "Word error rate 50.0%" in text and "Sentence accuracy 33.3%" in text


def test_comparison_comes_first_and_names_both_systems(analysis):
    page = render_html(build_analysis_page(analysis))
    assert page.index("dct/run compared with pca/run") < page.index('class="tiles"')
    summary = capture_output(print_analysis_summary, analysis)
    assert summary.startswith("dct/run compared with pca/run")
    assert re.search(r"error rate +50\.0 +0\.0 +50\.0", summary)
    assert "Word error rate 50.0%, sentence accuracy 33.3%" in summary


def test_analysis_has_a_short_repr(analysis):
    assert repr(analysis) == "<Analysis title: run, words correct: 50.0, words accuracy: 50.0>"


def test_wide_table_is_split_with_its_key_columns_repeated():
    table = Table("t", "", "", ["Heading"] * 40, [["a", "b", *range(38)]], key_column_count=2)
    parts = split_columns(table)
    assert len(parts) > 1 and all(part[:2] == [0, 1] for part in parts)
    assert [index for part in parts for index in part[2:]] == list(range(2, 40))


def test_latex_table_states_what_its_characters_require():
    assert r"\usepackage{tipa}" in format_latex(IPA_TABLE)
    assert r"\vsrchar{0283}{S} & \vsrchar{03B8}{T} & é" in format_latex(IPA_TABLE)
    assert format_latex(Table("t", "", "", ["é"], [[1]])).startswith(r"\begin{tabular}")


def test_latex_table_with_ipa_compiles(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = format_latex(IPA_TABLE) * 2
    document = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
