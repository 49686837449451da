"""Placing an utterance's audio, vectors and labels on its video file's timeline."""

from collections.abc import Iterable, Mapping

from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.corpus.utterance import Span, Utterance
from vsr_htk.features.inputs.sources import HashedFile
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.runtime.cache import Cache, compute_cache_key

_LABEL_TOLERANCE = 0.1  # seconds


def load_video_extent(video: HashedFile, frame_rate: float, cache: Cache) -> Span:
    """Return the interval that the whole video's frames cover, whatever `video.span` is."""

    def read_extent() -> Span:
        from vsr_htk.video.decode import read_video_extent

        return read_video_extent(video.path, frame_rate)

    key = compute_cache_key(video.digest, frame_rate)
    return Span(*cache.get_or_compute("extents", key, read_extent))


def find_origin(duration: float, span: Span | None, extent: Span, tolerance: float) -> float | None:
    """Return the time at which a separate file of `duration` seconds starts, or None if unknown.

    It must last as long as the utterance's `span`, the video's `extent`, or the video's file.
    """

    def compute_mismatch(interval: Span) -> float:
        return round(abs(interval.end - interval.start - duration), 6)

    if span and compute_mismatch(span) <= tolerance:
        return span.start
    closest = min(extent, Span(0.0, extent.end), key=compute_mismatch)
    return closest.start if compute_mismatch(closest) <= tolerance else None


def convert_to_file_times(alignments: Alignments, start_times: Mapping[str, float]) -> Alignments:
    """Convert times from each utterance's first vector to times on its file's timeline."""
    return {
        id_: _shift_labels(labels, start_times.get(id_, 0.0)) for id_, labels in alignments.items()
    }


def convert_to_utterance_times(
    alignments: Alignments, utterances: Iterable[Utterance], start_times: Mapping[str, float]
) -> Alignments:
    """Invert `convert_to_file_times`. Labels before the first vector are cut off.

    Labels that start before their utterance's span and are no longer than it count from its start.
    """
    spans = {utterance.id: utterance.span for utterance in utterances}
    converted = {}
    for id_, labels in alignments.items():
        span, offset = spans.get(id_), -start_times.get(id_, 0.0)
        if span and labels and id_ in start_times:
            start = (labels[0].start or 0) / HTK_TIME_UNITS_PER_SECOND + _LABEL_TOLERANCE
            end = (labels[-1].end or 0) / HTK_TIME_UNITS_PER_SECOND - _LABEL_TOLERANCE
            if start < span.start and end <= span.end - span.start:
                offset += span.start
        converted[id_] = _shift_labels(labels, offset)
    return converted


def _shift_labels(labels: list[Label], seconds: float) -> list[Label]:
    offset = round(seconds * HTK_TIME_UNITS_PER_SECOND)
    if offset == 0:
        return labels
    return [
        label._replace(start=max((label.start or 0) + offset, 0), end=end)
        for label in labels
        if (end := (label.end or 0) + offset) > 0
    ]
