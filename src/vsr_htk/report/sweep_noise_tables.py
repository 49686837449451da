"""The tables and tiles of a sweep over the SNR, shared by its page and its terminal summary."""

import math
from collections.abc import Sequence

from vsr_htk.analysis.folds import compare_fold_accuracy
from vsr_htk.analysis.sweep_noise import (
    REFERENCE_SNR,
    EffectiveGain,
    NoiseCurve,
    compute_effective_gain,
    find_crossing,
    find_single_stream_curve,
)
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM
from vsr_htk.report.page import Cell, PValue, Table, Tile
from vsr_htk.report.run_tables import make_optional_cell

GAIN_DEFINITION = (
    f"The effective gain is how far below {REFERENCE_SNR:g} dB a system reaches the error rate "
    f"that audio alone has at {REFERENCE_SNR:g} dB, interpolating between the swept SNRs."
)


def format_snr_label(snr: float) -> str:
    return f"{snr:g}" if math.isfinite(snr) else "clean"


def list_snrs(curves: Sequence[NoiseCurve]) -> list[float]:
    return sorted({snr for curve in curves for snr in curve.results}, reverse=True)


def build_error_rows(curves: Sequence[NoiseCurve]) -> list[dict[str, Cell]]:
    """Return a row for each SNR, with the error rate of each system."""
    return [
        {
            "SNR (dB)": format_snr_label(snr),
            **{
                curve.name: curve.results[snr].counts.wer if snr in curve.results else ""
                for curve in curves
            },
        }
        for snr in list_snrs(curves)
    ]


def build_fusion_table(curves: Sequence[NoiseCurve], name: str) -> Table:
    """Compare each system that has both streams with the better single stream at each SNR."""
    rows: list[dict[str, Cell]] = []
    for system in (curve for curve in curves if len(curve.streams) > 1):
        singles = [
            find_single_stream_curve(curves, system, x) for x in (AUDIO_STREAM, VIDEO_STREAM)
        ]
        for snr, result in system.results.items():
            weights = ", ".join(f"{weight:g}" for weight in result.audio_weights)
            row: dict[str, Cell] = {"System": system.name, "SNR (dB)": format_snr_label(snr)}
            row |= {"Audio weight": weights, "Error rate": result.counts.wer}
            if candidates := [curve for curve in singles if curve and snr in curve.results]:
                best = min(candidates, key=lambda curve: curve.results[snr].counts.wer or 0)
                gain = compare_fold_accuracy(result.folds, best.results[snr].folds)
                row |= {
                    "Better single stream": best.name,
                    "Its error rate": best.results[snr].counts.wer,
                    "Gain": gain.difference,
                    "Gain 95%": make_optional_cell(gain.interval),
                    "Gain p": PValue(gain.p),
                }
            rows.append(row)
    caption = (
        "Audio weights were chosen on dev at the same SNR. Gain is in points of accuracy over the "
        "better single stream, on the same utterances."
    )
    return Table.from_records(name, "Both streams against the better one", caption, rows)


def list_effective_gains(curves: Sequence[NoiseCurve]) -> list[EffectiveGain]:
    return [gain for curve in curves if (gain := compute_effective_gain(curves, curve))]


def build_noise_tiles(curves: Sequence[NoiseCurve], gains: Sequence[EffectiveGain]) -> list[Tile]:
    unit = next(iter(curves[0].results.values())).unit
    tiles = []
    for gain in gains:
        lines = [f"{unit}, against {gain.reference_error:.1f}% errors of audio alone"]
        if gain.interval:
            low, high = (format_gain(bound, gain) for bound in gain.interval)
            lines.append(f"95%: {low}" if low == high else f"95%: {low} to {high}")
        label = f"Effective gain at {REFERENCE_SNR:g} dB, {gain.system.name}"
        tiles.append(Tile(label, format_gain(gain.gain, gain), "\n".join(lines)))
    for curve in curves:
        if crossing := find_crossing(curves, curve):
            detail = f"{unit}, at {crossing.snr:.1f} dB\neach stream alone: {crossing.error:.1f}%"
            label = f"Errors where the streams are equal, {curve.name}"
            tiles.append(Tile(label, f"{crossing.system_error:.1f}%", detail))
    return tiles


def format_gain(value: float, gain: EffectiveGain) -> str:
    if math.isfinite(value):
        return f"{value:.1f} dB"
    return f"over {gain.limits[1]:g} dB" if value > 0 else f"under {gain.limits[0]:g} dB"
