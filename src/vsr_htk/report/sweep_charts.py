"""The charts of a sweep: bars over categorical axes, and curves over numeric axes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.sweep import TaskResult, group_results
from vsr_htk.report import canvas
from vsr_htk.report.canvas import FULL_WIDTH, HALF_WIDTH, SERIES_COLOURS, TEXT_COLOUR, Canvas
from vsr_htk.report.page import Chart
from vsr_htk.report.run_charts import build_outcome_canvas

_MEASURE_TITLES = {"correct": "Correctness", "accuracy": "Accuracy"}
_MAX_PANELS = 8

ColoursByLabel = dict[str, str]
ResultsByLabel = dict[str, list[TaskResult]]


def is_numeric_axis(results: Sequence[TaskResult], key: str) -> bool:
    """Return whether `key` has three or more values, all of them finite numbers."""
    try:
        values = {float(result.values[key]) for result in results}
    except ValueError:
        return False
    return len(values) > 2 and all(map(math.isfinite, values))


def build_score_charts(
    results: Sequence[TaskResult], key: str, other_keys: Sequence[str], name: str
) -> Iterator[Chart]:
    """Yield a chart of each measure over `key`.

    The first of `other_keys` determines the colour, and the rest determine the panel.
    """
    colours = dict(zip(group_results(results, other_keys[:1]), cycle(SERIES_COLOURS)))
    all_panels = group_results(results, other_keys[1:])
    panels = list(all_panels.items())[:_MAX_PANELS]
    is_numeric = is_numeric_axis(results, key)
    categories = list(dict.fromkeys(result.values[key] for result in results))
    caption = "With 95% intervals. " + ("Dotted lines are" if is_numeric else "A dash is")
    caption += " the chance level."
    if any(result.dev_scores for result in results):
        caption += " A cross is the score on dev."
    if any(result.mapped_scores for result in results) and not is_numeric:
        caption += " A diamond is the phoneme models of the same settings, scored under that map."
    if len(all_panels) > _MAX_PANELS:
        caption += f" The first {_MAX_PANELS} of {len(all_panels)} panels; the table has the rest."

    def draw_panels(measure: str, *panel_axes: Axes) -> None:
        for axes, (title, panel_results) in zip(panel_axes, panels, strict=True):
            series = group_results(panel_results, other_keys[:1])
            if is_numeric:
                _draw_curves(axes, series, colours, key, measure)
            else:
                _draw_bars(axes, series, colours, key, categories, measure)
            axes.set(title=title, ylabel=f"{_MEASURE_TITLES[measure]} (%)")
        low, high = zip(*(axes.get_ylim() for axes in panel_axes), strict=True)
        for axes in panel_axes:
            axes.set_ylim(min(low), max(high))
        if other_keys:
            canvas.draw_legend(panel_axes[0], colours)

    is_narrow = len(panels) == 1 and len(colours) <= 2 and (is_numeric or len(categories) <= 4)
    size = (HALF_WIDTH if is_narrow else FULL_WIDTH, 0.6 + 2.4 * len(panels))
    margins = (0.7, 0.6, 0.15, 0.45)
    for measure, title in _MEASURE_TITLES.items():
        figure = Canvas(partial(draw_panels, measure), *size, margins, (len(panels), 1))
        yield Chart(f"{name}_{measure}", f"{title} by {key}", caption, figure, is_narrow)


def _tabulate_measure(all_scores: Sequence[Scores | None], measure: str) -> np.ndarray:
    """Return the value, the interval's bounds and the chance level, of shape (4, score_count).

    An absent or undefined value is NaN.
    """
    table = np.full((4, len(all_scores)), np.nan)
    for index, scores in enumerate(all_scores):
        if scores:
            value, interval, chance = {
                "correct": (scores.correct, scores.correct_interval, scores.chance_correct),
                "accuracy": (scores.accuracy, scores.accuracy_interval, scores.chance_accuracy),
            }[measure]
            table[:, index] = np.array([value, *(interval or (None, None)), chance], float)
    return table


def _draw_bars(
    axes: Axes,
    series: ResultsByLabel,
    colours: ColoursByLabel,
    key: str,
    categories: list[str],
    measure: str,
) -> None:
    width = 0.8 / len(colours)
    for label, results in series.items():
        offset = (list(colours).index(label) + 0.5) * width - 0.4
        x = np.array([categories.index(result.values[key]) for result in results]) + offset
        value, low, high, chance = _tabulate_measure([r.scores for r in results], measure)
        canvas.draw_bars(axes, x, 0, value, colours[label], 0.9 * width)
        axes.vlines(x, low, high, TEXT_COLOUR, linewidth=1)
        axes.hlines(chance, x - 0.45 * width, x + 0.45 * width, TEXT_COLOUR, linewidth=1.6)
        mapped = _tabulate_measure([result.mapped_scores for result in results], measure)[0]
        axes.plot(x, mapped, "D", ms=4.5, mfc="white", mec=TEXT_COLOUR)
        dev = _tabulate_measure([result.dev_scores for result in results], measure)[0]
        axes.plot(x - 0.28 * width, dev, "x", ms=4.5, color=TEXT_COLOUR)
    axes.set_xlim(-0.5, len(categories) - 0.5)
    axes.axhline(0, color=TEXT_COLOUR, linewidth=0.5)
    axes.spines["bottom"].set_visible(False)
    canvas.draw_x_labels(axes, categories, 9, upright=sum(map(len, categories)) < 110)


def _draw_curves(
    axes: Axes, series: ResultsByLabel, colours: ColoursByLabel, key: str, measure: str
) -> None:
    for label, unsorted_results in series.items():
        results = sorted(unsorted_results, key=lambda result: float(result.values[key]))
        x = [float(result.values[key]) for result in results]
        value, low, high, chance = _tabulate_measure([r.scores for r in results], measure)
        axes.vlines(x, low, high, colours[label], linewidth=1)
        axes.plot(x, value, ".-", color=colours[label])
        axes.plot(x, chance, ":", color=colours[label])
        dev = _tabulate_measure([result.dev_scores for result in results], measure)[0]
        axes.plot(x, dev, "x", ms=4.5, color=colours[label])
    axes.set_xlabel(key)


def _select_largest_group(
    results: Sequence[TaskResult], other_keys: Sequence[str]
) -> tuple[str, list[TaskResult]]:
    """Return a caption suffix and the largest group of results that agree on `other_keys`."""
    label, group = max(group_results(results, other_keys).items(), key=lambda item: len(item[1]))
    return f" With {label}." if label else "", group


def build_error_chart(
    results: Sequence[TaskResult], key: str, other_keys: Sequence[str], name: str
) -> Chart:
    """Plot H, S, D and I over the numeric axis `key`."""
    caption_suffix, group = _select_largest_group(results, other_keys)
    figure = build_outcome_canvas([(float(r.values[key]), r.counts) for r in group], key)
    caption = f"After Figure 5.5 of Ramage 2013.{caption_suffix}"
    return Chart(f"{name}_errors", f"Errors by {key}", caption, figure, half_width=True)


def build_mixture_chart(
    results: Sequence[TaskResult], key: str, other_keys: Sequence[str], name: str
) -> Chart:
    """Plot dev correctness over the mixture count, with a curve for each value of `key`."""
    caption_suffix, group = _select_largest_group(results, other_keys)
    colours = dict(zip(group_results(group, [key]), cycle(SERIES_COLOURS)))

    def draw_panel(axes: Axes) -> None:
        for result, colour in zip(group, colours.values(), strict=True):
            curve = result.correct_by_mixture_count
            axes.plot(list(curve), list(curve.values()), ".-", color=colour)
        axes.set(xlabel="Mixtures per state", ylabel="Correctness on dev (%)")
        axes.locator_params("x", integer=True)
        canvas.draw_legend(axes, colours)

    caption = f"After Figures 1 and 2 of Cappelletta and Harte 2012.{caption_suffix}"
    figure = Canvas(draw_panel, HALF_WIDTH, 3.1, (0.7, 0.55, 0.15, 0.55))
    return Chart(f"{name}_mixtures", f"Mixtures, by {key}", caption, figure, half_width=True)
