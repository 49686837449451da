"""Face detection without a prior pose, by OpenCV's frontal Haar cascade and the pose network."""

import math
import threading
from collections.abc import Iterable, Sequence
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

import cv2
import cv2.data
import numpy as np

from vsr_htk.video.align import refine_pose
from vsr_htk.video.frame import Box, Frame, Image
from vsr_htk.video.pose_network import find_nearby_face
from vsr_htk.video.region import MouthPose, Region
from vsr_htk.video.verify import Detection, is_uniform, refine_estimate, verify_pose

_CASCADE_PATH = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"
_CASCADE_WINDOW_SIDE = 20  # Pixels.
_FACE_UNITS_PER_BOX = 3.1
_MOUTH_BELOW_BOX_CENTRE = 0.83
# The mouth's offset from the frame's centre, and its scale, as fractions of the frame's height.
_CLOSE_UP_POSES = ((0.17j, 0.32), (-0.15 + 0.2j, 0.36), (0.15 + 0.2j, 0.36), (0.25j, 0.5))
_MIN_CLOSE_UP_SCALE = 0.22
_MAX_CLOSE_UP_ASPECT = 1.4  # Of a taller frame, only this multiple of its width counts as height.
# A smaller frame, in face units, cuts off the cascade's box and has no room for a second such face.
_FILLED_FRAME_WIDTH, _FILLED_FRAME_HEIGHT = 5.6, 3.7
_HEAD_REGION = Region(24, 36, 2.4, drop=-1.0)


class _DetectionPass(NamedTuple):
    short_side: int  # The frame's shorter side is resized to this many pixels.
    margin: float = 1.0  # The width of the searched region, in frame widths.
    roll: float = 0.0  # Degrees.
    gamma: float = 0.5  # A value below 1 brightens a dark face on a bright background.
    min_neighbours: int = 1  # Low, because `verify_pose` rejects the false positives.


# The first pass detects most speakers. The others handle tight crops, small faces and head roll.
_DETECTION_PASSES = (
    _DetectionPass(80, gamma=1.0, min_neighbours=3),
    _DetectionPass(110, margin=1.5),
    _DetectionPass(280, min_neighbours=2),
    _DetectionPass(110, margin=1.2, roll=25),
    _DetectionPass(110, margin=1.2, roll=-25),
)

_thread_state = threading.local()  # CascadeClassifier is not thread-safe.


class _SearchView(NamedTuple):
    region: Region
    pose: MouthPose
    gamma: float = 0.5
    min_neighbours: int = 2


def detect_faces(
    frame: Frame,
    known_poses: Sequence[MouthPose] = (),
    exhaustive: bool = False,
    try_mirrored: bool = True,
) -> list[Detection]:
    """Return the faces in `frame` other than `known_poses`, largest first.

    The search ends with the first pass that finds one, unless it is `exhaustive`.
    """
    grey = Frame(frame.to_grey())
    if is_uniform(grey.pixels):
        return []
    filling_scale = max(frame.width / _FILLED_FRAME_WIDTH, frame.height / _FILLED_FRAME_HEIGHT)
    detections = _remove_duplicates(_detect_close_up(frame, 1, filling_scale), known_poses)
    if detections and not exhaustive:
        return detections
    for mirrored, detection_pass in product(
        (False, True) if try_mirrored else (False,), _DETECTION_PASSES
    ):
        poses = [*known_poses, *(detection.pose for detection in detections)]
        view = _create_view(frame, detection_pass)
        detections += _refine_boxes(frame, _run_cascade(grey, view, mirrored), mirrored, poses)
        is_first_pass = not mirrored and detection_pass is _DETECTION_PASSES[0]
        if is_first_pass and not any(detection.is_confirmed for detection in detections):
            close_ups = _detect_close_up(frame, len(_CLOSE_UP_POSES))
            detections = _remove_duplicates(detections + close_ups, known_poses)
        if detections and not exhaustive:
            break
    return sorted(detections, key=lambda detection: -detection.pose.scale)


def detect_faces_in_box(
    frame: Frame, box: Box, min_scale: float, known_poses: Sequence[MouthPose], try_mirrored: bool
) -> list[Detection]:
    """Return the upright faces in `box` with at least `min_scale` pixels per face unit."""
    left, top, right, bottom = box
    zoom = _CASCADE_WINDOW_SIDE / (min_scale * _FACE_UNITS_PER_BOX)
    width, height = (max(round(size * zoom), 1) for size in (right - left, bottom - top))
    centre = MouthPose((left + right - 1) / 2, (top + bottom - 1) / 2, 1.0, 0.0)
    view = _SearchView(Region(width, height, span=width / zoom), centre)
    for mirrored in (False, True) if try_mirrored else (False,):
        coarse_poses = _run_cascade(frame, view, mirrored, known_poses)
        if detections := _refine_boxes(frame, coarse_poses, mirrored, known_poses):
            return detections
    return []


