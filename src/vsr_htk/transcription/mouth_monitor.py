"""The rule for a hidden or motionless mouth, applied to a stream of blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from vsr_htk.features.frontend import VectorBlock
from vsr_htk.features.inputs.mouth_track import MouthTrack
from vsr_htk.features.inputs.visibility import find_mouth_skip_reason, list_mouth_warnings
from vsr_htk.transcription.confidence import ScoredSpan
from vsr_htk.transcription.timeline import Timeline

_MIN_REPORTED_SECONDS = 2.0  # A shorter span without motion is an ordinary pause.


class MouthMonitor:
    """Records where the mouth is seen and moves. `timeline` covers the blocks recorded so far."""

    def __init__(self, timeline: Timeline, max_gap: float, max_sentence_frame_count: float) -> None:
        self.timeline, self._max_gap = timeline, max_gap
        self._max_sentence_frame_count = max_sentence_frame_count
        self._tracks: list[MouthTrack] = []
        self._activity = bytearray()

    @property
    def is_single_sentence(self) -> bool:
        return self.timeline.frame_count <= self._max_sentence_frame_count

    @property
    def activity(self) -> np.ndarray:
        """For each feature vector, whether the mouth is seen and moves."""
        return np.array(self._activity, bool)

    def record_blocks(self, blocks: Iterable[VectorBlock]) -> Iterator[VectorBlock]:
        """Yield `blocks` unchanged, and keep their per-frame flags but not their images."""
        for block in blocks:
            if block.track:
                empty = np.empty((len(block.track.times), 0))
                self._tracks.append(block.track._replace(rois=empty, contours=empty))
            self._activity += block.mouth_active.tobytes()
            self.timeline = self.timeline._replace(frame_count=len(self._activity))
            yield block

    def is_active(self, span: ScoredSpan) -> bool:
        """Return whether the mouth is seen and moves in at least half of `span`."""
        return 2 * sum(self._activity[span.start : span.end]) >= span.end - span.start

    def find_skip_reason(self) -> str | None:
        """Return why the whole video has no words. A longer video only loses its inactive spans."""
        if not self._tracks or (not self.is_single_sentence and any(self._activity)):
            return None
        return find_mouth_skip_reason(MouthTrack.concatenate(self._tracks), self._max_gap)

    def list_warnings(self) -> list[str]:
        if skip_reason := self.find_skip_reason():
            return [f"no words: {skip_reason}"]
        if not self._tracks:
            return []
        track, timeline = MouthTrack.concatenate(self._tracks), self.timeline
        warnings = list_mouth_warnings(track._replace(times=track.times + timeline.start_time))
        spans = np.flatnonzero(np.diff(self.activity, prepend=1, append=1)).reshape(-1, 2)
        spans = spans[np.diff(spans)[:, 0] * timeline.frame_period >= _MIN_REPORTED_SECONDS]
        if len(spans) and not self.is_single_sentence:
            times = timeline.format_spans(spans.tolist())
            warnings.append(f"no words where the mouth is hidden or motionless: {times}")
        return warnings
