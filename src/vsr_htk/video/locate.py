"""A temporally stable mouth pose for every frame of a stream.

Every detected face is tracked, a few seconds ahead of the output. One is selected for each frame.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from vsr_htk.video.detect import detect_faces, is_same_face
from vsr_htk.video.face_search import FaceSearch
from vsr_htk.video.face_selection import Face, FaceSelector
from vsr_htk.video.face_track import SMOOTHING_RADIUS, FaceTrack
from vsr_htk.video.frame import Frame
from vsr_htk.video.lip_motion import LipMotionMeter
from vsr_htk.video.nostrils import track_nostrils
from vsr_htk.video.region import MouthPose, Region
from vsr_htk.video.settings import MIN_MOUTH_MOTION, FaceSelection, LocatorSettings
from vsr_htk.video.verify import Detection, is_blank

WHOLE_FRAME_SPAN = 1.5  # The width, in face units, of a video that is cropped to the mouth.

_DETECTION_INTERVAL = 0.22  # Seconds, as are the next three constants.
_SLOW_DETECTION_INTERVAL = 1.5  # In a long gap. Backward tracking covers the frames in between.
_LOST_FACE_TIMEOUT = 3.0
_SILENCE_DURATION = 1.3  # After this long without mouth motion, the talker may be another face.
_MAX_BUFFERED_PIXELS = 50_000_000  # Bounds the memory of the lookahead.
_READ_AHEAD_COUNT, _MAX_READ_AHEAD_PIXELS = 16, 10_000_000
_CROP_THUMBNAIL = Region(16, 12, WHOLE_FRAME_SPAN)


def locate(frames: Iterable[Frame], settings: LocatorSettings) -> Iterator[tuple[Frame, MouthPose]]:
    """Yield every frame with its mouth pose, after a lookahead of a few seconds."""
    if settings.method == "whole-frame":
        return _locate_in_crops(frames)
    located = _Locator(settings.face).locate_mouths(_read_ahead(frames))
    return track_nostrils(located) if settings.method == "nostrils" else located


def _read_ahead(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Decode in batches, so that the decoder and the tracker each stay in the CPU's caches."""
    stream = iter(frames)
    for first in stream:
        count = min(_READ_AHEAD_COUNT, _MAX_READ_AHEAD_PIXELS // first.pixels.size)
        yield from [first, *islice(stream, count)]


def _locate_in_crops(frames: Iterable[Frame]) -> Iterator[tuple[Frame, MouthPose]]:
    meter = LipMotionMeter()
    for frame in frames:
        mouth = _get_whole_frame_pose(frame, found=True)
        if is_blank(_CROP_THUMBNAIL.cut(frame, mouth)):
            meter.restart()
            yield frame, mouth._replace(found=False)
        else:
            yield frame, mouth._replace(motion=meter.measure_motion(frame, mouth))


class _Observation(NamedTuple):
    track: FaceTrack
    head: MouthPose
    motion: float


class _BufferedFrame(NamedTuple):
    frame: Frame
    observations: dict[Face, _Observation]

    @property
    def heads(self) -> list[MouthPose]:
        return [observation.head for observation in self.observations.values()]


class _Locator:
    def __init__(self, selection: FaceSelection) -> None:
        self._selector = FaceSelector(selection)
        self._selects_by_side = selection in ("left", "right")
        self._search = FaceSearch()
        self._pending: deque[_BufferedFrame] = deque()
        self._lost_faces: list[Face] = []
        self._detection_frame: Frame | None = None
        self._gap_start: Frame | None = None  # The first of the latest frames without a face.
        self._start_time = math.inf
        self._has_seen_motion = False
        self._last_output: tuple[float, MouthPose] | None = None

    def locate_mouths(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, MouthPose]]:
        for frame in frames:
            self._process_frame(frame)
            # Until a mouth moves, the talker is unknown, so more large frames are buffered.
            max_pixels = _MAX_BUFFERED_PIXELS * (1 if self._has_seen_motion else 3)
            while len(self._pending) > 1 and _is_buffer_full(
                self._pending[0].frame, frame, max_pixels
            ):
                yield self._emit_frame()
        if self._pending:
            self._detect_missing_faces(try_mirrored=True)
        while self._pending:
            yield self._emit_frame()

    def _process_frame(self, frame: Frame) -> None:
        self._start_time = min(self._start_time, frame.time)
        tracked_faces = list(self._pending[-1].observations) if self._pending else []
        self._pending.append(newest := _BufferedFrame(frame, {}))
        for face in tracked_faces:
            if face.track.update_pose(frame):
                self._add_observation(newest, face, face.track.head)
            else:
                self._lost_faces.append(face)
        if newest.observations or tracked_faces or self._gap_start is None:
            self._gap_start = frame
        if self._is_detection_due(self._gap_start, frame):
            # Mirrored passes double the cost, so they wait until frames would leave the buffer.
            is_last_attempt = _is_buffer_full(self._gap_start, frame)
            self._detect_missing_faces(try_mirrored=is_last_attempt or self._selects_by_side)
        if self._search.is_due(frame):
            self._search_other_faces()

    def _is_detection_due(self, gap_start: Frame, frame: Frame) -> bool:
        last = self._detection_frame
        if last is None or _is_buffer_full(last, frame):
            return True
        if _is_buffer_full(gap_start, last):
            return frame.time >= last.time + _SLOW_DETECTION_INTERVAL
        return frame.time >= last.time + _DETECTION_INTERVAL or _is_buffer_full(gap_start, frame)

    def _detect_missing_faces(self, try_mirrored: bool) -> None:
        """Run the detector on the newest frame, if it has no face or one was recently lost."""
        frame, heads = self._pending[-1].frame, self._pending[-1].heads
        min_time = frame.time - _LOST_FACE_TIMEOUT
        self._lost_faces = [face for face in self._lost_faces if face.last_seen_time >= min_time]
        if heads and not self._lost_faces:
            return
        self._detection_frame = frame
        for detection in detect_faces(frame, heads, self._selects_by_side, try_mirrored):
            self._add_face(detection)

    def _search_other_faces(self) -> None:
        newest = self._pending[-1]
        start_time, end_time = newest.frame.time - _SILENCE_DURATION, newest.frame.time
        is_silent = start_time >= self._start_time and not any(
            face.meter.compute_activity(start_time, end_time) for face in newest.observations
        )
        # Without a tracked face, the detector's own passes come first.
        if newest.observations or (
            self._gap_start and _is_buffer_full(self._gap_start, newest.frame)
        ):
            for detection in self._search.find_faces(newest.frame, newest.heads, is_silent):
                self._add_face(detection)

    def _add_face(self, detection: Detection) -> None:
        """Track a face of the newest frame backwards, until it meets an earlier track."""
        frame, pose = self._pending[-1].frame, detection.pose
        track = FaceTrack(frame, detection)
        face = next(
            (lost for lost in self._lost_faces if is_same_face(lost.track.head, pose)), None
        )
        if face is None:
            face = Face(track, frame.time)
        else:
            face.track = track
            face.meter.restart()
        # After a cut, the earlier faces are gone, so they are no longer searched for.
        is_alone = not self._pending[-1].observations and face not in self._lost_faces
        self._lost_faces = [] if is_alone else [f for f in self._lost_faces if f is not face]
        earlier_poses = []
        for buffered in reversed(self._pending):
            head = track.template.find_pose(buffered.frame, pose)
            if (
                head is None
                or face in buffered.observations
                or any(is_same_face(head, other) for other in buffered.heads)
            ):
                break
            earlier_poses.append((buffered, pose := head))
        for buffered, head in reversed(earlier_poses or [(self._pending[-1], pose)]):
            self._add_observation(buffered, face, head)

    def _add_observation(self, buffered: _BufferedFrame, face: Face, head: MouthPose) -> None:
        motion = face.meter.measure_motion(buffered.frame, head)
        buffered.observations[face] = _Observation(face.track, head, motion)
        face.last_seen_time = buffered.frame.time
        self._has_seen_motion |= motion >= MIN_MOUTH_MOTION

    def _emit_frame(self) -> tuple[Frame, MouthPose]:
        lookahead_time = self._pending[-1].frame.time
        smoothing_count = _MAX_BUFFERED_PIXELS // self._pending[0].frame.pixels.size + 1
        smoothing_time = self._pending[min(smoothing_count, len(self._pending) - 1)].frame.time
        frame, observations = self._pending.popleft()
        heads = {face: observation.head for face, observation in observations.items()}
        face, second_talker = self._selector.select_face(heads, frame.time, lookahead_time)
        if face is None:
            return frame, self._interpolate_pose(frame)
        track, head, motion = observations[face]
        mouth = track.estimate_mouth(frame.time, head, smoothing_time)
        self._last_output = frame.time, mouth
        return frame, mouth._replace(motion=motion, second_talker=second_talker)

    def _interpolate_pose(self, frame: Frame) -> MouthPose:
        """Interpolate between the poses around a gap, or copy the pose if there is only one."""
        later_poses = (
            (buffered.frame.time, observation.head)
            for buffered in self._pending
            for face, observation in buffered.observations.items()
            if face not in self._selector.other_faces
        )
        endpoints = [*filter(None, [self._last_output]), *islice(later_poses, 1)]
        if not endpoints:
            return _get_whole_frame_pose(frame, found=False)
        (start, before), (end, after) = endpoints[0], endpoints[-1]
        fraction = (frame.time - start) / (end - start) if end > start else 0.0
        centre = before.centre + fraction * (after.centre - before.centre)
        return MouthPose.from_axes(
            centre, before.axis + fraction * (after.axis - before.axis), False
        )


def _is_buffer_full(first: Frame, last: Frame, max_pixels: int = _MAX_BUFFERED_PIXELS) -> bool:
    """Return whether the frames from `first` to `last` exceed the buffer's time or size limit."""
    pixel_count = (last.index - first.index) * last.pixels.size
    return last.time - first.time > SMOOTHING_RADIUS or pixel_count > max_pixels


def _get_whole_frame_pose(frame: Frame, found: bool) -> MouthPose:
    scale = frame.width / WHOLE_FRAME_SPAN
    return MouthPose((frame.width - 1) / 2, (frame.height - 1) / 2, scale, 0.0, found)
