"""The first pass over a corpus: track every utterance, and decide which ones are skipped."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.sources import Source
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.features.inputs.visibility import find_mouth_skip_reason, list_mouth_warnings
from vsr_htk.runtime.cache import compute_cache_key
from vsr_htk.runtime.workers import Workers
from vsr_htk.utils.errors import InputError

_MIN_NOSTRIL_FRACTION = 0.95  # of the frames with a face, for an utterance to count as `held`


class TrackingStats(NamedTuple):
    """One utterance's statistics. The keys of `counts` are those of `tracking` in results.json."""

    skip_reason: str | None
    counts: Mapping[str, int]
    frame_rate: float = 0.0
    roi_size: Sequence[int] = ()
    supplied_dimension: int = 0
    warnings: Sequence[str] = ()


def collect_tracking_stats(
    tracks: MouthTrackCache, sources: Sequence[Source], workers: Workers
) -> dict[str, TrackingStats]:
    """Track the sources in parallel, and return their statistics by utterance id."""
    has_video = any(source.video for source in sources)
    title = "Tracking mouths" if has_video else "Reading vectors"
    key = compute_cache_key(
        tracks.cache_key, tracks.settings.locator, tracks.supplied_spec, sources
    )
    rows = tracks.cache.get_or_compute(
        "tracking_stats", key, lambda: workers.map(partial(_compute_stats, tracks), sources, title)
    )
    return {source.id: TrackingStats(*row) for source, row in zip(sources, rows, strict=True)}


def find_skip_reasons(
    sources: Sequence[Source], stats_by_id: Mapping[str, TrackingStats]
) -> dict[str, str]:
    """Return skip reasons by id. Supplied vectors must have the corpus's most common dimension."""
    dimensions = [
        stats.supplied_dimension for stats in stats_by_id.values() if not stats.skip_reason
    ]
    expected_dimension = find_most_common(dimensions) if dimensions else 0
    skip_reasons = {}
    for source in sources:
        stats = stats_by_id[source.id]
        if stats.skip_reason:
            skip_reasons[source.id] = stats.skip_reason
        elif source.supplied and stats.supplied_dimension != expected_dimension:
            skip_reasons[source.id] = (
                f"{source.supplied.path}: its vectors have dimension {stats.supplied_dimension}, "
                f"but the most common dimension is {expected_dimension}"
            )
    return skip_reasons


def collect_warnings(
    sources: Iterable[Source], stats_by_id: Mapping[str, TrackingStats]
) -> dict[str, str]:
    """Return, by id, the defects of each source's video that has any."""
    return {
        source.id: f"{source.video.path}: {'; '.join(warnings)}"
        for source in sources
        if source.video and (warnings := stats_by_id[source.id].warnings)
    }


def sum_counts_by_speaker(
    sources: Sequence[Source], stats_by_id: Mapping[str, TrackingStats]
) -> dict[str, dict[str, int]]:
    zeros = dict.fromkeys(("clips", "frames", "found", "flagged", "fallback"), 0)
    totals: dict[str, Counter[str]] = {}
    for source in sources:
        if source.video:
            totals.setdefault(source.speaker, Counter(zeros)).update(stats_by_id[source.id].counts)
    return {speaker: dict(counts) for speaker, counts in totals.items()}


def find_most_common[Value: Hashable](values: Iterable[Value]) -> Value:
    return Counter(values).most_common(1)[0][0]


def _compute_stats(tracks: MouthTrackCache, source: Source) -> TrackingStats:
    try:
        track, supplied = tracks.load_inputs(source)
    except InputError as error:
        return TrackingStats(str(error), {"clips": 1})
    supplied_dimension = supplied.vectors.shape[1] if supplied else 0
    if source.video is None:
        return TrackingStats(None, {}, round(1 / track.frame_period, 6), (1, 1), supplied_dimension)
    locator = tracks.settings.locator
    reason = find_mouth_skip_reason(track, locator.max_gap)
    return TrackingStats(
        skip_reason=f"{source.video.path}: {reason}" if reason else None,
        counts=_count_frames(track, locator.method == "nostrils"),
        frame_rate=max(round(1 / track.frame_period, 1), 0.1),
        roi_size=track.roi_size,
        supplied_dimension=supplied_dimension,
        warnings=list_mouth_warnings(track),
    )


def _count_frames(track: MouthTrack, uses_nostrils: bool) -> dict[str, int]:
    counts = {
        "clips": 1,
        "frames": len(track.times),
        "found": int(track.usable.sum()),
        "flagged": int((track.flagged | ~track.usable).sum()),
    }
    if uses_nostrils:
        face_count, nostril_count = int(track.face_found.sum()), int(track.nostrils_found.sum())
        counts["fallback"] = face_count - nostril_count
        counts["held"] = int(nostril_count >= _MIN_NOSTRIL_FRACTION * face_count)
    return counts
