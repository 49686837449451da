"""The tables and tiles of a sweep, shared by its page, its CSV file and its terminal summary."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

from vsr_htk.analysis.outcome import PublishedResult
from vsr_htk.analysis.resubstitution import RESUBSTITUTION_LABEL, format_set_name
from vsr_htk.analysis.sweep import (
    Setting,
    Sweep,
    TaskResult,
    compute_margin,
    format_setting,
    group_results,
    select_best_above_chance,
    select_best_on_dev,
)
from vsr_htk.report import notices
from vsr_htk.report.page import Cell, PValue, Section, Table, Tile
from vsr_htk.report.published_table import NamedScores, build_published_section
from vsr_htk.report.run_tables import CHANCE_DEFINITION, build_score_cells, make_optional_cell
from vsr_htk.report.table_formats import format_cell
from vsr_htk.report.wording import format_percentage

NO_DEV_REASON = "there is no dev set, and selecting on the reported scores would bias them upwards"
_GAIN_DEFINITION = (
    "Phoneme models are those of the same other settings, with both transcripts converted to that "
    "map's visemes and aligned again. Gain is the accuracy of the viseme models minus theirs."
)


def get_resubstitution_clause(sweep: Sweep) -> str:
    return notices.SOME_CELLS if sweep.resubstitution else ""


def format_units(results: Iterable[TaskResult]) -> str:
    return " and ".join(dict.fromkeys(result.unit for result in results)).capitalize()


def build_sweep_table(sweep: Sweep) -> Table:
    """Return a row for each setting and task, and one for a setting whose cells all failed."""
    rows: list[dict[str, Cell]] = []
    for setting in sweep.settings:
        leading_cells = {**setting.values, "Status": _format_status(setting)}
        trailing_cells = {
            "Cells": " ".join(setting.cell_directories),
            "Error": "; ".join(dict.fromkeys(setting.errors.values())),
        }
        for result in setting.results or [None]:
            row: dict[str, Cell] = {}
            if sweep.resubstitution and result:
                row[RESUBSTITUTION_LABEL] = notices.THIS_RUN if result.resubstitution else "no"
            result_cells = _build_result_cells(result) if result else {}
            rows.append({**row, **leading_cells, **result_cells, **trailing_cells})
    # The row with the most columns determines their order.
    widest_row = max(rows, key=len) if rows else {}
    empty_row: dict[str, Cell] = dict.fromkeys(widest_row, "")
    caption = (
        f"Columns without “Dev” score the {sweep.set_name or 'test'} set. Folds are pooled. "
        "Intervals come from resampling utterances, each with its repeats in other folds. "
        f"{CHANCE_DEFINITION}"
    )
    if any(result.gain for setting in sweep.settings for result in setting.results):
        caption += f" {_GAIN_DEFINITION}"
    table = Table.from_records("sweep", "Every setting", caption, [empty_row | row for row in rows])
    key_column_count = table.header.index("Status") + 1 if rows else 1
    key_column_count += "Unit" in table.header
    clause = get_resubstitution_clause(sweep)
    return replace(table, resubstitution=clause, key_column_count=key_column_count)


def _format_status(setting: Setting) -> str:
    fold_count, failure_count = len(setting.cell_directories), len(setting.errors)
    if failure_count == fold_count:
        return "failed"
    return f"only {fold_count - failure_count} of {fold_count} folds" if failure_count else "done"


def _build_result_cells(result: TaskResult) -> dict[str, Cell]:
    """Return every column, so that all results have the same column order."""
    dev, mapped, gain = result.dev_scores, result.mapped_scores, result.gain
    return {
        "Unit": result.unit,
        "Classes": make_optional_cell(result.class_count),
        "Audio weight": ", ".join(f"{weight:g}" for weight in result.audio_weights),
        **build_score_cells(result.scores),
        "Dev N": dev.counts.N if dev else "",
        "Dev correct": dev.correct if dev else "",
        "Dev accuracy": dev.accuracy if dev else "",
        "Dev accuracy 95%": make_optional_cell(dev.accuracy_interval) if dev else "",
        "Dev chance accuracy": make_optional_cell(dev.chance_accuracy) if dev else "",
        "Phoneme models correct": mapped.correct if mapped else "",
        "Phoneme models accuracy": mapped.accuracy if mapped else "",
        "Gain": gain.difference if gain else "",
        "Gain 95%": gain.interval if gain else "",
        "Gain p": PValue(gain.p) if gain else "",
    }


def build_pooled_rows(sweep: Sweep, task: str) -> list[dict[str, Cell]]:
    """Return the columns of `build_sweep_table` that fit a terminal."""
    return [
        {
            "setting": _format_result_name(result, sweep),
            "dev accuracy": make_optional_cell(result.dev_counts.accuracy),
            "accuracy": result.scores.accuracy,
            "accuracy 95%": make_optional_cell(result.scores.accuracy_interval),
            "correct": result.scores.correct,
            "correct 95%": make_optional_cell(result.scores.correct_interval),
        }
        for result in sweep.select_results(task)
    ]


def _format_result_name(result: TaskResult, sweep: Sweep) -> str:
    name = format_setting(result, sweep.keys) or sweep.name
    # If only some settings score training data, the name of the sweep's set does not say which.
    if result.resubstitution and sweep.set_name != (set_name := format_set_name("test", True)):
        name += f" on {set_name}"
    return name if result.has_all_folds else f"{name} (folds missing)"


def build_selection_tiles(sweep: Sweep, task: str) -> list[Tile]:
    """Return the best setting on dev and, if it is another map, the furthest above chance."""
    results = sweep.select_results(task)
    if not results:
        return []
    best = select_best_on_dev(results)
    if best is None:
        return [Tile(f"Best setting, {format_units(results).lower()}", "none", NO_DEV_REASON)]
    tiles = [_build_result_tile("Best on dev", best, sweep)]
    has_several_maps = len({result.map_name for result in results}) > 1
    furthest = select_best_above_chance(results) if has_several_maps else None
    if furthest and furthest is not best:
        tiles.append(_build_result_tile("Furthest above chance on dev", furthest, sweep))
    return tiles


def _build_result_tile(label: str, result: TaskResult, sweep: Sweep) -> Tile:
    set_name = format_set_name(result.split, result.resubstitution)
    lines = [
        _format_result_name(result, sweep),
        f"accuracy on {set_name}",
        f"by chance {format_cell(result.scores.chance_accuracy)}",
        f"on dev {format_cell(result.dev_counts.accuracy)}",
    ]
    if result.unit == "words":
        lines.append(notices.format_word_scores(result.scores.wer, result.scores.sentence_accuracy))
    return Tile(
        f"{label}, {result.unit}", format_percentage(result.scores.accuracy), "\n".join(lines)
    )


def compare_sweep_with_published(sweep: Sweep) -> Section | None:
    """Return each published result followed by the settings that have its units, if any do."""
    results_by_published: dict[PublishedResult, list[TaskResult]] = {}
    for result in sweep.select_results("phones"):
        for published in result.published:
            results_by_published.setdefault(published, []).append(result)
    rows: list[NamedScores] = []
    for published, results in results_by_published.items():
        best = select_best_on_dev(results) if len(results) > 1 else None
        rows.append((published.name, published.scores))
        for result in results:
            suffix = " (best on dev)" if result is best else ""
            rows.append((f"Ours: {_format_result_name(result, sweep)}{suffix}", result.scores))
    if not rows:
        return None
    section = build_published_section(rows, results_by_published)
    return section._replace(text=f"{section.text} Ours are on the {sweep.set_name} set.")


def build_map_table(results: Sequence[TaskResult], map_key: str) -> Table:
    """Return the mean scores of each map, ranked on dev if every result has a dev set."""
    groups = list(group_results(results, [map_key]).items())
    has_dev = all(result.dev_scores for result in results)
    if has_dev:
        groups.sort(key=lambda item: -fmean(compute_margin(r.dev_scores) for r in item[1]))
    rows: list[dict[str, Cell]] = [
        {
            "Map": name,
            "Classes": make_optional_cell(group[0].class_count),
            "Settings": len(group),
            "Dev accuracy": _compute_mean(r.dev_counts.accuracy for r in group),
            "Dev accuracy above chance": _compute_mean(
                compute_margin(r.dev_scores) if r.dev_scores else None for r in group
            ),
            "Correct": _compute_mean(r.scores.correct for r in group),
            "Chance correct": _compute_mean(r.scores.chance_correct for r in group),
            "Accuracy": _compute_mean(r.scores.accuracy for r in group),
            "Chance accuracy": _compute_mean(r.scores.chance_accuracy for r in group),
            "Accuracy above chance": _compute_mean(compute_margin(r.scores) for r in group),
            "Phoneme models accuracy": _compute_mean(
                r.mapped_scores.accuracy if r.mapped_scores else None for r in group
            ),
            "Gain": _compute_mean(r.gain.difference if r.gain else None for r in group),
        }
        for name, group in groups
    ]
    title = "The maps, " + ("furthest above chance on dev first" if has_dev else "not ranked")
    caption = (
        f"Means over the other settings. Fewer classes score higher by chance. {CHANCE_DEFINITION}"
    )
    if any(result.gain for result in results):
        caption += f" {_GAIN_DEFINITION}"
    return Table.from_records(f"{results[0].task}_maps", title, caption, rows)


def _compute_mean(values: Iterable[float | None]) -> Cell:
    """Return the mean, or the empty cell if any value is None."""
    all_values = list(values)
    defined_values = [value for value in all_values if value is not None]
    return fmean(defined_values) if len(defined_values) == len(all_values) else ""
