"""The terminal summary of a sweep."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from vsr_htk.analysis.resubstitution import format_set_name
from vsr_htk.analysis.sweep import TASKS, Sweep
from vsr_htk.analysis.sweep_noise import list_noise_curves
from vsr_htk.report import notices, sweep_tables, terminal
from vsr_htk.report.console_output import print_resubstitution_notice, print_rows, print_warnings
from vsr_htk.report.page import Cell
from vsr_htk.report.sweep_noise_tables import (
    build_error_rows,
    build_noise_tiles,
    list_effective_gains,
)
from vsr_htk.storage.results import RunResults


def print_sweep_summary(
    sweep_directory: Path,
    sweep: Sweep,
    results: Mapping[str, Mapping[str, Any]],
    errors: Mapping[str, str],
    console: Console,
) -> None:
    """Print the cells, the pooled settings and the best setting. Both mappings are by cell name."""
    runs = {name: RunResults.model_validate(values) for name, values in results.items()}
    print_resubstitution_notice(sweep_tables.get_resubstitution_clause(sweep), console)
    if published_section := sweep_tables.compare_sweep_with_published(sweep):
        terminal.print_published_section(published_section, console)
    print_warnings(sweep.warnings, console)
    if runs:
        console.print(Text(f"Cells, scored on the {sweep.set_name} set", "bold"))
        has_mixed_sets = len({run.resubstitution for run in runs.values()}) > 1
        print_rows([_build_cell_row(*item, has_mixed_sets) for item in runs.items()], console)
    if any(len(setting.cell_directories) > 1 for setting in sweep.settings):
        _print_pooled_scores(sweep, console)
    for task in TASKS:
        if curves := list_noise_curves(sweep, task):
            units = sweep_tables.format_units(sweep.select_results(task))
            console.print(Text(f"{units}: error rate (%) on the {sweep.set_name} set", "bold"))
            print_rows(build_error_rows(curves), console)
            tiles = build_noise_tiles(curves, list_effective_gains(curves))
        else:
            tiles = sweep_tables.build_selection_tiles(sweep, task)
        for tile in tiles:
            console.print(Text(f"{tile.label}: {tile.value} ({tile.detail})".replace("\n", "; ")))
    if sweep.synthetic:
        console.print(notices.SYNTHETIC_SCORES)
    for cell_name, error in errors.items():
        console.print(Text(f"Failed: {cell_name}: {error}"))
    console.print(Text(f"Report: {sweep_directory / 'report.html'}"))


def _build_cell_row(cell_name: str, run: RunResults, show_set: bool) -> dict[str, Cell]:
    name = re.sub(r"[\w.]+\.(?=\w+=)", "", cell_name)
    if show_set:
        name += f" on {format_set_name('test', run.resubstitution)}"
    row: dict[str, Cell] = {"cell": name}
    for prefix, set_name in (("dev ", "dev"), ("", "test")):
        phones, words = (run.scores.get(set_name, {}).get(task) for task in TASKS)
        row[f"{prefix}unit accuracy"] = phones.accuracy if phones else ""
        row[f"{prefix}unit correct"] = phones.correct if phones else ""
        row[f"{prefix}word accuracy"] = words.accuracy if words else ""
    return row | {"skipped": len(run.skipped)}


def _print_pooled_scores(sweep: Sweep, console: Console) -> None:
    for task in TASKS:
        if rows := sweep_tables.build_pooled_rows(sweep, task):
            units = sweep_tables.format_units(sweep.select_results(task))
            title = f"{units}, pooled over folds of the {sweep.set_name} set"
            console.print(Text(title, "bold"))
            print_rows(rows, console)
