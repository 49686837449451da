"""The content of a sweep's page, in reading order."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from vsr_htk.analysis.findings import MAX_LABELS
from vsr_htk.analysis.sweep import (
    TASKS,
    Sweep,
    TaskResult,
    format_setting,
    group_results,
    select_best_on_dev,
)
from vsr_htk.analysis.sweep_noise import list_noise_curves
from vsr_htk.report import sweep_charts, sweep_tables, viseme_charts
from vsr_htk.report.analysis_page import build_matrix_table
from vsr_htk.report.notices import format_resubstitution_notice
from vsr_htk.report.page import Block, Page, Section, Table, Tile, mark_resubstitution
from vsr_htk.report.sweep_noise_page import build_noise_section
from vsr_htk.report.sweep_noise_tables import build_noise_tiles, list_effective_gains
from vsr_htk.report.wording import SYNTHETIC_DATA_WARNING

_MAX_MATRICES = 8


def build_sweep_page(sweep: Sweep) -> Page:
    cell_count = sum(len(setting.cell_directories) for setting in sweep.settings)
    errors = [item for setting in sweep.settings for item in setting.errors.items()]
    warnings = [SYNTHETIC_DATA_WARNING] * sweep.synthetic + list(sweep.warnings)
    sections = []
    tiles = [
        Tile("Cells done", f"{cell_count - len(errors)} of {cell_count}", ", ".join(sweep.keys))
    ]
    if errors:
        warnings.append(
            f"{len(errors)} of {cell_count} cells failed, and are missing from the scores."
        )
        error_table = Table("failed", "Errors", "", ("Cell", "Error"), errors)
        sections.append(Section("Failed cells", "", [error_table]))
    for task in TASKS:
        if curves := list_noise_curves(sweep, task):
            gains = list_effective_gains(curves)
            sections.append(build_noise_section(curves, gains))
            tiles += build_noise_tiles(curves, gains)
        elif results := sweep.select_results(task):
            text = ""
            if select_best_on_dev(results) is None:
                text = f"No best setting is selected: {sweep_tables.NO_DEV_REASON}."
            blocks = list(_build_task_blocks(sweep, results))
            sections.append(Section(sweep_tables.format_units(results), text, blocks))
            tiles += sweep_tables.build_selection_tiles(sweep, task)
    text = f"By vsr-htk {version('vsr-htk')}. For a cell's own report, analyse its directory."
    sections.append(Section("All results", text, [sweep_tables.build_sweep_table(sweep)]))
    subtitle = f"A sweep of {len(sweep.settings)} settings"
    subtitle += f", scored on the {sweep.set_name} set" if sweep.set_name else ""
    clause = sweep_tables.get_resubstitution_clause(sweep)
    published_section = sweep_tables.compare_sweep_with_published(sweep)
    return Page(
        sweep.name,
        subtitle,
        warnings,
        None,
        tiles,
        mark_resubstitution(sections, clause),
        notice=format_resubstitution_notice(clause),
        opening_sections=mark_resubstitution([*filter(None, [published_section])], clause),
    )


def _build_task_blocks(sweep: Sweep, results: Sequence[TaskResult]) -> Iterator[Block]:
    task = results[0].task
    value_counts = {key: len({result.values[key] for result in results}) for key in sweep.keys}
    # The map is first, as in Cappelletta and Harte's figures, then the keys with the most values.
    keys = sorted(
        (key for key, count in value_counts.items() if count > 1),
        key=lambda key: (key != sweep.map_key, -value_counts[key]),
    )
    map_keys = [key for key in keys if key == sweep.map_key]
    if map_keys:
        yield sweep_tables.build_map_table(results, map_keys[0])
    axes = [
        (key, [other for other in keys if other != key], f"{task}_{number}")
        for number, key in enumerate(keys, start=1)
    ]
    for key, other_keys, name in axes:
        is_numeric = sweep_charts.is_numeric_axis(results, key)
        if key == keys[0] or is_numeric:
            yield from sweep_charts.build_score_charts(results, key, other_keys, name)
        if is_numeric:
            yield sweep_charts.build_error_chart(results, key, other_keys, name)
    if tuned := [result for result in results if len(result.correct_by_mixture_count) > 1]:
        for key, other_keys, name in axes:
            yield sweep_charts.build_mixture_chart(tuned, key, other_keys, name)
    if task == "phones":
        yield from _build_confusion_blocks(results, map_keys, keys)


def _build_confusion_blocks(
    results: Sequence[TaskResult], map_keys: Sequence[str], keys: Sequence[str]
) -> list[Block]:
    """Return the confusions of each map's only setting, or of its best setting on dev.

    These correspond to Figures 5 and 6 of Cappelletta and Harte (2012).
    """
    charts: list[Block] = []
    tables: list[Block] = []
    groups = list(group_results(results, map_keys).values())[:_MAX_MATRICES]
    for number, group in enumerate(groups, start=1):
        best = group[0] if len(group) == 1 else select_best_on_dev(group)
        if best and len(best.confusion.labels) <= MAX_LABELS:
            name, confusion = f"confusion_{number}", best.confusion
            setting = format_setting(best, keys) or "all folds"
            setting += " (best on dev)" if len(group) > 1 else ""
            singletons = [[label] for label in confusion.labels]
            charts.append(
                viseme_charts.build_heat_map(name, f"Confusions: {setting}", confusion, singletons)
            )
            tables.append(build_matrix_table(name, f"Counts: {setting}", confusion))
    return charts + tables
