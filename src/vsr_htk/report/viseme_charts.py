"""The figures of a confusion study."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm

from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.findings import Findings
from vsr_htk.analysis.map_results import MapResult
from vsr_htk.analysis.pairs import HISTOGRAM_STEP
from vsr_htk.report import canvas
from vsr_htk.report.canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    LIGHT_GREY,
    ORANGE,
    RED,
    SKY_BLUE,
    TEXT_COLOUR,
    Canvas,
)
from vsr_htk.report.page import Chart


def build_map_chance_chart(findings: Findings) -> Chart:
    results = sorted(findings.maps.values(), key=lambda result: result.shuffled.mean - result.intra)
    x = np.arange(len(results))
    excess = np.array([result.intra - result.shuffled.mean for result in results])
    half_widths = np.array([2 * result.shuffled.sd for result in results])
    significant = [result.name in findings.verdict.above_chance for result in results]

    def draw_axes(axes: Axes) -> None:
        canvas.draw_bars(axes, x, -half_widths, half_widths, LIGHT_GREY, 0.6)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.scatter(
            x,
            excess,
            color=[BLUE if is_significant else TEXT_COLOUR for is_significant in significant],
            s=22,
            zorder=3,
        )
        axes.set_ylabel("Intra-viseme substitutions\nabove chance")
        canvas.draw_x_labels(axes, [result.name for result in results])
        canvas.draw_legend(
            axes, {"beats chance": BLUE, "other maps": TEXT_COLOUR, "chance ± 2 sd": LIGHT_GREY}
        )

    caption = (
        "Larger classes hide more errors whatever they hold, so each map is measured from its own "
        "chance level. A map beats chance only if it does so after allowing for every map tried."
    )
    figure = Canvas(draw_axes, FULL_WIDTH, 3.6, (0.85, 1.2, 0.15, 0.3))
    return Chart("maps_against_chance", "Maps against chance", caption, figure)


def build_heat_map(
    name: str, title: str, confusion: Confusion, groups: Sequence[Sequence[str]]
) -> Chart:
    """Plot the row-normalised matrix in the order of `groups`, with a box around each group."""
    labels = [label for group in groups for label in group]
    counts = confusion.get_submatrix(labels)
    percentages = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.cumsum([0, *map(len, groups)]) - 0.5
    boxes = [[(a, a), (a, b), (b, b), (b, a), (a, a)] for a, b in pairwise(edges)]

    def draw_axes(axes: Axes) -> None:
        image = axes.imshow(
            percentages, cmap="Blues", norm=PowerNorm(0.5, 0, 100), interpolation="none"
        )
        axes.add_collection(LineCollection(boxes, colors=RED, linewidths=0.9, clip_on=False))
        axes.spines[:].set_visible(False)
        font_size = min(9, 270 / len(labels))
        canvas.draw_x_labels(axes, labels, font_size)
        canvas.draw_y_labels(axes, labels, font_size)
        axes.set_xlabel("Hypothesis", labelpad=24)
        axes.set_ylabel("Reference", labelpad=24)
        colour_bar_axes = axes.inset_axes((1.02, 0.25, 0.025, 0.5))
        axes.figure.colorbar(image, cax=colour_bar_axes, ticks=[0, 10, 50, 100], format="%d%%")

    caption = "Each row as percentages, without deletions. Each box is one class."
    figure = Canvas(draw_axes, HALF_WIDTH, 4.35, (0.52, 0.55, 0.68, 0.08))
    return Chart(name, title, caption, figure, half_width=True)


def _build_stacked_bar_canvas(
    names: Sequence[str], layers: dict[tuple[str, str], Sequence[float]]
) -> Canvas:
    """Plot stacked bars normalised to 100, from counts keyed by (legend label, colour)."""
    counts = np.array(list(layers.values()), float).reshape(len(layers), -1)
    tops = 100 * counts.cumsum(axis=0) / np.maximum(counts.sum(axis=0), 1e-9)

    def draw_axes(axes: Axes) -> None:
        for (_, colour), low, high in zip(layers, [0 * tops[0], *tops], tops, strict=False):
            canvas.draw_bars(axes, np.arange(len(names)), low, high, colour)
        axes.set(xlim=(-0.6, len(names) - 0.4), ylim=(0, 100), ylabel="Share of outputs (%)")
        canvas.draw_x_labels(
            axes, names, upright=len(names) * max(map(len, names), default=0) < 130
        )
        canvas.draw_legend(axes, dict(list(layers)))

    return Canvas(draw_axes, FULL_WIDTH, 3.0)


def build_class_cause_chart(result: MapResult) -> Chart:
    groups = result.classes
    layers: dict[tuple[str, str], Sequence[float]] = {
        ("correct", GREEN): [group.correct for group in groups],
        ("intra-viseme substitution", BLUE): [group.intra for group in groups],
        ("inter-viseme substitution", ORANGE): [group.inter_fp for group in groups],
        ("insertion", LIGHT_GREY): [group.insertions for group in groups],
    }
    caption = "After the thesis's Figure 6.1. In true visemes, blue would outweigh orange."
    title = f"Why each class of “{result.name}” is output"
    return Chart(
        "class_causes",
        title,
        caption,
        _build_stacked_bar_canvas([group.name for group in groups], layers),
    )


def build_trustworthiness_chart(findings: Findings) -> Chart:
    entries = findings.trust
    layers: dict[tuple[str, str], Sequence[float]] = {
        ("correct", GREEN): [entry.trustworthiness or 0 for entry in entries],
        ("likeliest substitution", BLUE): [sum(entry.substitutions[:1]) for entry in entries],
        ("second likeliest", SKY_BLUE): [sum(entry.substitutions[1:2]) for entry in entries],
        ("other substitutions", ORANGE): [sum(entry.substitutions[2:]) for entry in entries],
        ("insertion", LIGHT_GREY): [dict(entry.causes).get(None, 0) for entry in entries],
    }
    caption = "After Figure 7.1. A label that is never output has no bar."
    figure = _build_stacked_bar_canvas([entry.label for entry in entries], layers)
    return Chart("trustworthiness", "Why each label is output", caption, figure)


def build_directionality_chart(findings: Findings) -> Chart:
    panels = {
        "All confused pairs": findings.pair_counts,
        f"Pairs inside “{findings.focus}”": findings.maps[findings.focus].pairs,
    }

    def draw_axes(*row: Axes) -> None:
        for axes, (title, counts) in zip(row, panels.items(), strict=True):
            x = HISTOGRAM_STEP * (np.arange(len(counts.histogram)) + 0.5)
            canvas.draw_bars(axes, x, 0, counts.histogram, BLUE, 0.9 * HISTOGRAM_STEP)
            axes.plot(x, counts.histogram_chance, "_", color=ORANGE, ms=20, mew=2.5)
            axes.set_xticks([0, 20, 40, 60, 80, x[-1]], ["0", "20", "40", "60", "80", "one-way"])
            axes.set(
                title=title, xlabel="Size of directionality (%)", ylabel="Pairs", ylim=(0, None)
            )
            axes.locator_params("y", nbins=5, integer=True)
        canvas.draw_legend(row[0], {"observed": BLUE, "shuffled": ORANGE})

    caption = (
        "After Figures 7.2 and 7.3. Small counts make many pairs one-way by chance alone. Pairs "
        "whose directionality is undefined are left out."
    )
    figure = Canvas(draw_axes, FULL_WIDTH, 2.9, (0.7, 0.55, 0.15, 0.45), (1, 2))
    return Chart("directionality", "Directionality of confusions", caption, figure)


def build_dendrogram(findings: Findings) -> Chart:
    tree, class_count = findings.clustering, findings.maps["clustered"].visemes
    order, intra_merge_count = tree.get_leaf_order(), len(tree.merges) + 1 - class_count
    node_positions = {label: (float(x), 100.0) for x, label in enumerate(order)}
    links = []
    for merge in tree.merges:
        left, right = node_positions[merge.kept], node_positions.pop(merge.joined)
        links.append([left, (left[0], merge.overlap), (right[0], merge.overlap), right])
        node_positions[merge.kept] = ((left[0] + right[0]) / 2, merge.overlap)

    def draw_axes(axes: Axes) -> None:
        colours = [BLUE if index < intra_merge_count else GREY for index in range(len(links))]
        axes.add_collection(LineCollection(links, colors=colours, linewidths=1.3))
        axes.set(xlim=(-0.6, len(order) - 0.4), ylim=(100, -3), ylabel="Responses in common (%)")
        axes.spines["bottom"].set_visible(False)
        names = [findings.confusion.labels[index] for index in order]
        canvas.draw_x_labels(axes, names, upright=len(names) * max(map(len, names)) < 130)
        canvas.draw_legend(axes, {f"inside the {class_count} classes of “clustered”": BLUE})

    caption = (
        "Labels are joined by how much their responses overlap. Visemes would show as tight, low "
        "branches with long stems. Any data gives a tree, so read it with the chance test."
    )
    return Chart(
        "dendrogram",
        "Which labels are recognised alike",
        caption,
        Canvas(draw_axes, FULL_WIDTH, 3.2),
    )
