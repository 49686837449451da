"""The charts of training, tuning and speakers."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from vsr_htk.analysis.outcome import Analysis
from vsr_htk.analysis.sweep import select_best_by_mixture_count
from vsr_htk.htk.scoring import Counts
from vsr_htk.report import canvas
from vsr_htk.report.canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    ORANGE,
    RED,
    SERIES_COLOURS,
    Canvas,
)
from vsr_htk.report.page import Chart
from vsr_htk.storage.results import IterationRecord, RunResults, ScoreRecord, TuningRecord

# In the order H, S, D, I.
_OUTCOME_COLOURS = {"correct": GREEN, "substituted": ORANGE, "deleted": BLUE, "inserted": RED}


def build_likelihood_charts(iterations: Sequence[IterationRecord]) -> list[Chart]:
    """Return the chart of the log likelihood, or no chart if `iterations` is empty."""

    def draw_panel(axes: Axes) -> None:
        x = np.arange(1, len(iterations) + 1)
        axes.plot(x, [iteration.log_likelihood for iteration in iterations], ".-", color=BLUE)
        splits = x[np.flatnonzero(np.diff([iteration.mixtures for iteration in iterations]))] + 0.5
        axes.vlines(splits, 0, 1, GREY, ":", linewidth=0.7, transform=axes.get_xaxis_transform())
        axes.set(xlabel="Pass", ylabel="Log likelihood per frame")
        axes.locator_params("x", integer=True, nbins=6)

    caption = "On the training set. A dotted line marks each increase in mixtures."
    figure = Canvas(draw_panel, HALF_WIDTH, 2.8, (0.8, 0.55, 0.15, 0.35))
    chart = Chart("training", "Likelihood at each pass", caption, figure, half_width=True)
    return [chart] if iterations else []


def build_tuning_charts(results: RunResults) -> list[Chart]:
    """Return, for each task, the dev curves over the penalty and the mixture count, if varied."""
    charts = []
    for task, chosen in results.chosen.items():
        points = [
            (trial.penalty, trial)
            for trial in results.tuning
            if (trial.task, trial.mixtures, trial.scale) == (task, chosen.mixtures, chosen.scale)
            and trial.audio_weight == chosen.audio_weight
        ]
        if len(points) > 1:
            caption = f"On dev, after the thesis's Figure 5.5. Chosen: {chosen.penalty:g}."
            figure = build_outcome_canvas(points, "Insertion penalty")
            title = f"Insertion penalty, {task}"
            charts.append(Chart(f"penalty_{task}", title, caption, figure, half_width=True))
        if len(best_trials := select_best_by_mixture_count(results.tuning, task)) > 1:
            charts.append(_build_mixture_chart(task, best_trials))
    return charts


def build_outcome_canvas(
    points: Iterable[tuple[float, Counts | ScoreRecord]], x_label: str
) -> Canvas:
    """Plot the H, S, D and I of each point against its x value."""
    sorted_points = sorted(points, key=lambda point: point[0])
    x = [value for value, _ in sorted_points]
    curves = zip(*((c.H, c.S, c.D, c.I) for _, c in sorted_points), strict=True)
    curve_by_colour = dict(zip(_OUTCOME_COLOURS.values(), curves, strict=True))

    def draw_panel(axes: Axes) -> None:
        for colour, curve in curve_by_colour.items():
            axes.plot(x, curve, ".-", color=colour)
        axes.set(xlabel=x_label, ylabel="Count", ylim=(0, None))
        canvas.draw_legend(axes, _OUTCOME_COLOURS)

    return Canvas(draw_panel, HALF_WIDTH, 2.8)


def _build_mixture_chart(task: str, trials: Mapping[int, TuningRecord]) -> Chart:
    def draw_panel(axes: Axes) -> None:
        scores = np.array([(trial.correct, trial.accuracy) for trial in trials.values()], float)
        axes.plot(list(trials), scores[:, 0], ".-", color=GREEN)
        axes.plot(list(trials), scores[:, 1], ".-", color=BLUE)
        axes.set(xlabel="Mixtures per state", ylabel="Score on dev (%)")
        axes.locator_params("x", integer=True)
        canvas.draw_legend(axes, {"correct": GREEN, "accuracy": BLUE})

    caption = "Each number of mixtures at its best penalty."
    figure = Canvas(draw_panel, HALF_WIDTH, 2.8)
    return Chart(f"mixtures_{task}", f"Mixtures, {task}", caption, figure, half_width=True)


def build_speaker_charts(analysis: Analysis) -> list[Chart]:
    """Return the chart of accuracy per speaker, or no chart for fewer than two speakers."""
    colours = dict(zip(analysis.scores, SERIES_COLOURS, strict=False))

    def draw_panel(axes: Axes) -> None:
        for index, (unit, colour) in enumerate(colours.items()):
            scores = [scores_by_unit.get(unit) for scores_by_unit in analysis.speakers.values()]
            x = np.arange(len(scores)) + 0.2 * index - 0.1 * (len(colours) - 1)
            intervals = np.array([(s and s.accuracy_interval) or (np.nan, np.nan) for s in scores])
            axes.vlines(x, intervals[:, 0], intervals[:, 1], colour)
            accuracies = np.array([s and s.accuracy for s in scores], float)
            axes.plot(x, accuracies, "o", color=colour, ms=4)
        axes.set(xlim=(-0.6, len(analysis.speakers) - 0.4), ylabel="Accuracy (%)")
        canvas.draw_x_labels(axes, list(analysis.speakers), upright=len(analysis.speakers) <= 10)
        canvas.draw_legend(axes, {str(unit): colour for unit, colour in colours.items()})

    figure = Canvas(draw_panel, FULL_WIDTH, 2.8, (0.7, 0.7, 0.15, 0.35))
    chart = Chart("speakers", "Accuracy per speaker", "With 95% intervals.", figure)
    return [chart] if len(analysis.speakers) > 1 else []
