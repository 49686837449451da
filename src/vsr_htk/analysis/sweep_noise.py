"""The error rate of each system of a sweep against the SNR, and the effective SNR gain."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vsr_htk.analysis.bootstrap import Interval, resample_totals
from vsr_htk.analysis.folds import pool_folds
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.sweep import Sweep, TaskResult, group_results
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM

SNR_KEY = "noise.snr"
REFERENCE_SNR = 10.0  # dB


@dataclass(frozen=True)
class NoiseCurve:
    """One system at each SNR."""

    name: str
    results: dict[float, TaskResult]
    """By SNR in dB, from the highest. Clean audio is at infinity."""

    @property
    def streams(self) -> Sequence[str]:
        audio = next(iter(self.results.values())).audio
        return audio.streams if audio else [VIDEO_STREAM]

    @property
    def noisy_snrs(self) -> list[float]:
        return [snr for snr in self.results if math.isfinite(snr)]


class EffectiveGain(NamedTuple):
    """How many dB below `REFERENCE_SNR` a system has the error rate that audio alone has there.

    A gain outside the swept `limits` is infinite.
    """

    system: NoiseCurve
    reference_error: float
    gain: float
    interval: Interval | None
    limits: Interval


class Crossing(NamedTuple):
    """The SNR at which audio alone and video alone have the same `error`, in percent."""

    snr: float
    error: float
    system_error: float


def list_noise_curves(sweep: Sweep, task: str) -> list[NoiseCurve]:
    """Return a curve for each combination of the other axes; none unless the SNR is swept."""
    results = sweep.select_results(task) if SNR_KEY in sweep.keys else []
    if len({result.values[SNR_KEY] for result in results}) < 2:
        return []
    other_keys = [key for key in sweep.keys if key != SNR_KEY]
    curves = []
    for name, group in group_results(results, other_keys).items():
        by_snr = {_parse_snr(result.values[SNR_KEY]): result for result in group}
        curves.append(NoiseCurve(name or sweep.name, dict(sorted(by_snr.items(), reverse=True))))
    return curves


def find_single_stream_curve(
    curves: Sequence[NoiseCurve], system: NoiseCurve, stream: str
) -> NoiseCurve | None:
    """Return the curve of `stream` alone that shares the most axis values with `system`."""

    def count_shared_values(curve: NoiseCurve) -> int:
        first, second = (next(iter(each.results.values())).values for each in (curve, system))
        return len(first.items() & second.items())

    candidates = [curve for curve in curves if curve.streams == [stream]]
    return max(candidates, key=count_shared_values, default=None)


def compute_effective_gain(
    curves: Sequence[NoiseCurve], system: NoiseCurve
) -> EffectiveGain | None:
    """Return None unless `system` has both streams, and audio alone spans `REFERENCE_SNR`.

    The interval comes from resampling utterances, the same ones for every point of both curves.
    """
    audio = find_single_stream_curve(curves, system, AUDIO_STREAM)
    if len(system.streams) < 2 or len(snrs := system.noisy_snrs) < 2 or audio is None:
        return None
    audio_snrs = audio.noisy_snrs
    if not audio_snrs or not audio_snrs[-1] <= REFERENCE_SNR <= audio_snrs[0]:
        return None
    results = [*map(audio.results.__getitem__, audio_snrs), *map(system.results.__getitem__, snrs)]
    counts = _tabulate_errors(results)
    resampled = resample_totals(counts, AnalysisSettings.shuffles, np.random.default_rng(0))
    totals = np.vstack([counts.sum(axis=0), resampled])
    rates = 100 * totals[:, 0::2] / np.maximum(totals[:, 1::2], 1)
    reference_errors = [
        np.interp(REFERENCE_SNR, audio_snrs[::-1], row[: len(audio_snrs)][::-1]) for row in rates
    ]
    gain, *draws = (
        REFERENCE_SNR - find_snr_of_error(snrs, row[len(audio_snrs) :], error)
        for row, error in zip(rates, reference_errors, strict=True)
    )
    tail_count, draws = int(0.025 * len(draws)), sorted(draws)
    interval = (draws[tail_count], draws[-1 - tail_count]) if draws else None
    limits = (REFERENCE_SNR - snrs[0], REFERENCE_SNR - snrs[-1])
    return EffectiveGain(system, float(reference_errors[0]), gain, interval, limits)


def find_snr_of_error(snrs: Sequence[float], errors: np.ndarray, error: float) -> float:
    """Return the lowest SNR down to which `errors`, at the descending `snrs`, stay within `error`.

    The curve is first made monotonic, by isotonic regression, and is linear between its points.
    The result is -inf if it never exceeds `error`, and inf if it always does.
    """
    from scipy.optimize import isotonic_regression

    fitted = isotonic_regression(errors).x
    index = int(np.searchsorted(fitted, error + 1e-9, side="right"))
    if not 0 < index < len(fitted):
        return -math.inf if index else math.inf
    return float(np.interp(error, fitted[index - 1 : index + 1], snrs[index - 1 : index + 1]))


def find_crossing(curves: Sequence[NoiseCurve], system: NoiseCurve) -> Crossing | None:
    """Return where the single streams are equally good, if that is within the swept SNRs."""
    audio, video = (
        find_single_stream_curve(curves, system, stream) for stream in (AUDIO_STREAM, VIDEO_STREAM)
    )
    if len(system.streams) < 2 or audio is None or video is None:
        return None
    snrs = [snr for snr in system.noisy_snrs if snr in audio.results and snr in video.results]
    if len(snrs) < 2:
        return None
    audio_errors, video_errors, errors = (
        np.array([curve.results[snr].counts.wer for snr in snrs], float)
        for curve in (audio, video, system)
    )
    if not math.isfinite(snr := find_snr_of_error(snrs, audio_errors - video_errors, 0)):
        return None
    video_error, error = (np.interp(snr, snrs[::-1], each[::-1]) for each in (video_errors, errors))
    return Crossing(snr, float(video_error), float(error))


def _parse_snr(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return math.inf


def _tabulate_errors(results: Sequence[TaskResult]) -> np.ndarray:
    """Return shape (utterance_count, 2 * result_count): each result's errors and labels."""
    alignments = [pool_folds(result.folds).alignments for result in results]
    ids = dict.fromkeys(id_ for each in alignments for id_ in each)
    counts = [
        (sum(first != second for first, second in pairs), sum(bool(first) for first, _ in pairs))
        for id_ in ids
        for pairs in (each.get(id_, ()) for each in alignments)
    ]
    return np.array(counts, float).reshape(len(ids), -1)
