"""Print notices, warnings and tables to the terminal."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from vsr_htk.report import notices
from vsr_htk.report.page import Cell, Table
from vsr_htk.report.table_formats import find_numeric_columns, format_cell

_MAX_HEADING_WIDTH = 14


def print_resubstitution_notice(clause: str, console: Console) -> None:
    if clause:
        console.print(Text(notices.format_resubstitution_notice(clause), "bold red"))


def print_warnings(warnings: Iterable[str], console: Console) -> None:
    for warning in warnings:
        console.print(Text(warning, "yellow"))


def print_table(table: Table, console: Console, columns: Collection[str]) -> None:
    """Print those of `columns` that `table` has, in the table's order."""
    indices = [index for index, name in enumerate(table.header) if name in columns]
    is_numeric = find_numeric_columns(table)
    rows = [[format_cell(row[index]) for index in indices] for row in table.rows]
    rich_table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, index in enumerate(indices):
        name, width = table.header[index], None
        if is_numeric[index]:
            # The header wraps to the width of the numbers, which never wrap.
            words = [word[:_MAX_HEADING_WIDTH] for word in name.split()]
            width = max(map(len, [*words, *(row[position] for row in rows)]))
        rich_table.add_column(
            Text(name), justify="right" if width else "left", overflow="fold", width=width
        )
    for row in rows:
        rich_table.add_row(*map(Text, row))
    console.print(rich_table, soft_wrap=False)


def print_rows(rows: Sequence[Mapping[str, Cell]], console: Console) -> None:
    """Print rows keyed by column as a table."""
    table = Table.from_records("", "", "", rows)
    print_table(table, console, table.header)
