import base64
import csv
import io
import json
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from support.planted import draw_planted_transcripts, draw_random_classes, write_run
from support.report_fixtures import FAST_SETTINGS, TUNING_RECORD, capture_output, find_figure_names
from vsr_htk.pipeline.analyse import analyse
from vsr_htk.report.export import write_report
from vsr_htk.report.page import Table
from vsr_htk.report.table_formats import build_csv_rows, format_latex
from vsr_htk.report.terminal import print_analysis_summary
from vsr_htk.utils.errors import InputError, UsageError

MARKUP = "=<script>alert(1)</script>[bold]$x_"
WORDS = ({"s0/u0": ["bin", "blue"], "s1/u1": ["lay"]}, {"s0/u0": ["bin", MARKUP]})

# Loads the report in an iframe, and writes its rendering statistics into the DOM for --dump-dom.
PROBE_PAGE = """<body><iframe width=1200 height=800 src="report.html" onload="
const page = this.contentDocument, images = [...page.images];
document.body.textContent = JSON.stringify({
  images: images.length, broken: images.filter(image => !image.naturalWidth).length,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  scripts: page.scripts.length, verdict: page.querySelector('#verdict h2').innerText,
  fetched: this.contentWindow.performance.getEntriesByType('resource').length})"></iframe>"""


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    classes = draw_random_classes(np.random.default_rng(0))
    directory = write_run(
        tmp_path_factory.mktemp("run"),
        {"phones": draw_planted_transcripts(classes, 0.05, 400), "words": WORDS},
        name=MARKUP,
        synthetic=True,
        planted=classes,
        training=[
            {"step": "mono", "mixtures": 1 + index // 2, "log_likelihood": index - 9.0}
            | {"frames": 100, "utterances": 4}
            for index in range(4)
        ],
        tuning=[TUNING_RECORD | {"mixtures": m, "penalty": p} for m in (1, 2) for p in (0, 20)],
        chosen={"phones": {"mixtures": 2, "penalty": 20}},
        skipped=[{"id": MARKUP, "set": "train", "stage": "video", "reason": "no face"}],
        versions={"HTK": "3.4.1"},
    )
    (directory / "overlays").mkdir()
    Image.new("RGB", (40, 30)).save(directory / "overlays/s0.jpg")
    return directory


@pytest.fixture(scope="module")
def analysis(run_directory):
    return analyse(run_directory, settings=FAST_SETTINGS)


@pytest.fixture(scope="module")
def report_directory(analysis, tmp_path_factory):
    return write_report(analysis, tmp_path_factory.mktemp("report")).parent


def run_analyse_command(*arguments):
    program = [sys.executable, "-c", "from vsr_htk.cli.main import main; main()", "analyse"]
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True)


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_page_has_all_figures_and_synthetic_warning(report_directory):
    page = (report_directory / "report.html").read_text()
    figures = {"heat_map", "dendrogram", "class_causes", "trustworthiness", "directionality"}
    figures |= {"training", "penalty_phones", "mixtures_phones", "speakers", "maps_against_chance"}
    assert figures <= find_figure_names(page)
    for fragment in (
        "is synthetic",
        "exactly the planted classes",
        "no face",
        "3.4.1",
        "image/jpeg",
    ):
        assert fragment in page
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )


