"""Write a report, with its tables and figures, into a directory."""

from collections.abc import Iterable
from pathlib import Path

from vsr_htk.analysis.outcome import Analysis
from vsr_htk.analysis.sweep import Sweep
from vsr_htk.analysis.sweep_sources import read_sweep
from vsr_htk.report.analysis_page import build_analysis_page
from vsr_htk.report.html import render_html
from vsr_htk.report.json_view import serialise_analysis
from vsr_htk.report.page import Chart, Page, Table
from vsr_htk.report.sweep_page import build_sweep_page
from vsr_htk.report.sweep_tables import build_sweep_table
from vsr_htk.report.table_formats import build_csv_rows, format_latex
from vsr_htk.storage.outputs import OutputGuard
from vsr_htk.utils.files import write_atomic, write_json
from vsr_htk.utils.tables import write_csv

_PAGE_FILE = "report.html"
_JSON_FILE = "analysis.json"


def write_report(analysis: Analysis, folder: str | Path, pdf: bool = False) -> Path:
    """Write report.html, analysis.json, tables/ and figures/, and return the page's path."""
    output_directory = Path(folder)
    page = build_analysis_page(analysis, output_directory)
    return _export_page(
        page, output_directory, pdf, serialise_analysis(analysis), analysis.input_paths
    )


def write_sweep_report(sweep_directory: Path) -> Sweep:
    """Write sweep.csv and report.html into `sweep_directory`."""
    sweep = read_sweep(sweep_directory)
    write_csv(sweep_directory / "sweep.csv", build_csv_rows(build_sweep_table(sweep)))
    write_atomic(sweep_directory / _PAGE_FILE, render_html(build_sweep_page(sweep)))
    return sweep


def export_sweep(sweep_directory: Path, output_directory: Path, pdf: bool = False) -> Path:
    """Write a sweep's report.html, tables/ and figures/, and return the page's path."""
    return _export_page(build_sweep_page(read_sweep(sweep_directory)), output_directory, pdf)


def _export_page(
    page: Page,
    output_directory: Path,
    pdf: bool,
    json_document: object = None,
    input_paths: Iterable[Path] = (),
) -> Path:
    sections = [*page.opening_sections, *page.sections]
    blocks = [block for section in sections for block in section.non_empty_blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    csv_tables = {f"tables/{table.name}.csv": table for table in tables}
    files: dict[str, str | bytes] = {f"tables/{t.name}.tex": format_latex(t) for t in tables}
    for chart in (block for block in blocks if isinstance(block, Chart)):
        files[f"figures/{chart.name}.svg"] = chart.svg
        if pdf:
            files[f"figures/{chart.name}.pdf"] = chart.pdf
    files[_PAGE_FILE] = render_html(page)
    guard = OutputGuard(output_directory, "analyse", input_paths)
    with guard.stage_files(remove_stale=True) as staging_directory:
        for name, table in csv_tables.items():
            write_csv(staging_directory / name, build_csv_rows(table))
        if json_document:
            write_json(staging_directory / _JSON_FILE, json_document)
        for name, content in files.items():
            write_atomic(staging_directory / name, content)
    return output_directory / _PAGE_FILE
