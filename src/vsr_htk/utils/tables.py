"""Read and write delimited tables, including those that spreadsheets export.

`read_rows` splits a file into rows and `find_table` locates the header among them. `read_table`
combines both steps for a table whose column names are fixed.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text, write_atomic

SEPARATORS = ",;\t|"
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_SEPARATOR_HINT = re.compile(r"\Asep=.$", re.IGNORECASE | re.MULTILINE)
_OPEN_QUOTE = (
    'a cell opens a quote (") that this line does not close, so it would contain the rows below; '
    "close or remove the quote"
)


class Row(NamedTuple):
    """The cells of one row, with the number of its first line, counted from 1."""

    line: int
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.get_cell(0).startswith("#")

    def get_cell(self, column: int) -> str:
        """Return the cell at index `column`, or "" if the row is shorter."""
        return self.cells[column] if column < len(self.cells) else ""

    def find_columns(self, heading: re.Pattern[str]) -> list[int]:
        """Return the indices of the cells that fully match `heading`."""
        return [column for column, cell in enumerate(self.cells) if heading.fullmatch(cell)]

    def has_headings(self, *headings: re.Pattern[str]) -> bool:
        """Return whether each of `headings` matches a cell."""
        return all(map(self.find_columns, headings))


class Table(NamedTuple):
    """A header and the rows below it."""

    header: Row
    rows: list[Row]


class Record(NamedTuple):
    """The cells of one row by lower-case column name, with its line number counted from 1."""

    line: int
    values: dict[str, str]


class _Parse(NamedTuple):
    """The result of splitting a file at one separator."""

    rows: list[Row]
    error: InputError | None

    def get_rows(self) -> list[Row]:
        if self.error:
            raise self.error
        return self.rows


def read_rows(path: Path) -> list[Row]:
    """Return the non-empty rows, split at the separator that gives the most uniform width."""
    return max(_parse_with_each_separator(path), key=_score_regularity).get_rows()


def find_table(rows: list[Row], is_header: Callable[[Row], bool]) -> Table | None:
    """Return the table at the first row that satisfies `is_header`, dropping titles above it."""
    for index, row in enumerate(rows):
        if is_header(row):
            return Table(row, rows[index + 1 :])
    return None


def read_table(
    path: Path, required: Sequence[str], substitutes: Mapping[str, str] | None = None
) -> list[Record]:
    """Return the records below the first row that has every lower-case name in `required`.

    `substitutes` maps a required name to another that the header may have instead.
    """

    def find_missing_columns(row: Row) -> list[str]:
        names = {cell.lower() for cell in row.cells}
        names |= {name for name, other in (substitutes or {}).items() if other in names}
        return [name for name in required if name not in names]

    parses = _parse_with_each_separator(path)
    for parse in parses:
        if table := find_table(parse.rows, lambda row: not find_missing_columns(row)):
            _check_titles(path, parse.get_rows(), table.header, required)
            return _build_records(path, table)
    missing = min(
        (find_missing_columns(row) for parse in parses for row in parse.rows),
        key=len,
        default=required,
    )
    raise InputError(
        path,
        f"needs a header row with the columns {', '.join(required)}; missing: {', '.join(missing)}",
    )


def check_row_widths(path: Path, table: Table) -> None:
    """Raise InputError if a row has a value beyond the header's last column."""
    for line, cells in table.rows:
        if any(cells[len(table.header.cells) :]):
            cause = "has more cells than the header; quote any text that contains the separator"
            raise InputError(path, cause, line)


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_atomic(path, format_csv(rows))


def format_csv(rows: Iterable[Sequence[object]]) -> str:
    """Return `rows` as CSV, escaping text that a spreadsheet would evaluate as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_escape_formula, row) for row in rows)
    return buffer.getvalue()


def _parse_with_each_separator(path: Path) -> list[_Parse]:
    """Return the file's non-empty rows once for each of `SEPARATORS`."""
    text = _SEPARATOR_HINT.sub("", read_text(path))
    # The final empty line makes a quote that is left open on the last row span two lines.
    lines = [f"{line}\n" for line in [*text.split("\n"), ""]]
    return [_parse_lines(path, lines, separator) for separator in SEPARATORS]


def _parse_lines(path: Path, lines: list[str], separator: str) -> _Parse:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    start, error = 0, None
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                width = min(len(cells), len(rows[-1].cells) if rows else len(cells))
                _check_multiline_row(lines[start : reader.line_num], separator, width)
            if any(row_cells := list(map(_unescape_cell, cells))):
                rows.append(Row(start + 1, row_cells))
            start = reader.line_num
    except csv.Error as csv_error:
        cause = _OPEN_QUOTE if reader.line_num > start + 1 else f"is not a table ({csv_error})"
        error = InputError(path, cause, start + 1)
        # These rows only show whether `separator` is the file's, and so whether `error` applies.
        rows += [
            Row(number, [cell.strip().strip('"') for cell in line.split(separator)])
            for number, line in enumerate(lines[start:], start + 1)
        ]
    return _Parse(rows, error)


def _check_multiline_row(lines: list[str], separator: str, width: int) -> None:
    """Raise csv.Error unless `lines` are one row of `width` cells, with quoted line breaks."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    if sum(line.count(separator) >= width - 1 for line in lines) > 1:
        raise csv.Error("a quoted cell contains whole rows")


def _score_regularity(parse: _Parse) -> tuple[int, int]:
    """Return (row_count, width) for the most common width above one cell."""
    width_counts = Counter(len(row.cells) for row in parse.rows if len(row.cells) > 1)
    return max(((count, width) for width, count in width_counts.items()), default=(0, 0))


def _check_titles(path: Path, rows: list[Row], header: Row, required: Sequence[str]) -> None:
    """Raise InputError if the rows above `header` are data, as after sorting a whole sheet."""
    columns = [index for index, name in enumerate(header.cells) if name.lower() in required]
    data_rows = [
        row
        for row in rows
        if row.line < header.line
        and not row.is_comment
        and len(row.cells) == len(header.cells)
        and all(map(row.get_cell, columns))
    ]
    # One row of two cells is more probably a title that contains the separator.
    if len(data_rows) * len(header.cells) > 2:
        cause = (
            f"this row is above the header on line {header.line}; "
            "move the header to the top, or start a title with #"
        )
        raise InputError(path, cause, data_rows[0].line)


def _build_records(path: Path, table: Table) -> list[Record]:
    names = [cell.lower() for cell in table.header.cells]
    if duplicates := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(path, f"the column {duplicates[0]!r} appears twice", table.header.line)
    check_row_widths(path, table)
    records = []
    for line, cells in table.rows:
        padded = cells + [""] * (len(names) - len(cells))
        records.append(Record(line, dict(zip(names, padded, strict=False))))
    return records


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell


def _unescape_cell(cell: str) -> str:
    """Strip surrounding whitespace and reverse `_escape_formula`."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_PREFIXES) else cell
