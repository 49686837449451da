"""Format a table's cells as text, as CSV rows and as LaTeX."""

from vsr_htk.analysis.resubstitution import RESUBSTITUTION_LABEL
from vsr_htk.report.latex_text import UNICODE_MACRO, UNICODE_PREAMBLE, escape_latex
from vsr_htk.report.page import Cell, PValue, Table

UNDEFINED = "undefined"


def format_cell(cell: Cell) -> str:
    """Format a cell for display."""
    if cell is None:
        return UNDEFINED
    if isinstance(cell, tuple):
        return f"{format_cell(cell[0])} to {format_cell(cell[1])}"
    if isinstance(cell, PValue):
        return f"{cell:.2g}" if cell < 0.01 else f"{cell:.3f}"
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)


def find_numeric_columns(table: Table) -> list[bool]:
    """Return, for each column, whether any of its cells is not a string."""
    return [
        any(not isinstance(row[index], str) for row in table.rows)
        for index in range(len(table.header))
    ]


def build_csv_rows(table: Table) -> list[list[object]]:
    """Return the header and the rows, with six decimals and two columns for each interval.

    A resubstitution notice is the first column, so that the first line is still the header. In a
    confusion matrix it replaces the corner cell, which `read_confusion_csv` does not interpret.
    """
    columns: list[list[object]] = []
    for index, name in enumerate(table.header):
        cells = [row[index] for row in table.rows]
        if any(isinstance(cell, tuple) for cell in cells):
            for side, suffix in enumerate(("low", "high")):
                bounds = [cell[side] if isinstance(cell, tuple) else cell for cell in cells]
                columns.append([f"{name} {suffix}", *map(_convert_csv_value, bounds)])
        else:
            columns.append([name, *map(_convert_csv_value, cells)])
    if table.resubstitution and table.is_matrix:
        columns[0][0] = table.notice
    elif table.resubstitution and RESUBSTITUTION_LABEL not in table.header:
        columns.insert(0, [RESUBSTITUTION_LABEL, *[table.resubstitution] * len(table.rows)])
    return [list(row) for row in zip(*columns, strict=True)]


def _convert_csv_value(cell: Cell) -> object:
    if cell is None:
        return UNDEFINED
    return round(float(cell), 6) if isinstance(cell, float) else cell


def format_latex(table: Table) -> str:
    """Return a `tabular` environment that needs no package."""
    header, *rows = (
        " & ".join(escape_latex(format_cell(cell)) for cell in row) + r" \\"
        for row in [table.header, *table.rows]
    )
    alignment = "".join("r" if is_numeric else "l" for is_numeric in find_numeric_columns(table))
    lines = [rf"\begin{{tabular}}{{{alignment}}}"]
    if any(UNICODE_MACRO in line for line in [header, *rows]):
        lines.insert(0, UNICODE_PREAMBLE)
    if table.notice:
        lines.append(rf"\multicolumn{{{len(table.header)}}}{{l}}{{\textbf{{{table.notice}}}}} \\")
    rule = r"\hline"
    return "\n".join([*lines, rule, header, rule, *rows, rule, r"\end{tabular}", ""])
