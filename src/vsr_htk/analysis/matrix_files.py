"""Read a confusion matrix from CSV. Rows are reference labels and columns are hypotheses."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.htk.scoring import Pair
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.tables import Row, Table, find_table, read_rows

MAX_LABELS = 2000
MAX_COUNT = 100_000_000
_DELETIONS = re.compile(r"[(<]?del(etions?|eted)?[)>]?", re.IGNORECASE)
_INSERTIONS = re.compile(r"[(<]?ins(ertions?|erted)?[)>]?", re.IGNORECASE)
_EPSILON = re.compile(r"<eps>|\*+|-+")  # Other scoring tools use these labels for both.
_TOTALS = re.compile(r"(grand )?totals?|sum|sub", re.IGNORECASE)
# Spreadsheets add thousands separators, and one or two decimal zeros, to integers.
_COUNT = re.compile(r"(\d{1,9}|[1-9]\d{0,2}(?:[,\s'’]\d{3}){1,2})(?:[.,]00?)?")


def read_confusion_csv(path: Path) -> Confusion:
    """Read counts, with an optional column `del` and row `ins`. An empty cell is zero."""
    header, rows = _read_matrix_table(path)
    hypotheses = [_parse_label(cell, _DELETIONS) for cell in header.cells[1:]]
    references = [_parse_label(row.cells[0], _INSERTIONS) for row in rows]
    # A spreadsheet's header is often in upper case while its row labels are not.
    spellings = {label.lower(): label for label in references if label and label not in hypotheses}
    hypotheses = [
        label if not label or label in references else spellings.get(label.lower(), label)
        for label in hypotheses
    ]
    _check_unique_labels(path, "column", hypotheses)
    _check_unique_labels(path, "row", references)
    labels = [label for label in dict.fromkeys([*hypotheses, *references]) if label]
    if len(labels) > MAX_LABELS:
        raise InputError(path, f"has {len(labels)} labels; the maximum is {MAX_LABELS}")
    _check_axes(path, set(filter(None, references)), set(filter(None, hypotheses)))
    counts: dict[Pair, int] = {}
    for reference, row in zip(references, rows, strict=True):
        if not row.cells[0] or any(row.cells[len(header.cells) :]):
            raise InputError(path, "this row needs a label, then a count for each column", row.line)
        if len(row.cells) < len(header.cells) - (reference is None and None in hypotheses):
            cause = f"this row has {len(row.cells)} cells and the header {len(header.cells)}"
            raise InputError(path, cause, row.line)
        for hypothesis, cell in zip(hypotheses, row.cells[1:], strict=False):
            if reference != "" and hypothesis != "" and (reference or hypothesis):
                counts[reference, hypothesis] = _parse_count(cell, path, row.line)
    if (total := sum(counts.values())) > MAX_COUNT:
        raise InputError(path, f"its counts sum to {total}; the maximum is {MAX_COUNT}")
    return Confusion.from_pairs(counts, labels, has_insertions=None in references)


def _read_matrix_table(path: Path) -> Table:
    """Read the matrix without its titles, notes and empty columns."""
    rows = read_rows(path)
    # A title fills one cell, or two if it contains the separator, so a wider header is preferred.
    table = find_table(rows, lambda row: sum(map(bool, row.cells)) > 2)
    table = table or find_table(rows, lambda row: sum(map(bool, row.cells)) > 1)
    if table is None or not table.rows:
        raise InputError(path, "is not a confusion matrix: a header of labels, then a row for each")
    # A row with one cell is a note, unless it is a label whose zero counts were left blank.
    rows = [row for row in table.rows if any(row.cells[1:]) or row.cells[0] in table.header.cells]
    rows.insert(0, table.header)
    used_columns = {column for row in rows for column, cell in enumerate(row.cells) if cell}
    header, *rows = (
        Row(line, [cell for column, cell in enumerate(cells) if column in used_columns])
        for line, cells in rows
    )
    if not all(header.cells[1:]):
        raise InputError(path, "a column of counts has no label", header.line)
    return Table(header, rows)


def _parse_label(cell: str, gap_pattern: re.Pattern[str]) -> str | None:
    """Return the label, None for deletions or insertions, or "" for totals, which are ignored."""
    if gap_pattern.fullmatch(cell) or _EPSILON.fullmatch(cell):
        return None
    return "" if _TOTALS.fullmatch(cell) else unicodedata.normalize("NFC", cell.strip("/"))


def _check_unique_labels(path: Path, axis_name: str, labels: list[str | None]) -> None:
    for label, count in Counter(labels).items():
        if count > 1 and label != "":
            raise InputError(path, f"has two {axis_name}s for {label or 'deletions or insertions'}")


def _check_axes(path: Path, references: set[str], hypotheses: set[str]) -> None:
    if any(map(_DELETIONS.fullmatch, references)) or any(map(_INSERTIONS.fullmatch, hypotheses)):
        cause = "has deletions as a row or insertions as a column: rows must be reference labels"
        raise InputError(path, cause)
    if not references & hypotheses:
        raise InputError(path, "needs the same labels in its header and in its first column")


def _parse_count(cell: str, path: Path, line: int) -> int:
    if cell in ("", "-"):
        return 0
    if match := _COUNT.fullmatch(cell):
        return int(re.sub(r"\D", "", match[1]))
    raise InputError(path, f"{cell!r} is not a count: expected an integer, not a fraction", line)
