"""The choice of one face in each frame, by its mouth motion, size or side. Times are in seconds."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from vsr_htk.video.face_track import FaceTrack
from vsr_htk.video.lip_motion import LipMotionMeter
from vsr_htk.video.region import MouthPose
from vsr_htk.video.settings import FaceSelection

_TURN_DURATION = 1.0  # The window over which a face counts as talking or silent.
_MIN_TALKING_ACTIVITY, _MAX_SILENT_ACTIVITY = 0.5, 0.15
_GEOMETRIC_KEYS: dict[str, Callable[[MouthPose], float]] = {
    "largest": lambda pose: pose.scale,
    "left": lambda pose: -pose.x,
    "right": lambda pose: pose.x,
}


@dataclass(eq=False)
class Face:
    """One person. A face that is lost, and detected again at the same position, is the same one."""

    track: FaceTrack
    last_seen_time: float
    meter: LipMotionMeter = field(default_factory=LipMotionMeter)


class FaceSelector:
    """Follows one face. With `talking`, it changes to another when they take turns."""

    def __init__(self, selection: FaceSelection) -> None:
        self._selection = selection
        self._followed: Face | None = None
        self.other_faces: set[Face] = set()  # The faces that were last seen beside `_followed`.
        self._first_talker: Face | None = None

    def select_face(
        self, heads: Mapping[Face, MouthPose], time: float, lookahead_time: float
    ) -> tuple[Face | None, bool]:
        """Return the face to follow at `time`, and whether a second talker is talking then.

        `heads` has the faces in that frame. Their motion is known up to `lookahead_time`.
        """
        followed = self._followed
        if len(heads) == 1 and not self.other_faces and self._first_talker is None:
            self._followed = next(iter(heads))
            return self._followed, False
        start_time = min(time, lookahead_time - _TURN_DURATION)
        activities = {
            face: face.meter.compute_activity(start_time, start_time + _TURN_DURATION)
            for face in heads
        }
        talkers = [face for face in heads if activities[face] >= _MIN_TALKING_ACTIVITY]
        if self._selection != "talking":
            talkers = []
            if heads.keys() - self.other_faces - {followed}:
                followed = max(
                    heads, key=lambda face: _GEOMETRIC_KEYS[self._selection](heads[face])
                )
        elif heads and (followed is None or followed.last_seen_time < time):
            if talkers or heads.keys() - self.other_faces:
                followed = _select_most_active(heads, start_time)
                self._first_talker = self._first_talker if followed in self.other_faces else None
        elif (
            talkers
            and followed is not None
            and followed in heads
            and activities[followed] <= _MAX_SILENT_ACTIVITY
        ):
            followed = _select_most_active(heads, start_time)
        self._followed = followed
        if followed not in heads:
            return None, False
        self.other_faces = heads.keys() - {followed}
        if self._first_talker is None and followed in talkers:
            self._first_talker = followed
        first_talker = self._first_talker or followed
        return followed, any(face is not first_talker for face in talkers)


def _select_most_active(heads: Mapping[Face, MouthPose], start_time: float) -> Face:
    """Return the face whose mouth moves most from `start_time` on, or the largest if none moves."""

    def rank_face(face: Face) -> tuple[float, float]:
        is_moving = face.meter.compute_activity(start_time, math.inf) > 0
        return is_moving * face.meter.compute_mean_motion(start_time, math.inf), heads[face].scale

    return max(heads, key=rank_face)