def test_user_text_is_escaped_in_html_and_csv(report_directory):
    page = (report_directory / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    embedded = re.search(r'"skipped.csv" href="data:text/csv;base64,([^"]*)', page)[1]
    assert base64.b64decode(embedded) == (report_directory / "tables/skipped.csv").read_bytes()
    assert list(csv.reader(io.StringIO(base64.b64decode(embedded).decode())))[1][0] == f"'{MARKUP}"


def test_exported_svg_parses_and_confusion_csv_round_trips(report_directory, analysis):
    assert (
        ElementTree.parse(report_directory / "figures/heat_map.svg").getroot().tag.endswith("svg")
    )
    reloaded = analyse(report_directory / "tables/confusion.csv", settings=FAST_SETTINGS)
    assert reloaded.scores["phonemes"].counts == analysis.scores["phonemes"].counts


def test_tables_show_undefined_values_and_escape_latex():
    table = Table("t", "", "", ["50%_x", "Range"], [["a&b", (1.0, 2.25)], ["\\c", None]])
    assert build_csv_rows(table)[1:] == [["a&b", 1.0, 2.25], ["\\c", "undefined", "undefined"]]
    assert r"50\%\_x & Range \\" in format_latex(table)
    assert r"\textbackslash{}c & undefined \\" in format_latex(table)


def test_page_renders_in_chromium_without_network_requests(report_directory, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("needs Chromium")
    shutil.copy(report_directory / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE_PAGE)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [browser, *options, (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    ).stdout
    statistics = json.loads(re.search(r"<body>(\{.*\})", dom)[1])
    assert statistics.pop("images") >= 12
    assert statistics.pop("verdict").startswith("Yes")
    assert statistics == {"broken": 0, "overflow": 0, "scripts": 0, "fetched": 0}


def test_terminal_summary_has_verdict_and_thresholds(analysis):
    text = capture_output(print_analysis_summary, analysis)
    assert all(fragment in text for fragment in (MARKUP, "is synthetic", "Yes:", "70%"))
    assert len(text.splitlines()) < 40


def test_speaker_hits_sum_to_total_hits(analysis):
    hits = sum(scores["phonemes"].counts.H for scores in analysis.speakers.values())
    assert (len(analysis.speakers), hits) == (3, analysis.scores["phonemes"].counts.H)


@pytest.mark.parametrize(
    ("tasks", "kind", "fragment"),
    [
        ({"words": WORDS}, "phonemes", "Word accuracy"),
        ({"phones": ({"s/u": ["p"]}, {})}, "phonemes", "Phoneme accuracy"),
        ({"phones": ({"s/u": ["p", "aa"]}, {"s/u": []})}, "phonemes", "Undecided"),
        ({"phones": ({"s/u": ["B", "F", "K"]}, {"s/u": ["B", "K"]})}, "visemes", "already visemes"),
    ],
)
def test_report_is_written_for_degenerate_runs(tmp_path, tasks, kind, fragment):
    run_directory = write_run(tmp_path, tasks, units={"kind": kind, "map": None, "labels": []})
    page_path = write_report(analyse(run_directory, settings=FAST_SETTINGS), tmp_path / "out")
    assert fragment in page_path.read_text()


def test_export_overwrites_only_previously_exported_files(tmp_path):
    analysis = analyse(write_run(tmp_path / "run", {"words": WORDS}), settings=FAST_SETTINGS)
    write_report(analysis, tmp_path / "out", pdf=True)
    assert (tmp_path / "out/figures/speakers.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "out/figures/user.svg").write_text("user data")
    write_report(analysis, tmp_path / "out")
    assert {path.name for path in (tmp_path / "out/figures").iterdir()} == {
        "user.svg",
        "speakers.svg",
    }
    (tmp_path / "out/tables/scores.csv").write_text("edited")
    with pytest.raises(UsageError, match=r"scores\.csv has changed"):
        write_report(analysis, tmp_path / "out")
    (tmp_path / "report.html").write_text("user data")
    with pytest.raises(UsageError, match="is not a file that `analyse` wrote"):
        write_report(analysis, tmp_path)
    assert (tmp_path / "report.html").read_text() == "user data"


def test_json_option_prints_only_json_and_does_not_modify_run(run_directory, tmp_path):
    other = write_run(tmp_path, {"phones": draw_planted_transcripts({}, 0.1, 300)})
    files_before = read_all_files(run_directory)
    document = json.loads(
        run_analyse_command(run_directory, "--json", "--shuffles", 100, "--against", other).stdout
    )
    assert document["maps"]["planted"]["intra"] > document["maps"]["traditional"]["intra"]
    assert {"a", "b", "confoundedness", "directionality"} <= document["pairs"][0].keys()
    assert document["comparison"]["phonemes"][0]["utterances"] == 300
    assert read_all_files(run_directory) == files_before


def test_unknown_source_is_usage_error():
    result = run_analyse_command("ramage2031")
    assert (result.returncode, result.stdout) == (2, "")
    assert "ramage2013" in result.stderr


def test_error_names_unscored_set(run_directory):
    with pytest.raises(InputError, match="no scores for dev; it has: test"):
        analyse(run_directory, split="dev")
