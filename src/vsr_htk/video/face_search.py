"""The search for more faces during tracking. It runs only where the image changes, to save time."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vsr_htk.video.detect import detect_faces_in_box
from vsr_htk.video.frame import Box, Frame
from vsr_htk.video.region import MouthPose
from vsr_htk.video.verify import Detection

_COMPARISON_INTERVAL = 0.46  # Seconds, as is the next constant.
_MAX_RETRY_INTERVAL = 4.0
_MIN_COMPARISON_SIDE = 120  # The shorter side of the compared images, in pixels.
_MIN_CHANGE = 16  # Grey levels.
_MIN_CHANGED_AREA = {False: np.ones((2, 2), np.uint8), True: np.ones((1, 1), np.uint8)}
# Left, top, right and bottom, in face units from the mouth.
_HEAD_BOX, _TORSO_BOX = (-2.0, -3.8, 2.0, 1.2), (-4.5, 0.0, 4.5, 4.0)
_MIN_RELATIVE_SCALE = 0.3  # Of a second talker, relative to the largest tracked face.
_MIN_SCALE = 12.0  # Pixels per face unit. Lips are not resolved at a smaller scale.
_MIN_SCALE_PER_SIDE = 1 / 90  # Relative to the frame's shorter side.


class FaceSearch:
    def __init__(self) -> None:
        self._image: np.ndarray | None = None
        self._comparison_time = -math.inf
        self._retry_intervals = {False: 1.0, True: 0.25}  # By `thorough`, as are the times.
        self._retry_times = {False: -math.inf, True: -math.inf}

    def is_due(self, frame: Frame) -> bool:
        return frame.time - self._comparison_time >= _COMPARISON_INTERVAL

    def find_faces(
        self, frame: Frame, heads: Sequence[MouthPose], thorough: bool
    ) -> list[Detection]:
        """Return faces other than `heads` near pixels that changed since the last call.

        Set `thorough` if no tracked face talks: faces of any size and position are then found.
        """
        self._comparison_time = frame.time
        short_side = min(frame.width, frame.height)
        downsampling = 1 << (max(short_side // _MIN_COMPARISON_SIDE, 1).bit_length() - 1)
        width, height = (size - size % downsampling for size in (frame.width, frame.height))
        previous, self._image = self._image, frame.to_grey((0, 0, width, height), downsampling)
        if (
            previous is None
            or previous.shape != self._image.shape
            or frame.time < self._retry_times[thorough]
        ):
            return []
        changed = (cv2.absdiff(previous, self._image) >= _MIN_CHANGE).view(np.uint8)
        for head in heads:
            for box in (_HEAD_BOX,) if thorough else (_HEAD_BOX, _TORSO_BOX):
                corners = (np.reshape(box, (2, 2)) * head.scale + (head.x, head.y)) / downsampling
                (left, top), (right, bottom) = corners.clip(0).astype(int)
                changed[top:bottom, left:right] = 0
        # A mouth changes adjacent pixels. Noise and the flicker of a frame's edge rarely do.
        eroded = cv2.erode(changed, _MIN_CHANGED_AREA[thorough], borderValue=(0,))
        left, top, box_width, box_height = (n * downsampling for n in cv2.boundingRect(eroded))
        if not box_width:
            return []
        max_scale = max((head.scale for head in heads), default=short_side / 10)
        min_scale = max(_MIN_SCALE, _MIN_SCALE_PER_SIDE * short_side)
        if not thorough:
            min_scale = max(min_scale, _MIN_RELATIVE_SCALE * max_scale)
        margin = round(3 * max_scale)
        search_box: Box = (
            max(left - margin, 0),
            max(top - margin, 0),
            min(left + box_width + margin, frame.width),
            min(top + box_height + margin, frame.height),
        )
        detections = detect_faces_in_box(frame, search_box, min_scale, heads, thorough)
        if not detections:
            interval = min(2 * self._retry_intervals[thorough], _MAX_RETRY_INTERVAL)
            self._retry_intervals[thorough] = interval
            self._retry_times[thorough] = frame.time + interval
        return detections
