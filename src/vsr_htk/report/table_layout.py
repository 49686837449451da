"""Split a table that is wider than the page into parts, each of which repeats the key columns."""

from vsr_htk.report.page import Table
from vsr_htk.report.table_formats import find_numeric_columns, format_cell

# In CSS pixels. These follow page.css, with a character width that suits its widest fonts.
_PAGE_WIDTH = 1130
_CHARACTER_WIDTH, _CELL_PADDING = 8.3, 16
_MATRIX_CHARACTER_WIDTH, _MATRIX_CELL_PADDING = 7.2, 6
_MAX_TEXT_LENGTH = 18  # Longer text wraps.


def split_columns(table: Table) -> list[list[int]]:
    """Return the column indices of each part. Most tables have one part."""
    widths = _estimate_widths(table)
    keys = list(range(min(table.key_column_count, len(widths))))
    key_width = sum(widths[index] for index in keys)
    parts, used_width = [list(keys)], key_width
    for index in range(len(keys), len(widths)):
        if used_width + widths[index] > _PAGE_WIDTH and parts[-1] != keys:
            parts.append(list(keys))
            used_width = key_width
        parts[-1].append(index)
        used_width += widths[index]
    return parts


def _estimate_widths(table: Table) -> list[float]:
    character_width, padding = (
        (_MATRIX_CHARACTER_WIDTH, _MATRIX_CELL_PADDING)
        if table.is_matrix
        else (_CHARACTER_WIDTH, _CELL_PADDING)
    )
    widths = []
    for index, is_numeric in enumerate(find_numeric_columns(table)):
        cell_length = max((len(format_cell(row[index])) for row in table.rows), default=0)
        heading_length = max(map(len, table.header[index].split()), default=0)
        length = max(cell_length, heading_length)
        widths.append(
            padding + character_width * (length if is_numeric else min(length, _MAX_TEXT_LENGTH))
        )
    return widths
