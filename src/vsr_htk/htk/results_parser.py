"""Parse HResults' text report."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod
from pathlib import Path

from vsr_htk.htk.scoring import Counts, Pair
from vsr_htk.utils.errors import InputError

MAX_MATRIX_LABELS = 200  # `HResults -p` fails with error +3332 on a longer label list.
ROW_LABEL_LENGTH, COLUMN_LABEL_LENGTH = 4, 5  # HResults truncates longer labels.
COUNT_MODULUS = 1 << 16
_MAX_CANDIDATES = 256
MATRIX_HEADING = "Del [ %c / %e]"
_SUMMARY = re.compile(
    r"\[H=(\d{1,12}), *D=(\d{1,12}), *S=(\d{1,12}), *I=(\d{1,12}), *N=(\d{1,12})\]"
)
_SENTENCES = re.compile(r"%Correct=\S+ *\[H=(\d{1,12}), *S=\d+, *N=(\d{1,12})\]")
_NIST_SUMMARY = re.compile(r"\| *Sum/Avg *\| *(\d{1,12}) *\|((?: *-?\d{1,9}\.\d\d){6})")
_SEPARATED_CELLS = re.compile(r"(?: [1-9][0-9]{2}|  [1-9][0-9]|   [0-9])+")
"""Counts under 1000, which have only one parse."""
_CELL = re.compile(r"(?=.{4}\Z) +[0-9]+ ?|[1-9][0-9]{3,5}|-[1-9][0-9]*| -[1-9][0-9]* ")

_Row = tuple[int, ...]


class AmbiguousLabelsError(InputError):
    """The matrix has truncated labels that cannot be told apart."""


@dataclass(frozen=True)
class PrintedMatrix:
    """A confusion matrix as printed: labels truncated, empty rows and columns omitted."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    cells: tuple[_Row, ...]  # The last cell of a row is its deletion count.
    insertions: _Row


@dataclass(frozen=True)
class Results:
    """A parsed HResults report.

    Large counts are printed with no separator, so a matrix can be ambiguous. `candidate_matrices`
    contains every possible parse, and is empty if the report has no matrix.
    """

    source: str | Path
    counts: Counts
    sentence_count: int
    correct_sentence_count: int
    candidate_matrices: tuple[PrintedMatrix, ...]

    def confusions(self, labels: Sequence[str] | None = None) -> Counter[Pair]:
        """Return the count of each pair. `labels`, HResults' list, restores truncated labels."""
        if not self.candidate_matrices:
            raise InputError(self.source, "has no confusion matrix: run HResults with -p")
        candidates = [
            self._convert_to_confusions(matrix, labels) for matrix in self.candidate_matrices
        ]
        consistent = [
            confusions
            for confusions in candidates
            if Counts.from_confusions(confusions) == self.counts
        ]
        if len(consistent) == 1:
            return consistent[0]
        if consistent:
            cause = "adjacent large counts have no separator, so the matrix is ambiguous"
        elif self.counts.N + self.counts.I >= COUNT_MODULUS:
            cause = "the matrix does not sum to the summary: HResults' counts wrap at 65536"
        else:
            cause = "the matrix does not sum to the counts in the summary"
        raise InputError(self.source, f"{cause}; give the reference and hypothesis files instead")

    def _convert_to_confusions(
        self, matrix: PrintedMatrix, labels: Sequence[str] | None
    ) -> Counter[Pair]:
        columns = self._restore_labels(matrix.columns, COLUMN_LABEL_LENGTH, labels)
        rows = self._restore_labels(matrix.rows, ROW_LABEL_LENGTH, labels or columns)
        confusions = Counter[Pair]()
        for reference, cells in zip([*rows, None], [*matrix.cells, matrix.insertions], strict=True):
            for hypothesis, count in zip([*columns, None], cells, strict=False):
                confusions[reference, hypothesis] = count
        return +confusions

    def _restore_labels(
        self, truncated_labels: Sequence[str], length: int, full_labels: Sequence[str] | None
    ) -> list[str]:
        """Undo truncation to `length` characters. Both lists are in HResults' label order."""
        names = {}
        for prefix, prefix_count in Counter(truncated_labels).items():
            matches = [
                label for label in dict.fromkeys(full_labels or ()) if label[:length] == prefix
            ]
            if len(matches) != prefix_count and (matches or prefix_count > 1):
                raise AmbiguousLabelsError(
                    self.source,
                    f"HResults truncated several labels to {prefix!r}, so they are ambiguous; "
                    "give its label list with --labels, or the reference and hypothesis files",
                )
            names[prefix] = iter(matches or [prefix])
        return [next(names[prefix]) for prefix in truncated_labels]


def parse_results(text: str, source: str | Path = "HResults output") -> Results:
    """Parse the output of HResults. `source` identifies it in errors."""
    if text.count("Overall Results") + text.count("Sum/Avg") > 1:
        raise InputError(source, "contains several HResults reports; expected one")
    if "Figures of Merit" in text:
        raise InputError(source, "has word spotting results; run HResults with -p and without -w")
    if nist_summary := _NIST_SUMMARY.search(text):
        return _parse_nist_results(nist_summary, text, source)
    overall_offset = text.find("Overall Results")
    # With -f or -k, the lines above the overall results have counts too.
    summary = _SUMMARY.search(text, max(overall_offset, 0))
    if overall_offset < 0 and "HTK Results Analysis" in text:
        raise InputError(source, "ends before HResults' overall results")
    if not summary:
        raise InputError(source, "has no HResults summary, such as [H=8, D=1, S=1, I=0, N=10]")
    hits, deletions, substitutions, insertions, reference_count = map(int, summary.groups())
    counts = Counts(hits, substitutions, deletions, insertions)
    if reference_count != counts.N:
        raise InputError(
            source, f"its summary has N={reference_count}, but H + D + S is {counts.N}"
        )
    sentence_match = _SENTENCES.search(text, max(overall_offset, 0))
    correct_count, sentence_count = map(int, sentence_match.groups()) if sentence_match else (0, 0)
    return Results(
        source, counts, sentence_count, correct_count, _parse_matrix(text.splitlines(), source)
    )


