"""The table that compares our scores with published results."""

from collections.abc import Collection, Sequence

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.outcome import Analysis, PublishedResult
from vsr_htk.analysis.resubstitution import format_set_name
from vsr_htk.report.page import Cell, Section, Table
from vsr_htk.report.run_tables import CHANCE_DEFINITION, build_score_cells

CORRECT_COLUMNS = ("Correct", "Correct 95%", "Chance correct")
ACCURACY_COLUMNS = ("Accuracy", "Accuracy 95%", "Chance accuracy")
COUNT_COLUMNS = ("N", "H %", "S %", "D %", "I %")

NamedScores = tuple[str, Scores]


def compare_run_with_published(analysis: Analysis) -> Section | None:
    """Return the comparison of a run with its published results, or None if it has none."""
    if not analysis.published:
        return None
    set_name = format_set_name(analysis.split, analysis.resubstitution)
    scores = analysis.scores[analysis.unit]
    return compare_scores_with_published(set_name, scores, analysis.published)


def compare_scores_with_published(
    set_name: str, scores: Scores, published: Sequence[PublishedResult]
) -> Section:
    rows = [(f"This run, {set_name}", scores), *((r.name, r.scores) for r in published)]
    return build_published_section(rows, published)


def build_published_section(
    rows: Sequence[NamedScores], published: Collection[PublishedResult]
) -> Section:
    """Return a section with one table of `rows`, and the citations of `published` as its text."""
    caption = (
        f"H, S, D and I are percentages of N. {CHANCE_DEFINITION} A published matrix has no "
        "utterances, so it has no intervals, and its chance level is simulated from its row and "
        "column totals with VidTIMIT's distribution of sentence lengths."
    )
    table = Table.from_records(
        "published", "Scores and chance levels", caption, [_build_row(*row) for row in rows]
    )
    text = " ".join(f"{result.name}: {result.citation}." for result in published)
    if any(result.scores.accuracy is None for result in published):
        text += " The chance level of a matrix that omits its insertions is an underestimate."
    return Section("Comparison with published results", text, [table])


def _build_row(name: str, scores: Scores) -> dict[str, Cell]:
    cells, reference_count = build_score_cells(scores), scores.counts.N
    row: dict[str, Cell] = {"Result": name}
    row |= {column: cells[column] for column in (*CORRECT_COLUMNS, *ACCURACY_COLUMNS, "N")}
    for outcome in "HSDI":
        count = cells[outcome]
        row[f"{outcome} %"] = (
            100 * count / reference_count if isinstance(count, int) and reference_count else None
        )
    return row
