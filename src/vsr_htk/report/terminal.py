"""The terminal summary of an analysis."""

from dataclasses import replace

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from vsr_htk.analysis.outcome import Analysis
from vsr_htk.report import notices, run_tables, viseme_tables, wording
from vsr_htk.report.console_output import print_resubstitution_notice, print_table, print_warnings
from vsr_htk.report.page import Section, Table, VerdictStatement
from vsr_htk.report.published_table import (
    ACCURACY_COLUMNS,
    CORRECT_COLUMNS,
    COUNT_COLUMNS,
    compare_run_with_published,
)
from vsr_htk.report.transcript_tables import build_comparison_section

_ANSWER_COLOURS = {"yes": "green", "partly": "yellow", "no": "red"}
_SCORE_COLUMNS = ("Unit", *"NHSDI", "Correct", "Accuracy", "Accuracy 95%")
_MAP_COLUMNS = ("Map", "Classes", "Intra", "Shuffled", "Family p", "Correctness")


def print_analysis_summary(analysis: Analysis, console: Console, show_scores: bool = True) -> None:
    """Print the comparison, the published results, the scores, the main maps and the verdict.

    With `show_scores` false, the scores and the training warnings are omitted, for a caller that
    prints them with `print_run_summary`.
    """
    print_resubstitution_notice(notices.get_resubstitution_clause(analysis), console)
    if comparison_section := build_comparison_section(analysis):
        _print_comparison(comparison_section, console)
    console.print(Text(analysis.title, "bold"), Text(f"({analysis.source})", "dim"))
    if published_section := compare_run_with_published(analysis):
        print_published_section(published_section, console)
    print_warnings(wording.list_warnings(analysis), console)
    if show_scores:
        if analysis.run:
            print_warnings(notices.collect_training_warnings(analysis.run.results), console)
        print_table(run_tables.build_score_table(analysis), console, _SCORE_COLUMNS)
        for unit, scores in analysis.scores.items():
            if unit in wording.WORD_UNITS and scores.wer is not None:
                text = notices.format_word_scores(scores.wer, scores.sentence_accuracy)
                console.print(text.capitalize())
    if findings := analysis.findings:
        given = [name for name, result in findings.maps.items() if result.origin == "given"]
        map_names = {findings.focus, findings.verdict.map, "clustered", "best", *given}
        map_table = viseme_tables.build_map_table(findings)
        rows = [row for row in map_table.rows if row[0] in map_names]
        print_table(replace(map_table, rows=rows), console, _MAP_COLUMNS)
    if statement := wording.build_verdict_statement(analysis):
        _print_verdict(statement, console)


def print_published_section(section: Section, console: Console) -> None:
    """Print the section's table in three parts, so that each fits 80 columns, and the citations."""
    (table,) = section.blocks
    assert isinstance(table, Table)
    console.print(Text(section.title, "bold"))
    for columns in (CORRECT_COLUMNS, ACCURACY_COLUMNS, COUNT_COLUMNS):
        print_table(table, console, (table.header[0], *columns))
    console.print(Text(section.text), soft_wrap=False)


def _print_comparison(section: Section, console: Console) -> None:
    (table,) = section.blocks
    assert isinstance(table, Table)
    console.print(Text(section.title, "bold"))
    print_table(table, console, set(table.header) - {"Utterances"})
    console.print(Text(f"Difference: {table.title}.\n"))


def _print_verdict(statement: VerdictStatement, console: Console) -> None:
    console.print(Text(statement.headline, f"bold {_ANSWER_COLOURS.get(statement.css_class, '')}"))
    console.print(Text(statement.text), soft_wrap=False)
    grid = RichTable.grid(padding=(0, 2))
    for check in statement.checks:
        detail = Text.assemble(
            f"{check.name}: {check.observed}", (f"\nneeds {check.required}", "dim")
        )
        grid.add_row(Text(check.outcome, "green" if check.met else "red"), detail)
    console.print(grid, soft_wrap=False)