def _parse_nist_results(summary: re.Match[str], text: str, source: str | Path) -> Results:
    """`HResults -h` prints percentages, so the counts come from the matrix, if it agrees."""
    sentence_count = int(summary[1])
    *percentages, _, sentence_error_rate = map(float, re.findall(r"-?\d+\.\d\d", summary[2]))
    matrices = _parse_matrix(text.splitlines(), source)
    if not matrices:
        cause = "has only percentages: run HResults with -p, which adds the counts, or without -h"
        raise InputError(source, cause)
    candidates = set()
    for matrix in matrices:
        deletion_count, insertion_count = (
            sum(row[-1] for row in matrix.cells),
            sum(matrix.insertions),
        )
        reference_count = sum(map(sum, matrix.cells))
        # Truncation can hide which cells are hits, but then the percentage gives their sum.
        hit_count = sum(
            count
            for row_label, row in zip(matrix.rows, matrix.cells, strict=True)
            for column_label, count in zip(matrix.columns, row, strict=False)
            if column_label[:ROW_LABEL_LENGTH] == row_label
        )
        for hits in (hit_count, round(percentages[0] * reference_count / 100)):
            values = (
                hits,
                reference_count - hits - deletion_count,
                deletion_count,
                insertion_count,
            )
            if all(
                abs(100 * value - percentage * reference_count) <= 0.0051 * reference_count
                for value, percentage in zip(values, percentages, strict=True)
            ):
                candidates.add(Counts(*values))
                break
    if len(candidates) != 1:
        cause = "the matrix does not determine the summary's counts: run HResults without -h"
        raise InputError(source, cause)
    correct_count = round(sentence_count * (100 - sentence_error_rate) / 100)
    return Results(source, candidates.pop(), sentence_count, correct_count, matrices)


def _parse_matrix(lines: list[str], source: str | Path) -> tuple[PrintedMatrix, ...]:
    start = next((n + 1 for n, line in enumerate(lines) if "Confusion Matrix" in line), None)
    if start is None:
        return ()
    body = [(n + 1, line) for n, line in enumerate(lines) if n >= start and line.strip()]
    heading_index = next((n for n, (_, line) in enumerate(body) if MATRIX_HEADING in line), None)
    insertion_index = next(
        (n for n, (_, line) in enumerate(body) if re.match(r"Ins\b", line)), None
    )
    if heading_index is None or insertion_index is None or insertion_index < heading_index:
        raise InputError(source, "its confusion matrix is truncated", line=start)
    columns = _parse_column_labels(
        [line.split(MATRIX_HEADING)[0] for _, line in body[: heading_index + 1]]
    )
    row_candidates = []
    for line_number, line in body[heading_index + 1 : insertion_index + 1]:
        # The insertion row has no space after its label, and no deletion count.
        is_label_row = line_number != body[insertion_index][0]
        cell_count = len(columns) + is_label_row
        cell_text = line[ROW_LABEL_LENGTH + is_label_row :].split("[")[0]
        row_candidates.append(_parse_row(cell_text, cell_count))
        if not row_candidates[-1]:
            raise InputError(
                source, f"expected {cell_count} counts in this row of the matrix", line_number
            )
    if prod(map(len, row_candidates)) > _MAX_CANDIDATES:
        raise InputError(
            source, "its confusion matrix has too many unseparated large counts", line=start
        )
    rows = tuple(
        line[:ROW_LABEL_LENGTH].strip() for _, line in body[heading_index + 1 : insertion_index]
    )
    return tuple(
        PrintedMatrix(rows, columns, cells[:-1], cells[-1]) for cells in product(*row_candidates)
    )


def _parse_column_labels(lines: list[str]) -> tuple[str, ...]:
    """Parse the column labels, which are printed vertically in every fourth text column."""
    letters = [line[7::4] for line in lines]
    count = len(letters[0].rstrip())
    return tuple("".join(row[n : n + 1] for row in letters).strip() for n in range(count))


def _parse_row(text: str, cell_count: int) -> list[_Row]:
    """Return every parse of `text` as `cell_count` counts.

    A count occupies 4 characters, or more if it is at least 10000 or has overflowed to a negative.
    """
    text = text.rstrip()
    if len(text) == 4 * cell_count and _SEPARATED_CELLS.fullmatch(text):
        return [tuple(map(int, text.split()))]

    @cache
    def parse_suffix(start: int, remaining_count: int) -> list[_Row]:
        if start == len(text) or not remaining_count:
            return [()] * (start == len(text) and not remaining_count)
        candidates: list[_Row] = []
        for stop in range(start + 4, min(start + 8, len(text)) + 1):
            if _CELL.fullmatch(text, start, stop):
                count = int(text[start:stop])
                count += COUNT_MODULUS * (count < 0)
                candidates += [(count, *rest) for rest in parse_suffix(stop, remaining_count - 1)]
        return candidates[: _MAX_CANDIDATES + 1]

    return parse_suffix(0, cell_count) if cell_count <= MAX_MATRIX_LABELS + 1 else []
