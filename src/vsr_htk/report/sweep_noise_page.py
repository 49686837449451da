"""The section of a sweep's page that shows the error rate against the SNR."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from vsr_htk.analysis.sweep_noise import REFERENCE_SNR, EffectiveGain, NoiseCurve
from vsr_htk.report import canvas, sweep_noise_tables, sweep_tables
from vsr_htk.report.canvas import FULL_WIDTH, LIGHT_GREY, SERIES_COLOURS, TEXT_COLOUR, Canvas
from vsr_htk.report.page import Block, Chart, Section, Table

_LOG_TICKS = (0, 1, 2, 5, 10, 20, 50, 100)
_CURVE_SPREAD = 0.16  # The width over which the curves are offset, as a fraction of an SNR step.


def build_noise_section(curves: Sequence[NoiseCurve], gains: Sequence[EffectiveGain]) -> Section:
    results = [result for curve in curves for result in curve.results.values()]
    task = results[0].task
    rows = sweep_noise_tables.build_error_rows(curves)
    blocks: list[Block] = [
        _build_error_chart(curves, gains, f"{task}_snr"),
        Table.from_records(f"{task}_snr", "Error rate (%) by SNR", "", rows),
        sweep_noise_tables.build_fusion_table(curves, f"{task}_fusion"),
    ]
    text = sweep_noise_tables.GAIN_DEFINITION if gains else ""
    return Section(f"{sweep_tables.format_units(results)} in noise", text, blocks)


def _build_error_chart(
    curves: Sequence[NoiseCurve], gains: Sequence[EffectiveGain], name: str
) -> Chart:
    colours = dict(zip((curve.name for curve in curves), cycle(SERIES_COLOURS)))
    snrs = sweep_noise_tables.list_snrs(curves)
    finite = [snr for snr in snrs if math.isfinite(snr)]
    step = (finite[0] - finite[-1]) / (len(finite) - 1) if finite[1:] else 5.0
    positions = {snr: min(snr, max(finite, default=0) + 1.5 * step) for snr in snrs}
    offsets = (np.arange(len(curves)) - (len(curves) - 1) / 2) * _CURVE_SPREAD * step / len(curves)

    def draw_curve(axes: Axes, curve: NoiseCurve, offset: float) -> None:
        x = np.array([positions[snr] for snr in curve.results]) + offset
        scores, colour = [result.scores for result in curve.results.values()], colours[curve.name]
        errors = np.array([each.wer for each in scores], float)
        high, low = 100 - np.array([each.accuracy_interval or (np.nan,) * 2 for each in scores]).T
        first_noisy = len(x) - len(curve.noisy_snrs)
        axes.vlines(x, low, high, colour, linewidth=1)
        axes.plot(x[first_noisy:], errors[first_noisy:], color=colour)
        axes.plot(x[: first_noisy + 1], errors[: first_noisy + 1], ":", color=colour)
        axes.plot(x, errors, "o", ms=4, color=colour, clip_on=False)

    def draw_panels(linear_axes: Axes, log_axes: Axes) -> None:
        log_axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        log_axes.set_yticks(_LOG_TICKS, [str(tick) for tick in _LOG_TICKS])
        log_axes.yaxis.set_minor_formatter(NullFormatter())
        for axes, title in ((linear_axes, "Linear scale"), (log_axes, "Logarithmic above 1%")):
            for curve, offset in zip(curves, offsets, strict=True):
                draw_curve(axes, curve, offset)
            axes.set_xticks([*positions.values()], map(sweep_noise_tables.format_snr_label, snrs))
            axes.set(title=title, xlabel="SNR (dB)", ylabel="Error rate (%)")
            axes.set_ylim(0, max(linear_axes.get_ylim()[1], 1))
            axes.grid(axis="y", color=LIGHT_GREY, linewidth=0.5)
            if gains:
                _draw_gain(axes, gains[0], has_label=axes is log_axes)
        canvas.draw_legend(linear_axes, colours)

    caption = "With 95% intervals from resampling utterances."
    if gains:
        caption += f" The arrow is the effective gain of {gains[0].system.name}."
    figure = Canvas(draw_panels, FULL_WIDTH, 4.0, (0.7, 0.55, 0.15, 0.6), (1, 2))
    return Chart(name, "Error rate against SNR", caption, figure)


def _draw_gain(axes: Axes, gain: EffectiveGain, has_label: bool) -> None:
    end_snr, error = REFERENCE_SNR - float(np.clip(gain.gain, *gain.limits)), gain.reference_error
    style = {"arrowstyle": "->", "color": TEXT_COLOUR, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (end_snr, error), (REFERENCE_SNR, error), arrowprops=style)
    if has_label:
        axes.annotate(
            sweep_noise_tables.format_gain(gain.gain, gain),
            ((end_snr + REFERENCE_SNR) / 2, error),
            (0, 4),
            textcoords="offset points",
            ha="center",
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5},
        )
