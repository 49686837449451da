"""References beside their hypotheses, and the comparison of two systems."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import unquote

from vsr_htk.analysis.outcome import Analysis, Unit
from vsr_htk.htk.scoring import Counts, Pair, Score
from vsr_htk.report.notices import get_resubstitution_clause
from vsr_htk.report.page import Cell, MarkedText, PValue, Section, Table

_WORST_UTTERANCE_COUNT = 20


def build_transcript_section(analysis: Analysis) -> Section | None:
    """List the worst utterances of the words, or else of the only unit; then every utterance."""
    if not analysis.utterances:
        return None
    tables = [
        _build_transcript_table(unit, scored, analysis.run is not None)
        for unit, scored in analysis.utterances.items()
    ]
    worst = replace(
        tables[0],
        name="worst_utterances",
        title="The worst utterances",
        caption="Errors are marked. The tables below have every utterance.",
        rows=tables[0].rows[:_WORST_UTTERANCE_COUNT],
        collapsed=False,
        shows_marks=True,
    )
    return Section("References and hypotheses", "Highest error rate first.", [worst, *tables])


def _build_transcript_table(unit: Unit, scored: Score, has_escaped_ids: bool) -> Table:
    def compute_rank(id_: str) -> tuple[float, int]:
        error_count = counts[id_].error_count
        return -error_count / max(counts[id_].N, 1), -error_count

    counts = {id_: Score({id_: pairs}).counts for id_, pairs in scored.alignments.items()}
    rows = [
        _build_row(unquote(id_) if has_escaped_ids else id_, counts[id_], scored.alignments[id_])
        for id_ in sorted(counts, key=compute_rank)
    ]
    header = ("Utterance", "Errors", "Error rate", "Reference", "Hypothesis")
    title = f"Every utterance, in {unit}"
    return Table(f"transcripts_{unit}", title, "", header, rows, collapsed=True)


def _build_row(id_: str, counts: Counts, pairs: list[Pair]) -> list[Cell]:
    def mark_labels(side: int) -> Iterator[tuple[str, bool]]:
        return ((label, pair[0] != pair[1]) for pair in pairs if (label := pair[side]) is not None)

    sides: Iterable[Cell] = (MarkedText(mark_labels(side)) for side in (0, 1))
    return [id_, counts.error_count, counts.wer, *sides]


def build_comparison_section(analysis: Analysis) -> Section | None:
    """Return the paired tests of `--against`, with a column named after each system."""
    if not analysis.comparison:
        return None
    first, second = analysis.system_names
    rows: list[list[Cell]] = []
    for unit, differences in analysis.comparison.items():
        for each in differences:
            values = (each.first, each.second, each.difference, each.interval, PValue(each.p))
            rows.append([unit, each.measure, each.utterances, *values])
            if each.measure == "accuracy" and unit == "words":
                interval = each.interval and (0 - each.interval[1], 0 - each.interval[0])
                rates = (100 - each.first, 100 - each.second, each.second - each.first, interval)
                rows.append([unit, "error rate", each.utterances, *rates, PValue(each.p)])
    table = Table(
        "comparison",
        f"{first} minus {second}, on the {rows[0][2]} utterances of both",
        "The two-sided p comes from swapping the two results of each utterance at random.",
        ("Unit", "Measure", "Utterances", first, second, "Difference", "Difference 95%", "p"),
        rows,
        resubstitution=get_resubstitution_clause(analysis),
        key_column_count=2,
    )
    return Section(f"{first} compared with {second}", "", [table])
