"""HResults' text report: verification against `scoring`, and formatting."""

import time
from collections.abc import Mapping, Sequence

from vsr_htk.htk.results_parser import (
    COLUMN_LABEL_LENGTH,
    COUNT_MODULUS,
    MATRIX_HEADING,
    MAX_MATRIX_LABELS,
    ROW_LABEL_LENGTH,
    PrintedMatrix,
    Results,
    parse_results,
)
from vsr_htk.htk.scoring import Counts, Pair, Score
from vsr_htk.utils.errors import InputError

__all__ = ["MAX_MATRIX_LABELS", "check_results", "format_results", "parse_results"]


def check_results(results: Results, expected_score: Score, labels: Sequence[str] = ()) -> None:
    """Raise InputError unless `results` equals `expected_score`.

    If `results` has a confusion matrix, `labels` must be the label list that HResults was given.
    """
    expected_counts, sentence_count = expected_score.counts, len(expected_score.alignments)
    if (results.counts, results.sentence_count) != (expected_counts, sentence_count):
        raise InputError(
            results.source,
            f"HResults counted {_format_counts(results.counts)} in {results.sentence_count} "
            f"utterances, but the transcripts give {_format_counts(expected_counts)} "
            f"in {sentence_count}",
        )
    wrapped = {pair: count % COUNT_MODULUS for pair, count in expected_score.confusions.items()}
    expected_matrices = {
        _build_printed_matrix(confusions, labels)
        for confusions in (wrapped, expected_score.confusions)
    }
    if results.candidate_matrices and expected_matrices.isdisjoint(results.candidate_matrices):
        raise InputError(results.source, "HResults' confusion matrix differs from the transcripts'")


def _select_axis_labels(
    confusions: Mapping[Pair, int], labels: Sequence[str]
) -> tuple[list[str], list[str]]:
    reference_labels, hypothesis_labels = ({pair[side] for pair in confusions} for side in (0, 1))
    unique_labels = dict.fromkeys(labels)
    rows = [label for label in unique_labels if label in reference_labels]
    columns = [label for label in unique_labels if label in hypothesis_labels]
    return rows, columns


def _build_printed_matrix(confusions: Mapping[Pair, int], labels: Sequence[str]) -> PrintedMatrix:
    rows, columns = _select_axis_labels(confusions, labels)
    return PrintedMatrix(
        tuple(label[:ROW_LABEL_LENGTH] for label in rows),
        tuple(label[:COLUMN_LABEL_LENGTH] for label in columns),
        tuple(
            tuple(confusions.get((row, column), 0) for column in [*columns, None]) for row in rows
        ),
        tuple(confusions.get((None, column), 0) for column in columns),
    )


def format_results(
    score: Score, reference: str, hypothesis: str, labels: Sequence[str] | None = None
) -> str:
    """Return HResults' report for the files named `reference` and `hypothesis`.

    With `labels`, include the confusion matrix of `HResults -p`. Counts above 32767 are written in
    full, whereas they overflow in HResults.
    """
    counts = score.counts
    correct_count, sentence_count = score.correct_sentence_count, len(score.alignments)
    lines = [
        "====================== HTK Results Analysis =======================",
        f"  Date: {time.ctime()}",
        f"  Ref : {reference}",
        f"  Rec : {hypothesis}",
        "------------------------ Overall Results --------------------------",
        f"SENT: %Correct={_format_percentage(correct_count, sentence_count)} "
        f"[H={correct_count}, S={sentence_count - correct_count}, N={sentence_count}]",
        f"WORD: %Corr={_format_percentage(counts.H, counts.N)}, "
        f"Acc={_format_percentage(counts.H - counts.I, counts.N)} {_format_counts(counts)}",
    ]
    if labels is not None:
        lines.append("------------------------ Confusion Matrix -------------------------")
        lines += _format_matrix(score, labels)
    return "\n".join([*lines, "=" * 67, ""])


def _format_counts(counts: Counts) -> str:
    return f"[H={counts.H}, D={counts.D}, S={counts.S}, I={counts.I}, N={counts.N}]"


def _format_percentage(numerator: int, denominator: int) -> str:
    return f"{100 * numerator / denominator:.2f}" if denominator else "-nan"


def _format_matrix(score: Score, labels: Sequence[str]) -> list[str]:
    confusions, reference_count = score.confusions, score.counts.N
    matrix = _build_printed_matrix(confusions, labels)
    height = min(COLUMN_LABEL_LENGTH, max(map(len, labels), default=1))
    lines = [
        "     " + "".join(f"  {label[n : n + 1]:1} " for label in matrix.columns)
        for n in range(height)
    ]
    lines[-1] += " " + MATRIX_HEADING
    row_labels, _ = _select_axis_labels(confusions, labels)
    for label, (*cells, deletions) in zip(row_labels, matrix.cells, strict=True):
        line = f"{label[:ROW_LABEL_LENGTH]:>4} "
        line += "".join(f" {n:2} " if n < 100 else f"{n:4}" for n in cells) + f"{deletions:4}"
        hits = confusions[label, label]
        if errors := sum(cells) - hits:
            line += f" [{100 * hits / sum(cells):4.1f}/{100 * errors / reference_count:3.1f}]"
        lines.append(line)
    return [*lines, "Ins " + "".join(f"{n:4}" for n in matrix.insertions)]
