"""The per-frame output of mouth tracking, and its segmentation. Times are in seconds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

# A long video is normalised and transformed in segments, to bound memory use.
_SEGMENT_SECONDS = 30.0
_OVERLAP_SECONDS = 2.0
_DEFAULT_FRAME_PERIOD = 0.04


class MouthTrack(NamedTuple):
    """Consecutive video frames. The first axis of every array is the frame index."""

    times: np.ndarray  # the start time of each frame
    poses: np.ndarray  # (frame_count, 9), the fields of `MouthPose`
    rois: np.ndarray  # (frame_count, height, width), greyscale
    contours: np.ndarray  # (frame_count, 0 to 2 contours, 100, 2), in video pixels
    usable: np.ndarray  # True if the mouth was found, and its contour too if contours are tracked
    flagged: np.ndarray  # True if the contour is unreliable
    error_counts: np.ndarray  # `Frame.error_count`: corrupt or missing frames up to this one

    @classmethod
    def concatenate(cls, tracks: Sequence[MouthTrack]) -> MouthTrack:
        return cls(*map(np.concatenate, zip(*tracks, strict=True)))

    @classmethod
    def create_timeline(cls, frame_count: int, rate: float) -> MouthTrack:
        """Return a track that has only frame times, for an utterance without video."""
        empty, usable = np.empty((frame_count, 0)), np.ones(frame_count, bool)
        times, error_counts = np.arange(frame_count) / rate, np.zeros(frame_count, int)
        return cls(times, empty, empty, empty, usable, ~usable, error_counts)

    def select_frames(self, indices: np.ndarray) -> MouthTrack:
        """Return the frames given by an index array or a boolean mask."""
        return MouthTrack(*(array[indices] for array in self))

    @property
    def face_found(self) -> np.ndarray:
        return (self.poses[:, 4] > 0) | (self.poses[:, 8] > 0)

    @property
    def nostrils_found(self) -> np.ndarray:
        return self.poses[:, 5] > 0

    @property
    def motion(self) -> np.ndarray:
        return self.poses[:, 6]

    @property
    def second_talker(self) -> np.ndarray:
        return self.poses[:, 7] > 0

    @property
    def roi_size(self) -> tuple[int, ...]:
        """The (width, height) of the ROIs, in pixels."""
        return self.rois.shape[:0:-1]

    @property
    def frame_period(self) -> float:
        """The mean of the frame intervals near the median, which cancels timestamp rounding."""
        intervals = np.diff(self.times)
        if len(intervals) == 0:
            return _DEFAULT_FRAME_PERIOD
        median = np.sort(intervals)[len(intervals) // 2]
        return float(intervals[np.abs(intervals - median) < median / 4].mean())

    @property
    def end_time(self) -> float:
        return float(self.times[-1]) + self.frame_period

    def compute_max_gap(self) -> float:
        """Return the duration of the longest run of unusable frames."""
        boundaries = [self.times[0] - self.frame_period, *self.times[self.usable], self.end_time]
        return float(np.diff(boundaries).max()) - self.frame_period


class Segment(NamedTuple):
    """The interval from `start_time` to `end_time`. `track` also covers the overlap around it."""

    track: MouthTrack
    start_time: float
    end_time: float

    def compute_frame_range(self, rate: float) -> range:
        """Return the segment's indices among the whole video's frames at `rate` per second."""
        return range(round(self.start_time * rate), max(round(self.end_time * rate), 1))

    def compute_padded_frame_range(self, rate: float) -> range:
        """Return `compute_frame_range`, extended by the overlap on each side."""
        start = math.floor(max(self.start_time - _OVERLAP_SECONDS, 0) * rate)
        end_time = min(self.track.end_time, self.end_time + _OVERLAP_SECONDS)
        return range(start, max(round(end_time * rate), self.compute_frame_range(rate).stop))


def split_into_segments(blocks: Iterable[MouthTrack]) -> Iterator[Segment]:
    """Split consecutive blocks of frames into segments that do not depend on the block sizes."""
    start_time, buffer = 0.0, []
    for block in blocks:
        buffer.append(block)
        while block.times[-1] >= start_time + 1.5 * _SEGMENT_SECONDS:
            track, end_time = MouthTrack.concatenate(buffer), start_time + _SEGMENT_SECONDS
            last = np.searchsorted(track.times, end_time + _OVERLAP_SECONDS)
            yield Segment(track.select_frames(np.arange(last + 1)), start_time, end_time)
            first = max(int(np.searchsorted(track.times, end_time - _OVERLAP_SECONDS)) - 1, 0)
            start_time, buffer = end_time, [track.select_frames(np.arange(first, len(track.times)))]
    track = buffer[0] if len(buffer) == 1 else MouthTrack.concatenate(buffer)
    yield Segment(track, start_time, track.end_time)