def is_same_face(pose: MouthPose, other: MouthPose) -> bool:
    return abs(pose.centre - other.centre) < max(pose.scale, other.scale)


def _detect_close_up(frame: Frame, start_count: int, min_scale: float = 0.0) -> list[Detection]:
    """Return a large face near one of the first `start_count` of `_CLOSE_UP_POSES`."""
    height = min(frame.height, _MAX_CLOSE_UP_ASPECT * frame.width)
    centre = MouthPose(frame.width / 2, frame.height / 2, height, 0.0)
    min_scale = max(min_scale, _MIN_CLOSE_UP_SCALE * height)
    for shift, factor in _CLOSE_UP_POSES[:start_count]:
        if estimate := find_nearby_face(frame, centre.transform_pose(shift, factor), min_scale):
            aligned = refine_estimate(frame, estimate)
            detection = verify_pose(frame, estimate, aligned, mirrored=False)
            if detection and detection.is_confirmed:
                return [detection]
    return []


def _refine_boxes(
    frame: Frame, coarse_poses: list[MouthPose], mirrored: bool, known_poses: Sequence[MouthPose]
) -> list[Detection]:
    """Return the verified faces among `coarse_poses`, without duplicates and `known_poses`."""
    detections = []
    for coarse_pose in coarse_poses:
        if not any(is_same_face(coarse_pose, known) for known in known_poses):
            pose = refine_pose(frame, coarse_pose, coarse=True, mirrored=mirrored)
            pose = refine_pose(frame, pose, mirrored=mirrored)
            detections.append(verify_pose(frame, coarse_pose, pose, mirrored))
    return _remove_duplicates(filter(None, detections), known_poses)


def _remove_duplicates(
    detections: Iterable[Detection], known_poses: Sequence[MouthPose]
) -> list[Detection]:
    """Keep one detection of each new face: a confirmed one if there is any, and the largest."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: (not each.is_confirmed, -each.pose.scale)):
        poses = [*known_poses, *(each.pose for each in kept)]
        if not any(is_same_face(detection.pose, pose) for pose in poses):
            kept.append(detection)
    return kept


def _create_view(frame: Frame, detection_pass: _DetectionPass) -> _SearchView:
    """Return the frame's view. With roll, it is enlarged to include an elongated frame's ends."""
    short_side, margin, roll, gamma, min_neighbours = detection_pass
    zoom = min(short_side / min(frame.width, frame.height), 2.0)
    is_elongated = max(frame.width, frame.height) > 2 * min(frame.width, frame.height)
    slope = abs(math.sin(math.radians(roll))) if is_elongated else 0.0
    width, height = (
        round(zoom * (size * margin + other_size * slope))
        for size, other_size in permutations((frame.width, frame.height))
    )
    centre = MouthPose((frame.width - 1) / 2, (frame.height - 1) / 2, 1.0, math.radians(roll))
    return _SearchView(Region(width, height, span=width / zoom), centre, gamma, min_neighbours)


def _run_cascade(
    frame: Frame, view: _SearchView, mirrored: bool, masked_poses: Sequence[MouthPose] = ()
) -> list[MouthPose]:
    region, centre, gamma, min_neighbours = view
    image = _stretch_contrast(region.cut(frame, centre), gamma)
    for pose in masked_poses:  # The cascade rejects uniform windows at once.
        outline = region.to_region(_HEAD_REGION.compute_corners(pose), centre)
        cv2.fillConvexPoly(image, outline.astype(np.int32), (128,))
    boxes = _get_cascade().detectMultiScale(
        cv2.flip(image, 1) if mirrored else image, 1.15, min_neighbours
    )
    poses = []
    for left, top, size, _ in sorted(map(tuple, boxes)):
        column = left + (size - 1) / 2
        box_centre = [region.width - 1 - column if mirrored else column, top + (size - 1) / 2]
        x, y = region.to_frame(box_centre, centre).tolist()
        scale = float(size) * region.span / region.width / _FACE_UNITS_PER_BOX
        poses.append(
            MouthPose(x, y, scale, centre.angle).transform_pose(1j * _MOUTH_BELOW_BOX_CENTRE)
        )
    return poses


def _stretch_contrast(image: Image, gamma: float) -> Image:
    """Stretch `image` to the full range, because the cascade skips low-contrast windows."""
    min_value, max_value, *_ = cv2.minMaxLoc(image)
    levels = ((np.arange(256) - min_value) / max(max_value - min_value, 1)).clip(0, 1)
    return np.asarray(cv2.LUT(image, (255 * levels**gamma).round().astype(np.uint8)))


def _get_cascade() -> cv2.CascadeClassifier:
    if not hasattr(_thread_state, "cascade"):
        _thread_state.cascade = cv2.CascadeClassifier(str(_CASCADE_PATH))
    return _thread_state.cascade
